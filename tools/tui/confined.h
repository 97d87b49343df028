/* Runs a highlighter, which parses what the jail wrote, with no network, no writes and no secrets to read.
 * syntax.c calls it. */
#pragma once

#include "lib/base/spawn.h"
#include "tools/changes/workspace.h"

/* Start it as { 0 }. */
struct highlighter_rights {
	struct strings readable;
	struct strings environment;
};

/* Gives the system's folders, the settings of bat and git, and the variables that hold no token. */
void rights_init(struct highlighter_rights *rights, const struct workspace *workspace);
/* Adds the file or program that @word names, if any, with the libraries installed beside it. */
void rights_add_program(struct highlighter_rights *rights, const struct workspace *workspace,
			const char *word);
void rights_free(struct highlighter_rights *rights);

/* As spawn_start(). */
pid_t spawn_confined(const struct highlighter_rights *rights, struct spawn spawn);
