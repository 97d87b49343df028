/* Keeps the review screen's document up to date, and handles the keys and the mouse that all tabs share. */
#include <sys/param.h>

#include "tools/tui/review.h"

#define WHOLE_FILE TEXT_LINE_LIMIT

static bool can_rest(const struct review *review, size_t index)
{
	const struct tab_operations *operations = review->tab->operations;

	return !operations->selectable || operations->selectable(review, index);
}

void browser_select(struct review *review, size_t index, int step)
{
	struct tab *tab = review->tab;
	size_t count = tab->operations->count(review);

	if (!count)
		return;
	index = index < count ? index : count - 1;
	if (!can_rest(review, index))
		index += step > 0 && index + 1 < count ? 1 : -1;
	if (index == tab->list.cursor)
		return;
	tab->list.cursor = index;
	browser_remake(review);
	reading_place_free(&tab->place);
	tab->reading = (struct position){ 0 };
}

void browser_remake(struct review *review)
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

	browser_remake(review);
	tab->document = (struct document){ box.width, review->side_by_side };
	tab->stale = false;
	review->loading_until = 0;
	shown_diffs_begin(&review->diffs);

	int r = tab->operations->describe(review, tab->list.cursor, !tab->in_document, &tab->document);
	shown_diffs_trim(&review->diffs);
	reading_place_restore(&tab->place, &tab->document, box.height, &tab->reading);
	return r;
}

int browser_prepare(struct review *review)
{
	struct tab *tab = review->tab;
	struct panes panes = frame_panes(review);

	int r = tab->operations->prepare ? tab->operations->prepare(review) : 0;
	if (r < 0)
		return r;
	browser_select(review, tab->list.cursor, -1);
	position_settle(&tab->list, tab->operations->count(review), panes.list.height);
	if (tab->stale || tab->document.width != panes.document.width)
		r = make_document(review, panes.document);
	if (tab->seeks_first_hunk && !tab->document.incomplete) {
		tab->seeks_first_hunk = false;
		if (tab->in_document && !tab->reading.cursor && current_item(review) &&
		    tab->document.part_count == 1)
			browser_next(review, ROW_HUNK, 1);
		tab->reading.top = tab->reading.cursor < (size_t)panes.document.height ? 0 : tab->reading.top;
	}
	position_settle(&tab->reading, tab->document.count, panes.document.height);
	return r;
}

int browser_complete(struct review *review)
{
	struct tab *tab = review->tab;
	int r;

	review->hurried = false;
	while ((r = browser_prepare(review)) >= 0 && tab->document.incomplete) {
		worker_collect(&review->worker, true);
		if (tab->document.pending && tab->document.pending->pending)
			shown_diffs_compare(&review->diffs, tab->document.pending);
		worker_collect(&review->worker, true);
		tab->stale = true;
	}
	return r;
}

void browser_selection(const struct tab *tab, size_t *ret_first, size_t *ret_end)
{
	const size_t other = tab->selecting ? tab->selected_from : tab->reading.cursor;

	*ret_first = MIN(other, tab->reading.cursor);
	*ret_end = MIN(MAX(other, tab->reading.cursor) + 1, tab->document.count);
}

/* ---- Keys */

static void focus(struct review *review, bool in_document)
{
	struct tab *tab = review->tab;

	tab->stale |= in_document && !tab->in_document;
	tab->in_document = in_document;
	tab->selecting &= in_document;
}

/* Scrolls only if @row or what follows it would be out of sight. */
static void show_row(struct review *review, size_t row)
{
	struct position *reading = &review->tab->reading;
	size_t height = frame_panes(review).document.height;

	reading->cursor = row;
	if (row < reading->top || row >= reading->top + height / 2)
		reading->top = row < height / 2 ? 0 : row - 1;
}

bool browser_next(struct review *review, enum document_row_kind kind, int step)
{
	const struct tab *tab = review->tab;

	for (size_t i = tab->reading.cursor + step; i < tab->document.count; i += step)
		if (tab->document.rows[i].kind == kind) {
			show_row(review, i);
			return true;
		}
	return false;
}

static int enter_document(struct review *review)
{
	review->tab->seeks_first_hunk = !review->tab->in_document;
	focus(review, true);
	return 0;
}

