/* Reads what /proc says about one process of the jail, for commands.c. Such a read can block until the
 * process's own FUSE request is answered, so call these only through worker_try(). */
#pragma once

#include <sys/types.h>

#include "lib/base/strings.h"

struct process {
	pid_t pid;
	pid_t parent;
	/* In clock ticks since boot; with the pid it tells one process from a later one. */
	uint64_t started;
	/* The same in a child that was forked, and different after an exec. */
	uint64_t image;
	/* Forked, and running its parent's program still. */
	bool forked;
	struct strings argv;
	char *cwd;
};

/* The process that the thread @tid belongs to, or -errno. */
pid_t process_of_thread(pid_t tid);
/* Fills in all but argv and cwd, which the second call adds. */
int process_read(pid_t pid, struct process *ret);
void process_read_command(struct process *process);
void process_free(struct process *process);
/* When it started, on CLOCK_REALTIME. */
int64_t process_start_time(const struct process *process);
