/* How a run finds its session: it starts a new one, continues one, or joins one that is running. */
#pragma once

#include "lib/base/json.h"
#include "lib/session/session.h"

enum entry_kind {
	ENTRY_NEW,
	ENTRY_CONTINUED,
	ENTRY_JOINED,
};

struct entry {
	struct session *session;
	enum entry_kind kind;
	/* The policy in force, which for a joined session is not the caller's. */
	json_t *policy;
	/* 0 unless this process started it. */
	pid_t supervisor;
	int supervisor_fd;
	int keeper_fd;
	/* The supervisor's answer to "join". */
	json_t *welcome;
};

#define ENTRY_INIT                                                                                           \
	{                                                                                                    \
		.supervisor_fd = -EBADF, .keeper_fd = -EBADF                                                 \
	}

/* Picks the session @name, or with NULL the current one, which it joins only if @joins_current. On success a
 * keeper waits for the command. A new session that fails to start is removed. */
int entry_open(const struct project *project, const char *name, bool joins_current, json_t *policy,
	       struct entry *out);
void entry_close(struct entry *entry);
