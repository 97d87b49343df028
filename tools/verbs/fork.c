/* `cowl fork`: copies a session, as it is now or was at a point. */
#include "lib/edit/fork.h"

#include "lib/base/error.h"
#include "tools/changes/workspace.h"
#include "tools/history/rewind.h"
#include "tools/verbs/verbs.h"

/* A fork has all of its parent's history, so one from an earlier point is a copy that is rolled back. */
static int fill_fork(struct store *parent, struct session *fork, int64_t point, const char *label)
{
	auto_rewind_result struct rewind_result result = { 0 };
	auto_store struct store *store = NULL;
	int r = store_fork(parent, fork);

	if (r < 0 || !label)
		return r;
	r = store_open(fork, &store);
	if (r == 0)
		r = rewind_to_point(store, point, label, &result);
	if (r == 0)
		rewind_warn_of_pruned(&result);
	return r;
}

static int run_fork(const struct args *args)
{
	auto_workspace struct workspace workspace = { 0 };
	auto_session struct session *fork = NULL;
	int64_t point = 0;

	if (args->word_count < 1 || args->word_count > 2)
		return fail(-EUSAGE, "usage: cowl fork NAME [POINT]");

	const char *label = args->words[1];
	int r = workspace_open(args, &workspace);
	if (r == 0 && label)
		r = rewind_find_point(workspace.store, label, &point);
	if (r == 0)
		r = session_create(&workspace.project, args->words[0], &fork);
	if (r != 0)
		return r;

	r = fill_fork(workspace.store, fork, point, label);
	if (r < 0) {
		session_destroy(fork);
		return r;
	}
	if (args_has(args, "json"))
		json_print_new(
			json_pack("{ss ss}", "session", fork->name, "parent", workspace.session->name));
	else
		notice("'%s' is a fork of '%s'; 'cowl run -s %s COMMAND' works in it", fork->name,
		       workspace.session->name, fork->name);
	return EXIT_DONE;
}

const struct verb fork_verb = {
	.name = "fork",
	.words = "NAME [POINT]",
	.summary = "Make a new session that starts from this one",
	.options = (const struct option_spec[]){ OPTION_JSON, { 0 } },
	.run = run_fork,
};
