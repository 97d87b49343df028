/* Lets the user write notes to the agent on the review screen. They are kept in the session's folder until
 * they are sent, all at once, and each follows its line when the file changes. */
#include "lib/base/error.h"
#include "lib/base/path.h"
#include "lib/edit/add_note.h"
#include "tools/tui/review.h"

#define DRAFTS_FILE "notes.json"
#define DRAFTS_LIMIT (64UL * 1024 * 1024)
/* More than note_add() keeps. */
#define QUOTED_BYTES 8000
/* The number of a remark that has been sent. */
#define NOT_A_DRAFT (-1)

static int save_drafts(const struct review *review)
{
	auto_json json_t *list = json_array();

	for (size_t i = 0; i < review->drafts.count; i++) {
		const struct user_note *note = &review->drafts.items[i];

		json_array_append_new(list, json_pack("{sosIsIsoso}", "path", json_exact(note->path ?: ""),
						      "first", (json_int_t)note->first, "last",
						      (json_int_t)note->last, "text", json_exact(note->text),
						      "lines", json_exact(note->lines ?: "")));
	}

	int r = write_json(review->workspace->session->dir_fd, DRAFTS_FILE, list, false);
	return r < 0 ? fail_errno(r, "cannot save your notes") : 0;
}

static char *unless_empty(const json_t *saved, const char *key)
{
	auto_free char *text = json_exact_value(json_object_get(saved, key));

	return text && *text ? take(text) : NULL;
}

static void load_drafts(struct review *review)
{
	auto_json json_t *list = read_json(review->workspace->session->dir_fd, DRAFTS_FILE, DRAFTS_LIMIT);

	array_foreach(saved, list)
		*array_push(review->drafts.items, review->drafts.count) = (struct user_note){
			.path = unless_empty(saved, "path"),
			.first = json_get_integer(saved, "first"),
			.last = json_get_integer(saved, "last"),
			.text = unless_empty(saved, "text") ?: xstrdup(""),
			.lines = unless_empty(saved, "lines"),
		};
}

/* Moves the note to the nearest line of @text that reads as its first did. */
static void follow_line(struct user_note *note, const struct buf *text)
{
	const size_t length = note->lines && note->first > 0 ? strcspn(note->lines, "\r\n") : 0;
	int64_t number = 1;
	int64_t best = 0;

	for (const char *line = buf_text(text), *end; length && *line; line = end + (*end != 0), number++) {
		end = strchrnul(line, '\n');
		if (strncmp(line, note->lines, length) == 0 &&
		    (line + length == end || line[length] == '\r') &&
		    (!best || llabs(number - note->first) < llabs(best - note->first)))
			best = number;
	}
	if (best) {
		note->last += best - note->first;
		note->first = best;
	}
}

static void follow_in_session(const struct review *review, struct user_note *note)
{
	auto_buf struct buf text = { 0 };
	const struct record *file;

	if (note->path && note->first && view_stat(review->changes.view, note->path, &file) >= 0 &&
	    S_ISREG(file->mode) && record_read(review->workspace->store, file, TEXT_LIMIT, &text) >= 0)
		follow_line(note, &text);
	error_clear();
}

int review_notes_load(struct review *review)
{
	notes_free(&review->drafts);
	notes_free(&review->sent_notes);
	load_drafts(review);

	int r = notes_waiting(review->workspace->store, &review->sent_notes);
	for (size_t i = 0; i < review->drafts.count; i++)
		follow_in_session(review, &review->drafts.items[i]);
	for (size_t i = 0; i < review->sent_notes.count; i++)
		follow_in_session(review, &review->sent_notes.items[i]);
	return r < 0 ? r : 0;
}

/* ---- Showing */

static bool is_about(const struct user_note *note, const char *path)
{
	return streq(note->path ?: "", path ?: "");
}

