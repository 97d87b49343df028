/* From paths as they are written to the places that they mean on this machine. */
#pragma once

#include "lib/session/project.h"

struct places {
	const struct project *project;
	/* Pairs: a usual place, and where a variable such as XDG_CONFIG_HOME has moved it. */
	struct strings moved;
};

#define auto_places auto_with(places_free)

int places_init(struct places *places, const struct project *project);
void places_free(struct places *places);
/* Adds @pattern, and the patterns that it becomes where variables have moved a folder above it. */
void places_of(const struct places *places, const char *pattern, struct strings *out);

/* Makes an absolute, clean pattern of @text, which may start with "~". With @variables, $NAME and ${NAME} are
 * replaced too, and one that is not set is -ENOENT, described. */
int pattern_expand(const struct project *project, const char *folder, const char *text, bool variables,
		   char **ret);
/* The path that the parts of @pattern before its first wildcard name. *@ret_rest, which may be NULL, gets the
 * other parts, "" if there are none. */
never_null char *pattern_literal_part(const char *pattern, const char **ret_rest);
/* Resolves the links in the literal part, and adds a pattern for each to @links, which may be NULL. */
never_null char *pattern_resolve(const struct project *project, const char *pattern, struct strings *links);
/* The same for a path, of which only a part need exist. It stops where a link leads into a dead mount. */
never_null char *path_resolve(const struct project *project, const char *path, struct strings *links);
/* Whether one of those @links lies in the project, where a stranger or an agent may have put it. */
bool links_touch_project(const struct project *project, const struct strings *links);
/* @path as ~/... if it is in the home. */
never_null char *path_with_tilde(const char *home, const char *path);
/* Whether @path lies in a folder that the jail mirrors or makes itself, and that cowl-fs does not serve. */
bool path_is_system(const char *path);
/* Whether cowl-fs may serve @path, outside the home, unasked: it is no whole disk, nor what the jail has its
 * own of. */
bool path_may_be_root(const char *path);
/* Puts a folder's content right after it. */
void sort_paths(struct strings *paths);
/* Sorts, and drops each path that lies in another. */
void keep_topmost(struct strings *paths);
