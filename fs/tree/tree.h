/* The merged tree that the jail sees: the session's nodes over the host's files. It knows nothing of FUSE.
 *
 * 1. One lock covers the tree. Every call here needs it unless it says otherwise.
 * 2. No host file is touched under that lock. A call that looks at the host lets go of it meanwhile, so each
 *    operation first gathers what it needs, checks that this still holds, and then changes all in one go.
 * 3. Memory holds only nodes that the kernel knows, that an operation has pinned, or that are not committed.
 * 4. A node with no id is the host's file, and follows it. It gets an id at its first change and stays the
 *    same node, since the kernel's open files and locks hang on that.
 * 5. A batch is cut under the lock, so the store always holds the tree as it was between two operations. */
#pragma once

#include <pthread.h>
#include <sys/statvfs.h>

#include "fs/tree/index.h"
#include "lib/policy/paths.h"
#include "lib/store/rows.h"

/* Bits of the inode numbers that the jail sees. Both stay below 2^53, where JavaScript stops being exact. */
#define INODE_OF_SESSION (INT64_C(1) << 52)
#define INODE_OF_OTHER_DEVICE (INT64_C(1) << 51)

/* One name in a folder. It exists while it has a binding or a node in memory. */
struct entry {
	struct node *parent;
	struct node *node;
	/* The node's next name. */
	struct entry *alias;
	struct binding binding;
	/* In the folder's list, and in the tree's index. A table for each folder would take more memory. */
	struct entry *prev, *next;
	int64_t key;
	struct entry *next_by_name;
	char name[];
};

struct folder {
	struct entry *entries;
	struct listing *listing;
	/* Raised at every change of an entry and every event on the host, so that a look at it can be redone.
	 */
	unsigned changes;
	/* The entries with a binding are in memory; record.nlink is right. */
	bool loaded;
	bool counted;
	/* The host folder's link count, or 0. */
	uint32_t host_links;
	/* Above the visible roots, where nothing comes from the host. */
	bool made_up;
	/* In a git directory. */
	bool in_git;
	/* A rule names a path below, so it cannot move, and shared files show in it even if it is new. */
	bool pinned;
	/* Whether the kernel has been given a listing, and how many files it has looked up without one. */
	bool listed;
	uint32_t files_looked_up;
	/* The inotify watch: 0 before the first look inside, and negative if there is none to be had. */
	int64_t watch;
	struct node *node;
	struct folder *next_by_watch;
};

/* What only a node that has been changed needs. */
struct held {
	int64_t sealed;
	/* The journal entry that writes are being folded into, if any, and whose they are. */
	int64_t write_seq;
	int64_t write_command;
	int64_t write_bytes;
	int64_t write_bytes_saved;
	/* A content file that was made after the node lost its last name. */
	int64_t scratch;
	/* The length of the content in the latest batch that was cut. */
	int64_t saved_length;
	bool blocks_stale;
	bool dirty;
	bool deleted;
	struct node *next_dirty;
	/* For a file whose remaining names are not in memory. */
	char *last_path;
	/* In the tree's list, while the node is gone. */
	struct node *node;
	struct held *prev, *next;
};

struct node {
	/* The origin of a host file is left NULL while its entry tells it. */
	struct record record;
	struct tree *tree;
	struct entry *entries;
	struct folder *folder;
	struct held *held;
	struct node *next_by_id;
	struct node *next_by_host_ino;
	/* The host file's birth time, which tells a new file from an old one with the same inode number.
	 * For a node with no host file and no id, what its inode number is made from. */
	int64_t birth;
	uint64_t lookups;
	uint32_t pins;
	enum access access : 3;
	bool ask : 1;
	bool asked : 1;
	bool read_noted : 1;
	bool by_host_ino : 1;
	/* It has no name left anywhere, so nothing more about it is stored. */
	bool gone : 1;
};

/* Something that the kernel has cached and must forget: a name in @node, or with no name @node's own data. */
struct stale {
	struct node *node;
	char *name;
	/* The name leads to another node now, so it goes even if that is a folder in use. */
	bool replaced;
	bool attributes_only;
	struct stale *prev, *next;
};

