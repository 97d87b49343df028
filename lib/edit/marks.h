/* Records where turns and tool calls begin and end, for `cowl turn`, `cowl checkpoint --turn` and the agents'
 * hooks. Each call makes an edit of its own, on a running or a stopped session. Texts may be hostile and of
 * any length: they are masked and cut here. lib/store/turns.h reads what was recorded. */
#pragma once

#include "lib/store/turns.h"

/* Starts the key of a turn that `cowl acp` marks. The agent's own hooks report the same prompt again, so
 * while such a turn is open the jail begins no other. */
#define EDITOR_TURN_KEY "editor:"

struct turn_mark {
	/* These may be NULL. The key is the agent's own id for the turn. */
	const char *prompt;
	const char *key;
	bool from_jail;
};

/* Ends the open turn and begins the next. Does nothing if the open one has the same key. */
int mark_turn_begin(struct store *store, const struct turn_mark *mark);
/* Ends the open turn with the checkpoint "turn-N", and every tool call. Does nothing if no turn is open, or
 * if that has another key. The prompt is for a turn that has none. */
int mark_turn_end(struct store *store, const struct turn_mark *mark);
/* `checkpoint --turn`: the same, but it always names a turn, which it gives. With none open, that is the run
 * that has just ended, or else a new turn of all since the last. */
int mark_turn_checkpoint(struct store *store, const struct turn_mark *mark, struct turn *ret);

struct tool_mark {
	/* The agent's own id for the call, or NULL. */
	const char *key;
	/* As in struct tool_call. For a shell tool, give the command just as the agent passes it to its
	 * shell. */
	const char *tool;
	const char *command;
	const char *path;
};

/* Does nothing if a call with that key is under way. */
int mark_tool_begin(struct store *store, const struct tool_mark *mark);
/* Ends the call with that key, or with no key the oldest that is alike in all else. */
int mark_tool_end(struct store *store, const struct tool_mark *mark);

/* @text as it is stored: masked and cut. */
never_null char *mark_text(const char *text);
