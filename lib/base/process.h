/* Waiting for children, running cowl's other programs, and what a process shows of itself in /proc. */
#pragma once

#include <sys/types.h>

#include "lib/base/strings.h"

/* Waits for the child @pid and returns its status as a shell would: 128+N for signal N. */
int process_wait(pid_t pid);
int process_status(int wait_status);

/* Runs @argv, whose first word is a name for install_program(), and returns its status or -errno. */
int process_run(const char *const *argv);
/* The same with no terminal, no streams and no waiting. */
void process_detach(const char *const *argv);
/* Becomes that program. Returns only on failure, described. */
int process_execute(const char *const *argv);
/* Describes the failure to start one of cowl's programs. */
int process_missing(int error, const char *path);

/* Closes every descriptor above the standard three but @kept, which may be negative. */
void process_close_others(int kept);
/* Points the descriptors from @first to @last at /dev/null. */
int process_silence(int first, int last);

/* main() names the memory that /proc shows as this process's command line and environment. */
void process_title_init(char **argv);
/* Wipes the command line, with every string that points into it, and leaves as much of @title as fits. */
void process_title_set(const char *title);
/* The same for the environment, which is then empty. */
void process_wipe_environment(void);
