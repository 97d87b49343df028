/* Remembers the last output of a detached command, and the modes that it has switched, for the terminal that
 * attaches next. It keeps bytes and no picture of the screen; a full-screen program has to draw itself again.
 * launcher/session/detached.c calls it. */
#pragma once

#include "launcher/tty/escape_filter.h"
#include "launcher/tty/modes.h"

struct backlog {
	struct modes screen;
	/* Leaves only what draws: a question that was shown again would be answered again. */
	struct escape_filter filter;
	/* What was written to the main screen. */
	struct buf kept;
};

#define BACKLOG_INIT                                                                                         \
	{                                                                                                    \
		.filter = { TERMINAL_DRAWING }                                                               \
	}

void backlog_add(struct backlog *backlog, const char *bytes, size_t length);
/* Appends the output that is kept, and then the modes. */
void backlog_replay(const struct backlog *backlog, struct buf *out);
void backlog_free(struct backlog *backlog);
