/* The list of what the default home shows, from data/home. The rules for paths ask it at every lookup in the
 * home, and the start of a run asks it which links to follow. Any thread may. */
#pragma once

#include "lib/base/strings.h"

enum home_place {
	PLACE_UNLISTED,
	/* A folder, such as .config, that holds listed places among others. */
	PLACE_ON_THE_WAY,
	PLACE_SETTINGS,
	PLACE_PROGRAMS,
};

struct home_list;

/* With the sections of the named @profiles. Describes failure. */
int home_list_load(const struct strings *profiles, struct home_list **ret);
void home_list_free(struct home_list **list);
/* @path starts at the top of the home, as in ".config/git". */
enum home_place home_list_find(const struct home_list *list, const char *path);
