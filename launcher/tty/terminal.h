/* Relays between the user's terminal and the one in the jail, for the session's client and `cowl attach`.
 *
 * Output always flows. The keyboard is taken, in raw mode, only while this process is in the foreground, and
 * in a pipeline only once the command asks for it: `cowl run make | less` must leave the keys to less. */
#pragma once

#include <poll.h>

#include "launcher/tty/escape_filter.h"
#include "launcher/tty/keys.h"
#include "launcher/tty/restore_on_kill.h"

#define TERMINAL_WATCHES 2

struct terminal {
	/* The user's side; either may be negative. */
	int in_fd;
	int out_fd;
	int master_fd;
	/* A bit for each standard stream that is a terminal. */
	int streams;
	bool wants_keyboard;
	bool has_keyboard;
	/* Whether the jail's terminal got its modes while a shell's line editor may have set ours. */
	bool modes_doubtful;
	/* Whether Ctrl-\ ends the relay. */
	bool can_detach;

	/* If set, it sees the keys of each read before the command does, and may change @typed. */
	void (*on_keys)(void *context, struct terminal *terminal, const struct keys_found *found);
	void *on_keys_context;

	/* Keys that the jail has had no room for yet. */
	struct buf typed;
	struct key_scanner keys;
	struct escape_filter filter;
	struct restore_on_kill restorer;
};

#define TERMINAL_NONE                                                                                        \
	{                                                                                                    \
		.in_fd = -EBADF, .out_fd = -EBADF, .master_fd = -EBADF                                       \
	}

/* Returns whether there is a terminal. All the calls below are harmless if there is none. */
bool terminal_open(enum terminal_rights rights, struct terminal *ret);
/* Takes over @master_fd, and gives it the size and modes of the user's terminal. */
void terminal_connect(struct terminal *terminal, int master_fd);
/* Shows the last output, and undoes all that the command did to the terminal. */
void terminal_close(struct terminal *terminal);

bool terminal_in_foreground(const struct terminal *terminal);
/* Takes the keyboard if it is wanted and may be had, and sets has_keyboard. */
void terminal_take(struct terminal *terminal);
/* Shows the output so far and gives the keyboard back. */
void terminal_release(struct terminal *terminal);
void terminal_resize(const struct terminal *terminal);
/* Hangs up the jail's terminal: the command then finds there what it would on a closed one outside. */
void terminal_hang_up(struct terminal *terminal);

void terminal_watch(const struct terminal *terminal, struct pollfd watches[TERMINAL_WATCHES]);
/* Returns false when the user's terminal has just gone, or the user has detached. */
bool terminal_relay(struct terminal *terminal, const struct pollfd watches[TERMINAL_WATCHES]);
