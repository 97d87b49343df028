/* Draws the review screen's list and document, and handles the keys and the mouse that all tabs share. */
#include "tools/tui/glyph.h"
#include "tools/tui/review.h"

/* On a wider terminal, the list grows no more. */
#define LIST_GROWS_UNTIL 128
/* Below this, only the pane with the cursor is shown. */
#define TWO_PANES_WIDTH 60
/* Two columns of diff need this much, and push the list aside for it. */
#define SPLIT_DIFF_WIDTH 100
#define TITLE_GAP 2

struct panes {
	struct box list;
	struct box document;
};

static struct panes lay_out(const struct review *review)
{
	int width = screen_width();
	int height = screen_height() - 3;
	int list = (width < LIST_GROWS_UNTIL ? width : LIST_GROWS_UNTIL) *
		   review->tab->operations->list_eighths / 8;
	bool crowded = width < TWO_PANES_WIDTH || (review->side_by_side && width - list < SPLIT_DIFF_WIDTH);
	if (review->tab->in_document && (review->zoomed || crowded))
		return (struct panes){ { 0, 1, 0, height }, { 0, 1, width, height } };
	if (width < TWO_PANES_WIDTH)
		return (struct panes){ { 0, 1, width, height }, { width, 1, 0, height } };
	return (struct panes){ { 0, 1, list, height }, { list + 1, 1, width - list - 1, height } };
}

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
	tab->reading = (struct position){ 0 };
	tab->stale = true;
}

int browser_prepare(struct review *review)
{
	struct tab *tab = review->tab;
	struct panes panes = lay_out(review);

	int r = tab->operations->prepare ? tab->operations->prepare(review) : 0;
	if (r < 0)
		return r;
	browser_select(review, tab->list.cursor, -1);
	position_settle(&tab->list, tab->operations->count(review), panes.list.height);
	if (tab->stale || tab->document.width != panes.document.width) {
		document_clear(&tab->document);
		tab->document = (struct document){ panes.document.width, review->side_by_side };
		tab->stale = false;
		r = tab->operations->describe(review, tab->list.cursor, !tab->in_document, &tab->document);
	}
	position_settle(&tab->reading, tab->document.count, panes.document.height);
	return r;
}

/* ---- Drawing */

static int tab_title_x(const struct review *review, size_t index)
{
	int x = 0;

	for (size_t i = 0; i < index; i++)
		x += (int)strlen(review->tabs[i].operations->title) + 4;
	return x;
}

static void draw_tally(const struct review *review, struct pen *pen)
{
	size_t apply = 0;
	size_t discard = 0;

	for (const struct mark *mark = review->marks.table; mark; mark = mark->hh.next) {
		apply += mark->hunks ? !!strchr(mark->hunks, DECIDE_APPLY) : mark->decision == DECIDE_APPLY;
		discard += mark->hunks ? !!strchr(mark->hunks, DECIDE_DISCARD)
				       : mark->decision == DECIDE_DISCARD;
	}

	auto_free char *first = xformat("%zu to apply", apply);
	auto_free char *second = xformat("%zu to discard", discard);
	pen_fill(pen, pen->x + TITLE_GAP);
	pen_fill(pen, pen->end - text_width(first) - text_width(second) - TITLE_GAP);
	pen_print(pen, apply ? TINT_GREEN : TINT_DIM, "%s%*s", first, TITLE_GAP, "");
	pen_print(pen, discard ? TINT_RED : TINT_DIM, "%s", second);
}

static void draw_title(const struct review *review)
{
	struct pen pen = { 0, 0, screen_width() };

	for (size_t i = 0; i < TAB_COUNT; i++)
		pen_print(&pen, &review->tabs[i] == review->tab ? TINT_BOLD | EMPHASIS_REVERSE : TINT_PLAIN,
			  " %zu %s ", i + 1, review->tabs[i].operations->title);
	pen_print(&pen, TINT_BOLD, "%*s%s", TITLE_GAP, "", review->workspace->session->name);
	if (review->running)
		pen_print(&pen, TINT_GREEN, " (running)");
	draw_tally(review, &pen);
}

