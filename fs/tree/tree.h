/* The merged tree that the jail sees: the session's changes over the host's files. This is all that the rest
 * of cowl-fs may use of fs/tree/, which knows nothing of FUSE. scripts/lib/layers.txt has the order of its
 * files.
 *
 * A node is a file, folder or link, and an entry is one name of it. A node is "stored" once it has an id. An
 * entry's "binding" is what the store says of that name: that it leads to a stored node, or that it is
 * deleted.
 *
 * 1. One lock covers the tree. Every call here needs it unless it says otherwise.
 * 2. A host file may be on a dead mount, so a call releases that lock to look one up, or to open, list, read
 * or change it. Each operation thus first gathers what it needs, checks that this still holds, and then
 * changes all in one go. What stays under the lock is brief: fstat() and close() of files that are open, the
 * rules' own reads, and a stat() that must not be interrupted, in entry_cover() and at the end of a lease.
 * 3. Memory holds only nodes that the kernel knows, that an operation has pinned, or that are not committed.
 * 4. A node with no id is the host's file, and follows it. It gets an id at its first change and stays the
 *    same node, since the kernel's open files and locks hang on that.
 * 5. A batch is cut under the lock, so the store always holds the tree as it was between two operations. */
#pragma once

#include <sys/statvfs.h>

#include "lib/policy/paths.h"
#include "lib/store/journal.h"

/* Bits of the inode numbers that the jail sees. Both stay below 2^53, where JavaScript stops being exact. */
#define INODE_OF_SESSION (INT64_C(1) << 52)
#define INODE_OF_OTHER_DEVICE (INT64_C(1) << 51)

struct tree;
struct node;

struct tree_options {
	/* Mount points, and links as PATH and TARGET in turn, to make up above the visible roots. */
	struct strings folders;
	struct strings links;
	int64_t disk_limit;
	/* No content is taken that would leave fewer bytes than this free on the disk. */
	int64_t keep_free;
	/* The session is deleted when the run ends. */
	bool temporary;
	/* Past this many nodes the kernel is asked to forget cold ones, so many at a time. */
	size_t nodes_kept;
	size_t forget_batch;
	/* Called before the thread waits for something slow. */
	void (*about_to_wait)(void);
	/* Runs a job, without the lock, in a thread that may link host files into the store. */
	void (*run_unconfined)(void (*job)(void *), void *argument);
};

/* Neither needs the lock. @options is taken over. Opening starts no thread; tree_start() does. */
int tree_open(struct session *session, struct tree_options *options, struct tree **ret);
int tree_start(struct tree *tree);
/* Takes up the copies of large files that an earlier run left unfinished. Called without the lock. */
void tree_resume_copies(struct tree *tree);
/* Commits what is left and stops that thread. Called without the lock. */
int tree_stop(struct tree *tree);

struct run_summary {
	/* The journal numbers of the run, without the last. */
	int64_t since;
	int64_t until;
	/* Whether the session may hold changes, and whether the run changed, reached or was refused anything.
	 */
	bool pending;
	bool notable;
};

/* After tree_stop(). Also finishes the copies of large files, and cuts history to its budget. */
struct run_summary tree_finish_run(struct tree *tree);
/* Leaves the database as one file, ready for the next writer. */
void tree_close_store(struct tree *tree);
void tree_free(struct tree *tree);

/* Taking the lock waits for a lease to end. */
struct tree *tree_lock(struct tree *tree);
void tree_unlock(struct tree **tree);
#define with_lock(of) auto_with(tree_unlock) __attribute__((unused)) struct tree *locked_ = tree_lock(of)

/* This one needs no lock. */
struct node *tree_root(const struct tree *tree);
const struct paths *tree_rules(const struct tree *tree);
size_t tree_node_count(const struct tree *tree);
/* Describes the latest write that was lost after its program had made it; NULL if there was none. */
const char *tree_lost_writes(const struct tree *tree, int64_t *ret_count);

/* ---- Nodes */

/* A node that a call returns is pinned, which keeps it in memory. Declare it after with_lock(), so that it is
 * unpinned before the lock is released. */
void node_unpin(struct node **variable);
#define auto_node auto_with(node_unpin)
/* The kernel's references keep it in memory too: one for each reply that names it, until FORGET. */
void node_count_lookup(struct node *node);
void node_forget(struct node *node, uint64_t lookups);

