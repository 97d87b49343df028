#include "fs/tree/copier.h"

#include "lib/base/error.h"

/* Waiting for a larger copy takes long enough to be explained. */
#define NOTABLE_BYTES (512L * 1024 * 1024)

struct copy_job {
	struct copy_source *source;
	int fd;
	struct copy_job *next;
};

/* Guarded by the tree's lock, which a lease does not keep from the thread. */
struct copier {
	pthread_t thread;
	pthread_cond_t wake;
	/* The first is under way. */
	struct copy_job *jobs;
	bool stopping;
};

static void report_failure(const struct tree *tree, const struct copy_source *source, int error)
{
	auto_free char *shown = project_show_path(tree->project, source->path);

	if (error == -ESTALE)
		notice("'%s' changed on the host while it was being copied, so the session's version of it "
		       "is "
		       "incomplete, and is a conflict",
		       shown);
	else if (error != -ECANCELED)
		notice("cannot copy '%s': %s; the session's version of it lasts only while yours stays as it "
		       "is",
		       shown, strerror(-error));
}

static void finish(const struct tree *tree, struct copy_job *job)
{
	int r = deferred_copy_finish(tree->store, job->source, job->fd);

	if (r < 0)
		report_failure(tree, job->source, r);
	close_fd(&job->fd);
}

static void *run(void *argument)
{
	struct tree *tree = argument;

	pthread_mutex_lock(&tree->lock);
	for (struct copier *copier = tree->copier; copier->jobs || !copier->stopping;) {
		auto_free struct copy_job *job = copier->jobs;

		if (!job) {
			pthread_cond_wait(&copier->wake, &tree->lock);
			continue;
		}
		pthread_mutex_unlock(&tree->lock);
		finish(tree, job);
		pthread_mutex_lock(&tree->lock);
		copier->jobs = job->next;
		free(job->source);
		pthread_cond_broadcast(&tree->progress);
	}
	pthread_mutex_unlock(&tree->lock);
	return NULL;
}

void copier_add(struct tree *tree, struct copy_source *source, int fd)
{
	struct copy_job *job = xalloc(sizeof(*job));

	*job = (struct copy_job){ source, fd };
	if (!tree->copier) {
		tree->copier = xalloc(sizeof(*tree->copier));
		*tree->copier = (struct copier){ .wake = PTHREAD_COND_INITIALIZER };
		if (pthread_create(&tree->copier->thread, NULL, run, tree) != 0)
			out_of_memory();
	}
	LL_APPEND(tree->copier->jobs, job);
	pthread_cond_signal(&tree->copier->wake);
}

void tree_resume_copies(struct tree *tree)
{
	with_lock(tree);
	auto_copy_numbers struct copy_numbers numbers = deferred_copies_list(tree->store);

	for (size_t i = 0; i < numbers.count; i++) {
		struct copy_source *source = NULL;

		/* The kill came before any row had its number. */
		if (numbers.items[i] >= tree->store->counters.file)
			deferred_copy_cancel(tree->store, numbers.items[i]);

		int fd = deferred_copy_open(tree->store, numbers.items[i], &source);
		if (fd >= 0)
			copier_add(tree, source, fd);
		else
			deferred_copy_drop_part(tree->store, numbers.items[i]);
	}
}

void copier_await(struct tree *tree)
{
	while (tree->copier && tree->copier->jobs)
		tree_wait(tree);
}

void copier_stop(struct tree *tree, bool wanted)
{
	struct copier *copier = tree->copier;

	if (!copier)
		return;
	pthread_mutex_lock(&tree->lock);
	for (const struct copy_job *job = copier->jobs; job; job = job->next) {
		auto_free char *shown = project_show_path(tree->project, job->source->path);

		if (!wanted)
			deferred_copy_cancel(tree->store, job->source->number);
		else if (job->source->bytes > NOTABLE_BYTES)
			notice("finishing the copy of '%s' (%.1f GB); do not change that file meanwhile",
			       shown, (double)job->source->bytes / 1e9);
	}
	copier->stopping = true;
	pthread_cond_signal(&copier->wake);
	pthread_mutex_unlock(&tree->lock);
	pthread_join(copier->thread, NULL);

	with_lock(tree);
	free(take(tree->copier));
}