static void draw_list(const struct review *review, struct box box)
{
	const struct tab *tab = review->tab;
	size_t count = tab->operations->count(review);

	for (size_t i = tab->list.top; box.width && i < count && (ssize_t)(i - tab->list.top) < box.height;
	     i++) {
		struct pen pen = { box.y + (int)(i - tab->list.top), box.x, box.x + box.width };

		if (i == tab->list.cursor)
			pen.emphasis = tab->in_document ? EMPHASIS_UNDERLINE : EMPHASIS_REVERSE;
		tab->operations->draw_entry(review, i, &pen);
		pen_fill(&pen, pen.end);
	}
}

static void draw_hints(const char *hints)
{
	struct pen pen = { screen_height() - 1, 0, screen_width() };

	for (const char *end; *hints; hints = end + strspn(end, " ")) {
		size_t key = strcspn(hints, " ");

		end = strstr(hints, "  ");
		end = end ? end : hints + strlen(hints);
		pen_bytes(&pen, TINT_CYAN | EMPHASIS_BOLD, hints, key);
		pen_print(&pen, TINT_PLAIN, "%.*s  ", (int)(end - hints - key), hints + key);
	}
}

void draw_footer(const struct review *review, const char *hints)
{
	struct pen pen = { screen_height() - 2, 0, screen_width() };

	if (review->message)
		pen_print(&pen, review->message_tint, "%s", review->message);
	draw_hints(hints);
}

static void draw_news(const struct review *review, struct box document)
{
	const struct tab *tab = review->tab;
	struct pen pen = { screen_height() - 2, 0, screen_width() };

	if (review->questions.count) {
		auto_free char *question = question_describe(&review->questions.items[0]);

		pen_print(&pen, TINT_ALARM | EMPHASIS_REVERSE, " Press ! to answer ");
		pen_print(&pen, TINT_BOLD, " %s", question);
	} else if (document.width && tab->document.count > (size_t)document.height) {
		auto_free char *place = xformat(
			"%zu%% of %s", (tab->reading.top + document.height) * 100 / tab->document.count,
			counted(tab->document.count, "row").text);

		pen.x = pen.end - text_width(place);
		pen_print(&pen, TINT_DIM, "%s", place);
	}
}

void browser_draw(struct review *review)
{
	const struct tab *tab = review->tab;
	struct panes panes = lay_out(review);
	auto_free char *hunk_marks = tab->document.hunk_count ? tab->operations->hunk_marks(review) : NULL;
	const struct overlay overlay = { tab->in_document, buf_text(&review->query), hunk_marks };

	screen_clear();
	draw_title(review);
	draw_list(review, panes.list);
	if (panes.list.width && panes.document.width)
		screen_divider(panes.list.width, panes.list.y, panes.list.y + panes.list.height);
	if (panes.document.width)
		pane_draw(&tab->document, &tab->reading, &overlay, panes.document);
	if (!review->message)
		draw_news(review, panes.document);
	draw_footer(review, tab->operations->hints(review));
	screen_show();
}

/* ---- Keys */

static void focus(struct review *review, bool in_document)
{
	struct tab *tab = review->tab;

	tab->stale |= in_document && !tab->in_document;
	tab->in_document = in_document;
}

/* Scrolls only if @row or what follows it would be out of sight. */
static void show_row(struct review *review, size_t row)
{
	struct position *reading = &review->tab->reading;
	size_t height = lay_out(review).document.height;

	reading->cursor = row;
	if (row < reading->top || row >= reading->top + height / 2)
		reading->top = row < height / 2 ? 0 : row - 1;
}

bool browser_next_hunk(struct review *review, int step)
{
	const struct tab *tab = review->tab;

	for (size_t i = tab->reading.cursor + step; i < tab->document.count; i += step)
		if (tab->document.rows[i].kind == ROW_HUNK) {
			show_row(review, i);
			return true;
		}
	return false;
}

static int enter_document(struct review *review)
{
	focus(review, true);

	int r = browser_prepare(review);
	if (r >= 0 && !review->tab->reading.cursor && review->tab->document.hunk_count) {
		browser_next_hunk(review, 1);
		review->tab->reading.top = 0;
	}
	return r;
}

