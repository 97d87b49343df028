/* What the files of the tree share among themselves. */
#pragma once

#include "fs/tree/tree.h"
#include "lib/base/clock.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/store/content.h"
#include "lib/store/image.h"

/* ---- tree.c */

/* Lets go of the lock for a look at @node on the host, or with NULL for anything slow. tree_lock() ends it.
 */
void tree_step_out(struct tree *tree, const struct node *node);
/* Waits for tree->progress, and then for any lease to end. */
void tree_wait(struct tree *tree);

/* ---- node.c */

/* A pinned node with @record, whose strings it takes over. */
never_null struct node *node_new(struct tree *tree, struct record *record);
/* Gives @node another record, taken over likewise, and files it under its new numbers. */
void node_replace_record(struct node *node, struct record *record);
void node_set_id(struct node *node, int64_t id);
/* The stored node @id, from memory or from the store. */
int node_load(struct tree *tree, int64_t id, struct node **ret);
never_null struct held *node_held(struct node *node);
/* Says that @node has no name any more, or that it has one again. */
void node_set_gone(struct node *node);
void node_set_named(struct node *node);

int64_t node_inode(const struct node *node);
bool node_is_writable(const struct node *node);
/* Brings record.blocks up to date after writes. */
void node_count_blocks(struct node *node);
/* Frees a folder and the files in it, whatever refers to them. */
void node_destroy(struct node *node);

/* False once the host or the jail has deleted it, or a folder above it. */
bool folder_is_reachable(const struct node *folder);

struct entry *entry_find(const struct node *parent, const char *name);
/* Finds or adds one. The caller must give a new one a node or a binding. */
never_null struct entry *entry_get(struct node *parent, const char *name);
/* Puts @node, or NULL, behind the name. An entry that is left with nothing is freed. */
void entry_set_node(struct entry *entry, struct node *node);
/* Whether the name leads to the host's file because the session has not taken it over. */
bool entry_follows_host(const struct entry *entry);

/* ---- lookup.c */

/* tree_lookup(), with a descriptor for the parent's host folder or -1. */
int tree_resolve(struct node *parent, const char *name, int dir_fd, struct node **ret);
/* entry_set_node(), and what follows for a folder from where it lies. */
void node_place(struct node *node, struct entry *entry);
/* Takes the node off @entry because the host or another writer did, and tells the kernel. */
void entry_lose_node(struct entry *entry);

/* ---- sight.c */

/* One look at a host path, through the rules. */
struct sight {
	struct record record;
	int64_t birth;
	struct verdict verdict;
	/* An O_PATH descriptor for the file, if looking took one; else 0. */
	int fd;
};

void sight_free(struct sight *sight);
/* Steps out to look at @path, which is in the folder @dir_fd if that is not -1. @near is its folder. */
int sight_take(const struct node *near, const char *path, int dir_fd, struct sight *ret);
/* Whether @path is made up, and if so as what. */
bool skeleton_describe(const struct tree *tree, const char *path, struct sight *ret);
/* Adds the made-up names and the visible roots in the folder @path. */
void skeleton_names(const struct tree *tree, const char *path, struct strings *out);
bool skeleton_is_root(const struct tree *tree, const char *path);

/* ---- folder.c */

int folder_load(struct node *folder);
/* The host folder whose entries may show in @folder, or NULL. */
char *folder_host_path(const struct node *folder);
/* Adds the names that may be in @folder; tree_resolve() tells which are. */
int folder_names(struct node *folder, struct strings *out);
/* 1, 0 or -errno. */
int folder_is_empty(struct node *folder);
int folder_holds_something(struct node *folder);
int folder_count_links(struct node *node);
void folder_drop_listing(struct folder *folder);

/* ---- watch.c */

/* Starts watching the host's side of @node, if that has not been tried. */
void folder_watch(struct node *node);
void folder_unwatch(struct folder *folder, struct tree *tree);
void watch_open(struct tree *tree);

/* ---- refresh.c */

/* Looks at @name again, and makes the kernel do so. */
void refresh_name(struct node *parent, const char *name);
/* The same for every name in @top and in the folders below it. */
void refresh_folder(struct node *top);
/* Pins and lists @top and the folders in memory below it, parents first. */
struct nodes {
	struct node **items;
	size_t count;
};
void nodes_release(struct nodes *nodes);
#define auto_nodes auto_with(nodes_release)
void nodes_add_folders(struct nodes *nodes, struct node *top);

/* ---- catch_up.c */

/* Brings memory up to date with what another writer did from the journal number @point on. */
int refresh_from_store(struct tree *tree, int64_t point);

/* ---- batch.c and committer.c */

int committer_open(struct tree *tree);
void committer_free(struct tree *tree);
/* Waits until nothing is left to commit, for a caller that has set tree->leased. */
int committer_drain(struct tree *tree);
/* Names the node of the latest journal entry, which it may not have had when that was made. */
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
/* Waits until every such change so far is committed. */
int batch_await_changes(struct tree *tree);
/* Ends the folding of writes into one journal entry. */
void node_end_version(struct node *node);
/* The connection that writes. Only for the holder of a lease. */
struct store *committer_store(struct tree *tree);

/* ---- space.c */

