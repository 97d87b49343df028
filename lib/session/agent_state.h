/* What the agent in a running session is doing, as its hooks last said. The hooks write it, and the overview
 * of sessions and the notices of a detached run read it. */
#pragma once

#include "lib/session/session.h"

/* In the session's folder. Each change of state renames a new file to this name, so inotify can wait for one
 * with IN_MOVED_TO. */
#define SESSION_AGENT_STATE "agent-state"

enum agent_state {
	/* No hook has spoken in this run, or the agent has left. */
	AGENT_UNKNOWN,
	AGENT_WORKING,
	/* It has asked the user for a permission or an answer. */
	AGENT_WAITING,
	/* It has started, and has no prompt yet. */
	AGENT_READY,
	/* It has finished a turn. */
	AGENT_FINISHED,
};

/* AGENT_UNKNOWN for a session that is not running. */
enum agent_state agent_state_get(const struct session *session);
/* Does nothing if that is the state already. Describes nothing. */
int agent_state_set(const struct session *session, enum agent_state state);
