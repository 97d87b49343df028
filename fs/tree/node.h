/* Nodes and entries in memory: how they are made, found and freed, and what their paths are. */
#pragma once

#include "fs/tree/state.h"

/* A pinned node with @record, whose strings it takes over. */
never_null struct node *node_new(struct tree *tree, struct record *record);
/* Gives @node another record, whose strings it takes over too, and updates the indexes. */
void node_replace_record(struct node *node, struct record *record);
void node_set_id(struct node *node, int64_t id);
/* The stored node @id, from memory or from the store. */
int node_load(struct tree *tree, int64_t id, struct node **ret);
never_null struct write_state *node_write_state(struct node *node);
/* Says that @node has no name any more, or that it has one again. */
void node_set_gone(struct node *node);
void node_set_named(struct node *node);
struct node *node_pin(struct node *node);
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

/* The host folder whose entries may show in @folder, or NULL. */
char *folder_host_path(const struct node *folder);

/* What a node holds on to, and gives up when it is freed. */
void listing_release(struct listing **variable);
void folder_unwatch(struct folder *folder, struct tree *tree);
/* The numbers under which its two host descriptors are cached: one to read from, and one from its lookup. */
int64_t node_read_fd_key(const struct node *node);
int64_t node_lookup_fd_key(const struct node *node);
void node_drop_descriptors(struct node *node);

/* A list of pinned nodes. */
struct nodes {
	struct node **items;
	size_t count;
};

#define auto_nodes auto_with(nodes_release)
void nodes_release(struct nodes *nodes);
/* Adds @top and the folders in memory below it, parents first. */
void nodes_add_folders(struct nodes *nodes, struct node *top);
