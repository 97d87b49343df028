/* Lays out the review screen and draws it: the tabs' titles, the list, the document and the last two lines.
 */
#include "tools/tui/glyph.h"
#include "tools/tui/review.h"

/* On a wider terminal, the list grows no more. */
#define LIST_GROWS_UNTIL 112
/* Below this, only the pane with the cursor is shown. */
#define TWO_PANES_WIDTH 60
/* A diff that is being read needs this much, and pushes the list aside for it; and two columns of it this. */
#define DIFF_WIDTH 60
#define SPLIT_DIFF_WIDTH 100
#define TITLE_GAP 2

struct panes frame_panes(const struct review *review)
{
	int width = screen_width();
	int height = screen_height() - 3;
	int list = (width < LIST_GROWS_UNTIL ? width : LIST_GROWS_UNTIL) *
		   review->tab->operations->list_eighths / 8;
	bool crowded = width - list < (review->side_by_side ? SPLIT_DIFF_WIDTH : DIFF_WIDTH);

	if (review->tab->in_document && (review->zoomed != crowded || width < TWO_PANES_WIDTH))
		return (struct panes){ { 0, 1, 0, height }, { 0, 1, width, height } };
	if (width < TWO_PANES_WIDTH)
		return (struct panes){ { 0, 1, width, height }, { width, 1, 0, height } };
	return (struct panes){ { 0, 1, list, height }, { list + 1, 1, width - list - 1, height } };
}

size_t frame_tab_at(const struct review *review, int x)
{
	size_t index = 0;

	while (index < TAB_COUNT && (x -= (int)strlen(review->tabs[index].operations->title) + 4) >= 0)
		index++;
	return index;
}

struct phrase counts_text(struct line_counts counts)
{
	struct phrase phrase = { "" };

	if (counts.complete && counts.added)
		snprintf(phrase.text, sizeof(phrase.text), "+%.24s%s", count_text(counts.added).text,
			 counts.removed ? " " : "");
	if (counts.complete && counts.removed)
		snprintf(phrase.text + strlen(phrase.text), sizeof(phrase.text) / 2, "-%.24s",
			 count_text(counts.removed).text);
	return phrase;
}

void draw_counts(struct pen *pen, struct line_counts counts)
{
	const struct phrase phrase = counts_text(counts);
	const size_t added = strcspn(phrase.text, "-");

	pen_bytes(pen, TINT_GREEN, phrase.text, added);
	pen_print(pen, TINT_RED, "%s", phrase.text + added);
}

