/* `cowl acp`: `cowl run` for an agent that an editor talks to in the Agent Client Protocol. */
#include "launcher/session/acp_relay.h"
#include "launcher/verbs/run.h"
#include "launcher/verbs/verbs.h"
#include "lib/base/error.h"
#include "lib/policy/policy.h"

/* The relay, which starts once the session is known. */
static pid_t relay;

static int find_and_relay(const struct project *project, const struct args *args, json_t *policy,
			  struct found_session *out)
{
	int r = find_session(project, args_value(args, "session"), false, policy, out);

	relay = r < 0 ? r : acp_relay_start(out->session);
	return relay < 0 ? relay : 0;
}

static int run_acp(const struct args *args)
{
	if (args_has(args, "detach"))
		return fail(-EUSAGE, "an editor's agent cannot be detached");
	if (!args->word_count) {
		int r = fail(-EUSAGE, "'cowl acp' needs an agent");

		hint("in your editor's settings, put 'cowl acp --' before the agent's command");
		return r;
	}

	int status = run_in_session(args, find_and_relay);
	if (relay > 0)
		acp_relay_finish(relay);
	return status;
}

const struct verb acp_verb = {
	.name = "acp",
	.words = "[--] AGENT...",
	.summary = "Run an editor's agent in the jail, through the Agent Client Protocol",
	.options = run_options,
	.takes_command = true,
	.run = run_acp,
};
