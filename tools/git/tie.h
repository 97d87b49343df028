/* A session that is tied to a branch works on that branch and not on the user's checkout. For such a session,
 * session_repo_open() presents the branch as the host's HEAD, so that status, sync and apply compare with it.
 */
#pragma once

#include "lib/store/view.h"
#include "tools/git/refs.h"

struct tie {
	/* The full name, or NULL if the session is tied to no branch. */
	char *branch;
	/* The session's commits up to this one are on the branch. */
	struct oid base;
	/* The commit whose files the session was last given; unset before the first sync. */
	struct oid files;
	/* Where the branch began, for as long as the host lacks it. */
	struct oid start;
};

#define auto_tie auto_with(tie_free)

/* Fills @tie, which starts as { 0 }. */
void tie_read(struct store *store, struct view *view, struct tie *tie);
never_null char *tie_text(const struct tie *tie);
void tie_free(struct tie *tie);

struct session_repo;

/* For session_repo_open(): the branch takes the place of HEAD, as the session found it and as the host has
 * it. */
void session_repo_tie_base(struct session_repo *work);
void session_repo_tie_host(struct session_repo *work);
/* Once @moves are planned: shows the host as it really is again, and has them start from there. They
 * then make the branch if the host lacks it. @moves may be NULL. */
void session_repo_untie_host(struct session_repo *work, struct ref_moves *moves);
