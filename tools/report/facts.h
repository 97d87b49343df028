/* Gathers what a report says of a session: what was asked, what changed, what is risky and where it
 * connected. The HTML page and the Markdown summary are written from it. Credentials in prompts, command
 * lines and addresses are masked, since a report goes to other people. Nothing here is escaped. */
#pragma once

#include "lib/store/turns.h"
#include "tools/changes/texts.h"
#include "tools/show/outline.h"
#include "tools/show/side_effects.h"

#define NO_ITEM SIZE_MAX
#define UNWATCHED_TEXT                                                                                       \
	"Its latest run had the network of the host, where no connection is filtered or recorded."

/* A file that a turn changed. */
struct report_turn_file {
	char *title;
	enum change_kind kind;
	/* Its item in the outline, or NO_ITEM if it is not pending any more. */
	size_t item;
	struct change_size size;
};

struct report_turn {
	const struct turn *turn;
	/* False if its versions are gone, or if the session has very many later turns. */
	bool is_known;
	/* What it changed of the project, and of the other files that the report shows. */
	struct report_turn_file *files;
	struct change_size size;
};

/* The turns that changed one item, newest first. Only the first few are kept. */
struct item_turns {
	int64_t numbers[6];
	size_t count;
};

/* A risk or a conflict. */
struct concern {
	/* "held back", "worth a look" or "conflict". */
	const char *level;
	/* A file's name and its item, or a commit's subject and NO_ITEM. NULL if the reason says it all. */
	char *subject;
	size_t item;
	char *reason;
	/* How many of the following items have the same reason. */
	size_t more;
};

/* Start it as { workspace }. */
struct report_facts {
	struct workspace *workspace;
	struct changes changes;
	struct outline outline;
	/* One of each for each item of the outline. */
	struct change_size *sizes;
	struct item_turns *item_turns;
	/* Of what a plain apply takes. */
	struct change_size total;
	struct turns all_turns;
	/* One for each of those. */
	struct report_turn *turns;
	struct concern *concerns;
	size_t concern_count;
	struct side_effects effects;
	/* The latest run had the host's network, where no connection is recorded. */
	bool is_unwatched;
};

/* Covers what the arguments select. Describes failure. */
int report_facts_load(struct report_facts *facts, const struct args *args);
void report_facts_free(struct report_facts *facts);

/* Of the outline's items from @first to before @end. */
struct change_size report_size(const struct report_facts *facts, size_t first, size_t end);
/* Replaces the owned @text by one with "***" for each credential. */
void mask_in_place(char **text);
