#include "tools/git/take_lines.h"

#include "lib/base/error.h"
#include "tools/git/objects.h"
#include "tools/text/hunks.h"

/* Gives -EFBIG for what has no lines to compare. */
static int compare(struct repo *repo, const struct git_entry *from, const struct git_entry *to,
		   struct file_diff *diff)
{
	int r = entry_read(repo, from, &diff->before) ?: entry_read(repo, to, &diff->after) ?: file_diff_compute(diff, 0);

	return r ?: diff->form == DIFF_TEXT ? 0 : -EFBIG;
}

/* Keeps chosen, of the lines of @all that have @sign, only those that @other has, or with @wants_absent
 * lacks. @own is the side of @all that holds those lines. */
static int narrow(struct repo *repo, const struct file_diff *all, char sign, const struct git_entry *own,
		  const struct git_entry *other, bool wants_absent, bool *chosen)
{
	auto_file_diff struct file_diff diff = { 0 };
	size_t at = 0;
	int r = compare(repo, own, other, &diff);

	for (size_t i = 0; r == 0 && i < all->line_count; i++) {
		const struct diff_line *line = &all->lines[i];
		const uint32_t number = sign == '-' ? line->old_number : line->new_number;

		if (line->sign != sign)
			continue;
		while (at < diff.line_count && diff.lines[at].old_number < number)
			at++;
		chosen[line->ordinal] &=
			(at < diff.line_count && diff.lines[at].old_number == number) == wants_absent;
	}
	return r;
}

static int choose_text(struct repo *repo, const struct git_entry *start, const struct git_entry *goal,
		       const struct git_entry *before, const struct git_entry *after, struct buf *out)
{
	auto_file_diff struct file_diff all = { 0 };
	int r = compare(repo, start, goal, &all);
	if (r < 0)
		return r;

	auto_free bool *chosen = memset(xalloc(all.line_count + 1), true, all.line_count);
	r = narrow(repo, &all, '-', start, before, false, chosen)
		    ?: narrow(repo, &all, '-', start, after, true, chosen);
	if (r == 0)
		r = narrow(repo, &all, '+', goal, before, true, chosen)
			    ?: narrow(repo, &all, '+', goal, after, false, chosen);
	if (r == 0)
		file_diff_choose_lines(&all, chosen, out);
	return r;
}

int entry_take_lines(struct repo *repo, const struct git_entry *start, const struct git_entry *goal,
		     const struct git_entry *before, const struct git_entry *after, struct git_entry *ret)
{
	const struct git_entry *const sides[] = { start, goal, before, after };
	auto_buf struct buf text = { 0 };
	struct git_entry result = *start;
	int r = 0;

	for (size_t i = 0; i < countof(sides); i++)
		if (sides[i]->mode && !S_ISREG(sides[i]->mode))
			r = -EFBIG;
	r = r ?: choose_text(repo, start, goal, before, after, &text);
	if (r == 0 && (text.length || (start->mode && goal->mode))) {
		result.mode = after->mode && after->mode != before->mode ? after->mode : start->mode ?: goal->mode;
		r = object_write(repo, OBJECT_BLOB, &text, &result.id);
	} else if (r == 0 && !after->mode) {
		result.mode = 0;
	}
	if (r < 0 && r != -EFBIG)
		return r;
	error_clear();
	*ret = result;
	return 0;
}
