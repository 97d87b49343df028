#include "tools/text/hunks.h"

#include <ctype.h>
#include <git2.h>
#include <pthread.h>
#include <sys/param.h>

#include "lib/base/error.h"
#include "lib/base/escape.h"
#include "tools/text/line_runs.h"
#include "tools/ui/terminal.h"

/* Text has at most this many NULs among its first bytes, and at most one for this many bytes. */
#define STRAY_NULS 16
#define HEADING_LIMIT 80

/* Finds lines by number, for numbers that never fall. */
struct line_cursor {
	const struct buf *text;
	size_t offset;
	uint32_t passed;
};

struct collector {
	struct file_diff *diff;
	struct line_cursor before;
	struct line_cursor after;
};

/* Debian 12's libgit2 has Mbed TLS parse all of the system's certificates as it starts, which is a quarter of
 * a short verb's time. cowl makes no connection with libgit2, so this takes the place of that library's
 * function. */
int mbedtls_x509_crt_parse_file(void *chain, const char *path);
int mbedtls_x509_crt_parse_file(void *chain, const char *path)
{
	return 0;
}

static void start_once(void)
{
	git_libgit2_init();
}

void libgit2_start(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, start_once);
}

bool looks_binary(const char *bytes, size_t length)
{
	return length && memchr(bytes, 0, length < BINARY_PROBE ? length : BINARY_PROBE);
}

bool shows_as_binary(const char *bytes, size_t length)
{
	size_t nuls = 0;

	if (!looks_binary(bytes, length))
		return false;
	length = length < BINARY_PROBE ? length : BINARY_PROBE;
	for (size_t i = 0; i < length; i++) {
		if ((unsigned char)bytes[i] < ' ' && !strchr("\t\n\f\r\033", bytes[i]))
			return true;
		nuls += !bytes[i];
	}
	return nuls > STRAY_NULS || nuls * STRAY_NULS > length;
}

static size_t line_length(const struct buf *text, size_t offset)
{
	const char *start = buf_text(text) + offset;
	const char *end = memchr(start, '\n', text->length - offset);

	return end ? (size_t)(end + 1 - start) : text->length - offset;
}

bool has_few_lines(const struct buf *text)
{
	size_t offset = 0;

	if (text->length <= TEXT_LINE_LIMIT)
		return true;
	for (size_t lines = 0; lines < TEXT_LINE_LIMIT && offset < text->length; lines++)
		offset += line_length(text, offset);
	return offset == text->length;
}

bool is_comparable(const struct buf *text)
{
	return !looks_binary(text->data, text->length) && has_few_lines(text);
}

static bool can_show(const struct file_diff *diff, const struct buf *text)
{
	return (diff->as_text || !shows_as_binary(text->data, text->length)) && has_few_lines(text);
}

/* Moves past the first @count lines of the text. */
static void pass_lines(struct line_cursor *cursor, uint32_t count)
{
	for (; cursor->passed < count; cursor->passed++)
		cursor->offset += line_length(cursor->text, cursor->offset);
}

static void add_line(struct collector *collector, char sign, uint32_t old_number, uint32_t new_number)
{
	struct file_diff *diff = collector->diff;
	struct line_cursor *cursor = sign == '-' ? &collector->before : &collector->after;

	pass_lines(cursor, (sign == '-' ? old_number : new_number) - 1);
	*array_push(diff->lines, diff->line_count) =
		(struct diff_line){ sign,
				    old_number,
				    new_number,
				    diff->added + diff->removed,
				    cursor->text->data + cursor->offset,
				    line_length(cursor->text, cursor->offset) };
	diff->hunks[diff->hunk_count - 1].line_count++;
	diff->added += sign == '+';
	diff->removed += sign == '-';
}

static int collect_hunk(const git_diff_delta *delta, const git_diff_hunk *hunk, void *context)
{
	struct file_diff *diff = ((struct collector *)context)->diff;
	const char *heading = strstr(hunk->header + 2, "@@ ");

	heading = heading ? heading + 3 : "";
	*array_push(diff->hunks, diff->hunk_count) = (struct hunk){ hunk->old_start,
								    hunk->old_lines,
								    hunk->new_start,
								    hunk->new_lines,
								    xstrndup(heading, strcspn(heading, "\n")),
								    diff->line_count };
	return 0;
}