struct tree_options {
	/* Mount points, and links as PATH and TARGET in turn, to make up above the visible roots. */
	struct strings folders;
	struct strings links;
	int64_t disk_limit;
	/* Called before the thread waits for something slow. */
	void (*about_to_wait)(void);
	/* Runs a job, without the lock, in a thread that may link host files into the store. */
	void (*run_unconfined)(void (*job)(void *), void *argument);
};

struct tree {
	pthread_mutex_t lock;
	/* Signals a commit, the end of a lease, and that the stale list has emptied. */
	pthread_cond_t progress;
	pthread_cond_t stale_added;
	/* Another writer has the store. */
	bool leased;
	bool stopping;

	struct tree_options options;
	const struct project *project;
	struct store *store;
	bool has_rows;
	bool has_linked;
	const struct paths *paths;
	/* Every set of rules so far, since a thread may be using an earlier one. */
	struct paths **all_paths;
	size_t all_paths_count;

	struct node *root;
	size_t node_count;
	struct held *nameless;
	struct index by_id;
	struct index by_host_ino;
	struct index by_name;
	struct index by_watch;
	int64_t project_dev;
	int64_t home_dev;
	uid_t uid;
	gid_t gid;

	struct stale *stale;
	uint64_t stale_done;
	uint64_t stale_awaited;
	int inotify_fd;
	size_t watch_limit;
	/* Writes before this journal number are in versions that have ended. */
	int64_t versions_since;
	/* The journal's ops since the start, as OP_BIT()s. */
	uint32_t ops_seen;
	struct committer *committer;
	struct space *space;
	struct denial *denials;
	struct git_state *git;
};

/* Neither needs the lock. @options is taken over. Opening starts no thread; tree_start() does. */
int tree_open(struct session *session, struct tree_options *options, struct tree **ret);
int tree_start(struct tree *tree);
/* Commits what is left and stops that thread. Called without the lock. */
int tree_stop(struct tree *tree);
/* Afterwards: keeps history within its budget, and tells whether the session may hold changes. */
bool tree_wind_up(struct tree *tree);
/* Leaves the database as one file, ready for the next writer. */
void tree_close_store(struct tree *tree);
void tree_free(struct tree *tree);

/* Taking the lock waits for a lease to end. */
struct tree *tree_lock(struct tree *tree);
void tree_unlock(struct tree **tree);
#define with_lock(of) auto_with(tree_unlock) __attribute__((unused)) struct tree *locked_ = tree_lock(of)

/* A node that a call returns is pinned. Declare it after with_lock(), so that it is let go first. */
struct node *node_pin(struct node *node);
void node_unpin(struct node **variable);
#define auto_node auto_with(node_unpin)
void node_forget(struct node *node, uint64_t lookups);

/* The jail's path of @name in @node, or with "" of @node itself; NULL if it has none any more. */
char *node_path(const struct node *node, const char *name);
/* Where the host has, or had, its bytes. */
char *node_origin(const struct node *node);
/* The rule that decides what may be done with @node, or NULL. */
const char *node_rule(const struct node *node);
void node_stat(struct node *node, struct stat *ret);
/* On another file system than the home and the project, which may be slow or dead. */
bool node_is_foreign(const struct node *node);
/* For how many seconds the kernel may keep a name in @folder, or the attributes of @node. */
#define FOREVER 1e9
double folder_timeout(const struct node *folder);
double node_timeout(const struct node *node);

/* ---- Reading */

/* With -ENOENT it also gives the rule that hides a host file of that name, or NULL. */
int tree_lookup(struct node *parent, const char *name, struct node **ret, const char **ret_hiding_rule);
/* Looks at the host again if nothing watches @node. Returns whether the kernel's copy of it is outdated. */
bool tree_revalidate(struct node *node);
typedef bool entry_taker(const char *name, struct node *node, int64_t cookie, void *context);
/* Calls @add for the entries after @cookie, "." and ".." first, until it returns false. */
int tree_list(struct node *folder, int64_t cookie, entry_taker *add, void *context);
ssize_t tree_read(struct node *node, void *bytes, size_t length, off_t offset);
off_t tree_seek(struct node *node, off_t offset, int whence);
int tree_statfs(struct tree *tree, struct statvfs *ret);

