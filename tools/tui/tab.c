/* Keeps the current tab's document and its two cursors in step with what the user has selected. */
#include <sys/param.h>

#include "tools/tui/review.h"

bool tab_can_select(const struct review *review, size_t index)
{
	const struct tab_operations *operations = review->tab->operations;

	return !operations->selectable || operations->selectable(review, index);
}

void tab_select(struct review *review, size_t index, int step)
{
	struct tab *tab = review->tab;
	size_t count = tab->operations->count(review);

	if (!count)
		return;
	index = index < count ? index : count - 1;
	if (!tab_can_select(review, index))
		index += step > 0 && index + 1 < count ? 1 : -1;
	if (index == tab->list.cursor)
		return;
	tab->list.cursor = index;
	tab_remake(review);
	reading_place_free(&tab->place);
	tab->reading = (struct position){ 0 };
}

void tab_remake(struct review *review)
{
	struct tab *tab = review->tab;

	reading_place_take(&tab->place, &tab->document, tab->reading);
	document_clear(&tab->document);
	tab->selecting = false;
	tab->stale = true;
}

static int make_document(struct review *review, struct box box)
{
	struct tab *tab = review->tab;

	tab_remake(review);
	tab->document = (struct document){ box.width, review->side_by_side };
	tab->stale = false;
	review->loading_until = 0;
	shown_diffs_begin(&review->diffs);

	int r = tab->operations->describe(review, tab->list.cursor, !tab->in_document, &tab->document);
	shown_diffs_trim(&review->diffs);
	reading_place_restore(&tab->place, &tab->document, box.height, &tab->reading);
	return r;
}

int tab_prepare(struct review *review)
{
	struct tab *tab = review->tab;
	struct panes panes = frame_panes(review);

	int r = tab->operations->prepare ? tab->operations->prepare(review) : 0;
	if (r < 0)
		return r;
	tab_select(review, tab->list.cursor, -1);
	position_settle(&tab->list, tab->operations->count(review), panes.list.height);
	if (tab->stale || tab->document.width != panes.document.width)
		r = make_document(review, panes.document);
	if (tab->seeks_first_hunk && (!tab->document.incomplete || !current_item(review))) {
		tab->seeks_first_hunk = false;
		if (tab->in_document && !tab->reading.cursor && current_item(review) &&
		    tab->document.part_count == 1)
			tab_next_row(review, ROW_HUNK, 1);
		tab->reading.top = tab->reading.cursor < (size_t)panes.document.height ? 0 : tab->reading.top;
	}
	position_settle(&tab->reading, tab->document.count, panes.document.height);
	return r;
}

int tab_complete(struct review *review)
{
	struct tab *tab = review->tab;
	int r;

	review->hurried = false;
	while ((r = tab_prepare(review)) >= 0 && tab->document.incomplete) {
		worker_collect(&review->worker, true);
		if (tab->document.pending && tab->document.pending->pending)
			shown_diffs_compare(&review->diffs, tab->document.pending);
		worker_collect(&review->worker, true);
		tab->stale = true;
	}
	return r;
}

void tab_selection(const struct tab *tab, size_t *ret_first, size_t *ret_end)
{
	const size_t other = tab->selecting ? tab->selected_from : tab->reading.cursor;

	*ret_first = MIN(other, tab->reading.cursor);
	*ret_end = MIN(MAX(other, tab->reading.cursor) + 1, tab->document.count);
}

void tab_focus(struct review *review, bool in_document)
{
	struct tab *tab = review->tab;

	tab->stale |= in_document && !tab->in_document;
	tab->in_document = in_document;
	tab->selecting &= in_document;
}

void tab_show_row(struct review *review, size_t row)
{
	struct position *reading = &review->tab->reading;
	size_t height = frame_panes(review).document.height;

	reading->cursor = row;
	if (row < reading->top || row >= reading->top + height / 2)
		reading->top = row < height / 2 ? 0 : row - 1;
}

bool tab_next_row(struct review *review, enum document_row_kind kind, int step)
{
	const struct tab *tab = review->tab;

	for (size_t i = tab->reading.cursor + step; i < tab->document.count; i += step)
		if (tab->document.rows[i].kind == kind) {
			tab_show_row(review, i);
			return true;
		}
	return false;
}

void tab_toggle_part(struct review *review, const struct document_part *part)
{
	strings_toggle(&review->toggled, part->name);
	review->tab->stale = true;
}
