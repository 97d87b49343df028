/* Tells to which turn and which tool call a journal entry belongs, as in "turn 3, Bash: npm test". For log,
 * blame and all that names the author of a change. */
#pragma once

#include "lib/base/json.h"
#include "lib/store/turns.h"

/* Start it as { 0 }. */
struct credits {
	const struct project *project;
	struct turns turns;
	struct tool_calls calls;
	/* For each command that was asked about: the call that started it, as its index plus 2, or 1 for
	 * none. */
	uint32_t *starters;
	size_t starter_count;
};

/* Either may be NULL. */
struct credit {
	const struct turn *turn;
	const struct tool_call *call;
};

#define auto_credits auto_with(credits_free)

/* Can be called again on a running session, which ends the credits that it gave before. */
int credits_load(struct store *store, struct credits *credits);
void credits_free(struct credits *credits);

/* Of @entry only the number, the op, the command, the rule and the path count. @commands is from
 * commands_load(), and always the same; it may be empty if there are no calls. */
struct credit credit_find(struct credits *credits, const struct commands *commands,
			  const struct journal_entry *entry);

static inline bool credit_equal(struct credit a, struct credit b)
{
	return a.turn == b.turn && a.call == b.call;
}

/* Not escaped, with the call's command cut to about @limit bytes; "" if there is nothing to say. */
never_null char *credit_text(struct credit credit, size_t limit);
/* Prints that in brackets, to follow a command. */
void credit_print(struct credit credit);
/* Sets "turn", "tool" and "tool_command", each to null if it does not apply. */
void credit_add_json(struct credit credit, json_t *object);
