/* Replays the session's commits and refs on what the host has now, for apply and sync. This only plans: it
 * writes objects into the quarantine and moves nothing. */
#pragma once

#include "lib/policy/paths.h"
#include "tools/git/session_repo.h"
#include "tools/git/tree.h"

struct replay_options {
	/* MERGE_MARKERS makes a conflict an error. */
	enum merge_favor favor;
	/* If set, it gives the favor for each absolute path instead. */
	enum merge_favor (*favor_at)(const void *context, const char *path);
	/* If set, it stands in for view_base(). */
	const struct record *(*base_at)(const void *context, const char *path);
	const void *context;
	bool sign;
	/* The result is the session's own next state, in which it may go on having rewritten history. */
	bool for_session;
	/* The submodules, replayed already, whose commits this repository's may name. */
	struct session_repo *const *inner;
	size_t inner_count;
	/* Some of its files may be on the host already, from an apply that left the commits pending. */
	bool after_apply;
	/* If set, the files that these substitute are taken out of the commits. */
	struct paths *rules;
	/* Set by replay_all(): the commits lead to the session's HEAD, and so to its files. */
	bool on_head;
};

/* Fills @moves, which starts as { 0 }. Its head_to.id is the commit that HEAD leads to afterwards.
 * -EDECISION if that cannot be done without changing the host's history, and -EBADE if commits conflict. */
int replay_all(struct session_repo *work, const struct replay_options *options, struct ref_moves *moves);
/* The session's HEAD on the parents that it has, signed if need be. */
int replay_head_in_place(struct session_repo *work, const struct replay_options *options, struct oid *ret);
/* Which changes a partial apply takes. */
struct replay_choice {
	/* Narrows @edit to the chosen part, which may be nothing. @tree is what it is to be made on. */
	int (*narrow)(void *context, const struct oid *tree, struct entry_edit *edit);
	void *context;
};

/* Makes on @tip the chosen part of each commit that leads to the session's HEAD, and moves @tip on. */
int replay_part(struct session_repo *work, const struct replay_options *options,
		const struct replay_choice *choice, struct oid *tip);
/* Whether changes to @name, relative to the work tree, are taken out of the commits. */
bool replay_withholds(const struct session_repo *work, const struct replay_options *options,
		      const char *name);