/* The jail's path of @name in @node, or with "" of @node itself; NULL if it has none any more. */
char *node_path(const struct node *node, const char *name);
/* Where the host has, or had, its bytes. */
char *node_origin(const struct node *node);
/* The rule that decides what may be done with @node, or NULL. */
const char *node_rule(const struct node *node);
void node_stat(struct node *node, struct stat *ret);
/* NULL unless it is a symbolic link. */
const char *node_link_target(const struct node *node);
/* Whether it lies under --ask, and the user has not yet let the jail read it. */
bool node_needs_consent(const struct node *node);
void node_give_consent(struct node *node);
/* For how many seconds the kernel may keep a name in @folder, or the attributes of @node. */
#define FOREVER 1e9
double folder_timeout(const struct node *folder);
double node_timeout(const struct node *node);

/* ---- Reading */

/* With -ENOENT it also gives the rule that hides a host file of that name, or NULL. */
int tree_lookup(struct node *parent, const char *name, struct node **ret, const char **ret_hiding_rule);
/* The node that the kernel has been given for @name and may keep for good, pinned; or NULL. */
struct node *tree_cached_child(struct node *parent, const char *name);
/* Looks at the host again if nothing watches @node. Returns whether it is a folder whose listing in
 * the kernel is outdated. */
bool tree_revalidate(struct node *node);
typedef bool entry_taker(const char *name, struct node *node, int64_t cookie, void *context);
/* Calls @add for the entries after @cookie, "." and ".." first, until it returns false. */
int tree_list(struct node *folder, int64_t cookie, entry_taker *add, void *context);
/* Gives the path of @node if listing it ahead of the jail would pay, judged by the lookups counted in it.
 * Gives NULL otherwise, and once it has been listed or claimed. */
char *folder_claim_listing(struct node *node);
void folder_count_file_lookup(struct node *folder);
ssize_t tree_read(struct node *node, void *bytes, size_t length, off_t offset);
off_t tree_seek(struct node *node, off_t offset, int whence);
int tree_statfs(struct tree *tree, struct statvfs *ret);

/* ---- Reading ahead of the jail. These use no descriptor and keep the lock, so the warmer may call them. */

struct file_to_read {
	char *name;
	int64_t size;
};

/* The folder at the jail's @path, if it is in memory; else NULL. It is not pinned. */
struct node *tree_known_folder(struct tree *tree, const char *path);
/* Gives the files of @folder that may be read ahead and that nobody has read, takes their size off @budget,
 * and journals the folder. Returns their number. */
size_t folder_claim_reads(struct node *folder, int64_t *budget, struct file_to_read **ret);
bool node_is_read_ahead(const struct node *node);
/* Call it at the first read of @file. Gives the path of its folder if that seems to be read whole. */
char *folder_if_searched(struct node *file);
/* After a read the kernel distrusts a file's attributes, and asks for them at the next stat. A listing from
 * this cookie, which no name has, renews those of a whole folder in one request. */
#define COOKIE_OF_DISTRUSTED (INT64_MAX - 1)
void node_set_distrusted(struct node *node, bool distrusted);
uint32_t folder_distrusted_count(const struct node *folder);
void tree_list_distrusted(struct node *folder, entry_taker *add, void *context);

/* ---- Changing. @command is who does it, or 0. */

/* Any type but a device; @target is for a link. */
int tree_make(struct node *parent, const char *name, mode_t mode, const char *target, int64_t command,
	      struct node **ret);
/* O_TMPFILE: a file that has no name, and is in no journal, until tree_link() gives it one. */
int tree_make_unnamed(struct node *parent, mode_t mode, int64_t command, struct node **ret);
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
	/* Unless the mode is set, a file loses its setuid and setgid bits. */
	bool drop_setid;
};

int tree_set_attributes(struct node *node, const struct attributes *attributes, int64_t command);
/* Extended attributes. The first two append to @out, and the last removes one if @value is NULL. */
int tree_get_xattr(struct node *node, const char *name, struct buf *out);
int tree_list_xattrs(struct node *node, struct buf *out);
int tree_set_xattr(struct node *node, const char *name, const void *value, size_t size, int flags,
		   int64_t command);

/* ---- The journal and the store */

/* Waits while the queue is full. Fails if commits do. Call it first in an operation, since it may let go of
 * the lock. */
