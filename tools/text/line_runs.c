#include "tools/text/line_runs.h"

#include <sys/param.h>

#include "tools/text/words.h"

#define ROW_LIMIT 64
#define ALIGNED_LINES 5000
#define COMPARED_BYTES 200
/* Lines are alike if they share this many in a hundred of their words. */
#define LEAST_SHARED 40

struct line_run line_run_at(const struct diff_line *line, const struct diff_line *end)
{
	struct line_run run = { .removed = line, .added = line, .end = line + 1 };

	if (line->sign == ' ')
		return run;
	for (; line < end && line->sign == '-'; line++)
		run.removed_count++;
	for (run.added = line; line < end && line->sign == '+'; line++)
		run.added_count++;
	run.end = line;
	return run;
}

/* Each word sets one bit, by its hash. */
static uint64_t word_set(const struct diff_line *line)
{
	uint64_t set = 0;
	uint64_t hash = 0;

	for (size_t i = 0; i <= line->length && i < COMPARED_BYTES; i++)
		if (i < line->length && is_word_byte(line->text[i])) {
			hash = (hash + (unsigned char)line->text[i]) * UINT64_C(0x9e3779b97f4a7c15);
		} else if (hash) {
			set |= UINT64_C(1) << (hash >> 58);
			hash = 0;
		}
	return set;
}

static int likeness(uint64_t a, uint64_t b)
{
	const int shared = a & b ? 100 * __builtin_popcountll(a & b) / __builtin_popcountll(a | b) : 0;

	return shared < LEAST_SHARED ? 0 : shared;
}

void line_run_align(struct line_run *run, const struct file_diff *diff)
{
	const size_t old_count = run->removed_count;
	const size_t new_count = run->added_count;

	if (!old_count || !new_count || old_count + new_count == 2 || old_count + new_count > ROW_LIMIT ||
	    diff->added + diff->removed > ALIGNED_LINES)
		return;

	uint64_t words[ROW_LIMIT] = { 0 };
	const uint64_t *new_words = words + old_count;
	/* The most likeness that the lines from the two indexes on can have together. */
	uint16_t best[ROW_LIMIT][ROW_LIMIT] = { 0 };

	for (size_t i = 0; i < old_count + new_count; i++)
		words[i] = word_set(run->removed + i);
	for (size_t i = old_count; i--;)
		for (size_t j = new_count; j--;)
			best[i][j] = MAX(best[i + 1][j + 1] + likeness(words[i], new_words[j]),
					 MAX(best[i + 1][j], best[i][j + 1]));

	/* Lines that are not alike share a row too, where that costs no better pair. */
	for (size_t i = 0, j = 0, row = 0; i < old_count || j < new_count; row++) {
		const bool both = i < old_count && j < new_count &&
				  best[i][j] == best[i + 1][j + 1] + likeness(words[i], new_words[j]);
		const bool has_old = both || (i < old_count && best[i][j] == best[i + 1][j]);
		const bool has_new = both || !has_old;

		run->removed_rows |= (uint64_t)has_old << row;
		run->added_rows |= (uint64_t)has_new << row;
		i += has_old;
		j += has_new;
	}
}

size_t line_run_row(const struct line_run *run, const struct diff_line *line)
{
	uint64_t rows = line->sign == '-' ? run->removed_rows : run->added_rows;
	size_t index = line - (line->sign == '-' ? run->removed : run->added);

	for (; rows && index; index--)
		rows &= rows - 1;
	return rows ? (size_t)__builtin_ctzll(rows) : index;
}

const struct diff_line *line_run_line(const struct line_run *run, size_t row, char sign)
{
	const struct diff_line *first = sign == '-' ? run->removed : run->added;
	const uint64_t rows = sign == '-' ? run->removed_rows : run->added_rows;
	const uint64_t bit = row < ROW_LIMIT ? UINT64_C(1) << row : 0;

	if (!rows)
		return row < (sign == '-' ? run->removed_count : run->added_count) ? first + row : NULL;
	return rows & bit ? first + __builtin_popcountll(rows & (bit - 1)) : NULL;
}

const struct diff_line *line_run_partner(const struct line_run *run, const struct diff_line *line)
{
	return line_run_line(run, line_run_row(run, line), line->sign == '-' ? '+' : '-');
}
