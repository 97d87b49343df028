#include "tools/tui/choices.h"

#include "lib/base/error.h"
#include "tools/changes/texts.h"

int choices_load(struct choices *choices)
{
	struct changes *changes = choices->marks->changes;
	const struct outline *outline = choices->outline;

	choices_free(choices);
	if (!outline->git->commit_count)
		return 0;

	auto_free const struct item **by_change = xalloc((changes->count + 1) * sizeof(struct item *));
	int r = commit_files_load(&choices->files, changes);
	for (const struct item *item = outline->items; item < outline->items + outline->item_count; item++)
		if (item->change)
			by_change[item->change - changes->items] = item;
	choices->items = xalloc((choices->files.count + 1) * sizeof(struct item *));
	choices->is_pending = xalloc(choices->files.count + 1);
	for (size_t i = 0; i < choices->files.count; i++) {
		const struct change *change = changes_find(changes, choices->files.items[i].path);

		choices->items[i] = change ? by_change[change - changes->items] : NULL;
	}
	return r;
}

void choices_free(struct choices *choices)
{
	commit_files_free(&choices->files);
	free(take(choices->items));
	free(take(choices->is_pending));
}

const struct item *choices_item(const struct choices *choices, const struct commit_file *file)
{
	return choices->items[file - choices->files.items];
}

bool item_has_lines(const struct item *item)
{
	const struct change *change = item->change;

	return change && S_ISREG(change->after->mode) &&
	       (!change->before->mode || S_ISREG(change->before->mode)) && change->host != HOST_CONFLICT;
}

/* Git may store with LF what the work tree has with CRLF. */
static void match_line_ends(struct buf *text, const struct buf *model)
{
	const char *first_end = memchr(buf_text(model), '\n', model->length);

	if (!first_end || first_end == model->data || first_end[-1] != '\r' ||
	    memchr(buf_text(text), '\r', text->length))
		return;

	auto_buf struct buf old = *text;
	*text = (struct buf){ 0 };
	for (size_t i = 0; i < old.length; i++) {
		buf_add(text, "\r", old.data[i] == '\n');
		buf_putc(text, old.data[i]);
	}
}

static bool goes_by_pending(const struct choices *choices, const struct commit_file *file)
{
	const struct item *item = choices_item(choices, file);
	auto_file_diff struct file_diff pending = { 0 };
	auto_file_diff struct file_diff committed = { 0 };

	if (!item_has_lines(item))
		return true;
	if (change_read_texts(choices->marks->changes, item->change, &pending) < 0 ||
	    commit_file_read(file, &committed) < 0 || pending.form != DIFF_TEXT ||
	    !is_comparable(&pending.after)) {
		error_clear();
		return true;
	}
	return buf_equal(&pending.before, &committed.before) && buf_equal(&pending.after, &committed.after);
}

const char *choices_commit(const struct choices *choices, const struct commit_file *file)
{
	signed char *known = &choices->is_pending[file - choices->files.items];

	if (!*known)
		*known = goes_by_pending(choices, file) ? 1 : -1;
	return *known > 0 ? NULL : file->commit.hex;
}

/* The old text with the lines that are to be applied, or with all but those that are to be discarded. */
static int choose_lines(const struct file_diff *diff, const char *lines, char decision, struct buf *out)
{
	const size_t count = diff->added + diff->removed;
	auto_free bool *chosen = xalloc(count + 1);

	if (lines[1] && strlen(lines) != count)
		return -ESTALE;
	for (size_t i = 0; i < count; i++)
		chosen[i] = (decision_at(lines, i) == decision) == (decision == DECIDE_APPLY);
	file_diff_choose_lines(diff, chosen, out);
	return 0;
}

/* Changes @text by the chosen lines of one commit: adds them, or with @backwards takes the others out. */
static int merge_commit(const struct commit_file *file, const char *lines, char decision, bool backwards,
			const struct buf *model, struct buf *text)
{
	auto_file_diff struct file_diff diff = { 0 };
	auto_buf struct buf chosen = { 0 };
	auto_buf struct buf old = *text;
	struct buf *start = backwards ? &diff.after : &diff.before;

	*text = (struct buf){ 0 };
	int r = commit_file_read(file, &diff) ?: file_diff_compute(&diff, DEFAULT_CONTEXT) ?: choose_lines(&diff, lines, decision, &chosen);
	if (r < 0)
		return r;
	match_line_ends(start, model);
	match_line_ends(&chosen, model);
	r = merge_texts(start, &old, &chosen, MERGE_MARKERS, text);
	return r > 0 ? -EDECISION : r;
}