static void draw_title(const struct review *review)
{
	struct pen pen = { 0, 0, screen_width() };
	size_t apply = 0;
	size_t discard = 0;

	for (const struct mark *mark = review->marks.table; mark; mark = mark->hh.next) {
		apply += mark_has(mark, DECIDE_APPLY);
		discard += mark_has(mark, DECIDE_DISCARD);
	}
	for (size_t i = 0; i < TAB_COUNT; i++)
		pen_print(&pen, &review->tabs[i] == review->tab ? TINT_BOLD | EMPHASIS_REVERSE : TINT_PLAIN,
			  " %zu %s ", i + 1, review->tabs[i].operations->title);

	auto_free char *first = xformat("%zu to apply", apply);
	auto_free char *second = xformat("%zu to discard", discard);
	const char *state = review->running ? " (running)" : "";
	const int tally = pen.end - text_width(first) - text_width(second) - TITLE_GAP;

	pen_fill(&pen, pen.x + TITLE_GAP);
	struct pen name = { 0, pen.x, tally - 1 - text_width(state) };
	pen_head(&name, TINT_BOLD, name.x < name.end ? review->workspace->session->name : "");
	pen.x = name.x;
	pen_print(&pen, TINT_GREEN, "%s ", state);
	pen_fill(&pen, tally);
	pen_print(&pen, apply ? TINT_GREEN : TINT_DIM, "%s%*s", first, TITLE_GAP, "");
	pen_print(&pen, discard ? TINT_RED : TINT_DIM, "%s", second);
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

/* Where not all fit, those before the last two give way, from the right. */
static void draw_hints(const char *hints)
{
	struct pen pen = { screen_height() - 1, 0, screen_width() };
	const char *tail = strstr(hints, "? help");

	for (const char *end; *hints; hints = end + strspn(end, " ")) {
		end = strstr(hints, "  ") ?: hints + strlen(hints);
		if (tail && hints < tail && pen.x + (end - hints) + 2 + (int)strlen(tail) > pen.end) {
			end = tail;
			continue;
		}

		size_t key = strcspn(hints, " ");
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

static void draw_totals(const struct review *review, struct pen *pen)
{
	const size_t count = review->outline.item_count;
	const size_t seen = count_seen(review, 0, count, SEEN_AS_IT_IS);
	size_t folds = 0;

	for (size_t i = 0; i < count; i++)
		folds += review->outline.items[i].fold != NULL;
	if (!count)
		return;
	pen_print(pen, TINT_DIM, "%s", counted(count - folds, "file").text);
	if (folds)
		pen_print(pen, TINT_DIM, ", %s", counted(folds, "folder").text);
	pen_print(pen, TINT_PLAIN, "  ");
	draw_counts(pen, diff_stats_sum(&review->stats, 0, count));
	if (seen)
		pen_print(pen, TINT_DIM, "  %s seen", seen == count ? "all" : count_text(seen).text);
}

/* Names the file where the screen may no longer do so. */
static void draw_status(const struct review *review, struct panes panes)
{
	const struct tab *tab = review->tab;
	const struct document_part *part = document_part_at(&tab->document, tab->reading.cursor);
	struct pen pen = { screen_height() - 2, 0, screen_width() };
	auto_buf struct buf aside = { 0 };

	if (review->drafts.count)
		buf_printf(&aside, "  I sends %s", counted(review->drafts.count, "note").text);
	if (review->ignore_space)
		buf_puts(&aside, "  white space ignored");
	if (panes.document.width && tab->document.count > (size_t)panes.document.height)
		buf_printf(&aside, "  %zu%% of %s",
			   (tab->reading.top + panes.document.height) * 100 / tab->document.count,
			   counted(tab->document.count, "row").text);
	pen.end -= (int)aside.length;
	if (part && tab->in_document && tab->reading.top &&
	    (!panes.list.width || tab->document.part_count > 1))
		pen_tail(&pen, TINT_BOLD, part->name);
	else
		draw_totals(review, &pen);
	pen = (struct pen){ pen.y, pen.end > 0 ? pen.end : 0, screen_width() };
	pen_print(&pen, TINT_DIM, "%s", buf_text(&aside));
}

static void draw_question(const struct review *review)
{
	struct pen pen = { screen_height() - 2, 0, screen_width() };
	auto_free char *question = question_describe(&review->questions.items[0]);

	pen_print(&pen, TINT_ALARM | EMPHASIS_REVERSE, " Press ! to answer ");
	pen_print(&pen, TINT_BOLD, " %s", question);
}

void frame_draw(const struct review *review)
{
	const struct tab *tab = review->tab;
	struct panes panes = frame_panes(review);
	struct overlay overlay = { tab->in_document, buf_text(&review->query), syntax_is_on(&review->syntax),
				   .decisions = part_decisions, .context = review };

	if (tab->selecting)
		tab_selection(tab, &overlay.first, &overlay.end);
	screen_clear();
	draw_title(review);
	draw_list(review, panes.list);
	if (panes.list.width && panes.document.width)
		screen_divider(panes.list.width, panes.list.y, panes.list.y + panes.list.height);
	if (panes.document.width)
		pane_draw(&tab->document, &tab->reading, &overlay, panes.document);
	if (!review->message && review->questions.count)
		draw_question(review);
	else if (!review->message)
		draw_status(review, panes);
	draw_footer(review, tab->operations->hints(review));
	screen_show();
}
