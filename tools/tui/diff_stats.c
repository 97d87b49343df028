#include "tools/tui/diff_stats.h"

#include "lib/base/clock.h"
#include "lib/base/error.h"
#include "tools/changes/stamps.h"
#include "tools/changes/texts.h"

/* Files are read on the thread that answers keys, for this long at a time. */
#define READING_TIME (3 * NS_PER_MS)
/* These bound the memory. A larger file is not counted, and later files are not searched for moved blocks. */
#define LARGEST_FILE (16L * 1024 * 1024)
#define MOST_LINES 500000

struct counting_job {
	struct counting_task {
		struct file_stats *file;
		struct file_diff diff;
		struct changed_lines lines;
	} * tasks;
	size_t count;
	size_t lines_left;
};

struct moving_job {
	struct diff_stats *stats;
	unsigned round;
	struct file_stats **files;
	struct changed_lines *lines;
	struct moved_blocks *found;
	size_t count;
};

void diff_stats_begin(struct diff_stats *stats, const struct outline *outline)
{
	free(stats->files);
	stats->files = xalloc((outline->item_count + 1) * sizeof(struct file_stats *));
	stats->count = outline->item_count;
	stats->next = 0;
	stats->round++;
	for (size_t i = 0; i < outline->item_count; i++) {
		const struct item *item = &outline->items[i];
		struct file_stats *file;
		if (!item->change)
			continue;

		uint64_t stamp = change_stamp(item->change);
		HASH_FIND(hh, stats->table, &stamp, sizeof(stamp), file);
		if (!file) {
			file = xalloc(sizeof(*file));
			*file = (struct file_stats){ stamp, xstrdup(item->shown) };
			HASH_ADD(hh, stats->table, stamp, sizeof(stamp), file);
		}
		file->listed_in = stats->round;
		stats->files[i] = file;
	}
}

static void file_free(struct file_stats *file)
{
	free(file->lines.items);
	free(file->moved.items);
	free(file->name);
	free(file);
}

void diff_stats_free(struct diff_stats *stats)
{
	hash_drain(file, stats->table)
		file_free(file);
	free(take(stats->files));
}

static void *count_lines(void *context)
{
	struct counting_job *job = context;

	for (struct counting_task *task = job->tasks; task < job->tasks + job->count; task++) {
		struct file_diff *diff = &task->diff;

		if (diff->form == DIFF_TEXT && file_diff_compute(diff, DEFAULT_CONTEXT) < 0)
			error_clear();
		if (diff->added + diff->removed <= job->lines_left)
			changed_lines_take(diff, &task->lines);
		job->lines_left -= task->lines.count;

		const struct file_diff counts = { .added = diff->added, .removed = diff->removed };
		file_diff_free(diff);
		*diff = counts;
	}
	return NULL;
}

static void keep_counts(void *context)
{
	auto_free struct counting_job *job = context;

	for (const struct counting_task *task = job->tasks; task < job->tasks + job->count; task++) {
		task->file->counted = true;
		task->file->added = task->diff.added;
		task->file->removed = task->diff.removed;
		task->file->lines = task->lines;
		task->file->lines.name = task->file->name;
	}
	free(job->tasks);
}

static void start_counting(struct diff_stats *stats, struct changes *changes, const struct outline *outline)
{
	const int64_t deadline = clock_ns(CLOCK_MONOTONIC) + READING_TIME;
	struct counting_job *job = xalloc(sizeof(*job));
	size_t kept = 0;

	for (size_t i = 0; i < stats->count; i++)
		kept += stats->files[i] ? stats->files[i]->lines.count : 0;
	job->lines_left = kept < MOST_LINES ? MOST_LINES - kept : 0;
	for (; stats->next < stats->count && (!job->count || clock_ns(CLOCK_MONOTONIC) < deadline);
	     stats->next++) {
		const struct change *change = outline->items[stats->next].change;
		if (!change || stats->files[stats->next]->counted)
			continue;

		struct counting_task *task = array_push(job->tasks, job->count);
		task->file = stats->files[stats->next];
		if (change->before->size > LARGEST_FILE || change->after->size > LARGEST_FILE ||
		    change_read_texts(changes, change, &task->diff) < 0)
			task->diff.form = DIFF_UNAVAILABLE;
		error_clear();
	}
	worker_start(stats->worker, count_lines, keep_counts, job);
}

static void *find_moved(void *context)
{
	const struct moving_job *job = context;

	moved_find(job->lines, job->count, job->found);
	return NULL;
}

/* Blocks name other files, so those that are no longer listed are freed only with the last such blocks. */
static void keep_moved(void *context)
{
	auto_free struct moving_job *job = context;
	struct diff_stats *stats = job->stats;

	for (size_t i = 0; i < job->count; i++) {
		free(job->files[i]->moved.items);
		job->files[i]->moved = job->found[i];
		job->files[i]->has_moved = true;
	}
	stats->moved_in = job->round;
	stats->has_news = true;
	if (job->round == stats->round) {
		struct file_stats *old = take(stats->table);

		hash_drain(file, old)
			if (file->listed_in == stats->round)
				HASH_ADD(hh, stats->table, stamp, sizeof(file->stamp), file);
			else
				file_free(file);
	}
	free(job->files);
	free(job->lines);
	free(job->found);
}

static void start_moving(struct diff_stats *stats)
{
	struct moving_job *job = xalloc(sizeof(*job));

	*job = (struct moving_job){ stats, stats->round,
				    xalloc((stats->count + 1) * sizeof(struct file_stats *)),
				    xalloc((stats->count + 1) * sizeof(*job->lines)),
				    xalloc((stats->count + 1) * sizeof(*job->found)) };
	for (size_t i = 0; i < stats->count; i++)
		if (stats->files[i]) {
			job->files[job->count] = stats->files[i];
			job->lines[job->count++] = stats->files[i]->lines;
		}
	worker_start(stats->worker, find_moved, keep_moved, job);
}

bool diff_stats_step(struct diff_stats *stats, struct changes *changes, const struct outline *outline)
{
	if (stats->next < stats->count)
		start_counting(stats, changes, outline);
	else if (stats->moved_in != stats->round)
		start_moving(stats);
	return stats->worker->job;
}

struct line_counts diff_stats_sum(const struct diff_stats *stats, size_t first, size_t end)
{
	struct line_counts counts = { .complete = true };

	for (size_t i = first; i < end; i++)
		if (stats->files[i]) {
			counts.added += stats->files[i]->added;
			counts.removed += stats->files[i]->removed;
			counts.complete &= stats->files[i]->counted;
		}
	return counts;
}
