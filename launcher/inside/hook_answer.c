/* The half of `cowl hook` that runs outside the jail: it records turns, tool calls and the agent's state. An
 * agent waits for it twice at each tool call, so it starts no program itself. */
#include "launcher/inside/hook.h"
#include "launcher/inside/inside.h"
#include "lib/base/error.h"
#include "lib/base/escape.h"
#include "lib/edit/kept_answers.h"
#include "lib/edit/marks.h"
#include "lib/policy/policy.h"
#include "lib/session/agent_state.h"
#include "lib/store/hostfile.h"
#include "lib/store/news_scan.h"

struct hook_call {
	const json_t *message;
	struct store *store;
	bool is_subagent;
	bool wants_news;
};

static const char *text_of(const struct hook_call *call, const char *key)
{
	return json_get_string(call->message, key);
}

static int brief(struct hook_call *call)
{
	const struct session *session = store_session(call->store);
	auto_free char *root = escape_line(session->project->root);

	printf("You work in a cowl jail, in the session '%s' of the project %s.\n"
	       "What you change in the project and the home stays in the session, until the user reviews and "
	       "applies it. Commit as usual.\n"
	       "Secrets (keys, tokens, .env files) and most of the home are hidden, and only allowed hosts "
	       "can "
	       "be reached. That is on purpose.\n"
	       "'cowl explain PATH|HOST' says why something is refused; 'cowl request PATH|HOST REASON' asks "
	       "the user for it.\n"
	       "'cowl checkpoint NAME' before a risky step lets 'cowl rollback NAME [PATH...]' take back all "
	       "that followed, shell commands included.\n"
	       "'cowl status' and 'cowl diff' show the session's changes. If PATH lacks it, cowl "
	       "is " INSIDE_PROGRAM ".\n"
	       "Later messages marked [cowl] bring the user's notes, what they changed, and what a command "
	       "of yours may have broken.\n",
	       session->name, root);
	if (json_is_true(json_object_get(call->message, "resumed")))
		puts("This conversation may have begun in another session. Check with 'cowl status' that "
		     "your "
		     "earlier changes are here.");
	return 0;
}

/* By now the agent has asked its first questions. */
static int start(struct hook_call *call)
{
	struct session *session = store_session(call->store);
	auto_json json_t *policy = NULL;

	if (!json_is_true(json_object_get(call->message, "resumed")) &&
	    policy_load(session->dir_fd, &policy) == 0)
		answers_remember(session, policy);
	return brief(call);
}

static struct turn_mark turn_of(const struct hook_call *call)
{
	return (struct turn_mark){ text_of(call, "prompt"), text_of(call, "turn"), .from_jail = true };
}

static struct tool_mark tool_of(const struct hook_call *call)
{
	return (struct tool_mark){ text_of(call, "call"), text_of(call, "tool"), text_of(call, "command"),
				   text_of(call, "path") };
}

static int begin_turn(struct hook_call *call)
{
	const struct turn_mark turn = turn_of(call);

	call->wants_news = true;
	return mark_turn_begin(call->store, &turn);
}

/* Without its key, since an agent may take up a second prompt within a turn. */
static int end_turn(struct hook_call *call)
{
	return mark_turn_end(call->store, &(struct turn_mark){ text_of(call, "prompt"), .from_jail = true });
}

/* A hook of the user's can send the agent back to work after its turn has ended. */
static int begin_tool(struct hook_call *call)
{
	const struct tool_mark tool = tool_of(call);
	auto_turn struct turn latest = { 0 };
	int r = turn_load_latest(call->store, &latest);

	if (r == 0 && !latest.open && latest.kind == TURN_OF_JAIL && !call->is_subagent)
		r = mark_turn_begin(call->store, &(struct turn_mark){ latest.prompt, .from_jail = true });
	return r ?: mark_tool_begin(call->store, &tool);
}

/* News that a subagent got would never reach the agent that the user talks to. */
static int end_tool(struct hook_call *call)
{
	const struct tool_mark tool = tool_of(call);

	call->wants_news = !call->is_subagent;
	return mark_tool_end(call->store, &tool);
}

static const struct hook_step {
	const char *name;
	enum agent_state state;
	bool also_of_subagents;
	int (*act)(struct hook_call *call);
} steps[] = {
	{ "start", AGENT_READY, false, start },
	{ "prompt", AGENT_WORKING, false, begin_turn },
	{ "before-tool", AGENT_WORKING, true, begin_tool },
	{ "wait", AGENT_WAITING, true },
	{ "go-on", AGENT_WORKING, true },
	{ "after-tool", AGENT_WORKING, true, end_tool },
	{ "finish", AGENT_FINISHED, false, end_turn },
	{ "leave", AGENT_UNKNOWN, false },
};

/* An agent starts anew in the middle of a turn when it shortens its context, and subagents outlast turns. */
static void set_state(const struct hook_call *call, enum agent_state state)
{
	const struct session *session = store_session(call->store);
	const enum agent_state old = agent_state_get(session);

	if (state == AGENT_READY ? old != AGENT_WORKING
				 : !(call->is_subagent && state == AGENT_WORKING && old != AGENT_WAITING))
		(void)agent_state_set(session, state);
}

static int may_have_news(const struct hook_call *call)
{
	auto_paths struct paths *rules = NULL;
	auto_news_scan struct news_scan scan = { 0 };
	int r = host_load_rules(store_session(call->store), &rules);

	if (r < 0 || !rules)
		return r;
	r = news_scan_start(call->store, rules, true, &scan);
	if (r < 0)
		return r;
	return news_scan_found_any(&scan) ? 1 : news_scan_finish(&scan);
}

int hook_answer(const json_t *message, const struct session *session)
{
	auto_session struct session *own = NULL;
	auto_store struct store *store = NULL;
	const char *name = json_get_string(message, "hook") ?: "";
	const struct hook_step *step = steps;

	while (step < steps + countof(steps) && !streq(step->name, name))
		step++;
	if (step == steps + countof(steps))
		return fail(-EBADMSG, "'%.64s' is no step of an agent", name);

	int r = session_open(session->project, session->name, &own) ?: store_open(own, &store);
	struct hook_call call = { message, store, json_is_true(json_object_get(message, "subagent")) };
	if (r < 0 || (call.is_subagent && !step->also_of_subagents))
		return r;
	r = step->act ? step->act(&call) : 0;
	set_state(&call, step->state);
	return r < 0 || !call.wants_news ? r : may_have_news(&call);
}
