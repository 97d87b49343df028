/* The review screen's questions, prompts and help pages, which take over the keyboard for a while. */
#include <limits.h>
#include <wchar.h>

#include "lib/base/error.h"
#include "lib/base/path.h"
#include "tools/git/summary.h"
#include "tools/tui/review.h"
#include "tools/ui/editor.h"

static const struct {
	const char *keys;
	const char *meaning;
} help[] = {
	{ NULL, "Deciding" },
	{ "a  d  u", "apply, discard or leave the file, folder, commit or hunk" },
	{ "Space", "mark to apply, or unmark" },
	{ "v  S", "select lines, for a, d, u or i; split the hunk" },
	{ "A  U", "mark the whole project to apply; clear all marks" },
	{ "m  t  e", "a conflict: keep mine, take the session's, edit a copy" },
	{ "c  q", "see what the marks will do, and do it; quit, keeping them" },
	{ NULL, "Reviewing in rounds" },
	{ "x  o", "mark as seen; show the whole change, or only what is new" },
	{ "i  I", "write a note on the line, lines or file; send all notes" },
	{ "e  E", "edit the session's file at this line; E in a conflict" },
	{ NULL, "Reading" },
	{ "+  -  w", "more and less context; ignore white space" },
	{ "s  z", "side by side; the diff on the whole screen, or not" },
	{ "/  n  N", "search all files; next and previous match" },
	{ NULL, "Moving" },
	{ "j k, arrows, wheel", "down and up; J K go between files from within a diff" },
	{ "Tab  h l  Enter", "between list and diff; Enter opens and closes" },
	{ "PgDn PgUp  g G", "by page (also Ctrl-F Ctrl-B, Ctrl-D Ctrl-U); first, last" },
	{ "]  [", "next and previous hunk, on into the next file" },
	{ "1  2  3  Ctrl-R", "changes; timeline; turns; look at your disk again" },
	{ NULL, "Timeline, turns and the running jail" },
	{ "r  v", "timeline: roll back to before the step; revert its command" },
	{ "a  r  v", "turns: apply up to it; roll back to its end; revert it" },
	{ "!", "answer the jail's question" },
	{ NULL, "Signs" },
	{ "+  -  *  >  %", "added, deleted, modified, renamed, new mode or type" },
	{ "A  D  ~", "in the first column: to apply, to discard, some of each" },
	{ "x  o  \"", "in the second: seen, changed since you saw it; has a note" },
	{ "!  @", "in the timeline: was refused something; connected" },
};

static struct pen cleared_line(int y)
{
	struct pen pen = { y, 0, screen_width() };

	pen_fill(&pen, pen.end);
	pen.x = 0;
	return pen;
}

bool dialog_confirm(struct review *review, const char *format, ...)
{
	int key = PRESS_NONE;
	auto_free char *question = xformat_rest(format, format);

	review_say(review, TINT_ALARM, "%s", question);
	while (key == PRESS_NONE) {
		frame_draw(review);
		cleared_line(screen_height() - 1);
		draw_footer(review, "y yes  n no");
		screen_show();
		key = keyboard_read(-1, -1).key;
	}
	free(take(review->message));
	return key == 'y' || key == 'Y';
}

static void edit_line(struct buf *text, int key)
{
	size_t length = text->length;
	char bytes[MB_LEN_MAX];

	if (key == PRESS_BACKSPACE) {
		while (length && (text->data[--length] & 0xc0) == 0x80)
			continue;
	} else if (key == CONTROL('w')) {
		while (length && text->data[--length] != ' ')
			continue;
	} else if (key == CONTROL('u')) {
		length = 0;
	}
	buf_resize(text, length);

	size_t size = key >= ' ' && key < PRESS_UP ? wcrtomb(bytes, key, NULL) : 0;
	if (size <= sizeof(bytes))
		buf_add(text, bytes, size);
}

