/* What the verbs that show a session all begin with. */
#pragma once

#include "tools/changes/turn_changes.h"

#define OPTION_COLOR                                                                                         \
	{                                                                                                    \
		"color", 0, "WHEN", "Use colour always, never or on a terminal (auto)"                       \
	}
#define OPTION_NO_PAGER                                                                                      \
	{                                                                                                    \
		"no-pager", 0, NULL, "Print straight to the terminal"                                        \
	}

#define NO_SESSION_JSON "{\"session\": null, \"commits\": [], \"changes\": []}"

/* Obeys --color and opens the session. If none was named and none is current, which is no failure, it says
 * so on standard error and leaves the workspace's session NULL. */
int show_open(const struct args *args, struct workspace *workspace);
/* Starts the pager, unless an option speaks against it. */
void show_paged(const struct args *args);

#define OPTION_TURN                                                                                          \
	{                                                                                                    \
		"turn", 0, "TURN", "Show only that turn"                                                     \
	}

/* Loads the turn that --turn names. */
int show_find_turn(const struct args *args, struct workspace *workspace, struct turn *ret);
/* Hands that turn's changes over in @ret. @set, which starts as { 0 }, must outlive them. */
int show_load_turn(const struct args *args, struct workspace *workspace, struct turn_changes *set,
		   struct changes *ret);

/* `cowl blame --lines`, for the absolute @path. */
int blame_lines(const struct args *args, struct workspace *workspace, const char *path);