/* ---- Changing. @command is who does it, or 0. */

/* Any type but a device; @target is for a link. */
int tree_make(struct node *parent, const char *name, mode_t mode, const char *target, int64_t command,
	      struct node **ret);
int tree_link(struct node *node, struct node *parent, const char *name, int64_t command);
/* unlink(), or rmdir() if @folder. */
int tree_remove(struct node *parent, const char *name, bool folder, int64_t command);
int tree_rename(struct node *parent, const char *name, struct node *new_parent, const char *new_name,
		unsigned flags, int64_t command);

/* A write from a mapping, whose author is not known: it counts for the last one. */
#define COMMAND_UNKNOWN (-1)
int tree_write(struct node *node, const void *bytes, size_t length, off_t offset, bool append,
	       int64_t command);
int tree_truncate(struct node *node, off_t size, int64_t command);
int tree_allocate(struct node *node, int mode, off_t offset, off_t length, int64_t command);

struct attributes {
	/* Each is set unless it is negative, or for a time UTIME_OMIT. */
	int mode;
	struct timespec atime;
	struct timespec mtime;
};

int tree_set_attributes(struct node *node, const struct attributes *attributes, int64_t command);

/* ---- The journal and the store */

/* Waits while the queue is full. Fails if commits do. Call it first in an operation, since it may let go of
 * the lock. */
int tree_admit(struct tree *tree);
/* Adds an entry, copying its strings, and returns its number. */
int64_t tree_journal(struct tree *tree, const struct journal_entry *entry);
/* Journals that @rule refused to @verb, "read" or "write", @name in @node. */
void tree_journal_denial(struct node *node, const char *name, const char *rule, const char *verb,
			 int64_t command);
/* Journals a read, unless commits are failing. */
void tree_journal_read(struct node *node, int64_t command);
void tree_journal_bytes(struct tree *tree, int64_t seq, int64_t bytes, int64_t bytes_received);
/* Adds or replaces a command, which it takes over. With id 0 it gets a new one. Returns the id. */
int64_t tree_journal_command(struct tree *tree, struct command *command);

/* Waits until all so far is committed, and if @durable on disk. */
int tree_flush(struct tree *tree, bool durable);
/* The same for fsync() on @node. */
int tree_sync(struct node *node);
/* Ends every version and commits. Gives the point that is now. */
int tree_mark_point(struct tree *tree, int64_t *ret_point);
/* The same, and makes the caller the store's writer: on success the lock is let go, and nobody gets it until
 * tree_end_lease(), which returns with it held and the tree up to date. */
int tree_lease(struct tree *tree, int64_t *ret_point);
void tree_end_lease(struct tree *tree, int64_t point);
int tree_reload_policy(struct tree *tree);

/* ---- The kernel's caches and the host */

void tree_stale_node(struct node *node, bool attributes_only);
void tree_stale_name(struct node *parent, const char *name, bool replaced);
/* Waits for the oldest stale thing; NULL once the tree stops. Hand it to tree_stale_done() afterwards. */
struct stale *tree_next_stale(struct tree *tree);
void tree_stale_done(struct tree *tree, struct stale *stale);
/* Waits until the kernel has been told of everything, for at most @ns. */
void tree_await_caches(struct tree *tree, int64_t ns);
#define UNTIL_DONE (3600 * INT64_C(1000000000))
/* Marks stale the files that show one of these inode numbers, which makes the kernel write their pages.
 * Sorts @inodes. Returns whether anything is stale. */
bool tree_stale_inodes(struct tree *tree, int64_t *inodes, size_t count);
/* Reads and follows the events that inotify_fd has. Called without the lock. */
void tree_follow_host(struct tree *tree);
