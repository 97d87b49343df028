/* Writes the message for the commit of what the session left uncommitted, and lets the user edit it. */
#include <ctype.h>

#include "lib/base/error.h"
#include "lib/base/escape.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "tools/apply/plan.h"
#include "tools/git/process.h"
#include "tools/ui/editor.h"
#include "tools/ui/terminal.h"

#define SUBJECT_WIDTH 64
#define FILES_LISTED 40
#define MESSAGE_LIMIT (16UL * 1024 * 1024)

static const char *verb_of(const struct entry_edit *edit)
{
	return !edit->before.mode ? "Add" : !edit->after.mode ? "Delete" : "Update";
}

static void add_name(struct buf *out, const char *name)
{
	escape_into(out, name, strlen(name), "");
}

static void add_subject(struct buf *out, const struct entry_edits *edits)
{
	const char *verb = edits->count ? verb_of(&edits->items[0]) : "Update";
	auto_buf struct buf names = { 0 };

	for (size_t i = 0; i < edits->count; i++) {
		if (!streq(verb, verb_of(&edits->items[i])))
			verb = "Update";
		if (names.length > SUBJECT_WIDTH)
			continue;
		buf_puts(&names, i == 0 ? "" : i + 1 == edits->count ? " and " : ", ");
		add_name(&names, edits->items[i].path);
	}
	buf_printf(out, "%s %s\n", verb,
		   names.length && names.length <= SUBJECT_WIDTH ? names.data
								 : counted(edits->count, "file").text);
}

static void add_files(struct buf *out, const struct entry_edits *edits, const char *lead)
{
	for (size_t i = 0; i < edits->count && i < FILES_LISTED; i++) {
		buf_printf(out, "%s%s ", lead, verb_of(&edits->items[i]));
		add_name(out, edits->items[i].path);
		buf_putc(out, '\n');
	}
	if (edits->count > FILES_LISTED)
		buf_printf(out, "%sand %s\n", lead, counted(edits->count - FILES_LISTED, "more file").text);
}

char *message_of_edits(const struct entry_edits *edits)
{
	struct buf out = { 0 };

	add_subject(&out, edits);
	if (edits->count > 3) {
		buf_putc(&out, '\n');
		add_files(&out, edits, "- ");
	}
	return buf_take(&out);
}

char *apply_default_message(const struct changes *changes, const struct pick *picks, size_t count)
{
	auto_entry_edits struct entry_edits edits = { 0 };

	for (size_t i = 0; i < count; i++) {
		const struct change *change = picks[i].change;

		if (change_is_versioned(change) && !change_is_folder(change))
			entry_edits_add(&edits, path_below(change->path, changes->workspace->project.root),
					&(struct git_entry){ change->before->mode },
					&(struct git_entry){ change->after->mode });
	}
	return message_of_edits(&edits);
}

/* The subjects of squashed commits say more than the names of their files. */
static char *describe_squash(const struct session_repo *work, const struct entry_edits *edits)
{
	struct buf out = { 0 };

	if (HASH_COUNT(work->commits) > 1) {
		add_subject(&out, edits);
		buf_putc(&out, '\n');
	}
	for (const struct own_commit *own = work->commits; own; own = own->hh.next) {
		auto_free char *subject = commit_subject(own->commit.message ?: "");

		buf_puts(&out, HASH_COUNT(work->commits) > 1 ? "- " : "");
		add_name(&out, *subject ? subject : "(no subject)");
		buf_putc(&out, '\n');
	}
	return buf_take(&out);
}

/* Drops blank space at the ends of lines and of the whole, as git does. */
static char *tidy(const char *message, bool without_comments)
{
	auto_free char *copy = xstrdup(message);
	struct buf out = { 0 };
	bool gap = false;

	for (char *rest = copy, *line; (line = strsep(&rest, "\n"));) {
		size_t length = strlen(line);

		while (length && isspace((unsigned char)line[length - 1]))
			length--;
		if (without_comments && *line == '#')
			continue;
		if (length)
			buf_printf(&out, "%s%.*s\n", gap && out.length ? "\n" : "", (int)length, line);
		gap = !length;
	}
	return buf_take(&out);
}

static int edit_message(const struct repo *repo, const struct entry_edits *edits, char **message)
{
	auto_free char *editor = NULL;
	auto_buf struct buf text = { 0 };

	buf_printf(&text,
		   "%s\n# Lines that start with '#' are dropped, and an empty message stops the apply.\n#\n",
		   *message);
	add_files(&text, edits, "#\t");

	int r = git_run_line(repo, &(struct git_call){ WORDS("var", "GIT_EDITOR") }, &editor)
			?: editor_change(editor, "COMMIT_EDITMSG", 0, MESSAGE_LIMIT, &text);
	if (r < 0) {
		hint("give the message with -m");
		return r;
	}
	free(*message);
	*message = tidy(buf_text(&text), true);
	return 0;
}

int plan_message(struct plan *plan, const struct commit_plan *commit_plan, const struct entry_edits *edits)
{
	const struct apply_request *request = plan->request;
	bool edited = request->edit_message && !request->dry_run;
	int r = 0;

	if (plan->message && edited)
		return 0;
	free(plan->message);
	if (request->message)
		plan->message = tidy(request->message, false);
	else if (request->style == COMMIT_SQUASH && commit_plan->work->commits)
		plan->message = describe_squash(commit_plan->work, edits);
	else
		plan->message = message_of_edits(edits);
	if (edited)
		r = edit_message(commit_plan->work->repo, edits, &plan->message);
	return r == 0 && !*plan->message
		       ? fail(-ECANCELED, "nothing was applied: the commit message is empty")
		       : r;
}
