/* Finds the session for `cowl run`: starts a new one, continues one, or joins one that is running. */
#pragma once

#include "lib/base/json.h"
#include "lib/session/throwaway.h"

enum found_kind {
	FOUND_NEW,
	FOUND_CONTINUED,
	FOUND_JOINED,
};

struct found_session {
	struct session *session;
	enum found_kind kind;
	/* The branch that it is tied to, or NULL. Not known for a joined session. */
	char *branch;
	/* The name of the running session that stays current in its place, or NULL. */
	char *busy;
	/* The policy in force, which for a joined session is not the caller's. */
	json_t *policy;
	/* 0 unless this process started it. */
	pid_t supervisor;
	int supervisor_fd;
	int leader_fd;
	int client_lock_fd;
	/* The host's variables that the policy lets in. */
	struct strings variables;
	/* The supervisor's answer to "join". */
	json_t *welcome;
	/* For `cowl exec`, which leaves the current session as it is and says little. */
	bool is_side_command;
	struct throwaway copy;
};

#define FOUND_INIT                                                                                           \
	{                                                                                                    \
		.supervisor_fd = -EBADF, .leader_fd = -EBADF, .client_lock_fd = -EBADF                       \
	}

/* Picks the session @name, or with NULL the current one, which it joins only if @joins_current. On success a
 * leader waits for the command. A new session that fails to start is removed. */
int find_session(const struct project *project, const char *name, bool joins_current, json_t *policy,
		 struct found_session *out);
/* The same for a side command: the session must exist, and is joined if it runs. Otherwise it is continued
 * with the options of its latest run, after a sync if @syncs. */
int enter_session(const struct project *project, const char *name, bool syncs, json_t *policy,
		  struct found_session *out);
void found_session_close(struct found_session *found);
