/* Reads and writes single rows of the tree's tables, for the daemon, the editor and import. Writes belong
 * between db_begin() and db_commit(). Each change to `nodes` or `entries` needs a row of history with what
 * was there, under a journal number. */
#pragma once

#include "lib/store/db.h"
#include "lib/store/journal.h"

/* The columns that rows_read_record() expects, in its order. */
#define NODE_COLUMNS NODE_COLUMNS_WITH("ctime")
#define NODE_COLUMNS_WITH(ctime)                                                                             \
	"id, mode, flags, nlink, uid, gid, size, blocks, atime, mtime, " ctime ", file, offset, length, "    \
	"host_dev, host_ino, host_size, host_mtime, host_ctime, origin, target, xattr_file, xattr_offset, "  \
	"xattr_length"

/* What the store says about one name in a folder. Under NODE_BASES, the name is an absolute path. */
struct binding {
	/* BINDING_NONE leaves the name to the host. */
	int64_t node;
	/* The host's folder had this name, so deleting it leaves BINDING_DELETED. */
	bool covers;
	/* Set only by rows_each_entry_of(). */
	bool is_folder;
};

#define BINDING_NONE (-1)
#define BINDING_DELETED 0
#define NO_BINDING ((struct binding){ BINDING_NONE, false })

typedef void record_visitor(const struct record *record, void *context);
typedef void binding_visitor(int64_t parent, const char *name, struct binding binding, void *context);

/* A record of mode 0 stands for "no such node", in both. Only the first history row of a number counts. */
int rows_put_node(struct store *store, const struct record *record);
int rows_put_node_history(struct store *store, int64_t seq, const struct record *before);
int rows_put_entry(struct store *store, int64_t parent, const char *name, struct binding binding);
int rows_put_entry_history(struct store *store, int64_t seq, int64_t parent, const char *name,
			   struct binding before);
int rows_put_journal(struct store *store, const struct journal_entry *entry);
int rows_set_journal_bytes(struct store *store, int64_t seq, int64_t bytes, int64_t bytes_received);
int rows_put_command(struct store *store, const struct command *command);
int rows_put_counters(struct store *store, const struct counters *counters);

/* Reads NODE_COLUMNS, as selected from the first column on. The caller frees the record. */
struct record rows_read_record(struct store *store, sqlite3_stmt *row);
/* Both give mode 0 if there is none. The second finds the node with RECORD_LINKED for a host file. */
int rows_get_node(struct store *store, int64_t id, struct record *ret);
int rows_get_linked_node(struct store *store, const struct host_id *host, struct record *ret);
int rows_get_entry(struct store *store, int64_t parent, const char *name, struct binding *ret);
/* The base of the host's @path, or mode 0. */
int rows_get_base(struct store *store, const char *path, struct record *ret);
int rows_has_entries(struct store *store, bool *ret);
int rows_has_linked_nodes(struct store *store, bool *ret);
int rows_each_entry_of(struct store *store, int64_t parent, binding_visitor *visit, void *context);

/* Visits every node and then every entry. What is passed lasts for the call. */
int rows_each_current(struct store *store, record_visitor *node, binding_visitor *entry, void *context);
/* The same for what the journal numbers from @since and before @until replaced, newest first. So the last
 * visit of each node and entry gives its state at @since. */
int rows_each_history(struct store *store, int64_t since, int64_t until, record_visitor *node,
		      binding_visitor *entry, void *context);
