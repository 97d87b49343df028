/* Handles the keys and the mouse that all tabs of the review screen share, and passes on the others. */
#include <sys/param.h>

#include "tools/tui/review.h"

#define WHOLE_FILE TEXT_LINE_LIMIT

static int enter_document(struct review *review)
{
	review->tab->seeks_first_hunk = !review->tab->in_document;
	tab_focus(review, true);
	return 0;
}

/* Enter opens what takes one line, and closes a file at its title. */
static int open_or_enter(struct review *review)
{
	struct tab *tab = review->tab;
	const struct document_part *part = document_part_at(&tab->document, tab->reading.cursor);

	if (part &&
	    (part->closed || (tab->in_document && tab->document.rows[tab->reading.cursor].kind == ROW_FILE)))
		tab_toggle_part(review, part);
	return enter_document(review);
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
	tab_select(review, list.cursor, list.cursor > tab->list.cursor ? 1 : -1);
	return true;
}

/* Only one tab has a document at a time, so that the diffs of the others can be freed. */
static void switch_tab(struct review *review, size_t index)
{
	if (index >= TAB_COUNT)
		return;
	tab_remake(review);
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
	tab_focus(review, false);
	tab_select(review, index, -1);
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
	tab_focus(review, true);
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
		tab_focus(review, false);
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
		tab_focus(review, false);
		return 0;
	case ']':
	case '[':
		return search_hunk(review, key == ']' ? 1 : -1);
	case 'J':
	case 'K':
		return move(review, key == 'J' ? PRESS_DOWN : PRESS_UP, false);
	case '/':
		buf_resize(&review->query, 0);
		return dialog_line("Search: ", &review->query) ? search_text(review, 1) : 0;
	case 'n':
	case 'N':
		return search_text(review, key == 'n' ? 1 : -1);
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

/* Whether @key has to wait for the rest of a document that is still being loaded. */
static bool needs_whole_document(const struct review *review, int key)
{
	const struct tab *tab = review->tab;

	if (!tab->in_document || !tab->document.incomplete || key == PRESS_LEFT || key == PRESS_QUIT ||
	    (key < 0x80 && strchr("\t\033hqJK123?!w", key)))
		return false;
	return key == 'G' || key == 'v' || key == PRESS_END || tab->place.is_set || tab->seeks_first_hunk ||
	       tab->reading.cursor + 2 * (size_t)screen_height() > tab->document.count;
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

int keys_handle(struct review *review, struct input input)
{
	int key = input.key;
	int r = needs_whole_document(review, key) ? tab_complete(review) : 0;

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
