/* Hunks, changed words and wrapping, on made-up texts. */
#include <dlfcn.h>
#include <git2.h>
#include <locale.h>
#include <setjmp.h>
#include <stdarg.h>

#include "tools/text/colours.h"
#include "tools/text/line_runs.h"
#include "tools/text/moved.h"
#include "tools/text/words.h"
#include "tools/tui/document.h"
#include "tools/tui/glyph.h"

#include <cmocka.h>

#define ROUNDS 300

static unsigned seed = 1;
static bool short_of_memory;

/* Stands in front of libgit2's, to answer as that does under a memory cap, which ASan could not run under. */
int git_diff_buffers(const void *old_buffer, size_t old_len, const char *old_as_path, const void *new_buffer,
		     size_t new_len, const char *new_as_path, const git_diff_options *options,
		     git_diff_file_cb file_cb, git_diff_binary_cb binary_cb, git_diff_hunk_cb hunk_cb,
		     git_diff_line_cb line_cb, void *payload)
{
	__typeof__(git_diff_buffers) *real = dlsym(RTLD_NEXT, "git_diff_buffers");

	if (short_of_memory)
		return 0;
	return real(old_buffer, old_len, old_as_path, new_buffer, new_len, new_as_path, options, file_cb,
		    binary_cb, hunk_cb, line_cb, payload);
}

static unsigned below(unsigned limit)
{
	return (unsigned)rand_r(&seed) % limit;
}

static void add_random_line(struct buf *text)
{
	static const char *const words[] = {
		"a", "word ", "\t", "語", "\033", "\xff", "e\xcc\x81", "\r", "("
	};

	for (unsigned count = below(30); count--;)
		buf_puts(text, words[below(countof(words))]);
	buf_putc(text, '\n');
}

static void make_random_diff(struct file_diff *diff)
{
	for (unsigned count = below(60); count--;) {
		auto_buf struct buf line = { 0 };
		unsigned fate = below(16);

		add_random_line(&line);
		if (fate != 0)
			buf_puts(&diff->before, line.data);
		if (fate != 1)
			buf_puts(&diff->after, line.data);
	}
	if (!below(3))
		buf_puts(&diff->before, "no end");
	if (!below(3))
		buf_puts(&diff->after, "no end either");
	assert_int_equal(file_diff_compute(diff, below(4)), 0);
}

static void counting_alone_agrees_with_the_hunks(void **state)
{
	for (int round = 0; round < ROUNDS; round++) {
		auto_file_diff struct file_diff diff = { 0 };

		make_random_diff(&diff);

		struct file_diff counted = { .only_counts = true,
					     .before = diff.before,
					     .after = diff.after };
		assert_int_equal(file_diff_compute(&counted, 0), 0);
		assert_int_equal(counted.added, diff.added);
		assert_int_equal(counted.removed, diff.removed);
	}
}

static void choose_hunks(const struct file_diff *diff, const bool *chosen, struct buf *out)
{
	auto_free bool *lines = xalloc(diff->line_count + 1);

	for (size_t i = 0; i < diff->hunk_count; i++)
		for (size_t j = 0; j < diff->hunks[i].line_count; j++) {
			const struct diff_line *line = &diff->lines[diff->hunks[i].first_line + j];

			if (line->sign != ' ')
				lines[line->ordinal] = chosen[i];
		}
	file_diff_choose_lines(diff, lines, out);
}

static void chosen_hunks_give_a_text_between_old_and_new(void **state)
{
	for (int round = 0; round < ROUNDS; round++) {
		auto_file_diff struct file_diff diff = { 0 };
		auto_buf struct buf none = { 0 };
		auto_buf struct buf some = { 0 };
		auto_buf struct buf all = { 0 };
		bool chosen[64] = { 0 };

		make_random_diff(&diff);
		choose_hunks(&diff, chosen, &none);
		assert_true(buf_equal(&none, &diff.before));

		size_t lines = text_line_count(buf_text(&diff.before), diff.before.length);
		for (size_t i = 0; i < diff.hunk_count; i++)
			if ((chosen[i] = below(2)))
				lines = lines + diff.hunks[i].new_count - diff.hunks[i].old_count;
		choose_hunks(&diff, chosen, &some);
		assert_int_equal(text_line_count(buf_text(&some), some.length), lines);

		memset(chosen, true, sizeof(chosen));
		choose_hunks(&diff, chosen, &all);
		assert_true(buf_equal(&all, &diff.after));
	}
}

static void compare(struct file_diff *diff, const char *before, const char *after)
{
	buf_puts(&diff->before, before);
	buf_puts(&diff->after, after);
	assert_int_equal(file_diff_compute(diff, DEFAULT_CONTEXT), 0);
}

