/* The command lines of `rollback` and `revert`. */
#include "lib/base/error.h"
#include "lib/base/json_values.h"
#include "tools/history/rewind.h"
#include "tools/verbs/verbs.h"

static json_t *describe_conflicts(const struct project *project, const struct rewind_result *result)
{
	json_t *list = json_array();

	strings_foreach(path, &result->conflicts) {
		auto_free char *shown = project_show_path(project, *path);
		json_t *item = json_object();

		json_set_path(item, "path", shown);
		json_array_append_new(list, item);
	}
	return list;
}

static void print_json(const struct workspace *workspace, const struct rewind_result *result)
{
	json_print_new(json_pack("{ss so sI so}", "session", workspace->session->name, "seq",
				 json_id_or_null(result->seq), "pruned", (json_int_t)result->pruned,
				 "conflicts", describe_conflicts(&workspace->project, result)));
}

static int report(const struct args *args, const struct workspace *workspace,
		  const struct rewind_result *result, const char *done)
{
	if (args_has(args, "json"))
		print_json(workspace, result);
	else if (!result->seq)
		notice("nothing to take back");
	else
		notice("%s '%s'; 'cowl rollback %lld' undoes this", done, args->words[0],
		       (long long)result->seq);
	rewind_warn_of_pruned(result);
	return EXIT_DONE;
}

static int run_rollback(const struct args *args)
{
	auto_workspace struct workspace workspace = { 0 };
	auto_pathspec struct pathspec paths = { 0 };
	auto_rewind_result struct rewind_result result = { 0 };
	const char *label = args->words[0];
	int64_t point;

	if (!label) {
		int r = fail(-EUSAGE, "usage: cowl rollback POINT [PATH...]");

		hint("a point is 'start', turn-N, a name from 'cowl checkpoint --list' or a number from "
		     "'cowl log'");
		return r;
	}

	int r = workspace_open_here(args, &workspace);
	if (r == 0)
		r = pathspec_parse(&workspace.project, args->words + 1, &paths);
	if (r == 0)
		r = rewind_find_point(workspace.store, label, &point);
	if (r == 0)
		r = paths.count ? rewind_paths(workspace.store, point, label, &paths, &result)
				: rewind_to_point(workspace.store, point, label, &result);
	return r < 0 ? r : report(args, &workspace, &result, "rolled back to");
}

static void print_conflicts(const struct workspace *workspace, const struct rewind_result *result)
{
	strings_foreach(path, &result->conflicts) {
		auto_free char *shown = project_show_path(&workspace->project, *path);

		notice("conflict: %s", shown);
	}
}

static int revert_turn(struct store *store, const char *name, struct rewind_result *result)
{
	auto_turn struct turn turn = { 0 };
	int64_t now;

	int r = store_now(store, &now) ?: turn_load_named(store, name, &turn) ?: rewind_turn(store, &turn, result);
	if (r != -EDECISION || !turn.taken_back)
		return r;
	error_clear();
	strings_free(&result->conflicts);
	return fail(-EDECISION, "'%s' has been taken back already; nothing has changed", name);
}

static int run_revert(const struct args *args)
{
	auto_workspace struct workspace workspace = { 0 };
	auto_rewind_result struct rewind_result result = { 0 };
	char *end = NULL;
	const char *word = args->word_count == 1 ? args->words[0] : "";
	/* As the log prints it. */
	int64_t command = strtoll(after_prefix(word, "#") ?: word, &end, 10);
	const bool is_turn = after_prefix(word, TURN_PREFIX);

	if (!is_turn && (command <= 0 || *end)) {
		int r = fail(-EUSAGE,
			     "'cowl revert' takes one turn, such as turn-2, or the number of one command");

		hint("'cowl turns' and 'cowl log --commands' list them");
		return r;
	}

	int r = workspace_open_here(args, &workspace);
	if (r == 0)
		r = is_turn ? revert_turn(workspace.store, word, &result)
			    : rewind_command(workspace.store, command, &result);
	if (r == -EDECISION)
		(args_has(args, "json") ? print_json : print_conflicts)(&workspace, &result);
	return r < 0 ? r : report(args, &workspace, &result, is_turn ? "reverted" : "reverted command");
}

static const struct option_spec options[] = { OPTION_JSON, { 0 } };

const struct verb rollback_verb = {
	.name = "rollback",
	.words = "POINT [PATH...]",
	.summary = "Return the session, or some paths, to a point; no history is erased",
	.options = options,
	.run = run_rollback,
};

const struct verb revert_verb = {
	.name = "revert",
	.words = "turn-N | COMMAND_ID",
	.summary = "Take back only what one turn, or one command and its children, did",
	.options = options,
	.run = run_revert,
};
