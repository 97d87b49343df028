/* Finds the next hunk, or the next match of a search, in the documents of all of a tab's entries. */
#include "tools/tui/review.h"

static bool is_searched(const struct review *review, size_t index)
{
	const struct tab_operations *operations = review->tab->operations;

	return tab_can_select(review, index) && !(operations->gathers && operations->gathers(review, index));
}

static int go_back(struct review *review, const struct tab *before)
{
	struct tab *tab = review->tab;

	tab_select(review, before->list.cursor, 1);
	tab->list = before->list;
	tab->in_document = before->in_document;
	tab->stale = true;

	int r = tab_complete(review);
	tab->reading = before->reading;
	return r;
}

int search_hunk(struct review *review, int step)
{
	struct tab *tab = review->tab;
	size_t count = tab->operations->count(review);

	tab_focus(review, true);

	int r = tab_prepare(review);
	if (r < 0 || (!tab->place.is_set && tab_next_row(review, ROW_HUNK, step)))
		return r;
	r = tab_complete(review);
	if (r < 0 || tab_next_row(review, ROW_HUNK, step))
		return r;

	const struct tab before = *tab;
	for (size_t index = tab->list.cursor + step; index < count; index += step) {
		if (!is_searched(review, index))
			continue;
		tab_select(review, index, step);
		r = tab_complete(review);
		tab->reading.cursor = step > 0 ? 0 : tab->document.count;
		if (r < 0 || tab_next_row(review, ROW_HUNK, step))
			return r;
	}
	review_say(review, TINT_DIM, "There are no more hunks that way");
	return go_back(review, &before);
}

/* Of the parts that the search opened, only the one with the match stays open. */
static void stop_search(struct review *review, ssize_t row)
{
	struct tab *tab = review->tab;
	const struct document_part *part = document_part_at(&tab->document, row);

	review->opens_all = false;
	if (row >= 0)
		tab_show_row(review, row);
	if (part && part->closed)
		tab_toggle_part(review, part);
	tab->stale |= tab->document.part_count > 1;
}

int search_text(struct review *review, int step)
{
	struct tab *tab = review->tab;
	const char *query = buf_text(&review->query);
	const struct tab before = *tab;
	size_t count = tab->operations->count(review);

	tab_focus(review, true);
	review->opens_all = true;
	for (size_t i = 0; i < tab->document.part_count; i++)
		tab->stale |= tab->document.parts[i].closed;
	for (size_t turn = 0, index = tab->list.cursor; *query && count && turn <= count; turn++) {
		int r = tab_complete(review);
		ssize_t start = (ssize_t)tab->reading.cursor + (before.in_document ? step : 0);

		if (turn)
			start = step > 0 ? 0 : (ssize_t)tab->document.count - 1;

		ssize_t row = document_find(&tab->document, start, step, query);
		if (r < 0 || row >= 0) {
			stop_search(review, row);
			return r;
		}
		do
			index = (index + count + step) % count;
		while (!is_searched(review, index));
		tab_select(review, index, step);
	}
	stop_search(review, -1);
	review_say(review, TINT_YELLOW, *query ? "'%s' is nowhere in this tab" : "Press / to search%s",
		   query);
	return go_back(review, &before);
}
