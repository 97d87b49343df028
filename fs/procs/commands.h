/* Finds the command that a FUSE request or a connection comes from, for the handlers in fs/fuse/. A command
 * is one program in one process. It is journaled, with its ancestors, when it first does something that is
 * journaled. */
#pragma once

#include <sys/types.h>

#include "fs/tree/tree.h"

struct command_tracker;

enum activity {
	/* Reading, creating or emptying a file. A shell does these for a command's redirections, before it
	 * executes the command. */
	ACTIVITY_OPENING,
	ACTIVITY_WORKING,
};

int command_tracker_start(void (*about_to_wait)(void), struct tree *tree, struct command_tracker **ret);
void command_tracker_stop(struct command_tracker **variable);
/* Ancestors end below this process. */
void command_tracker_set_init(struct command_tracker *tracker, pid_t pid);

/* The command of the thread @tid, or 0 if that cannot be told. Call these without the tree's lock. */
int64_t command_of(struct command_tracker *tracker, pid_t tid, enum activity activity);
/* Its command line, for a question to the user, or NULL. */
char *command_line_of(struct command_tracker *tracker, pid_t tid);