void space_open(struct tree *tree);
/* tree_admit() for an operation that adds @bytes of content: also -ENOSPC if there is no room for them. */
int space_admit(struct tree *tree, int64_t bytes);
/* tree_admit() for one that adds only to the journal. It may be needed to make room, so it gets -ENOSPC only
 * well past --disk. */
int space_admit_entry(struct tree *tree);
/* Notes that the disk is full if @result says so, and returns @result. */
int space_check(struct tree *tree, int result);
/* Gives the journal the space that was held back, if @error says that the disk is full and there is any. */
bool space_release_reserve(struct tree *tree, int error);
/* Notes that @content is now only in history. */
void space_note_dropped(struct tree *tree, const struct content *content);

/* ---- keep.c */

/* A host file's bytes, copied ahead of its first change. */
struct keeping {
	struct tree *tree;
	bool kept;
	struct content content;
	struct host_id host;
};

void keeping_drop(struct keeping *keeping);
#define auto_keeping auto_with(keeping_drop)

/* Takes the descriptor of @sight for a while. The kernel does not say when it opens a file, but it looks a
 * replaced one up first, so this lets a program read what it opened even if the host replaces it again. */
void node_hold_name(struct node *node, struct sight *sight);
void node_drop_descriptors(struct node *node);
/* Holds a descriptor for the bytes of @node, which are on the host. Unless they are needed only @once it is
 * cached, so that they outlast the host's name for them. May step out. */
int node_open_host(struct node *node, bool once, struct open_file **ret);
/* Copies the bytes if they are still on the host: always if @needed, else if they are worth having as a base.
 * May step out. */
int node_keep(struct node *node, bool needed, struct keeping *ret);

/* ---- base.c */

/* Stores @node as it is, as the version that the latest journal entry replaces, and marks it dirty.
 * @keeping, which may be NULL, is used up. */
void node_begin_change(struct node *node, struct keeping *keeping);
/* The same for a folder whose mode or name is about to change, which then stops following the host's. */
void folder_take_over(struct node *folder);
/* Gives a new node its id. */
void node_store_new(struct node *node);
/* Gives a folder and those above it ids, without changing them. */
void folder_anchor(struct node *folder);
/* Records the base of a name that is about to be deleted or replaced, if it follows the host. */
void entry_cover(struct entry *entry, struct keeping *keeping);
/* Makes the stored name lead to @node, or to nothing. */
void entry_bind(struct entry *entry, struct node *node);
/* Takes a name from its node, as unlink and rename do, after a journal entry and node_keep(). */
void entry_unlink(struct entry *entry, struct keeping *keeping);

/* ---- names.c */

/* Binds a free name to a stored node. */
void folder_add_name(struct node *parent, const char *name, struct node *node);
void folder_touch(struct node *folder, int subfolders);
/* The entry for @name, if it still leads to @node. */
struct entry *entry_of(struct node *parent, const char *name, const struct node *node);
int check_removable(struct node *node, int64_t command);
int check_empty(struct node *folder);
/* Journals @op on @name in @node. */
int64_t journal_change(enum op op, struct node *node, const char *name, int64_t command);

/* ---- rules.c */

/* Each entry holds its whole path, so without a limit nesting would cost by its square. */
#define PATH_BYTES_LIMIT (128UL * 1024)

/* Each returns 0, or journals the refusal and returns -EACCES. */
int check_node_writable(struct node *node, int64_t command);
/* Also gives whether the name is shared with the host. */
int check_name_writable(struct node *parent, const char *name, mode_t mode, int64_t command,
			bool *ret_shared);
void denials_free(struct tree *tree);

/* ---- share.c: the same operations on shared files, which go to the host */

int share_make(struct node *parent, const char *name, mode_t mode, int64_t command, struct node **ret);
int share_remove(struct node *parent, const char *name, struct node *node, int64_t command);

struct share_move {
	struct node *node;
	struct node *parent;
	const char *name;
	struct node *new_parent;
	const char *new_name;
	/* What has the new name now, or NULL. */
	struct node *old;
	int64_t command;
};

/* Either side may be the shared one. */
int share_rename(const struct share_move *move, bool to_shared);
int share_write(struct node *node, const void *bytes, size_t length, off_t offset, int64_t command);
int share_truncate(struct node *node, off_t size, int64_t command);
int share_set_attributes(struct node *node, const struct attributes *attributes, int64_t command);
int share_sync(struct node *node);

/* ---- git.c */

/* Freezes the repository if @name in @parent is part of its HEAD, index and refs. @incoming is the file about
 * to be renamed there, or NULL. Returns 1 if that is only a refreshed index, else 0 or -errno. May step out.
 */
int git_before_change(struct node *parent, const char *name, struct node *incoming);
int git_before_write(struct node *node);
/* Lets a new folder for objects show the host's as well, since the host's git may come to use the same one.
 */
void git_adopt_folder(struct node *folder, const struct node *parent, const char *name);
/* Follows whether git holds its lock on an index. */
void git_note_name(struct node *parent, const char *name, bool exists);
/* Marks the index that git_before_change() found only refreshed. */
void git_mark_refreshed(struct node *index);
/* Drops a refreshed index, which the host's has outdated. */
void git_drop_refreshed(struct entry *entry, struct node *index);
/* Another writer may have frozen or thawed a repository. */
void git_forget_frozen(struct tree *tree);
void git_forget(struct tree *tree);
