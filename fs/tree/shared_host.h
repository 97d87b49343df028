/* The changes that share.c makes to the host's files. No link is followed. Called without the tree's lock. */
#pragma once

#include "fs/tree/state.h"

/* Those that make a name also make the folders above it. */
int shared_host_make(const char *path, mode_t mode);
int shared_host_remove(const char *path, mode_t mode);
int shared_host_rename(const char *from, const char *to);
/* Puts a staged file's bytes at @path in one step, and describes the result. */
int shared_host_replace(struct tree *tree, const struct record *record, const char *path, struct stat *ret);
/* Gives the file at @path, made if need be, the size and mode of @record, and describes the result. */
int shared_host_truncate(const struct record *record, const char *path, struct stat *ret);
