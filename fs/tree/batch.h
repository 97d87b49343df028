/* Keeps SQLite off the path of a request. Operations add rows to a batch in memory, and the thread of
 * committer.c cuts the batch and writes it as one transaction. */
#pragma once

#include "fs/tree/node.h"
#include "fs/tree/runs.h"

/* A batch is cut early at this size. Operations wait at the one that space_for_rows() gives. */
#define BATCH_LARGE_BYTES (2UL << 20)

struct batch {
	struct row *rows;
	size_t count;
	size_t bytes;
	/* They stay in memory until the commit, so that nobody loads an outdated row of one. */
	struct nodes nodes;
	struct layer_list layers;
	struct counters counters;
	struct unsynced unsynced;
	bool durable;
};

struct committer {
	struct tree *tree;
	pthread_t thread;
	bool started;
	pthread_cond_t wake;
	struct store *store;

	struct runs runs;
	struct batch open;
	size_t latest_entry;
	int64_t files_saved;
	struct node *dirty;
	/* The open batch's number, the last one committed, and the last one that is on disk. */
	uint64_t number;
	uint64_t committed;
	uint64_t durable;
	/* The latest batch with a change to the tree. */
	uint64_t changed;
	/* When the commit that is under way began, or 0. */
	int64_t writing_since;
	bool has_work;
	bool hurry;
	bool finish;
	/* While commits fail: why, and how many have. */
	int error;
	char *error_text;
	uint64_t failures;
};

/* Journals @op on @name in @node. */
int64_t journal_change(enum op op, struct node *node, const char *name, int64_t command);
/* Sets the node of the latest journal entry. A node often gets its id only after that entry was made. */
void journal_set_node(const struct node *node);
/* History is kept under the number of the latest journal entry. */
void batch_node_history(struct tree *tree, const struct record *before);
/* For a base, which has no node in memory. */
void batch_node(struct tree *tree, const struct record *record);
void batch_entry(struct tree *tree, int64_t parent, const char *name, struct binding before,
		 struct binding after);
void node_mark_dirty(struct node *node);
/* Notes a change that a kill would lose until it is committed; rows for the tree do so by themselves. */
void batch_note_change(struct tree *tree);
/* Ends the folding of writes into one journal entry. */
void node_end_version(struct node *node);

/* Ends the open batch, adding the nodes that have changed as they are now. */
struct batch batch_cut(struct committer *committer);
/* One transaction. Needs no lock. */
int batch_write(struct store *store, const struct batch *batch);
void batch_release(struct batch *batch);

void committer_note_work(struct committer *committer);
/* Has the open batch cut without waiting for more. */
void committer_hurry(struct committer *committer);
