/* The ignore files below the project's root, for paths_decide(). Each is read when a path in its folder is
 * first decided, so no run starts with a walk. Any number of threads may ask. */
#pragma once

#include "lib/policy/compiled.h"

never_null struct subfolder_ignores *subfolder_ignores_new(void);
void subfolder_ignores_free(struct subfolder_ignores *ignores);

/* The line that hides @path, or NULL. *@ret_depth gets the length of the part of @path
 * that it matched. A file that cannot be read or understood hides all in its folder. */
const struct path_rule *subfolder_ignores_match(const struct paths *paths, const char *path, bool is_folder,
						size_t *ret_depth);