/* Goes on from the base, or, if what no commit mark covers is to be in the text, back from the session's. */
static int merge_commits(const struct choices *choices, const struct item *item,
			 const struct file_diff *pending, char decision, struct buf *text)
{
	const struct mark *mark = marks_find(choices->marks, item);
	const struct git_findings *git = choices->outline->git;
	const bool backwards = (mark->rest == decision) == (decision == DECIDE_APPLY);
	const struct buf *start = backwards ? &pending->after : &pending->before;

	buf_add(text, buf_text(start), start->length);
	for (size_t step = 0; step < git->commit_count; step++) {
		const struct session_commit *commit =
			&git->commits[backwards ? git->commit_count - 1 - step : step];
		const char *lines = json_get_string(mark->commits, commit->id);
		const struct commit_files files =
			lines ? commit_files_of(&choices->files, commit->id) : (struct commit_files){ 0 };

		for (size_t i = 0; i < files.count; i++) {
			int r = choices_item(choices, &files.items[i]) == item
					? merge_commit(&files.items[i], lines, decision, backwards,
						       &pending->after, text)
					: 0;
			if (r == -EDECISION)
				return fail(r, "In %s, what you marked in %.7s cannot be parted from %s work",
					    item->shown, commit->id, backwards ? "later" : "earlier");
			if (r < 0)
				return r;
		}
	}
	return 0;
}

int choices_text(const struct choices *choices, const struct item *item, char decision, struct buf *out)
{
	const struct mark *mark = marks_find(choices->marks, item);
	auto_file_diff struct file_diff diff = { 0 };

	int r = change_read_texts(choices->marks->changes, item->change, &diff);
	if (r >= 0 && diff.form != DIFF_TEXT)
		r = -ESTALE;
	else if (r >= 0 && mark->commits)
		r = merge_commits(choices, item, &diff, decision, out);
	else if (r >= 0)
		r = file_diff_compute(&diff, DEFAULT_CONTEXT)
			    ?: choose_lines(&diff, mark->lines, decision, out);
	if (r < 0)
		return r == -ESTALE ? fail(r, "The marked lines of %s no longer fit it; mark it again",
					   item->shown)
				    : r;
	if (buf_equal(out, decision == DECIDE_APPLY ? &diff.after : &diff.before))
		return CHOSEN_ALL;
	return buf_equal(out, decision == DECIDE_APPLY ? &diff.before : &diff.after) ? CHOSEN_NOTHING
										     : CHOSEN_PART;
}

/* Marks on all of a file's commits come to a mark on the file, unless more of it is not committed. */
static void simplify(const struct choices *choices, const struct item *item, char decision)
{
	const struct mark *mark = marks_find(choices->marks, item);
	auto_buf struct buf text = { 0 };

	if (mark->commits && mark->rest != decision && mark_has(mark, decision) &&
	    !mark_has(mark, decision == DECIDE_APPLY ? DECIDE_DISCARD : DECIDE_APPLY) &&
	    choices_text(choices, item, decision, &text) == CHOSEN_ALL)
		marks_set(choices->marks, item, decision);
	error_clear();
}

void choices_set(const struct choices *choices, const struct commit_file *file, const char *lines)
{
	const struct item *item = choices_item(choices, file);

	marks_set_lines(choices->marks, item, choices_commit(choices, file), lines);
	simplify(choices, item, DECIDE_APPLY);
	simplify(choices, item, DECIDE_DISCARD);
}

char choices_decision(const struct choices *choices, const char *commit)
{
	const struct commit_files files = commit_files_of(&choices->files, commit);
	char common = 0;

	for (size_t i = 0; i < files.count && common != DECIDE_MIXED; i++) {
		const struct item *item = choices_item(choices, &files.items[i]);
		if (!item)
			continue;

		char decision =
			decision_between(mark_lines(marks_find(choices->marks, item), commit), 0, SIZE_MAX);
		common = (char)(common && decision != common ? DECIDE_MIXED : decision);
	}
	return common;
}
