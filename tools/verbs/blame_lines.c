/* `cowl blame --lines`: each line of a file, with the turn and the command that wrote it. */
#include <sys/param.h>

#include "lib/base/escape.h"
#include "tools/history/line_origins.h"
#include "tools/show/credits.h"
#include "tools/show/describe.h"
#include "tools/verbs/show.h"

#define AUTHOR_LIMIT 32

struct line_blame {
	struct line_origins origins;
	struct credits credits;
	struct commands commands;
	/* For each version of the file. */
	struct credit *credit_of;
};

static void line_blame_free(struct line_blame *blame)
{
	free(blame->credit_of);
	commands_free(&blame->commands);
	credits_free(&blame->credits);
	line_origins_free(&blame->origins);
}

/* Without tool calls no ancestors are needed, and a long session has very many commands. */
static int find_credits(struct store *store, struct line_blame *blame)
{
	const struct file_versions *versions = &blame->origins.versions;
	auto_free int64_t *ids = xalloc(versions->count * sizeof(*ids));

	for (size_t i = 0; i < versions->count; i++)
		ids[i] = versions->items[i].entry.command;

	int r = blame->credits.calls.count
			? commands_load(store, &blame->commands)
			: commands_load_only(store, ids, versions->count, &blame->commands);
	blame->credit_of = xalloc(versions->count * sizeof(*blame->credit_of));
	for (size_t i = 0; r == 0 && i < versions->count; i++)
		if (versions->items[i].entry.seq)
			blame->credit_of[i] =
				credit_find(&blame->credits, &blame->commands, &versions->items[i].entry);
	return r;
}

static const struct command *command_of_version(const struct line_blame *blame, size_t version)
{
	return commands_find(&blame->commands, blame->origins.versions.items[version].entry.command);
}

/* Gives the length of the line at *@at, without its break, and steps to the next. */
static size_t next_line(const struct buf *text, const char **at)
{
	const char *start = *at;
	const char *end = memchr(start, '\n', text->data + text->length - start);

	*at = end ? end + 1 : text->data + text->length;
	return (end ?: *at) - start;
}

static void print_json(const struct line_blame *blame)
{
	const struct line_origins *origins = &blame->origins;
	json_t *lines = json_array();
	auto_json json_t *report = json_pack("{so}", "lines", lines);
	const char *at = origins->text.data;

	for (size_t i = 0; i < origins->line_count; i++) {
		const struct command *command = command_of_version(blame, origins->of_line[i]);
		const char *text = at;
		json_t *line = json_pack("{sI so so so}", "line", (json_int_t)i + 1, "text",
					 json_text(text, next_line(&origins->text, &at)), "command",
					 command ? argv_json(command) : json_null(), "command_id",
					 command ? json_integer(command->id) : json_null());

		credit_add_json(blame->credit_of[origins->of_line[i]], line);
		json_array_append_new(lines, line);
	}
	json_print_line(stdout, report);
}

/* Escaped, and "" for the user. */
static char *author_of_version(const struct line_blame *blame, size_t version)
{
	const struct command *command = command_of_version(blame, version);
	const struct credit credit = blame->credit_of[version];
	auto_free char *credited = credit_text(credit, AUTHOR_LIMIT);
	auto_free char *own = command && !credit.call ? command_text(command, AUTHOR_LIMIT) : NULL;
	auto_free char *both = xformat("%s%s%s", credited, *credited && own ? ", " : "", own ?: "");

	return escape_line(both);
}

static void print_text(const struct line_blame *blame)
{
	const struct line_origins *origins = &blame->origins;
	auto_strings struct strings authors = { 0 };
	const int digits = snprintf(NULL, 0, "%zu", origins->line_count);
	const char *at = origins->text.data;
	int width = 0;

	for (size_t i = 0; i < origins->versions.count; i++)
		strings_push(&authors, author_of_version(blame, i));
	for (size_t i = 0; authors.items && i < origins->line_count; i++)
		width = MAX(width, text_columns(authors.items[origins->of_line[i]]));
	for (size_t i = 0; authors.items && i < origins->line_count; i++) {
		const char *author = authors.items[origins->of_line[i]];
		auto_buf struct buf shown = { 0 };
		const char *text = at;
		size_t length = next_line(&origins->text, &at);

		escape_into(&shown, text, length - (length && text[length - 1] == '\r'), "\t");
		paint_raw(stdout, TINT_CYAN, author, strlen(author));
		paint(stdout, TINT_DIM, "%*s  %*zu  ", width - text_columns(author), "", digits, i + 1);
		puts(buf_text(&shown));
	}
}

int blame_lines(const struct args *args, struct workspace *workspace, const char *path)
{
	auto_with(line_blame_free) struct line_blame blame = { LINE_ORIGINS_INIT };
	struct store *store = workspace->store;

	int r = store_now(store, &workspace->point) ?: credits_load(store, &blame.credits)
		?: line_origins_find(store, &blame.credits.turns, path, workspace->point, &blame.origins)
		?: find_credits(store, &blame);
	if (r != 0)
		return r;
	show_paged(args);
	(args_has(args, "json") ? print_json : print_text)(&blame);
	return 0;
}
