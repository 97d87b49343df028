/* The one way in which any of cowl's programs starts another program. */
#pragma once

#include <sys/types.h>

#include "lib/base/buf.h"
#include "lib/base/process.h"

/* In place of a descriptor: the child gets /dev/null. */
#define SPAWN_NULL (-1)
/* Sets the child's descriptors 0, 1, 2 and so on. Without it the child shares the caller's streams. */
#define SPAWN_FDS(...) .fds = (const int[]){ __VA_ARGS__ }, .fd_count = countof(((int[]){ __VA_ARGS__ }))

struct spawn {
	/* A first word with no slash is looked for with spawn_find(), unless @program is given. */
	const char *const *argv;
	const char *program;
	/* NULL for the caller's own. */
	char *const *environment;
	const char *folder;
	const int *fds;
	size_t fd_count;
	/* Keeps it from the user's terminal and that terminal's signals, in a session of its own. */
	bool detached;
};

/* None of these describes its failure. A child starts with no signal blocked and SIGPIPE at its default. */

/* Returns the pid or -errno. */
pid_t spawn_start(const struct spawn *spawn);
/* Starts it and waits. Returns what process_wait() does. */
int spawn_run(const struct spawn *spawn);
/* Runs @argv on the bytes at @input, and appends what it prints. Returns 0, -EIO if it failed, or -errno. */
int spawn_filter(const char *const *argv, const void *input, size_t length, struct buf *out);

/* The path of the program @name on PATH, or NULL. A session's files may have been applied there, so relative
 * folders are passed over, as are those below @untrusted unless that is NULL. */
char *spawn_find(const char *name, const char *untrusted);