static void toggle_part(struct review *review, const struct document_part *part)
{
	auto_strings struct strings old = review->toggled;

	review->toggled = (struct strings){ 0 };
	strings_foreach(name, &old)
		if (!streq(*name, part->name))
			strings_add(&review->toggled, *name);
	if (review->toggled.count == old.count)
		strings_add(&review->toggled, part->name);
	review->tab->stale = true;
}

/* Enter opens what takes one line, and closes a file at its title. */
static int open_or_enter(struct review *review)
{
	struct tab *tab = review->tab;
	const struct document_part *part = document_part_at(&tab->document, tab->reading.cursor);

	if (part &&
	    (part->closed || (tab->in_document && tab->document.rows[tab->reading.cursor].kind == ROW_FILE)))
		toggle_part(review, part);
	return enter_document(review);
}

static int go_back(struct review *review, const struct tab *before)
{
	struct tab *tab = review->tab;

	browser_select(review, before->list.cursor, 1);
	tab->list = before->list;
	tab->in_document = before->in_document;
	tab->stale = true;

	int r = browser_complete(review);
	tab->reading = before->reading;
	return r;
}

static int go_to_hunk(struct review *review, int step)
{
	struct tab *tab = review->tab;
	size_t count = tab->operations->count(review);

	focus(review, true);

	int r = browser_complete(review);
	if (r < 0 || browser_next(review, ROW_HUNK, step))
		return r;

	const struct tab before = *tab;
	for (size_t index = tab->list.cursor + step; index < count; index += step) {
		if (!can_rest(review, index))
			continue;
		browser_select(review, index, step);
		r = browser_complete(review);
		tab->reading.cursor = step > 0 ? 0 : tab->document.count;
		if (r < 0 || browser_next(review, ROW_HUNK, step))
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
		show_row(review, row);
	if (part && part->closed)
		toggle_part(review, part);
	tab->stale |= tab->document.part_count > 1;
}

/* Goes on through the documents of the other entries, and round to where it began. */
static int search(struct review *review, int step)
{
	struct tab *tab = review->tab;
	const char *query = buf_text(&review->query);
	const struct tab before = *tab;
	size_t count = tab->operations->count(review);

	focus(review, true);
	review->opens_all = true;
	for (size_t i = 0; i < tab->document.part_count; i++)
		tab->stale |= tab->document.parts[i].closed;
	for (size_t turn = 0, index = tab->list.cursor; *query && count && turn <= count; turn++) {
		int r = browser_complete(review);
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
		while (!can_rest(review, index));
		browser_select(review, index, step);
	}
	stop_search(review, -1);
	review_say(review, TINT_YELLOW, *query ? "'%s' is nowhere in this tab" : "Press / to search%s",
		   query);
	return go_back(review, &before);
}

static bool move(struct review *review, int key, bool in_document)
{
	struct tab *tab = review->tab;
	struct position list = tab->list;
	int height = frame_panes(review).list.height;

	if (in_document)
		return position_move(&tab->reading, key, tab->document.count, height);
	if (!position_move(&list, key, tab->operations->count(review), height))
		return false;
	tab->list.top = list.top;
	browser_select(review, list.cursor, list.cursor > tab->list.cursor ? 1 : -1);
	return true;
}

/* Only one tab has a document at a time, so that the diffs of the others can be freed. */
static void switch_tab(struct review *review, size_t index)
{
	if (index >= TAB_COUNT)
		return;
	browser_remake(review);
	review->tab = &review->tabs[index];
	review->tab->stale = true;
}

/* A click in the first column of the list marks; one on the entry under the cursor opens it. */
static int click_list(struct review *review, size_t index, int x)
{
	struct tab *tab = review->tab;
	bool again = index == tab->list.cursor && !tab->in_document;

	if (index >= tab->operations->count(review))
		return 0;
	focus(review, false);
	browser_select(review, index, -1);
	if (x == 0 || again)
		return tab->operations->key(review, x == 0 ? ' ' : PRESS_ENTER);
	return 0;
}

static int use_mouse(struct review *review, struct input input)
{
	struct panes panes = frame_panes(review);
	struct tab *tab = review->tab;
	bool on_document = input.x >= panes.document.x;
	int row = input.y - panes.list.y;

	if (input.key != PRESS_CLICK)
		return move(review, input.key, on_document);
	if (row < 0)
		switch_tab(review, frame_tab_at(review, input.x));
	if (row < 0 || row >= panes.list.height)
		return 0;
	if (!on_document)
		return click_list(review, tab->list.top + row, input.x);
	focus(review, true);
	tab->reading.cursor = MIN(tab->reading.top + row, tab->document.count - 1);
	return 0;
}

static void change_context(struct review *review, bool more)
{
	static const unsigned steps[] = { 1, DEFAULT_CONTEXT, 10, 30, 100, WHOLE_FILE };
	size_t at = 0;

	while (steps[at] < review->context)
		at++;
	review->context = steps[more ? MIN(at + 1, countof(steps) - 1) : MAX(at, 1) - 1];
	review->tab->stale = true;
	if (review->context == WHOLE_FILE)
		review_say(review, TINT_DIM, "Whole files");
	else
		review_say(review, TINT_DIM, "%s of context", counted(review->context, "line").text);
}

static int use_view_key(struct review *review, int key)
{
	struct tab *tab = review->tab;

	switch (key) {
	case '\t':
		if (!tab->in_document)
			return enter_document(review);
		focus(review, false);
		return 0;
	case PRESS_ENTER:
		return open_or_enter(review);
	case PRESS_RIGHT:
	case 'l':
		return enter_document(review);
	case PRESS_ESCAPE:
		buf_resize(&review->query, 0);
		/* fall through */
	case PRESS_LEFT:
	case 'h':
		focus(review, false);
		return 0;
	case ']':
	case '[':
		return go_to_hunk(review, key == ']' ? 1 : -1);
	case 'J':
	case 'K':
		return move(review, key == 'J' ? PRESS_DOWN : PRESS_UP, false);
	case '/':
		buf_resize(&review->query, 0);
		return dialog_line("Search: ", &review->query) ? search(review, 1) : 0;
	case 'n':
	case 'N':
		return search(review, key == 'n' ? 1 : -1);
	case 's':
		review->side_by_side ^= true;
		tab->stale = true;
		return 0;
	case 'w':
		review->ignore_space ^= true;
		tab->stale = true;
		return 0;
	case '+':
	case '=':
	case '-':
		change_context(review, key != '-');
		return 0;
	case 'z':
		review->zoomed ^= tab->in_document;
		enter_document(review);
		review->zoomed ^= tab->seeks_first_hunk && frame_panes(review).list.width;
		return 0;
	default:
		return move(review, key, tab->in_document);
	}
}

/* Whether @key needs nothing of the document, and so need not wait for the rest of it. */
static bool leaves_document(int key)
{
	return key == PRESS_LEFT || key == PRESS_QUIT || (key < 0x80 && strchr("\t\033hqJK123?!w", key));
}

static int quit(struct review *review, int key)
{
	int r = 0;

	if (key == 'q' && review->drafts.count &&
	    dialog_confirm(review, "Send %s to the agent? If not, the review keeps %s.",
			   counted(review->drafts.count, "note").text,
			   review->drafts.count == 1 ? "it" : "them"))
		r = review_notes_send(review);
	review->done = r >= 0;
	return r;
}

int browser_input(struct review *review, struct input input)
{
	int key = input.key;
	int r = review->tab->in_document && review->tab->document.incomplete && !leaves_document(key)
			? browser_complete(review)
			: 0;

	if (r < 0)
		return r;
	if (key == PRESS_CLICK || key == PRESS_WHEEL_UP || key == PRESS_WHEEL_DOWN)
		return use_mouse(review, input);
	if (key == 'q' || key == PRESS_QUIT)
		return quit(review, key);
	if (key >= '1' && key < '1' + TAB_COUNT)
		switch_tab(review, key - '1');
	else if (key == '?')
		dialog_help(review);
	else if (key == '!')
		return dialog_question(review);
	else if (key == 'c')
		return confirm_marks(review);
	else if (key == CONTROL('r'))
		return review_reload(review);
	else {
		r = review->tab->operations->key(review, key) ?: key == 'I' ? notes_key(review, key) : 0;
		return r ? r : use_view_key(review, key);
	}
	return 0;
}
