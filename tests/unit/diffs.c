/* Hunks, changed words and wrapping, on made-up texts. */
#include <dlfcn.h>
#include <git2.h>
#include <locale.h>
#include <setjmp.h>
#include <stdarg.h>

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

static size_t count_lines(const struct buf *text)
{
	size_t lines = 0;

	for (size_t i = 0; i < text->length; i++)
		lines += text->data[i] == '\n' || i + 1 == text->length;
	return lines;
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
		file_diff_choose(&diff, chosen, &none);
		assert_true(buf_equal(&none, &diff.before));

		size_t lines = count_lines(&diff.before);
		for (size_t i = 0; i < diff.hunk_count; i++)
			if ((chosen[i] = below(2)))
				lines = lines + diff.hunks[i].new_count - diff.hunks[i].old_count;
		file_diff_choose(&diff, chosen, &some);
		assert_int_equal(count_lines(&some), lines);

		memset(chosen, true, sizeof(chosen));
		file_diff_choose(&diff, chosen, &all);
		assert_true(buf_equal(&all, &diff.after));
	}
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
		document_diff(&document, &diff, true);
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

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(chosen_hunks_give_a_text_between_old_and_new),
		cmocka_unit_test(a_comparison_without_memory_is_an_error),
		cmocka_unit_test(wrapping_hides_no_byte_of_a_new_line),
		cmocka_unit_test(whole_words_are_marked_in_lines_that_are_alike),
	};

	setlocale(LC_CTYPE, "C.UTF-8");
	return cmocka_run_group_tests(tests, NULL, NULL);
}