bool dialog_line(const char *label, struct buf *text)
{
	int key = PRESS_NONE;

	keyboard_expect_paste(true);
	while (key != PRESS_ENTER && key != PRESS_ESCAPE && key != PRESS_QUIT) {
		struct pen pen = cleared_line(screen_height() - 2);
		struct pen hints = cleared_line(screen_height() - 1);

		pen_print(&pen, TINT_BOLD, "%s", label);
		pen.end--;
		pen_tail(&pen, TINT_PLAIN, buf_text(text));
		pen.end++;
		pen_print(&pen, EMPHASIS_REVERSE, " ");
		pen_print(&hints, TINT_DIM, "Enter accepts  Esc gives up  Ctrl-U clears");
		screen_show();

		key = keyboard_read(-1, -1).key;
		edit_line(text, key);
	}
	keyboard_expect_paste(false);
	return key == PRESS_ENTER;
}

int dialog_page(struct review *review, const char *title, const struct document *document,
		struct position *position, const char *hints)
{
	while (document->width == screen_width()) {
		struct box box = { 0, 1, screen_width(), screen_height() - 3 };
		struct pen pen = { 0, 0, box.width, EMPHASIS_REVERSE };
		/* With no cursor, the places to be are the rows that can be at the top. */
		size_t places = (ssize_t)document->count > box.height ? document->count - box.height + 1 : 1;

		position->top = position->cursor = position->cursor < places ? position->cursor : places - 1;
		screen_clear();
		pen_print(&pen, TINT_BOLD, " %s", title);
		pen_fill(&pen, pen.end - (int)strlen("more below "));
		pen_print(&pen, TINT_PLAIN, "%s", position->top + 1 < places ? "more below" : "");
		pen_fill(&pen, pen.end);
		pane_draw(document, position, &(struct overlay){ 0 }, box);
		draw_footer(review, hints);
		screen_show();

		int key = keyboard_read(-1, -1).key;
		if (key == PRESS_NONE || key == PRESS_CLICK)
			continue;
		free(take(review->message));
		if (!position_move(position, key, places, box.height))
			return key;
	}
	return PRESS_NONE;
}

void dialog_help(struct review *review)
{
	struct position position = { 0 };

	for (int key = PRESS_NONE; key == PRESS_NONE;) {
		auto_document struct document document = { screen_width() };

		for (size_t i = 0; i < countof(help); i++)
			if (help[i].keys)
				document_note(&document, TINT_PLAIN, " %-19s %s", help[i].keys,
					      help[i].meaning);
			else
				document_note(&document, TINT_BOLD, "%s", help[i].meaning);
		key = dialog_page(review, "Keys", &document, &position, "j down  k up  q back");
	}
}

int dialog_question(struct review *review)
{
	static const struct {
		int key;
		enum answer answer;
		const char *hint;
	} choices[] = {
		{ 'o', ANSWER_ONCE, "o allow once  " },
		{ 's', ANSWER_SESSION, "s for the session  " },
		{ 'p', ANSWER_SAVED, "p for the project  " },
		{ 'n', ANSWER_NO, "n refuse  " },
	};
	auto_buf struct buf hints = { 0 };
	struct position position = { 0 };
	int key = PRESS_NONE;

	if (!review->questions.count)
		return fail(-ENOENT, "The jail has no question for you now");

	const struct question *question = &review->questions.items[0];
	auto_free char *text = question_describe(question);
	for (size_t i = 0; i < countof(choices); i++)
		if (question_takes(question, choices[i].answer))
			buf_puts(&hints, choices[i].hint);
	buf_puts(&hints, "Esc later");
	while (key == PRESS_NONE) {
		auto_document struct document document = { screen_width() };

		document_note(&document, TINT_BOLD, "%s", text);
		key = dialog_page(review, "The jail asks", &document, &position, hints.data);
	}

	for (size_t i = 0; i < countof(choices); i++)
		if (key == choices[i].key && question_takes(question, choices[i].answer)) {
			int r = ask_answer(review->workspace->session, question, choices[i].answer);

			questions_free(&review->questions);
			if (r >= 0)
				review_say(review, TINT_GREEN, key == 'n' ? "Refused" : "Allowed");
			return r;
		}
	return 0;
}

int dialog_editor(struct review *review, const char *path, unsigned line, struct buf *text)
{
	screen_pause();
	return editor_change(git_summary_setting(review->changes.git_summary, "core.editor"), path_name(path),
			     line, TEXT_LIMIT, text);
}
