#include "tools/tui/syntax.h"

#include <ctype.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>

#include "lib/base/clock.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/base/spawn.h"
#include "tools/text/colours.h"

/* A block is the lines that start in this many bytes. Most files are one. */
#define BLOCK_BYTES (64UL * 1024)
/* Longer lines stay plain, since highlighters can take minutes over them. */
#define LONGEST_LINE 1000
#define LONGEST_PRINTED_LINE (256UL * 1024)
#define READ_BYTES (64UL * 1024)
#define PATIENCE (5000 * NS_PER_MS)
#define NICENESS 10
#define BLOCK_DONE UINT8_MAX
#define PATCH_HEAD_LINES 4

struct highlighter {
	/* For the shell, with the program as $0 and the file's name as $1. */
	char *command;
	char *program;
	/* It takes a patch, and prints a line for each line of that. */
	bool takes_patch;
	bool failed;
};

struct syntax_run {
	struct highlighter *highlighter;
	struct syntax_text *text;
	size_t block;
	pid_t pid;
	int fd;
	int64_t deadline;
	/* The line that is printed next, and the end of the block's last. */
	size_t offset;
	size_t end;
	size_t lines_to_skip;
	struct buf printed;
	uint8_t current;
	bool has_printed;
	bool has_coloured;
};

void syntax_open(struct highlighting *syntax, const char *filter, const struct workspace *workspace)
{
	/* Their settings could add line numbers, and a line that reads differently gets no colour. */
	static const char bat[] = "exec \"$0\" --no-config --color=always --style=plain --paging=never "
				  "--tabs=0 --file-name=\"$1\"";
	static const char *const known[][2] = { { "bat", bat },
						{ "batcat", bat },
						{ "delta", "exec \"$0\" --no-gitconfig --color-only" } };
	const char *setting = getenv("COWL_SYNTAX");
	auto_strings struct strings words = { 0 };

	if (!theme_has_colour() || (setting && streq(setting, "off")))
		return;
	if (filter && *filter)
		*array_push(syntax->highlighters, syntax->count) =
			(struct highlighter){ xstrdup(filter), xstrdup("sh"), true };
	for (size_t i = 0; i < countof(known); i++) {
		char *program = spawn_find(known[i][0], workspace->project.root);

		if (program)
			*array_push(syntax->highlighters, syntax->count) =
				(struct highlighter){ xstrdup(known[i][1]), program, known[i][1] != bat };
		strings_add(&words, known[i][0]);
	}
	if (!syntax->count)
		return;
	rights_init(&syntax->rights, workspace);
	strings_split(&words, filter ?: "", " \t\n|;&<>()'\"=");
	strings_foreach(word, &words)
		rights_add_program(&syntax->rights, workspace, *word);
}

static void stop(struct highlighting *syntax)
{
	auto_free struct syntax_run *run = take(syntax->run);

	if (run && run->pid > 0) {
		kill(-run->pid, SIGKILL);
		(void)process_wait(run->pid);
	}
	if (run) {
		close_fd(&run->fd);
		buf_free(&run->printed);
	}
}

void syntax_close(struct highlighting *syntax)
{
	stop(syntax);
	for (size_t i = 0; i < syntax->count; i++) {
		free(syntax->highlighters[i].command);
		free(syntax->highlighters[i].program);
	}
	free(syntax->highlighters);
	rights_free(&syntax->rights);
	*syntax = (struct highlighting){ 0 };
}

void syntax_text_free(struct highlighting *syntax, struct syntax_text *text)
{
	if (syntax->run && syntax->run->text == text)
		stop(syntax);
	free(take(text->colours));
	free(take(text->tries));
}

/* The first from the index @from on that has not failed, or NULL. */
static struct highlighter *working(const struct highlighting *syntax, size_t from)
{
	for (; from < syntax->count; from++)
		if (!syntax->highlighters[from].failed)
			return &syntax->highlighters[from];
	return NULL;
}

bool syntax_is_on(const struct highlighting *syntax)
{
	return working(syntax, 0);
}

/* Where the line that holds @offset ends, after its line break. */
static size_t line_end(const struct buf *text, size_t offset)
{
	const char *end =
		offset < text->length ? memchr(text->data + offset, '\n', text->length - offset) : NULL;

	return end ? (size_t)(end + 1 - text->data) : text->length;
}

/* Only what tells the language is left of a name, so that no program can take it for more. */
static char *plain_name(const char *path)
{
	const char *name = path_name(path);
	char *plain = xstrdup(name + (strlen(name) > 100 ? strlen(name) - 100 : 0));

	for (char *at = plain; *at; at++)
		if (!isascii(*at) || (!isalnum(*at) && !strchr(at > plain ? ".+-" : ".", *at)))
			*at = '_';
	return plain;
}

/* A filter gets the block as the unchanged lines of a patch. No control character goes in, so none that
 * comes out is the file's. */
