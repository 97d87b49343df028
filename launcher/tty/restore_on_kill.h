/* Restores the user's terminal if cowl is killed outright, by a process that does nothing but wait for
 * that. terminal.c starts it. */
#pragma once

#include <sys/types.h>
#include <termios.h>

#include "launcher/tty/modes.h"

/* What there is to undo. It lies in memory that both processes share. */
struct terminal_changes {
	bool is_raw;
	struct termios saved;
	struct termios raw;
	struct modes screen;
};

struct restore_on_kill {
	struct terminal_changes *changes;
	pid_t pid;
	int alive_fd;
};

/* @in_fd is the terminal whose modes are set, and @out_fd the one that shows the screen. */
void restore_on_kill_start(int in_fd, int out_fd, struct restore_on_kill *ret);
/* For when the caller has restored it. Harmless on { 0 }. */
void restore_on_kill_cancel(struct restore_on_kill *restorer);