/* @choice has an x for each changed line that is chosen. */
static void assert_choice(const char *before, const char *after, const char *choice, const char *expected)
{
	auto_file_diff struct file_diff diff = { 0 };
	auto_buf struct buf text = { 0 };
	bool chosen[16];

	compare(&diff, before, after);
	assert_int_equal(diff.added + diff.removed, strlen(choice));
	for (size_t i = 0; choice[i]; i++)
		chosen[i] = choice[i] == 'x';
	file_diff_choose_lines(&diff, chosen, &text);
	assert_string_equal(buf_text(&text), expected);
}

static void a_chosen_line_stands_where_the_one_that_it_replaces_stood(void **state)
{
	assert_choice("a\nb\nc\n", "A\nB\nC\n", "x..x..", "A\nb\nc\n");
	assert_choice("a\nb\nc\n", "A\nB\nC\n", "x.xx.x", "A\nb\nC\n");
	assert_choice("a\nb\n", "A\nB\n", "x.xx", "A\nB\nb\n");
	assert_choice("a\nb\n", "A\nB\n", "..xx", "a\nb\nA\nB\n");
	assert_choice("a", "a\nb\n", "..x", "a\nb\n");
	assert_choice("", "a\nb\n", ".x", "b\n");
}

static char *as_patch(const struct file_diff *diff)
{
	struct buf text = { 0 };

	for (const struct hunk *hunk = diff->hunks; hunk && hunk < diff->hunks + diff->hunk_count; hunk++)
		buf_printf(&text, "%u,%u %u,%u\n", hunk->old_start, hunk->old_count, hunk->new_start,
			   hunk->new_count);
	for (const struct diff_line *line = diff->lines; line && line < diff->lines + diff->line_count;
	     line++)
		buf_printf(&text, "%u %u %u %c%.*s", line->ordinal, line->old_number, line->new_number,
			   line->sign, (int)line->length, line->text);
	return buf_take(&text);
}

static void hunks_are_grouped_anew_as_git_groups_them(void **state)
{
	for (int round = 0; round < ROUNDS; round++) {
		auto_file_diff struct file_diff diff = { 0 };
		auto_file_diff struct file_diff wide = { 0 };
		auto_buf struct buf by_hunks = { 0 };
		auto_buf struct buf by_lines = { 0 };
		bool all[128];

		make_random_diff(&diff);
		compare(&wide, buf_text(&diff.before), buf_text(&diff.after));

		auto_free char *expected = as_patch(&wide);
		memset(all, true, sizeof(all));
		file_diff_regroup(&wide, below(9), below(2) ? all : NULL);
		choose_hunks(&wide, all, &by_hunks);
		file_diff_choose_lines(&wide, all, &by_lines);
		assert_true(buf_equal(&by_hunks, &diff.after) && buf_equal(&by_lines, &diff.after));
		file_diff_regroup(&wide, DEFAULT_CONTEXT, NULL);

		auto_free char *found = as_patch(&wide);
		assert_string_equal(found, expected);
	}
}

#define BLOCK "int twice(int number)\n{\n\treturn number * 2;\n"

static void only_whole_unchanged_blocks_count_as_moved(void **state)
{
	auto_file_diff struct file_diff from = { 0 };
	auto_file_diff struct file_diff to = { 0 };
	struct changed_lines files[] = { { "from" }, { "to" } };
	struct moved_blocks blocks[2] = { 0 };

	compare(&from, "keep\n" BLOCK "old\n}\n}\n}\n", "keep\n");
	compare(&to, "", "}\n}\n}\n" BLOCK "new\n" BLOCK);
	changed_lines_take(&from, &files[0]);
	changed_lines_take(&to, &files[1]);
	moved_find(files, 2, blocks);
	for (size_t i = 0; i < to.line_count; i++)
		assert_int_equal(moved_at(&blocks[1], &to.lines[i]) != NULL, i >= 3 && i < 6);

	auto_free char *words = moved_describe(moved_at(&blocks[0], &from.lines[1]), &from.lines[1]);
	assert_string_equal(words, "3 lines moved to to:4");
	for (size_t i = 0; i < 2; i++) {
		free(files[i].items);
		free(blocks[i].items);
	}
}

static void assert_colours(const char *printed, const char *expected)
{
	uint8_t colours[4];
	uint8_t current = 0;

	colours_read(printed, strlen(printed), "a\tbc", 4, &current, colours);
	assert_memory_equal(colours, expected, 4);
}

static void a_highlighter_gives_colours_and_nothing_else(void **state)
{
	assert_colours(" \033[1;35ma\033[m    \033[48;5;31;38;5;81mb\033[38;2;255;0;0mc\033[K",
		       "\5\0\121\304");
	assert_colours("\033]0;title\a\033[2J\033[31ma bc", "\1\0\1\1");
	assert_colours("\033[31ma bc and more", "\0\0\0\0");
	assert_colours("\033[31ma b", "\0\0\0\0");
}

static void a_comparison_without_memory_is_an_error(void **state)
{
	auto_file_diff struct file_diff diff = { 0 };

	buf_puts(&diff.before, "old\n");
	buf_puts(&diff.after, "new\n");
	short_of_memory = true;
	int r = file_diff_compute(&diff, 0);
	short_of_memory = false;
	assert_int_equal(r, -ENOMEM);
}