static void write_input(const struct syntax_run *run, const char *name, struct buf *out)
{
	const struct buf *text = run->text->text;
	auto_buf struct buf lines = { 0 };
	size_t count = 0;

	for (size_t at = run->offset, end; at < run->end; at = end, count++) {
		end = line_end(text, at);
		buf_add(&lines, " ", run->highlighter->takes_patch);

		size_t length = end - at > LONGEST_LINE ? 0 : end - at - (text->data[end - 1] == '\n');
		char *copy = buf_reserve(&lines, length);
		for (size_t i = 0; i < length; i++)
			copy[i] = (char)((unsigned char)text->data[at + i] < ' ' && text->data[at + i] != '\t'
						 ? ' '
						 : text->data[at + i]);
		buf_resize(&lines, lines.length + length);
		buf_putc(&lines, '\n');
	}
	if (run->highlighter->takes_patch)
		buf_printf(out, "diff --git a/%s b/%s\n--- a/%s\n+++ b/%s\n@@ -1,%zu +1,%zu @@\n", name, name,
			   name, name, count, count);
	buf_add(out, buf_text(&lines), lines.length);
}

/* bat and delta both go by BAT_THEME. Its "ansi" keeps to the terminal's own palette. */
static int start_program(struct syntax_run *run, const struct highlighter_rights *rights)
{
	static const char *const themes[] = { "ansi", "Monokai Extended", "GitHub" };
	auto_free char *name = plain_name(run->text->name);
	auto_free char *script = xformat("export BAT_THEME=\"${BAT_THEME:-%s}\"; %s",
					 themes[run->text->theme], run->highlighter->command);
	const char *argv[] = { "sh", "-c", script, run->highlighter->program, name, NULL };
	auto_close int input_fd = memfd_create("text", MFD_CLOEXEC);
	auto_buf struct buf input = { 0 };
	int ends[2];

	write_input(run, name, &input);
	if (input_fd < 0 || pwrite_all(input_fd, input.data, input.length, 0) < 0 ||
	    pipe2(ends, O_CLOEXEC) < 0)
		return -EIO;
	run->fd = ends[0];
	run->pid = spawn_confined(rights, (struct spawn){ argv, "/bin/sh", .folder = "/",
							  SPAWN_FDS(input_fd, ends[1], SPAWN_NULL),
							  .detached = true });
	close(ends[1]);
	if (run->pid < 0)
		return run->pid;
	setpriority(PRIO_PGRP, run->pid, NICENESS);
	return or_errno(fcntl(run->fd, F_SETFL, O_NONBLOCK));
}

/* One that finds no colour in a block, as a filter that only marks words, leaves it to the next. */
static void finish(struct highlighting *syntax)
{
	const struct syntax_run *run = syntax->run;

	run->highlighter->failed = !run->has_printed;
	run->text->tries[run->block] =
		run->has_coloured ? BLOCK_DONE : run->highlighter - syntax->highlighters + 1;
	stop(syntax);
}

bool syntax_ask(struct highlighting *syntax, struct syntax_text *text, size_t offset)
{
	const size_t block = offset / BLOCK_BYTES;

	if (text->theme != theme_now())
		syntax_text_free(syntax, text);
	text->theme = theme_now();
	if (syntax->run && syntax->run->text == text && syntax->run->block == block)
		return true;

	struct highlighter *highlighter = working(syntax, text->tries ? text->tries[block] : 0);
	if (!highlighter)
		return false;
	if (!text->tries) {
		text->tries = xalloc(text->text->length / BLOCK_BYTES + 1);
		text->colours = xalloc(text->text->length);
	}
	stop(syntax);
	syntax->run = xalloc(sizeof(*syntax->run));
	*syntax->run = (struct syntax_run){
		highlighter,
		text,
		block,
		.fd = -EBADF,
		.deadline = clock_ns(CLOCK_MONOTONIC) + PATIENCE,
		.offset = block ? line_end(text->text, block * BLOCK_BYTES - 1) : 0,
		.end = line_end(text->text, (block + 1) * BLOCK_BYTES - 1),
		.lines_to_skip = highlighter->takes_patch ? PATCH_HEAD_LINES : 0,
	};
	if (start_program(syntax->run, &syntax->rights) < 0)
		finish(syntax);
	return true;
}

static void take_line(struct syntax_run *run, const char *printed, size_t printed_length)
{
	const struct buf *text = run->text->text;
	uint8_t *colours = run->text->colours + run->offset;
	size_t length = line_end(text, run->offset) - run->offset;

	run->has_printed = true;
	if (run->lines_to_skip) {
		run->lines_to_skip--;
		return;
	}
	if (length <= LONGEST_LINE)
		colours_read(printed, printed_length, text->data + run->offset, length, &run->current,
			     colours);
	for (size_t i = 0; i < MIN(length, LONGEST_LINE); i++)
		run->has_coloured |= colours[i] != 0;
	run->offset += length;
}

bool syntax_collect(struct highlighting *syntax)
{
	struct syntax_run *run = syntax->run;
	if (!run)
		return false;

	struct buf *printed = &run->printed;
	ssize_t got = read(run->fd, buf_reserve(printed, READ_BYTES), READ_BYTES);
	size_t used = 0;

	buf_resize(printed, printed->length + MAX(got, 0));
	for (const char *end;
	     run->offset < run->end && (end = memchr(printed->data + used, '\n', printed->length - used));
	     used = end + 1 - printed->data)
		take_line(run, printed->data + used, end - printed->data - used);
	memmove(printed->data, printed->data + used, printed->length - used);
	buf_resize(printed, printed->length - used);
	if (!got || run->offset == run->end || printed->length > LONGEST_PRINTED_LINE ||
	    clock_ns(CLOCK_MONOTONIC) > run->deadline)
		finish(syntax);
	return syntax->run;
}
