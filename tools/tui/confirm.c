/* The review's last screen: it lists what is marked, lets the user edit the commit message, and then applies
 * and discards. */
#include "lib/base/error.h"
#include "tools/apply/select.h"
#include "tools/tui/marked_changes.h"
#include "tools/tui/review.h"

#define MESSAGE_LINES 4

struct confirmation {
	struct review *review;
	struct marked_changes marked;
	/* The user's, or else one written from the changes. */
	struct buf message;
};

static void confirmation_free(struct confirmation *confirmation)
{
	buf_free(&confirmation->message);
	marked_changes_free(&confirmation->marked);
}

static bool can_commit(const struct confirmation *confirmation)
{
	return confirmation->review->workspace->project.git_dir &&
	       (confirmation->marked.touches_project || confirmation->marked.apply.whole_project);
}

static size_t count_lines(const char *lines, char decision)
{
	size_t count = 0;

	for (; *lines; lines++)
		count += *lines == decision;
	return count;
}

static const char *settlement(const struct mark *mark)
{
	if (mark->has_text)
		return "as you edited it";
	if (!mark->resolution)
		return NULL;
	return mark->resolution == RESOLVE_KEEP_MINE ? "yours wins" : "the session's wins";
}

static void describe_item(const struct review *review, const struct item *item, const struct mark *mark,
			  char decision, struct document *document)
{
	const struct change *change = item->change;
	auto_free char *line = item_line(review, item);

	if (mark->lines)
		document_note(document, TINT_PLAIN, "  %s  (%zu of %s)", line,
			      count_lines(mark->lines, decision),
			      counted(strlen(mark->lines), "changed line").text);
	else if (mark->commits)
		document_note(document, TINT_PLAIN, "  %s  (as marked in the commits)", line);
	else if (settlement(mark))
		document_note(document, TINT_PLAIN, "  %s  (%s)", line, settlement(mark));
	else
		document_note(document, TINT_PLAIN, "  %s", line);
	if (change && change->risk && decision == DECIDE_APPLY)
		document_note(document, TINT_ALARM, "%12s! %s", "", change->risk_reason);
}

static void describe_decided(const struct review *review, char decision, const char *title,
			     struct document *document)
{
	const struct outline *outline = &review->outline;

	for (const struct item *item = outline->items; item < outline->items + outline->item_count; item++) {
		const struct mark *mark = marks_find(&review->marks, item);
		if (!mark || !mark_has(mark, decision))
			continue;

		if (title) {
			document_gap(document);
			document_note(document, decision_tint(decision), "%s", take(title));
		}
		describe_item(review, item, mark, decision, document);
	}
}

/* Such as the rest of a dependency folder, or the files of a folder that a marked file replaces. */
static void describe_needed(struct review *review, const struct selection *picks, struct document *document)
{
	auto_free bool *covered = picks_cover(&review->changes, picks->picks, picks->count);
	const struct outline *outline = &review->outline;

	for (const struct item *item = outline->items; item < outline->items + outline->item_count; item++) {
		const struct mark *mark = marks_find(&review->marks, item);
		size_t index =
			item->fold ? item->fold->end - 1 : (size_t)(item->change - review->changes.items);
		bool is_needed = covered[index] && (!item->fold || item->fold->ignored);

		if (is_needed && (!mark || mark->decision == DECIDE_LEAVE)) {
			auto_free char *line = item_line(review, item);

			document_note(document, TINT_YELLOW, "  %s  (the marked ones need it)", line);
		}
	}
}

static void describe_left(const struct review *review, struct document *document)
{
	const struct outline *outline = &review->outline;
	size_t files = 0;

	for (const struct item *item = outline->items; item < outline->items + outline->item_count; item++) {
		const struct mark *mark = marks_find(&review->marks, item);

		if (mark_has(mark, DECIDE_LEAVE))
			files += item->fold ? item->fold->files : 1;
	}
	document_gap(document);
	if (files)
		document_note(document, TINT_DIM, "Changes to %s stay pending.", counted(files, "file").text);
}

