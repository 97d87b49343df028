/* Reads a session's turns and tool calls, for the daemon, the hooks and the verbs. A turn is a prompt and all
 * that followed from it: the journal between two points. Turns never overlap, and only the latest can be
 * open. They are history, so a rollback or an apply removes none. lib/edit/marks.h records them. */
#pragma once

#include "lib/store/journal.h"

/* "turn-3" is the point at which turn 3 ended. */
#define TURN_PREFIX "turn-"
/* How much of a prompt or a command is kept, and how much of it is searched for credentials. A caller may cut
 * it to the second, but to no less, or it could leave a piece of a credential that is not recognised. */
#define TURN_TEXT_KEPT 4000
#define TURN_TEXT_READ 16000

enum turn_kind {
	/* A run that marked no turn. Its prompt is its command line. */
	TURN_OF_RUN,
	/* Marked inside the jail. It ends with the jail at the latest. */
	TURN_OF_JAIL,
	/* Marked outside. It stays open across runs. */
	TURN_OF_USER,
};

struct turn {
	/* From 1. Numbers rise but may skip. */
	int64_t number;
	/* Points. An open turn's @to is the latest point that was committed. */
	int64_t from;
	int64_t to;
	/* When it began. */
	int64_t time;
	enum turn_kind kind;
	bool open;
	/* Rolled back or reverted, as a whole. turn_load_latest() does not set it. */
	bool taken_back;
	/* "" if there was none. Masked and bounded, but not escaped, and it may have several lines. */
	char *prompt;
};

struct turns {
	/* Oldest first. */
	struct turn *items;
	size_t count;
};

#define auto_turn auto_with(turn_free)
#define auto_turns auto_with(turns_free)

/* These read what is committed. To be up to date with a running session, call store_now() first. */
int turns_load(struct store *store, struct turns *ret);
/* Gives number 0 if there is none. */
int turn_load_latest(struct store *store, struct turn *ret);
/* The turn that @text names, as "3" or "turn-3". Describes failure. */
int turn_load_named(struct store *store, const char *text, struct turn *ret);
/* Sets taken_back in each, from the journal's rollbacks and reverts. Loading does it. */
int turns_find_taken_back(struct store *store, struct turns *turns);
void turn_free(struct turn *turn);
void turns_free(struct turns *turns);

const char *turn_kind_name(enum turn_kind kind);
/* The turn in which the journal entry @seq was made, or NULL. */
const struct turn *turns_find(const struct turns *turns, int64_t seq);
/* N if @name is "turn-N", else 0. */
int64_t turn_number_of(const char *name);
/* The prompt on one line, escaped, and cut to about @limit bytes. "" if there is none. */
never_null char *turn_title(const struct turn *turn, size_t limit);

/* One use of a tool by an agent. Several can be under way at once. */
struct tool_call {
	/* Points; @to is INT64_MAX while it is under way. */
	int64_t from;
	int64_t to;
	/* When it began and ended; the second is 0 while it is under way. */
	int64_t time;
	int64_t end_time;
	/* Such as "Bash" or "Edit". */
	char *tool;
	/* The shell command that it runs, and the absolute path of the file that it edits. Either may be
	 * NULL.
	 */
	char *command;
	char *path;
};

struct tool_calls {
	/* In the order in which they began. */
	struct tool_call *items;
	size_t count;
};

#define auto_tool_calls auto_with(tool_calls_free)

int tool_calls_load(struct store *store, struct tool_calls *ret);
void tool_calls_free(struct tool_calls *calls);
