/* `cowl note`: leaves a note for the agent, or lists those that wait. */
#include "lib/base/error.h"
#include "lib/base/json_values.h"
#include "lib/edit/add_note.h"
#include "tools/changes/pathspec.h"
#include "tools/ui/terminal.h"
#include "tools/verbs/verbs.h"

#define DIGITS "0123456789"

static json_t *note_json(const struct project *project, const struct user_note *note)
{
	auto_free char *path = note->path ? project_show_path(project, note->path) : NULL;

	return json_pack("{sI so so so so}", "seq", (json_int_t)note->seq, "path", json_text_or_null(path),
			 "line", json_id_or_null(note->first), "last_line", json_id_or_null(note->last),
			 "text", json_text_or_null(note->text));
}

static int list_notes(const struct args *args, struct workspace *workspace)
{
	auto_notes struct user_notes notes = { 0 };
	auto_json json_t *report = json_pack("{s[]}", "notes");
	int r = notes_waiting(workspace->store, &notes);

	if (r < 0)
		return r;
	for (const struct user_note *note = notes.items; note < notes.items + notes.count; note++) {
		auto_free char *place = note_place(&workspace->project, note);

		if (args_has(args, "json")) {
			json_array_append_new(json_object_get(report, "notes"),
					      note_json(&workspace->project, note));
			continue;
		}
		paint(stdout, TINT_BOLD, "%s%s", place, *place ? "  " : "");
		paint_line(stdout, TINT_PLAIN, "%s", note->text);
	}
	if (args_has(args, "json"))
		json_print_line(stdout, report);
	else if (!notes.count)
		notice("no note waits in '%s'", workspace->session->name);
	return EXIT_DONE;
}

/* Returns whether the session has, or has deleted, what @typed names. */
static int find_file(struct workspace *workspace, const char *typed, struct user_note *note)
{
	auto_pathspec struct pathspec paths = { 0 };
	auto_free char *word = xstrdup(typed);
	const struct record *file;
	int r = pathspec_parse(&workspace->project, (char *[]){ word, NULL }, &paths);

	if (r < 0)
		return r;
	free(note->path);
	note->path = xstrdup(paths.items[0].path);
	r = view_stat(workspace->view, note->path, &file);
	return r < 0 ? r : file->mode || view_base(workspace->view, note->path);
}

/* Takes "3" and "3-5", and also "3:14" and "3:", as compilers and grep print them. */
static bool parse_lines(const char *text, struct user_note *note)
{
	char *end;

	if (!strspn(text, DIGITS))
		return false;
	note->first = note->last = strtoll(text, &end, 10);
	if ((*end == '-' || *end == ',') && strspn(end + 1, DIGITS))
		note->last = strtoll(end + 1, &end, 10);
	else if (*end == ':')
		end += 1 + strspn(end + 1, DIGITS);
	return !*end || streq(end, ":");
}

/* As find_file(). A name may hold colons itself, so the longest one that exists wins. */
static int find_place(struct workspace *workspace, const char *typed, struct user_note *note)
{
	auto_free char *name = xstrdup(typed);
	int r = find_file(workspace, name, note);

	for (char *colon; r == 0 && (colon = strrchr(name, ':')) && colon > name;) {
		*colon = 0;
		if (!parse_lines(typed + (colon + 1 - name), note))
			continue;
		r = find_file(workspace, name, note);
		if (r > 0 && (!note->first || note->last < note->first))
			return fail(-EUSAGE,
				    "'%s' names no lines: they count from 1, and the lower comes first",
				    typed);
	}
	return r;
}

static int parse_note(const struct args *args, struct workspace *workspace, struct user_note *note)
{
	auto_note struct user_note unused = { 0 };
	struct buf text = { 0 };
	const char *first = args->words[0];
	const bool is_alone = args->word_count == 1;

	for (size_t i = !is_alone; i < args->word_count; i++)
		buf_printf(&text, text.length ? " %s" : "%s", args->words[i]);
	note->text = buf_take(&text);

	int r = workspace_look(workspace);
	if (r < 0)
		return r;
	if (is_alone) {
		r = find_place(workspace, first, &unused);
		error_clear();
		return r > 0 ? fail(-EUSAGE, "the note on '%s' needs some text after it", first) : 0;
	}
	r = find_place(workspace, first, note);
	if (r == 0) {
		r = fail(-ENOENT, "'%s' is no file of the session, nor a file with :LINE or :FIRST-LAST",
			 first);
		hint("a note about no file is one word: put it in quotes");
	}
	return r < 0 ? r : 0;
}

static int run_note(const struct args *args)
{
	auto_workspace struct workspace workspace = { 0 };
	auto_note struct user_note note = { 0 };

	if (args_has(args, "list") == (args->word_count > 0))
		return fail(-EUSAGE, "usage: cowl note [PATH[:LINE[-LINE]]] TEXT, or cowl note --list");
	int r = workspace_open_here(args, &workspace);
	if (r < 0)
		return r;
	if (args_has(args, "list"))
		return list_notes(args, &workspace);

	note.seq = parse_note(args, &workspace, &note) ?: note_add(workspace.store, &note);
	if (note.seq < 0)
		return (int)note.seq;

	if (args_has(args, "json"))
		json_print_new(note_json(&workspace.project, &note));
	else
		notice("the agent in '%s' gets the note with its next prompt or tool call",
		       workspace.session->name);
	return EXIT_DONE;
}

const struct verb note_verb = {
	.name = "note",
	.words = "[PATH[:LINE[-LINE]]] TEXT",
	.summary = "Leave a note for the agent, about some lines, a file or the work as a whole",
	.options =
		(const struct option_spec[]){
			{ "list", 0, NULL, "List the notes that the agent has not got yet" },
			OPTION_JSON,
			{ 0 },
		},
	.run = run_note,
};
