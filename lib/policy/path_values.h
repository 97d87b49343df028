/* Turns the paths and globs of options and files into the patterns that paths_decide() matches. path_values.c
 * has those that grant, and glob_values.c those that restrict. */
#pragma once

#include "lib/policy/builder.h"

/* The absolute pattern for @text. A file that exists is meant, even if its name, like "[id].ts", reads as a
 * glob. */
int expand_path(const struct builder *builder, const struct origin *origin, const char *text, char **ret);
json_t *add_pattern_entry(struct builder *builder, const struct origin *origin, const char *key,
			  const char *text, const char *pattern);
/* Whether the jail gets @path from cowl-fs, and not as a mount of a system folder. */
bool is_served(const struct project *project, const char *path);

int add_glob(struct builder *builder, const struct origin *origin, const char *key, const char *text);
