/* What the jail sees at a path that the session has not changed: the host's file as the rules show it, or a
 * made-up folder or link above the visible roots. lookup.c makes nodes from it. */
#pragma once

#include "fs/tree/state.h"

struct visible_file {
	struct record record;
	int64_t birth;
	struct verdict verdict;
	/* An O_PATH descriptor for the file, if looking took one; else 0. */
	int fd;
};

void visible_file_free(struct visible_file *seen);
/* Releases the lock to look at @path, which is in the folder @dir_fd if that is not -1. @near is its folder.
 */
int visible_file_read(const struct node *near, const char *path, int dir_fd, struct visible_file *ret);
/* Whether @path is made up, and if so as what. */
bool made_up_describe(const struct tree *tree, const char *path, struct visible_file *ret);
/* Adds the made-up names and the visible roots in the folder @path. */
void made_up_names(const struct tree *tree, const char *path, struct strings *out);
bool is_visible_root(const struct tree *tree, const char *path);
