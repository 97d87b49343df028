/* Tells the user's desktop when a detached agent has finished a turn, waits for an answer, or has ended.
 * detached.c calls it. No notice holds any text from the jail. The questions that cowl itself asks are shown
 * by gate/prompt.c. */
#pragma once

#include <sys/types.h>

#include "lib/session/session.h"

struct desktop_notices {
	struct session *session;
	/* The command's name. */
	const char *command;
	/* Readable when the agent's state may have changed; or negative. */
	int fd;
	/* The time by which the notices so far would have been shown at the steady rate. */
	int64_t paid_until;
	/* The latest notify-send, or 0. */
	pid_t sender;
};

/* Without it, or if it fails, only the end is told. */
void desktop_notices_watch(struct desktop_notices *notices);
/* Call it when fd is readable. It shows nothing unless @wanted. */
void desktop_notices_follow(struct desktop_notices *notices, bool wanted);
void desktop_notices_end(struct desktop_notices *notices, int status);