/* A long message would push the risky files off the first screen. */
static void describe_message(const struct buf *message, struct document *document)
{
	auto_strings struct strings lines = { 0 };

	strings_split(&lines, buf_text(message), "\n");
	for (size_t i = 0; i < lines.count && i < MESSAGE_LINES; i++)
		document_note(document, TINT_PLAIN, "  %s", lines.items[i]);
	if (lines.count > MESSAGE_LINES)
		document_note(document, TINT_DIM, "  and %s; e shows all",
			      counted(lines.count - MESSAGE_LINES, "more line").text);
}

static void describe_commit(const struct confirmation *confirmation, struct document *document)
{
	const struct review *review = confirmation->review;
	size_t commits = review->outline.git->commit_count;

	if (review->commit_style == COMMIT_NONE) {
		document_note(document, TINT_BOLD, "No commit is made; only your files change.");
		return;
	}
	if (commits && review->commit_style == COMMIT_SQUASH)
		document_note(document, TINT_PLAIN, "The session's %s will be squashed into one.",
			      counted(commits, "commit").text);
	else if (commits)
		document_note(document, TINT_PLAIN, "The session's %s will come first%s.",
			      counted(commits, "commit").text,
			      confirmation->marked.apply.whole_project ? "" : ", with only what you marked");
	document_note(document, TINT_BOLD, "Commit message%s",
		      commits && review->commit_style == COMMIT_AS_MADE ? " for what is left uncommitted"
									: "");
	describe_message(&confirmation->message, document);
}

/* What settles a file's conflict also settles it in the commits. */
static bool settles_any(const struct marked_changes *marked)
{
	for (size_t i = 0; i < marked->apply.count; i++)
		if (marked->apply.picks[i].resolution || marked->apply.picks[i].settled)
			return true;
	return false;
}

static void describe_marked_changes(const struct confirmation *confirmation, struct document *document)
{
	struct review *review = confirmation->review;
	const struct marked_changes *marked = &confirmation->marked;

	for (const struct pick *pick = marked->apply.picks; pick < marked->apply.picks + marked->apply.count;
	     pick++)
		if (pick->change->host == HOST_CONFLICT && !pick->resolution && !pick->settled) {
			auto_free char *title = change_title(&review->workspace->project, pick->change);

			document_note(document, TINT_ALARM, "Settle first: %s (%s)", title,
				      pick->change->conflict_reason);
		}
	for (size_t i = 0; review->commit_style == COMMIT_AS_MADE && can_commit(confirmation) &&
			   !settles_any(marked) && i < review->changes.commit_conflicts.count;
	     i++)
		document_note(document, TINT_ALARM, "Conflict: %s",
			      review->changes.commit_conflicts.items[i]);
	document_gap(document);
	if (can_commit(confirmation))
		describe_commit(confirmation, document);
	describe_decided(review, DECIDE_APPLY, "Apply to your disk", document);
	describe_needed(review, &marked->apply, document);
	describe_decided(review, DECIDE_DISCARD, "Discard from the session", document);
	review_notes_describe(review, document);
	describe_left(review, document);
	document_note(document, TINT_DIM, "'cowl undo' takes %s back.",
		      marked->apply.count && marked->discard.count ? "the discard, and then the apply,"
								   : "this");
}

static void keep_message(struct confirmation *confirmation, const char *text)
{
	struct review *review = confirmation->review;

	if (!text[strspn(text, " \t\r\n")]) {
		review_say(review, TINT_YELLOW, "A commit needs a message, so the old one stays");
		return;
	}
	free(review->commit_message);
	review->commit_message = xstrdup(text);
	buf_resize(&confirmation->message, 0);
	buf_puts(&confirmation->message, text);
}

/* The user's own subject keeps their own body; one written from the changes is replaced whole. */
static void edit_subject(struct confirmation *confirmation)
{
	const char *own = confirmation->review->commit_message;
	const char *body = own ? strchrnul(own, '\n') : "";
	auto_buf struct buf text = { 0 };

	if (own)
		buf_add(&text, own, body - own);
	if (!dialog_line("Subject: ", &text))
		return;
	if (text.length)
		buf_puts(&text, body);
	keep_message(confirmation, buf_text(&text));
}

