/* `cowl turn begin` and `cowl turn end`, outside the jail and on behalf of the cowl inside it. */
#include "launcher/inside/inside.h"
#include "launcher/verbs/verbs.h"
#include "lib/base/error.h"
#include "lib/edit/inherit_caches.h"
#include "lib/edit/marks.h"
#include "lib/policy/policy.h"
#include "lib/session/agent_state.h"
#include "lib/session/current.h"
#include "lib/store/applied.h"

static int create_session(const struct project *project, const char *name, struct session **ret)
{
	auto_strings struct strings caches = { 0 };
	auto_json json_t *policy = NULL;

	error_clear();
	session_close(ret);

	int r = policy_build(project, NULL, &policy) ?: session_create(project, name, ret);
	if (r < 0)
		return r;
	policy_download_caches(policy, &caches);
	if (session_inherit_caches(*ret, &caches) < 0)
		error_clear();
	return session_make_current(*ret);
}

/* The session that the next run would use, so that a turn can begin before its first run. */
static int open_or_create(const struct project *project, const char *name, struct session **ret)
{
	int r = session_open(project, name, ret);

	if (r == -ENOENT || (r == 0 && !name && !session_is_running(*ret) && session_is_finished(*ret)))
		return create_session(project, name, ret);
	return r;
}

static int run_turn(const struct args *args)
{
	const bool from_jail = getenv("COWL_FOR_JAIL");
	const bool begins = args->word_count && streq(args->words[0], "begin");
	auto_project struct project project = { 0 };
	auto_session struct session *session = NULL;
	auto_store struct store *store = NULL;
	auto_free char *prompt = NULL;

	if (!begins && (args->word_count != 1 || !streq(args->words[0], "end"))) {
		int r = fail(-EUSAGE, "usage: cowl turn begin [PROMPT], or cowl turn end");

		hint("'cowl turns' lists the turns");
		return r;
	}

	int r = from_jail ? 0 : prompt_from_words(args->words + 1, &prompt);
	if (r == 0)
		r = project_find(&project);
	if (r == 0)
		r = (begins ? open_or_create : session_open)(&project, args_value(args, "session"), &session);
	if (r == 0)
		r = store_open(session, &store);
	if (r < 0)
		return r;

	const struct turn_mark mark = { from_jail ? args->words[1] : prompt, .from_jail = from_jail };
	r = begins ? mark_turn_begin(store, &mark) : mark_turn_end(store, &mark);
	if (r == 0 && session_is_running(session))
		(void)agent_state_set(session, begins ? AGENT_WORKING : AGENT_FINISHED);
	return r;
}

const struct verb turn_verb = {
	.name = "turn",
	.words = "begin [PROMPT] | end",
	.summary = "Mark where a prompt's work begins and ends; '-' reads the prompt from standard input",
	.run = run_turn,
};
