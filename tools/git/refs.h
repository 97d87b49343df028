/* Lists of a repository's branches, tags and HEAD, and planned changes to them. Apply and undo carry such a
 * plan out on the host; sync carries it out in the session. */
#pragma once

#include "tools/git/repo.h"

#define BRANCHES "refs/heads/"
#define TAGS "refs/tags/"
#define REMOTES "refs/remotes/"
#define STASH "refs/stash"

struct head {
	/* The full name; NULL when detached. */
	char *branch;
	/* Unset before the first commit. */
	struct oid id;
};

struct ref {
	char *name;
	struct oid id;
	/* It is checked out in another worktree. */
	bool in_use;
};

struct refs {
	struct head head;
	/* Sorted by name. Symbolic ones are left out. */
	struct ref *items;
	size_t count;
	/* What a session's reftables say that git is in the middle of, or NULL. */
	const char *busy;
};

#define auto_refs auto_with(refs_free)

/* These fill what starts as { 0 }. */
int head_read(struct repo *repo, struct head *head);
int refs_read(struct repo *repo, struct refs *refs);
void refs_free(struct refs *refs);

/* Sets a ref. With an unset @id it counts as missing. */
struct ref *refs_set(struct refs *refs, const char *name, const struct oid *id);
/* Never NULL; the id is unset if there is no such ref. */
const struct ref *refs_find(const struct refs *refs, const char *name);
void refs_remove(struct refs *refs, const char *name);
void head_set(struct head *head, const char *branch, const struct oid *id);
bool same_branch(const struct head *a, const struct head *b);
/* As git check-ref-format decides. */
bool ref_name_is_valid(const char *name);
/* Without "refs/heads/" or "refs/tags/". */
const char *ref_short_name(const char *name);

/* "tag" or "branch". */
const char *ref_kind(const char *name);

struct ref_move {
	char *name;
	struct oid from;
	struct oid to;
};

/* A change of refs and of where HEAD points. A detached HEAD's id counts, a branch's does not. */
struct ref_moves {
	struct ref_move *items;
	size_t count;
	struct head head_from;
	struct head head_to;
};

#define auto_ref_moves auto_with(ref_moves_free)

/* Sets where @name goes, and if it is not listed yet, where it comes from. */
void ref_moves_set(struct ref_moves *moves, const char *name, const struct oid *from, const struct oid *to);
/* Where @name goes, or NULL if it is not listed. */
const struct oid *ref_moves_end(const struct ref_moves *moves, const char *name);
bool ref_moves_change_head(const struct ref_moves *moves);
void ref_moves_reverse(struct ref_moves *moves);
void ref_moves_free(struct ref_moves *moves);

/* -EDECISION if the host has something in neither of the places that @moves names, or has checked out a
 * branch that would move under it. */
int refs_check(struct repo *repo, const struct ref_moves *moves);
/* Carries out, by compare-and-swap, each move whose ref is at its start, and leaves the others. Returns how
 * many refs are then in neither place, or -errno. With @all, one such ref makes it fail and change nothing.
 */
int refs_move(struct repo *repo, const struct ref_moves *moves, const char *reason, bool all);
/* Removes the locks that a killed refs_move() of these moves, in either direction, has left since @time. */
void refs_break_locks(const struct repo *repo, const struct ref_moves *moves, int64_t time);

/* What git is in the middle of while it has the file or ref @name, such as "a merge"; or NULL. */
const char *operation_named(const char *name);
/* What git is in the middle of, or NULL, going by files alone. @has tells whether a path exists. */
const char *operation_in_progress(const char *git_dir, bool (*has)(const char *path, void *context),
				  void *context);
/* The same for the host, in whichever way it keeps its refs. */
const char *host_operation(struct repo *repo);