static int collect_line(const git_diff_delta *delta, const git_diff_hunk *hunk, const git_diff_line *line,
			void *context)
{
	if (line->origin == ' ' || line->origin == '-' || line->origin == '+')
		add_line(context, line->origin, line->origin == '+' ? 0 : line->old_lineno,
			 line->origin == '-' ? 0 : line->new_lineno);
	return 0;
}

/* A text that is wholly new or wholly gone needs no comparing, and so no libgit2. */
static void collect_whole(struct collector *collector)
{
	struct file_diff *diff = collector->diff;
	bool added = diff->after.length > 0;
	struct line_cursor *cursor = added ? &collector->after : &collector->before;
	struct hunk *hunk = array_push(diff->hunks, diff->hunk_count);

	for (uint32_t number = 1; cursor->offset < cursor->text->length; number++) {
		add_line(collector, added ? '+' : '-', added ? 0 : number, added ? number : 0);
		pass_lines(cursor, number);
	}
	*hunk = (struct hunk){ !added, diff->removed, added, diff->added, xstrdup(""), 0, diff->line_count };
}

size_t text_line_count(const char *text, size_t length)
{
	size_t count = length && text[length - 1] != '\n';

	for (const char *at = text; (at = memchr(at, '\n', text + length - at)); at++)
		count++;
	return count;
}

/* How many bytes from @a and @b on are the same, or with a @step of -1 just before them. */
static size_t count_same(const char *a, const char *b, size_t limit, int step)
{
	size_t same = 0;

	for (size_t block = 256; block; block /= 16)
		while (same + block <= limit &&
		       (step > 0 ? !memcmp(a + same, b + same, block)
				 : !memcmp(a - same - block, b - same - block, block)))
			same += block;
	return same;
}

static int count_line(const git_diff_delta *delta, const git_diff_hunk *hunk, const git_diff_line *line,
		      void *context)
{
	struct file_diff *diff = context;

	diff->added += line->origin == '+';
	diff->removed += line->origin == '-';
	return 0;
}

/* Most edits are small, so the lines that both texts begin and end with are left out first. */
static int count_changed_lines(struct file_diff *diff)
{
	const char *old = buf_text(&diff->before);
	const char *new = buf_text(&diff->after);
	const size_t shorter = MIN(diff->before.length, diff->after.length);
	size_t head = count_same(old, new, shorter, 1);
	git_diff_options options = GIT_DIFF_OPTIONS_INIT;

	while (head && old[head - 1] != '\n')
		head--;

	size_t tail = count_same(old + diff->before.length, new + diff->after.length, shorter - head, -1);
	while (tail && old[diff->before.length - tail--] != '\n')
		;

	const size_t old_length = diff->before.length - head - tail;
	const size_t new_length = diff->after.length - head - tail;
	if (!old_length || !new_length ||
	    (text_line_count(old + head, old_length) == 1 && text_line_count(new + head, new_length) == 1)) {
		diff->removed = text_line_count(old + head, old_length);
		diff->added = text_line_count(new + head, new_length);
		return 0;
	}
	libgit2_start();
	options.flags = GIT_DIFF_FORCE_TEXT;
	options.context_lines = 0;
	if (git_diff_buffers(old + head, old_length, NULL, new + head, new_length, NULL, &options, NULL, NULL,
			     NULL, count_line, diff) < 0)
		return fail_errno(-ENOMEM, "cannot compare two texts");
	return 0;
}

int file_diff_compute(struct file_diff *diff, unsigned context)
{
	struct collector collector = { diff, { &diff->before }, { &diff->after } };
	const struct buf *before = &diff->before;
	const struct buf *after = &diff->after;
	git_diff_options options = GIT_DIFF_OPTIONS_INIT;

	if (buf_equal(before, after))
		return 0;
	if (!can_show(diff, before) || !can_show(diff, after)) {
		diff->form = DIFF_BINARY;
		return 0;
	}
	if (diff->only_counts)
		return count_changed_lines(diff);
	if (!before->length || !after->length) {
		collect_whole(&collector);
		return 0;
	}

	libgit2_start();
	options.flags = GIT_DIFF_FORCE_TEXT | GIT_DIFF_INDENT_HEURISTIC;
	options.flags |= diff->ignore_space ? GIT_DIFF_IGNORE_WHITESPACE : 0;
	options.context_lines = context;
	int r = git_diff_buffers(before->data, before->length, NULL, after->data, after->length, NULL,
				 &options, NULL, NULL, collect_hunk, collect_line, &collector);
	/* When its comparison runs out of memory, libgit2 reports success and no difference. */
	if (r < 0 || (!diff->hunk_count && !diff->ignore_space))
		return fail_errno(-ENOMEM, "cannot compare two texts");
	return 0;
}

