/* Puts commands, journal entries and changes into words and into JSON, for the verbs that show them. No
 * text from here is escaped. */
#pragma once

#include "lib/store/journal.h"
#include "tools/changes/texts.h"
#include "tools/ui/terminal.h"

/* How much of a command fits beside something else. */
#define SHORT_COMMAND 48

/* A command line as one would type it, cut to about @limit bytes, or with 0 whole. @command may be NULL. */
never_null char *command_text(const struct command *command, size_t limit);
/* The command of @entry. For the network, its addresses lose their queries and its headers their values,
 * since those may hold keys; it is then @copy, whose argv the caller frees. */
const struct command *entry_command(const struct commands *commands, const struct journal_entry *entry,
				    struct command *copy);
/* What an entry concerns, such as "old -> new" or "example.org:443  1.2 kB sent, 30 kB received". */
never_null char *entry_subject(const struct project *project, const struct journal_entry *entry);
enum tint entry_tint(const struct journal_entry *entry);
enum tint change_tint(const struct change *change);
/* For a line of a patch that git wrote. */
enum tint patch_line_tint(const char *line);
/* "written", "deleted" or the like, to go before "by COMMAND". */
const char *change_participle(const struct change *change);
/* "mode 644 -> 755", "link to ../x" and the like; "" if there is nothing to say besides the content. */
never_null char *change_remark(const struct change *change);
/* What to say in place of a diff that has no hunks; NULL if it has some. */
char *diff_remark(const struct change *change, const struct file_diff *diff);
/* Adds a line for each risk of @commit that no pending file has too, such as ".envrc runs when ...". */
void describe_commit_risks(const struct changes *changes, const struct session_commit *commit,
			   struct strings *out);
/* The local time of day, after the date if that is not today. */
struct phrase time_text(int64_t time);

json_t *time_json(int64_t time);
json_t *argv_json(const struct command *command);
json_t *command_json(const struct command *command);
json_t *entry_json(const struct project *project, const struct commands *commands,
		   const struct journal_entry *entry);
json_t *change_json(const struct project *project, const struct change *change);
json_t *commit_json(const struct changes *changes, const struct session_commit *commit);

/* NULL for one that cowl started. An imported journal may claim anything, but this never leads in a circle.
 */
const struct command *command_parent(const struct commands *commands, const struct command *command);

struct command_place {
	size_t index;
	size_t depth;
};

/* One place for each command, in the order of a tree: each is followed by all that it started. */
never_null struct command_place *commands_as_tree(const struct commands *commands);
