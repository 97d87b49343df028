/* A session's folder: finding, creating, locking and discarding it. docs/store.md gives the layout. */
#pragma once

#include "lib/session/project.h"

/* In the session's folder: the policy of its latest run, and the daemon's socket. */
#define SESSION_POLICY "policy.json"
#define SESSION_STATS "stats.json"
/* Which versions of its files the user has seen in the review. */
#define SESSION_SEEN "seen.json"
/* Disk space that a session holds back, so that a full disk still has room for its journal. */
#define SESSION_RESERVE "reserve"
#define SESSION_CONTROL "control.sock"

struct session {
	/* Must outlive the session. */
	const struct project *project;
	char *name;
	char *path;
	int dir_fd;
	/* The writer's lock while this process holds it, else negative. */
	int lock_fd;
};

#define auto_session auto_with(session_close)

/* Opens @name, or with NULL the current session. -ENOENT, described, if there is none. */
int session_open(const struct project *project, const char *name, struct session **ret);
/* Creates @name, or with NULL one with a made-up name, locked and not yet current. -EEXIST if it is taken. */
int session_create(const struct project *project, const char *name, struct session **ret);
void session_close(struct session **session);

/* Adds the names of the project's sessions, sorted. */
int session_list(const struct project *project, struct strings *out);
int session_make_current(const struct session *session);

/* Takes the writer's lock. Waits for a verb that holds it and for a run that is ending, but gives -EBUSY if
 * the session is running. */
int session_lock(struct session *session);
void session_unlock(struct session *session);
bool session_is_running(const struct session *session);
/* Says that this process runs a command in the session, until it closes the descriptor, which may be
 * negative. */
int session_attend(const struct session *session);

/* Whether an apply left it no unignored project change. Whoever applies, undoes or runs keeps this true. */
bool session_is_applied(const struct session *session);
int session_set_applied(const struct session *session, bool applied);

/* Moves a stopped session among the discarded ones, in constant time and taking no space, under a tag that
 * starts with @time. If it was current, none is. */
int session_discard(struct session *session, int64_t time);
/* Brings it back, under another name if its own has been taken since. */
int session_restore(const struct project *project, const char *tag, struct session **ret);
/* Adds the tags of the discarded sessions, oldest first. A tag is "NANOSECONDS-NAME". */
int session_list_discarded(const struct project *project, struct strings *out);
/* Both delete for good. */
int session_purge(const struct project *project, const char *tag);
int session_destroy(struct session *session);
