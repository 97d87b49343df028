/* Finds, creates, locks, renames and discards a session's folder, for all four programs. docs/store.md
 * gives the layout. */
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
/* Whether a new session could be called @name. Describes nothing. */
bool session_name_is_free(const struct project *project, const char *name);
/* The processes of a run know its session by name and by path, so until they have ended, the former name
 * stays as a link to the new one. It is not listed. The caller holds the project's lock. */
int session_rename(struct session *session, const char *name);
/* Takes up the name and path that its folder has by now. Returns false if that is no session's any more. */
bool session_follow_folder(struct session *session);
/* Removes the former names that no run needs any more. */
void session_drop_former_names(const struct project *project);

/* Takes the writer's lock. Waits for a verb that holds it and for a run that is ending, but gives -EBUSY if
 * the session is running. If it has been renamed meanwhile, this replaces its name and path. */
int session_lock(struct session *session);
void session_unlock(struct session *session);
bool session_is_running(const struct session *session);
/* Whether a run is starting or going on in it, and not just ending. Not for a session whose client the caller
 * is. */
bool session_is_busy(const struct session *session);
/* Says that this process runs a command in the session, until it closes the descriptor, which may be
 * negative. */
int session_add_client(const struct session *session);

/* Whether the last apply left it no unignored project change. Whoever applies, undoes or rewinds keeps this
 * true. store_is_applied() also looks at what the jail has done since. */
bool session_was_applied(const struct session *session);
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
