#include "tools/tui/shown_diffs.h"

#include "lib/base/error.h"

/* Texts of this size together take a millisecond or two to compare. */
#define AT_ONCE_BYTES (64UL * 1024)
/* What is kept besides the present document's, so that going back finds its colours. */
#define SPARE_DIFFS 64
#define SPARE_BYTES (2UL * 1024 * 1024)

/* It holds the texts meanwhile, since the diff that it is for may be freed. */
struct comparing_job {
	struct shown_diffs *all;
	uint64_t key;
	struct file_diff diff;
	struct moved_blocks moved;
	bool failed;
};

static void shown_diff_free(struct shown_diffs *all, struct shown_diff *shown)
{
	for (size_t i = 0; i < countof(shown->sides); i++)
		syntax_text_free(all->syntax, &shown->sides[i]);
	file_diff_free(&shown->diff);
	free(shown->moved.items);
	free(shown->breaks);
	free(shown->name);
	free(shown);
}

void shown_diffs_begin(struct shown_diffs *all)
{
	all->round++;
}

void shown_diffs_trim(struct shown_diffs *all)
{
	size_t count = 0;
	size_t bytes = 0;

	for (struct shown_diff **link = &all->list, *shown; (shown = *link);) {
		bool is_spare = shown->used_in != all->round;
		size_t size = shown->diff.before.length + shown->diff.after.length;

		if (is_spare && (shown->pending || count == SPARE_DIFFS || bytes + size > SPARE_BYTES)) {
			*link = shown->next;
			shown_diff_free(all, shown);
			continue;
		}
		count += is_spare;
		bytes += is_spare ? size : 0;
		link = &shown->next;
	}
}

void shown_diffs_free(struct shown_diffs *all)
{
	for (struct shown_diff *shown; (shown = all->list);) {
		all->list = shown->next;
		shown_diff_free(all, shown);
	}
}

static struct shown_diff *find(const struct shown_diffs *all, uint64_t key)
{
	struct shown_diff *shown = all->list;

	while (shown && shown->key != key)
		shown = shown->next;
	return shown;
}

struct shown_diff *shown_diffs_find(struct shown_diffs *all, uint64_t key)
{
	struct shown_diff *shown = find(all, key);

	if (shown)
		shown->used_in = all->round;
	return shown;
}

static struct comparing_job *make_job(struct shown_diffs *all, struct shown_diff *shown)
{
	struct comparing_job *job = xalloc(sizeof(*job));

	*job = (struct comparing_job){ all, shown->key, shown->diff };
	shown->diff = (struct file_diff){ 0 };
	return job;
}

static void *compare(void *context)
{
	struct comparing_job *job = context;
	struct changed_lines lines = { 0 };

	job->failed = job->diff.form == DIFF_TEXT && file_diff_compute(&job->diff, DEFAULT_CONTEXT) < 0;
	error_clear();
	if (!job->failed && job->diff.added && job->diff.removed) {
		changed_lines_take(&job->diff, &lines);
		moved_find(&lines, 1, &job->moved);
	}
	free(lines.items);
	return NULL;
}

static void finish(void *context)
{
	auto_free struct comparing_job *job = context;
	struct shown_diff *shown = find(job->all, job->key);

	if (!shown || !shown->pending) {
		file_diff_free(&job->diff);
		free(job->moved.items);
		return;
	}
	file_diff_free(&shown->diff);
	shown->diff = job->diff;
	shown->moved = job->moved;
	shown->failed = job->failed;
	shown->pending = false;
}

struct shown_diff *shown_diffs_add(struct shown_diffs *all, uint64_t key, const char *name,
				   struct file_diff *texts)
{
	struct shown_diff *shown = xalloc(sizeof(*shown));

	*shown = (struct shown_diff){ key,
				      xstrdup(name),
				      true,
				      .diff = *texts,
				      .context = DEFAULT_CONTEXT,
				      .used_in = all->round,
				      .next = all->list };
	shown->sides[0] = (struct syntax_text){ &shown->diff.before, shown->name };
	shown->sides[1] = (struct syntax_text){ &shown->diff.after, shown->name };
	*texts = (struct file_diff){ 0 };
	all->list = shown;
	if (shown->diff.before.length + shown->diff.after.length <= AT_ONCE_BYTES) {
		struct comparing_job *job = make_job(all, shown);

		compare(job);
		finish(job);
	}
	return shown;
}

void shown_diffs_compare(struct shown_diffs *all, struct shown_diff *shown)
{
	worker_start(all->worker, compare, finish, make_job(all, shown));
}

void shown_diff_set_context(struct shown_diff *shown, unsigned context)
{
	if (context != shown->context)
		file_diff_regroup(&shown->diff, context, shown->breaks);
	shown->context = context;
}

bool shown_diff_split(struct shown_diff *shown, size_t hunk)
{
	struct file_diff *diff = &shown->diff;
	const size_t before = diff->hunk_count;
	const size_t first = diff->lines[diff->hunks[hunk].first_line].ordinal + 1;

	if (!shown->breaks)
		shown->breaks = xalloc(diff->added + diff->removed + 1);
	memset(shown->breaks + first, true, hunk_end_ordinal(diff, &diff->hunks[hunk]) - first);
	file_diff_regroup(diff, shown->context, shown->breaks);
	return diff->hunk_count > before;
}