static void go_back(struct tab *tab, const struct tab *before)
{
	tab->list = before->list;
	tab->reading = before->reading;
	tab->in_document = before->in_document;
	tab->stale = true;
}

static int go_to_hunk(struct review *review, int step)
{
	struct tab *tab = review->tab;
	size_t count = tab->operations->count(review);

	focus(review, true);

	int r = browser_prepare(review);
	if (r < 0 || browser_next_hunk(review, step))
		return r;

	const struct tab before = *tab;
	for (size_t index = tab->list.cursor + step; index < count; index += step) {
		if (!can_rest(review, index))
			continue;
		browser_select(review, index, step);
		r = browser_prepare(review);
		tab->reading.cursor = step > 0 ? 0 : tab->document.count;
		if (r < 0 || browser_next_hunk(review, step))
			return r;
	}
	go_back(tab, &before);
	review_say(review, TINT_DIM, "There are no more hunks that way");
	return 0;
}

/* Goes on through the documents of the other entries, and round to where it began. */
static int search(struct review *review, int step)
{
	struct tab *tab = review->tab;
	const char *query = buf_text(&review->query);
	const struct tab before = *tab;
	size_t count = tab->operations->count(review);
	ssize_t start = (ssize_t)tab->reading.cursor + (tab->in_document ? step : 0);

	focus(review, true);
	for (size_t turn = 0, index = tab->list.cursor; *query && count && turn <= count; turn++) {
		int r = browser_prepare(review);
		if (r < 0)
			return r;
		if (turn)
			start = step > 0 ? 0 : (ssize_t)tab->document.count - 1;

		ssize_t row = document_find(&tab->document, start, step, query);
		if (row >= 0) {
			show_row(review, row);
			return 0;
		}
		do
			index = (index + count + step) % count;
		while (!can_rest(review, index));
		browser_select(review, index, step);
	}
	go_back(tab, &before);
	review_say(review, TINT_YELLOW, *query ? "'%s' is nowhere in this tab" : "Press / to search%s",
		   query);
	return 0;
}

static bool move(struct review *review, int key, bool in_document)
{
	struct tab *tab = review->tab;
	struct position list = tab->list;
	int height = lay_out(review).list.height;

	if (in_document)
		return position_move(&tab->reading, key, tab->document.count, height);
	if (!position_move(&list, key, tab->operations->count(review), height))
		return false;
	tab->list.top = list.top;
	browser_select(review, list.cursor, list.cursor > tab->list.cursor ? 1 : -1);
	return true;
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
	struct panes panes = lay_out(review);
	struct tab *tab = review->tab;
	bool on_document = input.x >= panes.document.x;
	int row = input.y - panes.list.y;

	if (input.key != PRESS_CLICK)
		return move(review, input.key, on_document);
	for (size_t i = 0; row < 0 && i < TAB_COUNT; i++)
		if (input.x >= tab_title_x(review, i) && input.x < tab_title_x(review, i + 1))
			review->tab = &review->tabs[i];
	if (row < 0 || row >= panes.list.height)
		return 0;
	if (!on_document)
		return click_list(review, tab->list.top + row, input.x);
	focus(review, true);
	tab->reading.cursor = tab->reading.top + row;
	return 0;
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
		review->tabs[TAB_CHANGES].stale = true;
		return 0;
	case 'z':
		review->zoomed = !(review->zoomed && tab->in_document);
		return enter_document(review);
	default:
		return move(review, key, tab->in_document);
	}
}

int browser_input(struct review *review, struct input input)
{
	int key = input.key;

	if (key == PRESS_CLICK || key == PRESS_WHEEL_UP || key == PRESS_WHEEL_DOWN)
		return use_mouse(review, input);
	if (key == 'q' || key == PRESS_QUIT)
		review->done = true;
	else if (key >= '1' && key < '1' + TAB_COUNT)
		review->tab = &review->tabs[key - '1'];
	else if (key == '?')
		dialog_help(review);
	else if (key == '!')
		return dialog_question(review);
	else if (key == 'c')
		return confirm_marks(review);
	else if (key == CONTROL('r'))
		return review_reload(review);
	else {
		int r = review->tab->operations->key(review, key);

		return r ? r : use_view_key(review, key);
	}
	return 0;
}
