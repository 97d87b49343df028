/* Keeps two sessions out of one shared database. The kernel keeps file locks and mapped pages for each mount,
 * so neither would see the other's, and they would corrupt it. The first to use it claims the host's file
 * until its run ends. Any other gets a copy, which is staged. share.c calls this; every call may release the
 * lock. */
#pragma once

#include "fs/tree/state.h"

/* Whether the database that @name is or belongs to may be used on the host; true for any other file.
 * @is_database says that it is about to become one. */
bool database_claim(struct node *parent, const char *name, bool is_database);
/* After a refused claim: stages that database and its side files as they are at one moment. */
int database_take_copy(struct node *parent, const char *name, int64_t command);
/* For when another file takes the place of @path. */
void database_release(struct tree *tree, const char *path);
bool starts_like_database(const void *bytes, size_t length);