void file_diff_free(struct file_diff *diff)
{
	for (size_t i = 0; i < diff->hunk_count; i++)
		free(diff->hunks[i].heading);
	free(diff->hunks);
	free(diff->lines);
	buf_free(&diff->before);
	buf_free(&diff->after);
	*diff = (struct file_diff){ 0 };
}

/* A text's last line may have come to stand before others. */
static void add_whole_lines(struct buf *out, size_t start, const char *text, size_t length)
{
	if (length && out->length > start && out->data[out->length - 1] != '\n')
		buf_putc(out, '\n');
	buf_add(out, text, length);
}

/* Each chosen new line takes the place of a chosen old one, and those that are left over follow the last. */
static void choose_in_run(const struct line_run *run, const bool *chosen, size_t start, struct buf *out)
{
	const struct diff_line *added = run->added;
	size_t places = 0;

	for (const struct diff_line *line = run->removed; line < run->added; line++)
		places += chosen[line->ordinal];
	for (const struct diff_line *line = run->removed; line < run->added; line++) {
		if (!chosen[line->ordinal]) {
			add_whole_lines(out, start, line->text, line->length);
			continue;
		}
		places--;
		for (bool filled = false; added < run->end && !(filled && places); added++)
			if (chosen[added->ordinal]) {
				add_whole_lines(out, start, added->text, added->length);
				filled = true;
			}
	}
	for (; added < run->end; added++)
		if (chosen[added->ordinal])
			add_whole_lines(out, start, added->text, added->length);
}

/* How many lines of the old text come before @line, if @growth more were added than removed before it. */
static uint32_t old_lines_before(const struct diff_line *line, int64_t growth)
{
	return line->old_number ? line->old_number - 1 : (uint32_t)(line->new_number - 1 - growth);
}

/* Finds the next run of added and removed lines in @diff, from @run->end on. */
static bool next_run(const struct file_diff *diff, struct line_run *run)
{
	const struct diff_line *line = run->end ? run->end : diff->lines;
	const struct hunk *hunk = diff->hunks;
	size_t count = diff->hunk_count;

	while (count && line < diff->lines + diff->line_count && line->sign == ' ')
		line++;
	if (!count || line == diff->lines + diff->line_count)
		return false;
	/* Without context, nothing but the end of its hunk ends a run. */
	for (size_t half; (half = count / 2); count -= half)
		if (diff->lines + hunk[half].first_line <= line)
			hunk += half;
	*run = line_run_at(line, diff->lines + hunk->first_line + hunk->line_count);
	return true;
}

void file_diff_choose_lines(const struct file_diff *diff, const bool *chosen, struct buf *out)
{
	struct line_cursor old = { &diff->before };
	const char *text = buf_text(&diff->before);
	const size_t start = out->length;
	int64_t growth = 0;

	for (struct line_run run = { 0 }; next_run(diff, &run);) {
		size_t copied = old.offset;

		pass_lines(&old, old_lines_before(run.removed, growth));
		add_whole_lines(out, start, text + copied, old.offset - copied);
		pass_lines(&old, old.passed + run.removed_count);
		choose_in_run(&run, chosen, start, out);
		growth += (int64_t)run.added_count - (int64_t)run.removed_count;
	}
	add_whole_lines(out, start, text + old.offset, diff->before.length - old.offset);
}

/* Builds hunks along the old text. */
struct grouping {
	struct collector collector;
	/* The lines of each text that have been listed or passed over. */
	uint32_t old_done;
	uint32_t new_done;
	/* Looks for the last line that may begin a function, as git does. */
	struct line_cursor scan;
	size_t heading;
	size_t heading_length;
};

static void open_hunk(struct grouping *grouping, uint32_t skipped)
{
	struct file_diff *diff = grouping->collector.diff;
	const char *text = buf_text(&diff->before);
	struct line_cursor *scan = &grouping->scan;

	grouping->old_done += skipped;
	grouping->new_done += skipped;
	for (; scan->passed < grouping->old_done; pass_lines(scan, scan->passed + 1)) {
		char first = text[scan->offset];

		if (isascii(first) && (isalpha(first) || first == '_' || first == '$')) {
			grouping->heading = scan->offset;
			grouping->heading_length = strcspn(text + scan->offset, "\r\n");
		}
	}

	size_t length = grouping->heading_length < HEADING_LIMIT ? grouping->heading_length : HEADING_LIMIT;
	*array_push(diff->hunks, diff->hunk_count) = (struct hunk){
		.old_start = grouping->old_done,
		.new_start = grouping->new_done,
		.heading = xstrndup(text + grouping->heading, length),
		.first_line = diff->line_count,
	};
}

