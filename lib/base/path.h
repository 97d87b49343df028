/* Paths as text. Unless said otherwise they are absolute and clean: no ".", "..", "//" or trailing slash. */
#pragma once

#include "lib/base/alloc.h"

/* "@folder/@name"; @folder alone when @name is "". */
never_null char *path_join(const char *folder, const char *name);
/* The part of @path below @folder: "" if they are the same, NULL if it lies elsewhere. */
const char *path_below(const char *path, const char *folder);
const char *path_name(const char *path);
/* The folder that holds @path: "/" for "/x", "" for a bare name. */
never_null char *path_parent(const char *path);
/* @path made absolute against @folder and cleaned, without asking the disk. */
never_null char *path_absolute(const char *folder, const char *path);
/* Whether any part of @path is @name. */
bool path_has_part(const char *path, const char *name);
/* Orders paths so that a folder's content follows it directly. */
int path_compare(const char *a, const char *b);
/* Whether @name can be an entry of a folder: not empty, ".", ".." or too long, and with no slash. */
bool name_is_valid(const char *name);
