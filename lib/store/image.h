/* The rows of `nodes` and `entries` at one point, in memory. It is the inside of a view, for view.c,
 * differences.c and lib/edit/. */
#pragma once

#include "lib/store/overlay.h"
#include "lib/store/view.h"

struct image_entry {
	struct binding binding;
	UT_hash_handle hh;
	char name[];
};

struct image_node {
	int64_t id;
	/* NULL if the node does not exist at this point. Replaced, never changed. */
	const struct record *record;
	struct image_entry *entries;
	/* The entries that lead here. */
	size_t references;
	/* For a folder that follows the host: what that gave in the view's @generation; NULL if it is gone.
	 */
	const struct record *shown;
	unsigned shown_at;
	unsigned walked_at;
	/* In an image of history: whether this node is in it, and not only its entries. */
	bool in_history;
	struct image_node *next;
	UT_hash_handle by_host_ino;
};

struct image {
	/* In the order in which they were added. */
	struct image_node *nodes;
	struct image_node *last;
	size_t node_count;
	/* Ids are dense, so they index pages of nodes. */
	struct image_node ***pages;
	size_t page_count;
	struct image_node *linked;
	/* Memory that lives as long as the image, in blocks. */
	char **blocks;
	size_t block_count;
	size_t block_left;
};

struct view {
	struct store *store;
	struct paths *paths;
	struct image image;
	int64_t point;
	/* Raised whenever the host or the image may have changed. */
	unsigned generation;
	unsigned walks;
	/* From store_pin(). */
	int pin_fd;
};

void image_free(struct image *image);
never_null char *image_keep_text(struct image *image, const char *text);
never_null struct record *image_keep(struct image *image, const struct record *record);

struct image_node *image_find(const struct image *image, int64_t id);
never_null struct image_node *image_get(struct image *image, int64_t id);
struct binding image_binding(const struct image *image, int64_t parent, const char *name);
/* The record that @binding leads to, or NULL. */
const struct record *image_record(const struct image *image, struct binding binding);
struct image_node *image_find_linked(const struct image *image, const struct host_id *host);

/* A record_visitor and a binding_visitor, whose context is the image. An entry with BINDING_NONE stays, and
 * means none. */
void image_set_node(const struct record *record, void *context);
void image_set_entry(int64_t parent, const char *name, struct binding binding, void *context);
/* Loads only the rows that the journal numbers from @since and before @until changed, as they were before. */
int image_load_history(struct store *store, int64_t since, int64_t until, struct image *ret);

/* A name in the view. */
struct place {
	/* Never NULL; mode 0 if nothing is there. */
	const struct record *record;
	/* NULL unless the store has a node for it. */
	struct image_node *node;
};

int view_resolve(struct view *view, const char *path, struct place *ret);
/* @path is that of the child. */
int view_child(struct view *view, const struct place *folder, const char *path, struct place *ret);
/* Adds the names that may be in @folder, sorted; view_child() tells which are. */
int view_names(const struct place *folder, struct strings *out);
/* Whether the folder holds anything of the session's own, at any depth. */
bool view_holds_something(struct view *view, const struct image_node *folder);
/* Marks what is the same on both sides, and drops it unless asked. Frees @list on failure. */
int differences_mark_unchanged(struct store *store, struct differences *list, enum difference_flags flags);
/* Whether @place, which is at @path, is the host's own, in its own place. */
bool place_is_the_hosts(const struct place *place, const char *path);
/* Like view_differences(), with every path that the session holds and no bytes compared. */
int view_held_paths(struct view *view, struct differences *ret);