bool review_notes_concern(const struct review *review, const char *path)
{
	bool found = false;

	for (size_t i = 0; i < review->drafts.count; i++)
		found |= is_about(&review->drafts.items[i], path);
	for (size_t i = 0; i < review->sent_notes.count; i++)
		found |= is_about(&review->sent_notes.items[i], path);
	return found;
}

static void add_remark(const struct user_note *note, int number, const struct buf *version,
		       struct document *document)
{
	struct user_note here = *note;
	auto_buf struct buf text = { 0 };

	if (version)
		follow_line(&here, version);
	buf_puts(&text, number == NOT_A_DRAFT ? "Sent" : "Note");
	if (note->last > note->first)
		buf_printf(&text, ", lines %jd-%jd", (intmax_t)note->first, (intmax_t)note->last);
	else if (note->first)
		buf_printf(&text, ", line %jd", (intmax_t)note->first);
	buf_printf(&text, ": %s", note->text);
	document_add_remark(document,
			    (struct remark){ here.last > here.first ? here.last : here.first, number,
					     number == NOT_A_DRAFT ? TINT_CYAN : TINT_YELLOW,
					     buf_take(&text) });
}

void review_notes_add_remarks(const struct review *review, const char *path, const struct buf *text,
			      struct document *document)
{
	for (size_t i = 0; i < review->sent_notes.count; i++)
		if (is_about(&review->sent_notes.items[i], path))
			add_remark(&review->sent_notes.items[i], NOT_A_DRAFT, text, document);
	for (size_t i = 0; i < review->drafts.count; i++)
		if (is_about(&review->drafts.items[i], path))
			add_remark(&review->drafts.items[i], (int)i, text, document);
}

void review_notes_describe(const struct review *review, struct document *document)
{
	if (!review->drafts.count)
		return;
	document_gap(document);
	document_note(document, TINT_YELLOW, "Send to the agent");
	for (size_t i = 0; i < review->drafts.count; i++) {
		auto_free char *place = note_place(&review->workspace->project, &review->drafts.items[i]);

		document_note(document, TINT_PLAIN, "  %s%s%s", place, *place ? "  " : "",
			      review->drafts.items[i].text);
	}
}

/* ---- Writing */

static void quote(struct buf *out, const char *prefix, const struct diff_line *line)
{
	if (out->length < QUOTED_BYTES)
		buf_printf(out, "%s%.*s\n", prefix,
			   (int)strnlen(line->text,
					line->length < QUOTED_BYTES
						? line->length - (line->text[line->length - 1] == '\n')
						: QUOTED_BYTES),
			   line->text);
}

/* The agent is shown the new lines among the rows, or if there are none the removed ones. A hunk's title
 * stands for its changed lines. */
static void take_lines(const struct tab *tab, const struct document_part *part, struct user_note *note)
{
	const struct document *document = &tab->document;
	const bool on_title = !tab->selecting && document->rows[tab->reading.cursor].kind == ROW_HUNK;
	const struct diff_line *from = NULL;
	const struct diff_line *to = NULL;
	auto_buf struct buf kept = { 0 };
	auto_buf struct buf removed = { 0 };
	size_t first;
	size_t end;

	tab_selection(tab, &first, &end);
	while (on_title && document_part_at(document, end) == part && document->rows[end].kind != ROW_HUNK)
		end++;
	for (size_t i = first; i < end; i++)
		for (const struct cell *cell = document->rows[i].cells; cell < document->rows[i].cells + 2;
		     cell++)
			if (row_has_lines(&document->rows[i]) && document_part_at(document, i) == part &&
			    cell->line && (!on_title || cell->line->sign != ' ')) {
				from = from && from < cell->line ? from : cell->line;
				to = to && to > cell->line ? to : cell->line;
			}
	for (const struct diff_line *line = from; line && line <= to; line++) {
		quote(line->new_number ? &kept : &removed, line->new_number ? "" : "(removed) ", line);
		note->first = note->first ?: line->new_number;
		note->last = line->new_number ?: note->last;
	}
	if (from && !note->first)
		note->first = note->last = new_line_near(document, first);
	note->lines = from ? buf_take(kept.length ? &kept : &removed) : NULL;
}

