#include "fs/tree/committer.h"

#include <sys/param.h>

#include "fs/tree/batch.h"
#include "fs/tree/space.h"
#include "lib/base/error.h"
#include "lib/store/overwrite_log.h"

/* A change is promised to be committed within 50 ms, and the commit itself needs some of that. */
#define BATCH_WAIT_NS (30 * NS_PER_MS)
/* A disk that takes longer over one commit counts as stuck. */
#define SLOW_DISK_NS (60 * NS_PER_SECOND)
#define RETRY_WAIT_NS (250 * NS_PER_MS)

static void wait_at_most(struct committer *committer, int64_t ns)
{
	const struct timespec deadline = time_from_ns(clock_ns(CLOCK_MONOTONIC) + ns);

	while (!committer->hurry && !committer->finish &&
	       pthread_cond_clockwait(&committer->wake, &committer->tree->lock, CLOCK_MONOTONIC, &deadline) ==
		       0)
		;
}

static int try_commit(struct committer *committer, const struct batch *batch)
{
	struct tree *tree = committer->tree;
	const int64_t room = space_for_rows(tree);

	committer->writing_since = clock_ns(CLOCK_MONOTONIC);
	pthread_mutex_unlock(&tree->lock);
	db_limit_log(committer->store, room / 2);
	int r = batch_write(committer->store, batch);
	int synced = r == 0 && batch->durable ? db_sync(committer->store) : 0;
	pthread_mutex_lock(&tree->lock);
	committer->writing_since = 0;
	space_measure(tree);
	if (r == 0 && batch->durable && synced == 0)
		committer->durable = committer->number - 1;
	return r;
}

/* A batch that fails is tried again. Without it, the later ones would describe a tree that never existed. */
static bool commit(struct committer *committer, const struct batch *batch)
{
	struct tree *tree = committer->tree;

	for (;;) {
		bool last_try = committer->finish;
		int r = try_commit(committer, batch);

		if (r < 0 && space_release_reserve(tree, r))
			continue;
		if (r < 0 && !committer->error)
			notice("%s; changes are refused until it can", error_message(r));
		committer->error = r;
		if (r == 0)
			return true;
		free(committer->error_text);
		committer->error_text = xstrdup(error_message(r));
		committer->failures++;
		pthread_cond_broadcast(&tree->progress);
		if (last_try)
			return false;
		committer->hurry = false;
		wait_at_most(committer, RETRY_WAIT_NS);
	}
}

/* Uses the mutex directly: tree_lock() would wait for a lease, and a lease waits for this thread to
 * commit. */
static void *run(void *argument)
{
	struct committer *committer = argument;
	struct tree *tree = committer->tree;

	pthread_mutex_lock(&tree->lock);
	while (committer->has_work || !committer->finish) {
		if (!committer->has_work) {
			pthread_cond_wait(&committer->wake, &tree->lock);
			continue;
		}
		wait_at_most(committer, BATCH_WAIT_NS);

		struct batch batch = batch_cut(committer);
		bool done = commit(committer, &batch);
		tree->has_rows |= done;
		committer->committed += done;
		batch_release(&batch);
		pthread_cond_broadcast(&tree->progress);
		if (!done)
			break;
	}
	pthread_mutex_unlock(&tree->lock);
	return NULL;
}

int committer_open(struct tree *tree)
{
	tree->committer = xalloc(sizeof(*tree->committer));
	*tree->committer = (struct committer){ tree, .wake = PTHREAD_COND_INITIALIZER, .number = 1 };
	return store_open_unconnected(tree->store->session, &tree->committer->store);
}

int tree_start(struct tree *tree)
{
	int r = -pthread_create(&tree->committer->thread, NULL, run, tree->committer);

	tree->committer->started = r == 0;
	return r < 0 ? fail_errno(r, "cannot start a thread") : 0;
}

static int describe_failure(const struct committer *committer)
{
	return committer->error ? fail(committer->error, "%s", committer->error_text) : 0;
}

int tree_stop(struct tree *tree)
{
	struct committer *committer = tree->committer;

	tree_lock(tree);
	committer->finish = tree->stopping = true;
	pthread_cond_signal(&committer->wake);
	pthread_cond_broadcast(&tree->invalidation_added);
	pthread_cond_broadcast(&tree->progress);
	tree_unlock(&tree);
	if (committer->started)
		pthread_join(committer->thread, NULL);
	committer->started = false;
	space_shrink_reserve(tree);
	if (!committer->error)
		overwrite_log_delete(tree->store->session);
	return describe_failure(committer);
}

void committer_free(struct tree *tree)
{
	if (!tree->committer)
		return;

	struct batch rest = batch_cut(tree->committer);
	batch_release(&rest);
	store_close(&tree->committer->store);
	runs_free(&tree->committer->runs);
	free(tree->committer->error_text);
	free(take(tree->committer));
}

int64_t committer_activity(const struct tree *tree)
{
	const struct committer *committer = tree->committer;
	const int64_t since = committer->writing_since;

	return (int64_t)committer->committed +
	       (since ? MIN(clock_ns(CLOCK_MONOTONIC) - since, SLOW_DISK_NS) : 0);
}

struct store *committer_store(struct tree *tree)
{
	return tree->committer->store;
}

static int await_commit(struct tree *tree, bool durable)
{
	struct committer *committer = tree->committer;
	const uint64_t failures = committer->failures;

	if (durable && (committer->has_work || committer->durable != committer->number - 1)) {
		committer->open.durable = true;
		committer_note_work(committer);
	}

	const uint64_t wanted = committer->number - !committer->has_work;
	while (committer->committed < wanted && committer->failures == failures && !tree->stopping) {
		committer_hurry(committer);
		tree->options.about_to_wait();
		pthread_cond_wait(&tree->progress, &tree->lock);
	}
	if (committer->committed < wanted)
		return committer->error ? describe_failure(committer) : -ESHUTDOWN;
	return durable && committer->durable < wanted ? fail(-EIO, "cannot sync the session's journal") : 0;
}

int tree_flush(struct tree *tree, bool durable)
{
	int r = await_commit(tree, durable);

	while (tree->leased)
		tree_wait(tree);
	return r;
}

int committer_drain(struct tree *tree)
{
	/* A copy that is under way has taken a content file's number. The counter must be committed, or the
	 * next writer would take the same. */
	if (tree->store->counters.file != tree->committer->files_saved)
		committer_note_work(tree->committer);
	return await_commit(tree, false);
}

int tree_admit(struct tree *tree)
{
	struct committer *committer = tree->committer;

	int64_t room;

	while ((room = space_for_rows(tree)) < (int64_t)committer->open.bytes && !committer->error &&
	       !tree->stopping) {
		committer_hurry(committer);
		tree_wait(tree);
	}
	if (tree->stopping)
		return -EROFS;
	if (!room)
		return space_check(tree, -ENOSPC);
	return committer->error == 0 || committer->error == -ENOSPC ? committer->error : -EIO;
}

bool committer_has_changes(const struct tree *tree)
{
	return tree->committer->changed > tree->committer->committed;
}

int tree_mark_point(struct tree *tree, int64_t *ret_point)
{
	*ret_point = tree->versions_since = tree->store->counters.seq;
	return tree_flush(tree, false);
}