/* Also checks that each piece fits, and starts where the last one ended. */
static size_t shown_bytes(const struct document *document, char sign)
{
	size_t bytes = 0;
	size_t reached = 0;

	for (const struct document_row *row = document->rows; row < document->rows + document->count; row++)
		for (const struct cell *cell = row->cells; cell < row->cells + 2; cell++) {
			if (!cell->line || cell->line->sign != sign)
				continue;

			auto_free char *piece =
				xstrndup(cell->line->text + cell->from, cell->to - cell->from);
			assert_true(text_width(piece) <= document_text_width(document, row));
			assert_true(cell->from == 0 || cell->from == reached);
			reached = cell->to;
			bytes += cell->to - cell->from;
		}
	return bytes;
}

static void wrapping_hides_no_byte_of_a_new_line(void **state)
{
	for (int round = 0; round < ROUNDS; round++) {
		auto_document struct document document = { 1 + (int)below(100), below(2) };
		auto_file_diff struct file_diff diff = { 0 };
		size_t expected = 0;

		make_random_diff(&diff);
		for (const struct diff_line *line = diff.lines; line && line < diff.lines + diff.line_count;
		     line++)
			if (line->sign == '+')
				expected += line->length - (line->text[line->length - 1] == '\n');
		document_diff(&document, &diff, NULL);
		if (document.count && !strstr(document.rows[0].cells[0].line->text, "CRLF"))
			assert_int_equal(shown_bytes(&document, '+'), expected);
	}
}

static void assert_marks(const char *old, const char *new, const char *expected)
{
	const struct diff_line lines[] = { { .text = old, .length = strlen(old) },
					   { .text = new, .length = strlen(new) } };
	auto_free char *marks = xstrdup(new);
	struct changed_words words;

	words_compare(&lines[1], &lines[0], &words);
	for (size_t i = 0; new[i]; i++)
		marks[i] = words_cover(&words, i) ? '^' : ' ';
	assert_string_equal(marks, expected);
}

static void whole_words_are_marked_in_lines_that_are_alike(void **state)
{
	assert_marks("int count = 1;", "int counter = 2;", "    ^^^^^^^   ^ ");
	assert_marks("call(a, c)", "call(a, b, c)", "        ^^^  ");
	assert_marks("keep old word here", "keep new text here", "     ^^^^^^^^     ");
	assert_marks("nothing alike", "return 0;", "         ");
}

/* @expected has the first letters of the two lines of each row, with a dot for none. */
static void assert_rows(const char *old, const char *new, const char *expected)
{
	auto_file_diff struct file_diff diff = { 0 };
	auto_buf struct buf rows = { 0 };

	buf_puts(&diff.before, old);
	buf_puts(&diff.after, new);
	assert_int_equal(file_diff_compute(&diff, 0), 0);

	struct line_run run = line_run_at(diff.lines, diff.lines + diff.line_count);
	line_run_align(&run, &diff);
	for (size_t row = 0; row < diff.line_count; row++) {
		const struct diff_line *left = line_run_line(&run, row, '-');
		const struct diff_line *right = line_run_line(&run, row, '+');

		if (left)
			assert_ptr_equal(line_run_partner(&run, left), right);
		if (right)
			assert_ptr_equal(line_run_partner(&run, right), left);
		if (left || right)
			buf_printf(&rows, "%c%c ", left ? *left->text : '.', right ? *right->text : '.');
	}
	assert_string_equal(buf_text(&rows), expected);
}

static void lines_that_are_alike_share_a_row(void **state)
{
	assert_rows("a = sum(price, count)\n", "x\ny\nA = sum(price, count)\n", ".x .y aA ");
	assert_rows("p\na = sum(price, count)\nq\nb or else fail now",
		    "A = sum(price, count)\nx\ny\nB or else fail now", "p. aA qx .y bB ");
	assert_rows("p\nq\n", "x\ny\nz\n", "px qy .z ");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(counting_alone_agrees_with_the_hunks),
		cmocka_unit_test(chosen_hunks_give_a_text_between_old_and_new),
		cmocka_unit_test(a_chosen_line_stands_where_the_one_that_it_replaces_stood),
		cmocka_unit_test(hunks_are_grouped_anew_as_git_groups_them),
		cmocka_unit_test(only_whole_unchanged_blocks_count_as_moved),
		cmocka_unit_test(a_highlighter_gives_colours_and_nothing_else),
		cmocka_unit_test(a_comparison_without_memory_is_an_error),
		cmocka_unit_test(wrapping_hides_no_byte_of_a_new_line),
		cmocka_unit_test(lines_that_are_alike_share_a_row),
		cmocka_unit_test(whole_words_are_marked_in_lines_that_are_alike),
	};

	setlocale(LC_CTYPE, "C.UTF-8");
	return cmocka_run_group_tests(tests, NULL, NULL);
}
