/* `cowl exec`: runs a command beside the session's own, in the session or in a throwaway copy of it. Bisect
 * and apply --verify run it too, with -s and the name of a copy that they have prepared. */
#include "launcher/verbs/run.h"
#include "launcher/verbs/verbs.h"
#include "lib/base/error.h"
#include "lib/edit/fork.h"

/* Says whether the session runs: 1, 0 or -errno. */
static int copy_session(const struct project *project, const char *name, struct throwaway *copy)
{
	auto_session struct session *session = NULL;
	auto_store struct store *store = NULL;
	int r = session_open(project, name, &session);

	if (r == 0)
		r = throwaway_begin(session, copy);
	if (r == 0)
		r = store_open(session, &store) ?: store_fork(store, copy->session);
	if (r < 0)
		return r;
	session_unlock(copy->session);
	return session_is_running(session);
}

static int find_for_exec(const struct project *project, const struct args *args, json_t *policy,
			 struct found_session *out)
{
	const char *name = args_value(args, "session");

	out->is_side_command = true;
	if (!args_has(args, "rm"))
		return enter_session(project, name, !name || !name_is_throwaway(name), policy, out);

	const int runs = copy_session(project, name, &out->copy);
	return runs < 0 ? runs : enter_session(project, out->copy.session->name, !runs, policy, out);
}

static int run_exec(const struct args *args)
{
	if (args->word_count)
		return run_in_session(args, find_for_exec);

	int r = fail(-EUSAGE, "'cowl exec' needs a command");
	hint("for example 'cowl exec make test'; 'cowl shell' starts your shell");
	return r;
}

const struct verb exec_verb = {
	.name = "exec",
	.words = "[--] COMMAND...",
	.summary = "Run a command in the current session, and join that if it is running",
	.options =
		(const struct option_spec[]){
			{ "rm", 0, NULL, "Run it in a throwaway copy, and leave the session as it is" },
			{ "timeout", 0, "TIME", "End the command after this long, as in 90s or 2h" },
			{ "quiet", 'q', NULL, "Print no summary if the session ends with this command" },
			{ 0 },
		},
	.takes_command = true,
	.run = run_exec,
};