int tree_admit(struct tree *tree);
/* Whether the session is well past --disk. A read then goes unrecorded. */
bool tree_is_past_limit(struct tree *tree);
/* tree_admit() for the entry of a connection or a request, which there gets -ENOSPC and fails the run. */
int tree_admit_traffic(struct tree *tree);
/* Adds an entry, copying its strings, and returns its number. */
int64_t tree_journal(struct tree *tree, const struct journal_entry *entry);
/* Journals that @rule refused to @verb, "read" or "write", @name in @node. */
void tree_journal_denial(struct node *node, const char *name, const char *rule, const char *verb,
			 int64_t command);
/* If @link is one of the host's and leads to a place that the jail lacks, the rule to journal for it; else
 * NULL. */
char *link_denial_rule(const struct node *link);
/* True once for each node. Its caller then journals the read, which does nothing while commits are failing.
 */
bool node_claim_first_read(struct node *node);
void tree_journal_read(struct node *node, int64_t command);
void tree_journal_bytes(struct tree *tree, int64_t seq, int64_t bytes, int64_t bytes_received);
/* Adds or replaces a command, which it takes over. With id 0 it gets a new one. Returns the id. */
int64_t tree_journal_command(struct tree *tree, struct command *command);
/* A run of the command @words, which this takes over, begins. Returns an id for the second call. */
int64_t tree_begin_run(struct tree *tree, struct strings *words);
void tree_end_run(struct tree *tree, int64_t run);
/* Returns the commands whose processes still run, to be freed. Their rows stay when others go for room. */
typedef int64_t *running_lister(void *tracker, size_t *ret_count);
void tree_set_command_tracker(struct tree *tree, running_lister *list_running, void *tracker);

/* fsync(): waits until all so far is on disk. */
int tree_sync(struct node *node);
/* Ends every version and commits. Gives the point that is now. */
int tree_mark_point(struct tree *tree, int64_t *ret_point);
/* The same, and makes the caller the store's writer: on success the lock is let go, and nobody gets it until
 * tree_end_lease(), which returns with it held and the tree up to date. While the store cannot be read,
 * that keeps trying. */
int tree_lease(struct tree *tree, int64_t *ret_point);
void tree_end_lease(struct tree *tree, int64_t point);
int tree_reload_policy(struct tree *tree);
/* A number that keeps changing for as long as what a caller may be waiting for makes progress. Called without
 * the lock. */
int64_t tree_activity(struct tree *tree);

/* ---- The kernel's caches and the host */

/* What the kernel must drop from its caches: a name in @node, or with no name @node's own data. */
struct invalidation {
	struct node *node;
	char *name;
	bool attributes_only;
	/* Instead of that, the addresses of nodes that it should forget unless they are in use. */
	uint64_t *cold;
	size_t cold_count;
};

/* Waits for the oldest one; NULL once the tree stops. It stays valid until tree_invalidation_done(). */
const struct invalidation *tree_next_invalidation(struct tree *tree);
void tree_invalidation_done(struct tree *tree);
/* For a kernel that cannot be given cold nodes: has the names of cold files invalidated instead. */
void tree_forget_by_name(struct tree *tree);
/* Waits until the kernel has been told of everything, for at most @ns. */
void tree_await_caches(struct tree *tree, int64_t ns);
#define UNTIL_DONE (3600 * INT64_C(1000000000))
/* Invalidates the files that show one of these inode numbers, which makes the kernel write their pages.
 * Sorts @inodes. Returns whether any invalidation is waiting. */
bool tree_invalidate_inodes(struct tree *tree, int64_t *inodes, size_t count);
/* Call the second whenever the descriptor, which may be negative, is readable. Neither needs the lock. */
int tree_host_events_fd(const struct tree *tree);
void tree_follow_host(struct tree *tree);

/* ---- The jail's inotify watchers */

/* A name whose file the host or a verb has changed. */
struct watch_event {
	struct node *folder;
	char *name;
	/* The node that the name no longer leads to, or NULL. */
	struct node *lost;
	bool is_new;
};

/* Waits for the oldest one. Returns false after tree_end_events(), which is called without the lock. */
bool tree_next_event(struct tree *tree, struct watch_event *ret);
void watch_event_free(struct watch_event *event);
/* Whether the event for a new @node may be still to come. It needs a name that the kernel has not looked up.
 */
bool node_may_get_event(const struct node *node);
void tree_end_events(struct tree *tree);
/* Whether the kernel has been told what @name leads to now. */
bool tree_name_is_in_use(const struct node *folder, const char *name);
/* Makes the kernel forget what @name leads to, where that does no harm. */
void tree_free_name(struct node *folder, const char *name);
/* Makes the kernel forget that @name is absent. */
void tree_forget_absence(struct node *folder, const char *name);