/* Stops early at the end of the text. */
static void group_lines(struct grouping *grouping, char sign, size_t count)
{
	struct collector *collector = &grouping->collector;
	struct hunk *hunk = &collector->diff->hunks[collector->diff->hunk_count - 1];

	for (; count; count--) {
		pass_lines(&collector->after, grouping->new_done);
		if (sign == ' ' && collector->after.offset == collector->diff->after.length)
			return;
		hunk->old_start += sign != '+' && !hunk->old_count++;
		hunk->new_start += sign != '-' && !hunk->new_count++;
		add_line(collector, sign, sign == '+' ? 0 : ++grouping->old_done,
			 sign == '-' ? 0 : ++grouping->new_done);
	}
}

void file_diff_regroup(struct file_diff *diff, unsigned context, const bool *breaks)
{
	auto_file_diff struct file_diff old = { .hunks = take(diff->hunks),
						.hunk_count = diff->hunk_count,
						.lines = take(diff->lines),
						.line_count = diff->line_count };
	struct grouping grouping = { { diff, { &diff->before }, { &diff->after } },
				     .scan = { &diff->before } };

	diff->hunk_count = diff->line_count = diff->added = diff->removed = 0;
	for (struct line_run run = { 0 }; next_run(&old, &run);) {
		uint32_t gap = old_lines_before(run.removed, (int64_t)grouping.new_done - grouping.old_done) -
			       grouping.old_done;

		if (!diff->hunk_count || gap > 2UL * context ||
		    (gap && breaks && breaks[run.removed->ordinal])) {
			uint32_t trailing = !diff->hunk_count ? 0 : gap / 2 < context ? gap / 2 : context;
			uint32_t leading = gap - trailing < context ? gap - trailing : context;

			if (trailing)
				group_lines(&grouping, ' ', trailing);
			open_hunk(&grouping, gap - trailing - leading);
			gap = leading;
		}
		group_lines(&grouping, ' ', gap);
		group_lines(&grouping, '-', run.removed_count);
		group_lines(&grouping, '+', run.added_count);
	}
	if (diff->hunk_count)
		group_lines(&grouping, ' ', context);
}

size_t hunk_end_ordinal(const struct file_diff *diff, const struct hunk *hunk)
{
	const struct diff_line *last = &diff->lines[hunk->first_line + hunk->line_count - 1];

	return last->ordinal + (last->sign != ' ');
}

static void add_range(struct buf *out, char sign, uint32_t start, uint32_t count)
{
	buf_printf(out, " %c%u", sign, start);
	if (count != 1)
		buf_printf(out, ",%u", count);
}

char *hunk_title(const struct hunk *hunk)
{
	struct buf title = { 0 };

	buf_puts(&title, "@@");
	add_range(&title, '-', hunk->old_start, hunk->old_count);
	add_range(&title, '+', hunk->new_start, hunk->new_count);
	buf_printf(&title, " @@%s%s", *hunk->heading ? " " : "", hunk->heading);
	return buf_take(&title);
}

void hunk_print(const struct file_diff *diff, const struct hunk *hunk, FILE *out)
{
	auto_free char *title = hunk_title(hunk);
	auto_buf struct buf shown = { 0 };

	paint_line(out, TINT_CYAN, "%s", title);
	for (size_t i = hunk->first_line; i < hunk->first_line + hunk->line_count; i++) {
		const struct diff_line *line = &diff->lines[i];
		bool ended = line->text[line->length - 1] == '\n';
		enum tint tint = line->sign == '+' ? TINT_GREEN : TINT_RED;

		buf_resize(&shown, 0);
		buf_putc(&shown, line->sign);
		if (must_escape(out))
			escape_into(&shown, line->text, line->length - ended, "\t");
		else
			buf_add(&shown, line->text, line->length - ended);
		paint_raw(out, line->sign == ' ' ? TINT_PLAIN : tint, shown.data, shown.length);
		fputs(ended ? "\n" : "\n\\ No newline at end of file\n", out);
	}
}
