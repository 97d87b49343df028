#include "lib/edit/add_note.h"

#include <inttypes.h>
#include <sys/param.h>

#include "lib/base/error.h"
#include "lib/edit/edit.h"

/* They go into a model's context, so a long range is quoted only in part. */
#define MAX_QUOTED 6000
#define MAX_QUOTED_LINE 400
#define MAX_FILE ((size_t)64 << 20)

static void quote_line(struct buf *out, const char *line, size_t length)
{
	length -= length && line[length - 1] == '\r';
	if (out->length + MAX_QUOTED_LINE > MAX_QUOTED)
		return;
	buf_add(out, line, MIN(length, MAX_QUOTED_LINE));
	buf_puts(out, length > MAX_QUOTED_LINE ? "...\n" : "\n");
}

/* Returns how many lines there are, counting no further than @last. */
static int64_t quote_lines(const char *text, int64_t first, int64_t last, struct buf *out)
{
	int64_t count = 0;

	while (*text && count < last) {
		const char *end = strchrnul(text, '\n');

		if (++count >= first)
			quote_line(out, text, end - text);
		text = end + (*end != 0);
	}
	return count;
}

static int read_lines(struct store *store, struct view *view, struct user_note *note, struct buf *out)
{
	auto_free char *shown = project_show_path(store_session(store)->project, note->path);
	auto_buf struct buf text = { 0 };
	const struct record *file;
	int r = view_stat(view, note->path, &file);

	if (r < 0)
		return r;
	if (!file->mode)
		file = view_base(view, note->path);
	if (!file || !file->mode)
		return fail(-ENOENT, "the session has no file '%s'", shown);
	if (!note->first)
		return 0;
	if (!S_ISREG(file->mode))
		return fail(-EINVAL, "'%s' has no lines, since it is no plain file", shown);
	r = record_read(store, file, MAX_FILE, &text);
	if (r < 0)
		return fail_errno(r, "cannot read the lines of '%s'", shown);
	if (strlen(buf_text(&text)) < text.length)
		return fail(-EINVAL, "'%s' has no lines, since it is binary", shown);

	note->last = quote_lines(buf_text(&text), note->first, note->last, out);
	if (note->last < note->first)
		return fail(-ERANGE, "'%s' has no line %" PRId64 "; in the session it has %" PRId64, shown,
			    note->first, note->last);
	return 0;
}

static int check_note(const struct user_note *note)
{
	if (!note->text[strspn(note->text, " \t\r\n")])
		return fail(-EUSAGE, "a note needs some text");
	if (strlen(note->text) > NOTE_MAX_TEXT)
		return fail(-EUSAGE, "the note is longer than %d bytes", NOTE_MAX_TEXT);
	return 0;
}

static int64_t journal_note(struct edit *edit, const struct user_note *note)
{
	auto_buf struct buf lines = { 0 };
	struct user_note quoted = *note;

	if (note->lines)
		quote_lines(note->lines, 1, INT64_MAX, &lines);
	quoted.lines = lines.data;

	auto_free char *detail = note_encode(&quoted);
	return edit_journal(edit,
			    &(struct journal_entry){ .op = OP_NOTE, .path = note->path, .detail = detail });
}

int64_t note_add(struct store *store, const struct user_note *note)
{
	auto_edit struct edit *edit = NULL;
	auto_buf struct buf lines = { 0 };
	struct user_note whole = *note;
	struct view *view;
	int r = check_note(note) ?: edit_begin(store, &edit);

	whole.last = MAX(whole.last, whole.first);
	if (r == 0 && !note->lines && note->path)
		r = edit_view(edit, &view) ?: read_lines(store, view, &whole, &lines);
	if (r < 0)
		return r;
	whole.lines = note->lines ?: lines.data;

	const int64_t seq = journal_note(edit, &whole);
	return seq < 0 ? seq : edit_commit(edit) ?: seq;
}

int notes_add(struct store *store, const struct user_notes *notes)
{
	auto_edit struct edit *edit = NULL;
	int64_t r = edit_begin(store, &edit);

	for (size_t i = 0; r >= 0 && i < notes->count; i++)
		r = check_note(&notes->items[i]) ?: journal_note(edit, &notes->items[i]);
	return r < 0 ? (int)r : edit_commit(edit);
}
