/* The data that all files of the tree share, and the one lock that guards it. */
#pragma once

#include <pthread.h>

#include "fs/tree/index.h"
#include "fs/tree/tree.h"
#include "lib/base/clock.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/store/content.h"
#include "lib/store/overlay.h"

struct listed {
	int64_t cookie;
	const char *name;
};

/* The names that a folder had when a listing began, in the order of their cookies. A cookie is a hash of the
 * name, so a reader's place holds whatever comes and goes, and across a new listing. */
struct listing {
	unsigned users;
	struct strings names;
	struct listed *items;
};

/* One name in a folder. It exists while it has a binding or a node in memory. */
struct entry {
	struct node *parent;
	struct node *node;
	/* The node's next name, and the pointer that leads to this one. */
	struct entry *alias;
	struct entry **alias_link;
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
	/* Raised at each change of an entry and each host event, so that a lookup that released the lock can
	 * start over. */
	unsigned changes;
	/* Whether the entries with a binding are in memory, and whether record.nlink is right. */
	bool loaded;
	bool counted;
	/* The host folder's link count, or 0. */
	uint32_t host_links;
	/* Above the visible roots, where nothing comes from the host. */
	bool made_up;
	/* In a git directory. */
	bool in_git;
	/* A rule names a path below, so it cannot move, and shared files show in it even if it is new. */
	bool has_rules_below;
	/* Whether the kernel has been given a listing, and how many files it has looked up without one. */
	bool listed;
	uint32_t files_looked_up;
	/* For read_ahead.c: how many of its files the jail has read, and at most how many are distrusted. */
	uint32_t files_read;
	uint32_t distrusted;
	/* For host_names.c: the names that the host was asked for in vain, and those that it has. */
	uint32_t host_misses;
	struct host_names *host_names;
	/* The inotify watch: 0 before the first look inside, and negative if there is none to be had. */
	int64_t watch;
	struct node *node;
	struct folder *next_by_watch;
};

/* What only a node that has been changed needs. */
struct write_state {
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
	/* Its truncation was staged, and left it with this size and link count. See share_note_emptied(). */
	bool awaits_sharing;
	uint32_t emptied_links;
	int64_t emptied_size;
	struct node *next_dirty;
	/* For a file whose remaining names are not in memory. */
	char *last_path;
	/* In the tree's list, while the node is gone. */
	struct node *node;
	struct write_state *prev, *next;
};

struct node {
	/* For a host file, the origin is NULL as long as its entry gives the path. */
	struct record record;
	struct tree *tree;
	struct entry *entries;
	struct folder *folder;
	struct write_state *writes;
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
	/* It is shown because of what it held when it was last looked up. */
	bool content_checked : 1;
	/* Git tracks it, it has no local edit, and no rule covers it. */
	bool as_committed : 1;
	bool read_noted : 1;
	bool read_ahead : 1;
	bool distrusted : 1;
	bool by_host_ino : 1;
	/* It has no name left anywhere, so nothing more about it is stored. */
	bool gone : 1;
	/* Made by O_TMPFILE: gone from the start, but it may get a name. */
	bool linkable : 1;
	/* Looked up since it last lost a name. */
	bool named : 1;
	/* Looked up since the search for cold nodes last came by. */
	bool recent : 1;
};

struct tree {
	pthread_mutex_t lock;
	/* Signals a commit, the end of a lease, and that the kernel has been told of invalidations. */
	pthread_cond_t progress;
	pthread_cond_t invalidation_added;
	pthread_cond_t event_added;
	/* Whether requests must wait for another writer, and whether that one has the store at this
	 * moment. */
	bool leased;
	bool lease_granted;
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
	struct write_state *nameless;
	struct index by_id;
	struct index by_host_ino;
	struct index by_name;
	struct index by_watch;
	int64_t project_dev;
	int64_t home_dev;
	uid_t uid;
	gid_t gid;

	struct queued_invalidation *invalidations;
	uint64_t invalidations_done;
	uint64_t invalidations_awaited;
	/* How many cold nodes the kernel is still to be asked to forget, and where the search for them goes
	 * on. */
	size_t surplus_nodes;
	size_t next_cold_bucket;
	bool forgets_by_name;
	struct queued_event *events;
	size_t event_count;
	bool events_ended;
	/* One has been taken from the list, and is being raised. */
	bool event_under_way;
	/* By the clock of files' times. */
	int64_t started_at;
	int inotify_fd;
	size_t watch_limit;
	/* Writes before this journal number are in versions that have ended. */
	int64_t versions_since;
	/* The run's first journal number, and its ops so far as OP_BIT()s. */
	int64_t first_seq;
	uint32_t ops_seen;
	struct committer *committer;
	struct space *space;
	struct copier *copier;
	struct denial *denials;
	struct shared_path *shared_paths;
	struct git_state *git;
	/* The git directories that were found frozen since the last lease. */
	struct strings frozen_git_dirs;
	/* For host_head.c: each git directory that is known, followed by its HEAD on the host when that was
	 * last seen to; and the connection to the helper. */
	struct strings host_heads;
	int head_helper_fd;
};

/* On another file system than the home and the project, which may be slow or dead. */
bool node_is_foreign(const struct node *node);
/* Releases the lock to look at @node on the host, or with NULL for anything slow. tree_lock() follows. */
void tree_unlock_for_io(struct tree *tree, const struct node *node);
/* Waits for tree->progress, and then for any lease to end. */
void tree_wait(struct tree *tree);