static void edit_message(struct confirmation *confirmation)
{
	auto_buf struct buf text = { 0 };

	buf_puts(&text, buf_text(&confirmation->message));

	int r = dialog_editor(confirmation->review, "COMMIT_EDITMSG", 0, &text);
	if (r < 0)
		review_report(confirmation->review, r);
	else
		keep_message(confirmation, buf_text(&text));
}

static void next_style(struct review *review)
{
	if (review->commit_style == COMMIT_AS_MADE)
		review->commit_style = review->outline.git->commit_count ? COMMIT_SQUASH : COMMIT_NONE;
	else
		review->commit_style = review->commit_style == COMMIT_SQUASH ? COMMIT_NONE : COMMIT_AS_MADE;
}

/* Returns whether the user wants it done. */
static bool ask_user(struct confirmation *confirmation)
{
	struct review *review = confirmation->review;
	struct position position = { 0 };
	const char *hints = can_commit(confirmation)
				    ? "Enter carry out  m message  e editor  s commit style  Esc back"
				    : "Enter carry out  Esc back";

	for (;;) {
		auto_document struct document document = { screen_width() };

		describe_marked_changes(confirmation, &document);

		int key = dialog_page(review, "What will happen", &document, &position, hints);
		if (key == PRESS_ESCAPE || key == 'q' || key == PRESS_QUIT)
			return false;
		if (key == PRESS_ENTER && !confirmation->marked.unsettled)
			return true;
		if (key == PRESS_ENTER)
			review_say(review, TINT_ALARM,
				   "Go back and settle each conflict with m, t or e, or unmark it");
		else if (key == 'm' && can_commit(confirmation))
			edit_subject(confirmation);
		else if (key == 'e' && can_commit(confirmation))
			edit_message(confirmation);
		else if (key == 's')
			next_style(review);
	}
}

/* The verbs print to the terminal itself, so their report is there when the review has ended. */
static int carry_out(struct confirmation *confirmation)
{
	struct review *review = confirmation->review;
	const struct marked_changes *marked = &confirmation->marked;
	const struct apply_request request = {
		marked->apply.picks,           marked->apply.count,
		marked->apply.whole_project,   .message = buf_text(&confirmation->message),
		.style = review->commit_style, .may_ask = true
	};

	/* These have just been shown with their reasons. Apply asks about whatever else is held. */
	for (size_t i = 0; i < marked->apply.count; i++)
		marked->apply.picks[i].change->consented = change_stands_out(marked->apply.picks[i].change);
	screen_pause();

	int r = marked_changes_carry_out(&review->changes, marked, &request);
	if (r < 0) {
		error_report(r);
		ask_letter("Press Enter to go back to the review.", "", 0);
		return 0;
	}
	fflush(stdout);
	if (review->drafts.count && (r = review_notes_send(review)) < 0)
		error_report(r);
	marks_free(&review->marks);
	free(take(review->commit_message));
	review->done = !review->running;
	review_say(review, TINT_GREEN, "Done; the session goes on running");
	return marks_save(&review->marks);
}

int confirm_marks(struct review *review)
{
	auto_with(confirmation_free) struct confirmation confirmation = { review };
	struct marked_changes *marked = &confirmation.marked;

	int r = marked_changes_make(&review->choices, marked);
	if (r < 0)
		return r;
	if (!marked->apply.count && !marked->discard.count && !marked->apply.whole_project)
		return fail(-ENOENT,
			    "Nothing is marked yet: a marks a file to apply, and A the whole project");

	auto_free char *written =
		apply_default_message(&review->changes, marked->apply.picks, marked->apply.count);
	buf_puts(&confirmation.message, review->commit_message ? review->commit_message : written);
	if (ask_user(&confirmation))
		r = carry_out(&confirmation);
	return r < 0 || review->done ? r : review_reload(review);
}
