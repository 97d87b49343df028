/* Lets the user fix the session's version of a file in their own editor, from the review screen. The result
 * is journaled as the user's, so that the agent is told of it. */

#include "lib/base/error.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/edit/edit.h"
#include "tools/tui/review.h"
#include "tools/ui/editor.h"

struct file_edit {
	struct review *review;
	char *path;
	uint32_t line;
	/* The session's text that the user started from, and what they made of it. */
	struct buf start;
	struct buf text;
};

static void file_edit_free(struct file_edit *edit)
{
	free(edit->path);
	buf_free(&edit->start);
	buf_free(&edit->text);
}

uint32_t new_line_near(const struct document *document, size_t row)
{
	const struct document_part *part = document_part_at(document, row);
	const bool is_on_line = part && row_has_lines(&document->rows[row]);
	const struct diff_line *line = NULL;

	if (!part || !part->shown)
		return 0;
	for (; !line && document_part_at(document, row) == part; row++) {
		const struct cell *cells = document->rows[row].cells;

		line = row_has_lines(&document->rows[row]) ? cells[1].line ?: cells[0].line : NULL;
		line = line && (is_on_line || line->sign != ' ') ? line : NULL;
	}

	const struct file_diff *diff = &part->shown->diff;
	const struct diff_line *last = diff->lines + diff->line_count - 1;
	for (line = line ?: last; line < last && !line->new_number;)
		line++;
	while (line > diff->lines && !line->new_number)
		line--;
	return line->new_number;
}

static int read_text(struct store *store, struct view *view, const char *path, const struct record **ret_file,
		     struct buf *out)
{
	int r = view_stat(view, path, ret_file);

	if (r >= 0 && !S_ISREG((*ret_file)->mode))
		return fail(-ENOENT, "The session has no plain file '%s' to edit", path_name(path));
	if (r >= 0)
		r = record_read(store, *ret_file, TEXT_LIMIT, out);
	return r >= 0 && shows_as_binary(out->data, out->length)
		       ? fail(-EINVAL, "'%s' is binary", path_name(path))
		       : r;
}

/* Joins the user's text with what the jail has written meanwhile. Returns a merge outcome or -errno. */
static int catch_up(struct file_edit *edit, struct buf *present)
{
	auto_buf struct buf merged = { 0 };
	int r = buf_equal(present, &edit->start)
			? MERGE_CLEAN
			: merge_texts(&edit->start, &edit->text, present, MERGE_MARKERS, &merged);

	if (r == MERGE_IMPOSSIBLE)
		return fail(-EINVAL, "The session changed the file meanwhile");
	if (r >= 0 && !buf_equal(present, &edit->start)) {
		buf_resize(&edit->text, 0);
		buf_add(&edit->text, buf_text(&merged), merged.length);
		buf_resize(&edit->start, 0);
		buf_add(&edit->start, buf_text(present), present->length);
	}
	return r;
}

/* Returns MERGE_CONFLICTS, with markers in the text, if the jail has changed the same lines. */
static int put_into_session(struct file_edit *file_edit)
{
	struct workspace *workspace = file_edit->review->workspace;
	auto_edit struct edit *edit = NULL;
	auto_buf struct buf present = { 0 };
	const struct record *old = NULL;
	struct record record;
	struct view *view;

	int r = edit_begin(workspace->store, &edit) ?: edit_view(edit, &view) ?: read_text(workspace->store, view, file_edit->path, &old, &present) ?: catch_up(file_edit, &present);
	if (r != 0)
		return r;

	const struct buf *text = &file_edit->text;
	int64_t seq = edit_journal(edit, &(struct journal_entry){ .op = OP_WRITE,
								  .path = file_edit->path,
								  .bytes = (int64_t)text->length,
								  .detail = DETAIL_BY_USER });
	r = seq < 0 ? (int)seq : edit_store_bytes(edit, buf_text(text), text->length, old->mode, &record);
	if (r < 0)
		return r;
	record.xattrs = old->xattrs;
	return edit_put(edit, file_edit->path, &record) ?: session_set_applied(workspace->session, false) ?: edit_commit(edit);
}

/* What the user typed is not to be lost. Its place comes first, since the line may be cut. */
static int keep_aside(const struct file_edit *edit, int error)
{
	auto_free char *cause = xstrdup(error_message(error));
	auto_free char *folder = NULL;
	int r = make_copies_folder(&folder);
	auto_free char *path = r < 0 ? NULL : path_join(folder, "edited");

	if (r >= 0)
		r = write_file(AT_FDCWD, path, buf_text(&edit->text), edit->text.length, false);
	return r < 0 ? r : fail(error, "Your edit is only in %s: %s", path, cause);
}

/* The user has seen what they wrote, so a file that was seen stays so. */
static int report_edit(const struct file_edit *edit, bool was_seen)
{
	struct review *review = edit->review;
	auto_buf struct buf now = { 0 };

	int r = review_reload(review);
	if (r < 0)
		return r;
	if (!review->message)
		review_say(review, TINT_GREEN, "Your edit is in the session, and the agent will hear of it");

	const struct change *change = changes_find(&review->changes, edit->path);
	if (!was_seen || !change ||
	    record_read(review->workspace->store, change->after, TEXT_LIMIT, &now) < 0 ||
	    !buf_equal(&now, &edit->text))
		return 0;
	seen_set(&review->seen, change, true);
	return seen_save(&review->seen);
}

static int edit_file(struct file_edit *edit, bool was_seen)
{
	struct review *review = edit->review;
	auto_buf struct buf reviewed = { 0 };
	const struct record *file;

	int r = read_text(review->workspace->store, review->changes.view, edit->path, &file, &reviewed);
	if (r < 0)
		return r;
	buf_add(&edit->start, buf_text(&reviewed), reviewed.length);
	buf_add(&edit->text, buf_text(&reviewed), reviewed.length);
	r = dialog_editor(review, edit->path, edit->line, &edit->text);
	if (r < 0)
		return r;
	if (buf_equal(&edit->text, &reviewed)) {
		review_say(review, TINT_DIM, "You changed nothing");
		return 0;
	}
	while (r >= 0 && (r = put_into_session(edit)) == MERGE_CONFLICTS)
		r = dialog_confirm(review,
				   "The agent changed the same lines meanwhile. Join the two in your editor?")
			    ? dialog_editor(review, edit->path, edit->line, &edit->text)
			    : fail(-EDECISION, "the agent changed the same lines");
	return r < 0 ? keep_aside(edit, r)
		     : report_edit(edit, was_seen && buf_equal(&edit->start, &reviewed));
}

int edit_current_file(struct review *review)
{
	auto_with(file_edit_free) struct file_edit edit = { review };
	int r = tab_complete(review);
	const struct tab *tab = review->tab;
	const struct document_part *part = document_part_at(&tab->document, tab->reading.cursor);
	const struct item *item = current_item(review);
	const char *path = part && part->path ? part->path : item && item->change ? item->change->path : NULL;

	if (r < 0)
		return r;
	if (!path)
		return fail(-EINVAL, "e edits a changed file; put the cursor on one");

	const struct change *change = changes_find(&review->changes, path);
	edit.path = xstrdup(path);
	edit.line = part && part->path ? new_line_near(&tab->document, tab->reading.cursor) : 0;
	return edit_file(&edit, change && seen_state(&review->seen, change) == SEEN_AS_IT_IS) ?: 1;
}
