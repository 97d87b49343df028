#include "tools/tui/survey.h"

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
		struct surveyed_file *file;
		struct file_diff diff;
		struct changed_lines lines;
	} * tasks;
	size_t count;
	size_t lines_left;
};

struct moving_job {
	struct survey *survey;
	unsigned round;
	struct surveyed_file **files;
	struct changed_lines *lines;
	struct moved_blocks *found;
	size_t count;
};

void survey_begin(struct survey *survey, const struct outline *outline)
{
	free(survey->files);
	survey->files = xalloc((outline->item_count + 1) * sizeof(struct surveyed_file *));
	survey->count = outline->item_count;
	survey->next = 0;
	survey->round++;
	for (size_t i = 0; i < outline->item_count; i++) {
		const struct item *item = &outline->items[i];
		struct surveyed_file *file;
		if (!item->change)
			continue;

		uint64_t stamp = change_stamp(item->change);
		HASH_FIND(hh, survey->table, &stamp, sizeof(stamp), file);
		if (!file) {
			file = xalloc(sizeof(*file));
			*file = (struct surveyed_file){ stamp, xstrdup(item->shown) };
			HASH_ADD(hh, survey->table, stamp, sizeof(stamp), file);
		}
		file->listed_in = survey->round;
		survey->files[i] = file;
	}
}

static void file_free(struct surveyed_file *file)
{
	free(file->lines.items);
	free(file->moved.items);
	free(file->name);
	free(file);
}

void survey_free(struct survey *survey)
{
	hash_drain(file, survey->table)
		file_free(file);
	free(take(survey->files));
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

static void start_counting(struct survey *survey, struct changes *changes, const struct outline *outline)
{
	const int64_t deadline = clock_ns(CLOCK_MONOTONIC) + READING_TIME;
	struct counting_job *job = xalloc(sizeof(*job));
	size_t kept = 0;

	for (size_t i = 0; i < survey->count; i++)
		kept += survey->files[i] ? survey->files[i]->lines.count : 0;
	job->lines_left = kept < MOST_LINES ? MOST_LINES - kept : 0;
	for (; survey->next < survey->count && (!job->count || clock_ns(CLOCK_MONOTONIC) < deadline);
	     survey->next++) {
		const struct change *change = outline->items[survey->next].change;
		if (!change || survey->files[survey->next]->counted)
			continue;

		struct counting_task *task = array_push(job->tasks, job->count);
		task->file = survey->files[survey->next];
		if (change->before->size > LARGEST_FILE || change->after->size > LARGEST_FILE ||
		    change_read_texts(changes, change, &task->diff) < 0)
			task->diff.form = DIFF_UNAVAILABLE;
		error_clear();
	}
	worker_start(survey->worker, count_lines, keep_counts, job);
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
	struct survey *survey = job->survey;

	for (size_t i = 0; i < job->count; i++) {
		free(job->files[i]->moved.items);
		job->files[i]->moved = job->found[i];
		job->files[i]->has_moved = true;
	}
	survey->moved_in = job->round;
	survey->has_news = true;
	if (job->round == survey->round) {
		struct surveyed_file *old = take(survey->table);

		hash_drain(file, old)
			if (file->listed_in == survey->round)
				HASH_ADD(hh, survey->table, stamp, sizeof(file->stamp), file);
			else
				file_free(file);
	}
	free(job->files);
	free(job->lines);
	free(job->found);
}

static void start_moving(struct survey *survey)
{
	struct moving_job *job = xalloc(sizeof(*job));

	*job = (struct moving_job){ survey, survey->round,
				    xalloc((survey->count + 1) * sizeof(struct surveyed_file *)),
				    xalloc((survey->count + 1) * sizeof(*job->lines)),
				    xalloc((survey->count + 1) * sizeof(*job->found)) };
	for (size_t i = 0; i < survey->count; i++)
		if (survey->files[i]) {
			job->files[job->count] = survey->files[i];
			job->lines[job->count++] = survey->files[i]->lines;
		}
	worker_start(survey->worker, find_moved, keep_moved, job);
}

bool survey_step(struct survey *survey, struct changes *changes, const struct outline *outline)
{
	if (survey->next < survey->count)
		start_counting(survey, changes, outline);
	else if (survey->moved_in != survey->round)
		start_moving(survey);
	return survey->worker->job;
}

struct line_counts survey_sum(const struct survey *survey, size_t first, size_t end)
{
	struct line_counts counts = { .complete = true };

	for (size_t i = first; i < end; i++)
		if (survey->files[i]) {
			counts.added += survey->files[i]->added;
			counts.removed += survey->files[i]->removed;
			counts.complete &= survey->files[i]->counted;
		}
	return counts;
}