/* What the cursor is on: lines, a file, a folder, or else the work as a whole. */
static struct user_note new_note(const struct review *review)
{
	const struct tab *tab = review->tab;
	const struct outline_entry *entry = current_entry(review);
	const struct document_part *part =
		tab->in_document ? document_part_at(&tab->document, tab->reading.cursor) : NULL;
	struct user_note note = { 0 };

	if (part && part->path)
		note.path = xstrdup(part->path);
	else if (entry)
		note.path = entry_path(review, entry);
	if (part && part->shown && part->path)
		take_lines(tab, part, &note);
	follow_in_session(review, &note);
	return note;
}

/* The draft under the cursor, or one that is about the same as @note; else NULL. */
static struct user_note *find_draft(const struct review *review, const struct user_note *note)
{
	const struct tab *tab = review->tab;
	const struct document_row *row = tab->in_document ? &tab->document.rows[tab->reading.cursor] : NULL;

	if (row && row->kind == ROW_REMARK && row->hunk != NOT_A_DRAFT && !tab->selecting)
		return &review->drafts.items[row->hunk];
	for (size_t i = 0; i < review->drafts.count; i++) {
		struct user_note *draft = &review->drafts.items[i];

		if (is_about(draft, note->path) && draft->first == note->first && draft->last == note->last &&
		    streq(draft->lines ?: "", note->lines ?: ""))
			return draft;
	}
	return NULL;
}

static void drop_draft(struct user_notes *drafts, struct user_note *draft)
{
	note_free(draft);
	memmove(draft, draft + 1, (drafts->items + --drafts->count - draft) * sizeof(*draft));
}

static int write_note(struct review *review)
{
	auto_note struct user_note note = new_note(review);
	struct user_note *draft = find_draft(review, &note);
	auto_free char *place = note_place(&review->workspace->project, draft ? draft : &note);
	auto_free char *label = xformat("Note%s%.40s: ", *place ? " on " : "", path_name(place));
	auto_buf struct buf text = { 0 };

	buf_puts(&text, draft ? draft->text : "");
	do {
		if (!dialog_line(text.length > NOTE_MAX_TEXT ? "Too long; shorten it: " : label, &text))
			return 0;
	} while (text.length > NOTE_MAX_TEXT);
	if (!draft) {
		draft = array_push(review->drafts.items, review->drafts.count);
		*draft = note;
		note = (struct user_note){ 0 };
	}
	free(draft->text);
	draft->text = buf_take(&text);
	if (!draft->text[strspn(draft->text, " ")])
		drop_draft(&review->drafts, draft);
	tab_remake(review);
	return save_drafts(review);
}

/* ---- Sending */

int review_notes_send(struct review *review)
{
	int r = notes_add(review->workspace->store, &review->drafts);

	if (r < 0)
		return r;
	review_say(review, TINT_GREEN, "Sent %s; the agent hears with its next prompt or tool call",
		   counted(review->drafts.count, "note").text);
	notes_free(&review->drafts);
	return save_drafts(review);
}

static int offer_to_send(struct review *review)
{
	struct position position = { 0 };
	int key = PRESS_NONE;

	if (!review->drafts.count)
		return fail(-ENOENT, "There is no note to send; i writes one");
	while (key == PRESS_NONE) {
		auto_document struct document document = { screen_width() };

		review_notes_describe(review, &document);
		key = dialog_page(review, "Your notes", &document, &position, "Enter send  Esc back");
	}
	return key == PRESS_ENTER ? review_notes_send(review) ?: review_reload(review) : 0;
}

int notes_key(struct review *review, int key)
{
	if (key != 'i' && key != 'I')
		return 0;
	return (key == 'i' ? write_note : offer_to_send)(review) ?: 1;
}
