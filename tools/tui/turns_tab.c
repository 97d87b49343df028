/* The review screen's third tab: shows what followed from each prompt, and applies up to a turn, reverts it
 * or rolls back to it. */
#include "lib/base/error.h"
#include "tools/history/rewind.h"
#include "tools/show/describe.h"
#include "tools/tui/glyph.h"
#include "tools/tui/review.h"

/* Of a longer prompt, the rest is shown once the cursor is in the document. */
#define BRIEF_PROMPT_LINES 4
#define BRIEF_PROMPT_BYTES 400
#define NO_PROMPT "(no prompt)"

void turn_list_free(struct turn_list *list)
{
	turn_changes_free(&list->set);
	turn_figures_free(&list->figures);
	turns_free(&list->turns);
	*list = (struct turn_list){ 0 };
}

static const char *hints(const struct review *review)
{
	if (review->tab->in_document)
		return "a apply up to here  v revert  r roll back to here  Tab list  i note  ] next  ? help  "
		       "q quit";
	return "a apply up to here  v revert  r roll back to here  Tab diff  i note  ? help  q quit";
}

/* It opens on the latest turn. A later reload leaves the cursor on the turn that is being read. */
static int prepare(struct review *review)
{
	struct turn_list *list = &review->turn_list;
	int r = 0;

	if (!list->is_loaded) {
		list->is_loaded = true;
		r = turns_load(review->workspace->store, &list->turns);
	}
	if (!review->has_shown_turns && list->turns.count) {
		review->has_shown_turns = true;
		tab_select(review, list->turns.count, -1);
	}
	if (r >= 0 && !list->is_counted && !review->hurried) {
		list->is_counted = true;
		r = turns_count(review->workspace, &list->turns, &list->figures);
	}
	return r;
}

static size_t count(const struct review *review)
{
	return review->turn_list.turns.count;
}

static struct turn_counts counts_of(const struct turn_list *list, size_t index)
{
	return index < list->figures.count ? list->figures.items[index] : (struct turn_counts){ 0 };
}

static void draw_entry(const struct review *review, size_t index, struct pen *pen)
{
	const struct turn_list *list = &review->turn_list;
	const struct turn *turn = &list->turns.items[index];
	const struct turn_counts counts = counts_of(list, index);
	const struct line_counts lines = { counts.size.added, counts.size.removed, true };
	const char *state = turn->taken_back ? "taken back" : turn->open ? "open" : NULL;
	const int aside = text_width(state ?: counts_text(lines).text);
	const char *prompt = turn->prompt + strspn(turn->prompt, " \t\r\n");
	auto_free char *title = xstrndup(prompt, strcspn(prompt, "\r\n"));

	pen_print(pen, TINT_CYAN, "%3jd", (intmax_t)turn->number);
	pen_print(pen, counts.held ? TINT_ALARM : TINT_YELLOW, counts.risks ? "!" : " ");
	pen->end -= aside + 1;
	pen_head(pen, turn->taken_back || !*title ? TINT_DIM : TINT_PLAIN, *title ? title : NO_PROMPT);
	pen->end += aside + 1;
	pen_fill(pen, pen->end - aside);
	if (state)
		pen_print(pen, TINT_DIM, "%s", state);
	else
		draw_counts(pen, lines);
}

static void describe_prompt(const char *prompt, bool brief, struct document *document)
{
	const char *at = prompt;

	for (size_t lines = 0;
	     *at && !(brief && (lines == BRIEF_PROMPT_LINES || at - prompt >= BRIEF_PROMPT_BYTES)); lines++) {
		size_t length = strcspn(at, "\n");

		length = brief ? text_fit(at, length, BRIEF_PROMPT_BYTES) : length;
		document_note(document, TINT_BOLD, "%.*s", (int)length - (length && at[length - 1] == '\r'),
			      at);
		at += length + (at[length] == '\n');
	}
	if (*at || !*prompt)
		document_note(document, TINT_DIM, *at ? "Tab shows the rest of the prompt." : NO_PROMPT);
}

static int describe(struct review *review, size_t index, bool brief, struct document *document)
{
	struct turn_list *list = &review->turn_list;

	if (index >= list->turns.count) {
		document_note(document, TINT_PLAIN, "There are no turns yet.");
		return 0;
	}

	const struct turn *turn = &list->turns.items[index];
	describe_prompt(turn->prompt, brief, document);
	document_note(document, TINT_DIM, "turn %jd at %s%s", (intmax_t)turn->number,
		      time_text(turn->time).text,
		      turn->taken_back ? ", taken back"
		      : turn->open     ? ", still open"
				       : "");
	if (list->set_number != turn->number && review->hurried) {
		document->incomplete = true;
		return 0;
	}

	int r = list->set_number == turn->number ? 0 : turn_changes_load(review->workspace, turn, &list->set);
	list->set_number = r < 0 ? 0 : turn->number;
	if (r >= 0)
		r = describe_change_set(review, &list->set.changes, document);
	if (r >= 0 && !document->part_count)
		document_note(document, TINT_PLAIN, "It changed no file.");
	return r;
}

/* Apply prints to the terminal itself, and may ask there about what is held. */
static int apply_up_to(struct review *review, const struct turn *turn, const char *point)
{
	if (!dialog_confirm(review, "Apply the project as it was at the end of turn %jd to your disk?",
			    (intmax_t)turn->number))
		return 1;
	screen_pause();

	int applied = apply_to_point(review->workspace, point, &(struct apply_request){ .may_ask = true });
	fflush(stdout);
	if (applied < 0) {
		error_report(applied);
		ask_letter("Press Enter to go back to the review.", "", 0);
	}

	int r = review_reload(review);
	if (applied >= 0)
		review_say(review, TINT_GREEN,
			   "Applied up to %s; later work stays pending. 'cowl undo' takes it back.", point);
	return r < 0 ? r : 1;
}

static int use_key(struct review *review, int key)
{
	struct store *store = review->workspace->store;
	const size_t cursor = review->tab->list.cursor;
	auto_rewind_result struct rewind_result result = { 0 };

	if (key == 'e' || key == 'E')
		return edit_current_file(review);
	if (cursor >= count(review) || (key != 'a' && key != 'r' && key != 'v'))
		return notes_key(review, key);

	const struct turn *turn = &review->turn_list.turns.items[cursor];
	auto_free char *point = xformat(TURN_PREFIX "%jd", (intmax_t)turn->number);
	if (turn->open && key != 'v')
		return fail(-EBUSY, "Turn %jd has not ended yet", (intmax_t)turn->number);
	if (key == 'a')
		return apply_up_to(review, turn, point);
	if (key == 'r' &&
	    dialog_confirm(review, "Roll the session back to the end of turn %jd?", (intmax_t)turn->number))
		return report_rewind(review, rewind_to_point(store, turn->to, point, &result), "Rolled back",
				     &result);
	if (key == 'v' &&
	    dialog_confirm(review, "Revert turn %jd, and keep the later ones?", (intmax_t)turn->number))
		return report_rewind(review, rewind_turn(store, turn, &result), "Reverted", &result);
	return 1;
}

const struct tab_operations turns_tab = {
	.title = "Turns",
	.list_eighths = 4,
	.hints = hints,
	.prepare = prepare,
	.count = count,
	.draw_entry = draw_entry,
	.describe = describe,
	.key = use_key,
};
