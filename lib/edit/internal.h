/* The inside of an edit, for the files that implement edit.h. */
#pragma once

#include "lib/edit/edit.h"
#include "lib/store/image.h"

/* A file that began on the host under another path. */
struct moved_file {
	const char *origin;
	int64_t id;
};

struct edit {
	struct store *store;
	/* Loaded at the first step that needs it. */
	struct view *view;
	/* Earlier ones, whose records the caller may still hold. */
	struct view **retired;
	size_t retired_count;
	struct lease *lease;
	bool holds_lock;
	bool in_transaction;
	/* The number under which history is kept now; 0 before the first journal entry. */
	int64_t seq;
	/* The number before that one, for steps that the jail cannot see. Undo takes back only the entry's
	 * own number, so these stay. */
	int64_t quiet_seq;
	/* Once flat, no folder shows another path's entries, and @moved is filled and sorted by origin. */
	bool flat;
	struct moved_file *moved;
	size_t moved_count;
};

/* Starts a step: a transaction is open, the view is loaded, and it will look at the host afresh. */
int edit_step(struct edit *edit);
/* For a step that writes rows by itself. The view is loaded anew when it is next needed. */
int edit_step_unseen(struct edit *edit);
/* edit_step(), and flat. */
int edit_flat_step(struct edit *edit);
/* The same, and looks @path up. After a failure nothing is there. */
int edit_step_at(struct edit *edit, const char *path, struct place *ret);

/* Each changes the view and the rows, and keeps history. */
int edit_set_node(struct edit *edit, const struct record *record);
int edit_set_entry(struct edit *edit, int64_t parent, const char *name, struct binding binding);
/* Stores @record as a new node, and sets its id. */
int edit_add_node(struct edit *edit, struct record *record);
/* Sets an entry, and lets go of the node that it led to. */
int edit_bind(struct edit *edit, int64_t parent, const char *name, struct binding binding);
/* Stores @record, as a new node unless it has an id, and gives it the name of @path in the folder @parent. */
int edit_place(struct edit *edit, int64_t parent, const char *path, struct record *record, bool covers);
/* Sets only the base. @record may have mode 0. */
int edit_store_base(struct edit *edit, const char *path, const struct record *record);

/* Moves the bytes of @record, if they are on the host, into the store. -ESTALE if they are lost. */
int edit_keep_bytes(struct edit *edit, struct record *record);
/* Makes sure that the folder @path is there and has a node, and gives that. */
int edit_anchor(struct edit *edit, const char *path, int64_t *ret_id);
/* Copies the bytes of the files that were moved away from the host's @path, or from below it. With @disown
 * they also give up the host's inode number, since the host's file is about to show again. */
int edit_detach_moved(struct edit *edit, const char *path, bool below, bool disown);

/* For rows that belong to no journal entry. */
int edit_open_transaction(struct edit *edit);
/* Like a batch of the daemon's, it then survives a kill, but perhaps not a power cut. */
int edit_commit_unsynced(struct edit *edit);
