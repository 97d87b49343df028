/* One change of the host and of a session that happens whole or not at all.
 *
 * 1. The file "applying" in the project's state says what is under way, before anything is touched.
 * 2. Refs move before files do, and go back after them, so git never runs on what the session wrote.
 * 3. The commit of the session's journal entry is the point of no return. Recovery looks for that entry, and
 *    either finishes or reverses.
 * 4. A finished transaction's file becomes its undo record, in undo/ID/, beside the files that it displaced.
 *
 * The caller holds the project's lock. docs/apply.md describes the record. */
#pragma once

#include "lib/edit/edit.h"
#include "tools/git/refs.h"
#include "tools/git/tree.h"
#include "tools/transaction/swaps.h"

#define INTENT_FILE "applying"

struct git_step {
	char *root;
	struct ref_moves moves;
	struct entry_edits index;

	/* The rest is not recorded. The repo is opened when needed, unless one is lent. */
	struct repo *repo;
	bool owns_repo;
	/* Paths, relative to the root, whose new files will match their new entries. */
	struct strings clean_paths;
};

struct transaction {
	const struct project *project;
	/* The time at which it began, in digits that sort. */
	char id[24];
	/* Its journal entry. */
	char *session;
	enum op op;
	int64_t seq;
	int64_t time;
	/* What it did, in words. */
	char *summary;
	/* What session_set_applied() is told afterwards. */
	bool leaves_applied;
	/* For an undo: the record that it takes back. */
	char *undoes;
	/* Whether the staged files are full, and the host may have been changed. */
	bool staged;
	struct swaps files;
	struct git_step *repos;
	size_t repo_count;
};

#define auto_transaction auto_with(transaction_free)

/* @transaction must not be moved afterwards. */
void transaction_init(struct transaction *transaction, const struct session *session, enum op op);
void transaction_free(struct transaction *transaction);
void git_step_free(struct git_step *step);

/* The steps in the session. Both run while a running jail is held still; either may be NULL. */
struct session_steps {
	int (*before_host)(struct edit *edit, void *context);
	int (*after_host)(struct edit *edit, void *context);
	void *context;
};

/* Carries out the planned swaps, the git steps and @steps. */
int transaction_run(struct transaction *transaction, struct store *store, const struct session_steps *steps);
/* Takes the project's lock and sees to what a kill left. Returns the lock's descriptor. */
int transaction_lock(const struct project *project);
/* Finishes or reverses an apply or undo that was killed, and says which on standard error. Costs one system
 * call if there is none. Call it before opening a session, and without the project's lock. */
int transaction_recover(const struct project *project);
/* Opens the session that has the transaction's journal entry. Gives NULL if there is none. */
int transaction_find_session(const struct transaction *transaction, struct session **ret);
int git_step_open(const struct project *project, struct git_step *step);

/* 1, 0 or -errno. */
int session_has_apply(struct store *store);

/* The records. Paths are the caller's to free. */

never_null char *undo_record_folder(const struct project *project, const char *id);
never_null char *undo_record_path(const struct project *project, const char *id);
int undo_record_save(const struct transaction *transaction, const char *path, bool durable);
/* Fills @transaction, which starts as { 0 }. */
int undo_record_load(const struct project *project, const char *path, struct transaction *transaction);
/* Adds the ids, oldest first. */
int undo_record_list(const struct project *project, struct strings *out);
/* The same, and in their places the tags of the discarded sessions, which need no record. */
int undo_record_list_undoable(const struct project *project, struct strings *out);
int undo_record_remove(const struct project *project, const char *id);
