#include "fs/fuse/warmer.h"

#include <linux/close_range.h>
#include <semaphore.h>
#include <sys/param.h>

#include "fs/fuse/own_calls.h"
#include "fs/fuse/polling.h"
#include "fs/fuse/warm_folder.h"
#include "fs/fuse/watchers.h"
#include "lib/base/clock.h"
#include "lib/base/error.h"
#include "lib/base/io.h"
#include "lib/base/path.h"

/* The warmer starts so late that a short run does not pay for it. */
#define START_DELAY_NS (100 * NS_PER_MS)
#define READING_DELAY_NS NS_PER_SECOND
#define QUIET_NS (10 * NS_PER_MS)
#define BUSY_PAUSE_NS (250 * NS_PER_MS)
/* So many files are read ahead of a search. That doubles each time the search catches up. */
#define FIRST_WINDOW 256
#define WINDOW_LIMIT 8192
#define SEARCH_LASTS_NS (NS_PER_SECOND / 4)
#define DEPTH_LIMIT 24
#define WANTED_LIMIT 64

static struct {
	struct server *server;
	int root_fd;
	sem_t has_root;
	sem_t has_own_descriptors;
	pthread_t thread;
	atomic_int tid;
	bool prepared;
	int64_t budget;
	/* A second thread, so that the daemon can make one listing while the kernel stores another. */
	pthread_t second;
	atomic_int second_tid;
	bool has_second;

	pthread_mutex_t lock;
	pthread_cond_t wake;
	/* Folders that a scan waits for, oldest first. */
	struct strings wanted;
	/* Where a search is, until a walk takes it up. */
	char *searched;
	bool working;
	bool stopping;
} warmer = { .lock = PTHREAD_MUTEX_INITIALIZER, .wake = PTHREAD_COND_INITIALIZER };

bool warmer_list_next(const char *path)
{
	pthread_mutex_lock(&warmer.lock);
	bool taken = warmer.working && !warmer.stopping && warmer.wanted.count < WANTED_LIMIT;
	if (taken)
		strings_add(&warmer.wanted, path);
	pthread_mutex_unlock(&warmer.lock);
	pthread_cond_signal(&warmer.wake);
	return taken;
}

void warmer_follow_search(const char *path)
{
	const char *project = warmer.server->session->project->root;

	pthread_mutex_lock(&warmer.lock);
	if (!warmer.stopping && path_below(path, project)) {
		free(warmer.searched);
		warmer.searched = xstrdup(path);
	}
	pthread_mutex_unlock(&warmer.lock);
	pthread_cond_broadcast(&warmer.wake);
}

bool warmer_is_thread(pid_t tid)
{
	return tid && (tid == warmer.tid || tid == warmer.second_tid || watchers_is_thread(tid));
}

static void list_wanted(const char *path)
{
	auto_close_own int fd = open_beneath(warmer.root_fd, path + 1, O_RDONLY | O_DIRECTORY, 0);

	if (fd >= 0)
		warm_folder(warmer.server->tree, fd, path, &(struct warming){ 0 });
}

static bool serve_scans(int64_t ns, bool until_search);

static void *run_second(void *unused)
{
	warmer.second_tid = gettid();
	serve_scans(-1, false);
	return NULL;
}

/* With the lock, which it lets go of meanwhile. */
static void list_oldest_wanted(void)
{
	auto_free char *path = warmer.wanted.items[0];

	memmove(warmer.wanted.items, warmer.wanted.items + 1, warmer.wanted.count-- * sizeof(path));
	if (warmer.wanted.count && !warmer.has_second)
		warmer.has_second = pthread_create(&warmer.second, NULL, run_second, NULL) == 0;
	pthread_mutex_unlock(&warmer.lock);
	list_wanted(path);
	pthread_mutex_lock(&warmer.lock);
}

/* Lists what is wanted, for @ns or with a negative one for good. Returns false when it is time to stop, and
 * if @until_search when one has begun. */
static bool serve_scans(int64_t ns, bool until_search)
{
	const struct timespec deadline = time_from_ns(clock_ns(CLOCK_MONOTONIC) + ns);
	bool goes_on;
	int error = 0;

	pthread_mutex_lock(&warmer.lock);
	while ((goes_on = !warmer.stopping && !(until_search && warmer.searched)) &&
	       (!error || warmer.wanted.count)) {
		if (warmer.wanted.count) {
			list_oldest_wanted();
		} else if (ns < 0) {
			pthread_cond_wait(&warmer.wake, &warmer.lock);
		} else {
			error = ns ? pthread_cond_clockwait(&warmer.wake, &warmer.lock, CLOCK_MONOTONIC,
							    &deadline)
				   : ETIMEDOUT;
		}
	}
	pthread_mutex_unlock(&warmer.lock);
	return goes_on;
}

/* Waits until the jail has been quiet for a moment, and if @needs_processor until one is free. That takes the
 * place of an idle priority, at which this thread could starve while it holds a folder's lock. */
static bool await_quiet(bool needs_processor)
{
	static uint64_t seen;

	for (int64_t pause = 0, next_pause = QUIET_NS; serve_scans(pause, true);) {
		const uint64_t before = seen;

		seen = server_request_count(warmer.server);
		if (seen == before && !(needs_processor && processors_are_busy()))
			return true;
		pause = next_pause;
		next_pause = MIN(2 * pause, BUSY_PAUSE_NS);
	}
	return false;
}

struct project_walk {
	bool reads;
	/* How many more files to read for a search; negative for a walk on a guess. */
	int64_t window;
	/* The folders before this one are passed over; or NULL. */
	const char *start;
	size_t listed;
	/* It gave way to a search, or the daemon stops. */
	bool cut_short;
};

/* A guess leaves half of the budget to searches. */
static bool walk_goes_on(struct project_walk *walk)
{
	const bool is_guess = walk->window < 0;

	if (!walk->window || (is_guess && walk->listed >= WARMED_ENTRIES) ||
	    (walk->reads && warmer.budget <= (is_guess ? warmer.server->read_ahead_budget / 2 : 0)))
		return false;
	walk->cut_short = !(is_guess ? await_quiet(walk->reads) : serve_scans(0, false));
	return !walk->cut_short;
}

/* In the order of the listings, which is that of grep -r and find. Returns false if it ended early. */
static bool walk_folder(struct project_walk *walk, int parent_fd, const char *name, const char *path,
			int depth)
{
	auto_strings struct strings subfolders = { 0 };
	struct warming warming = { .subfolders = &subfolders };

	if (walk->start && !path_below(walk->start, path))
		return true;
	if (walk->start && streq(walk->start, path))
		walk->start = NULL;
	if (!walk_goes_on(walk))
		return false;

	auto_close_own int fd = open_beneath(parent_fd, name, O_RDONLY | O_DIRECTORY, 0);
	bool goes_on = true;
	warming.budget = walk->reads && !walk->start ? &warmer.budget : NULL;
	if (fd >= 0)
		warm_folder(warmer.server->tree, fd, path, &warming);
	walk->listed += warming.listed;
	if (walk->window > 0)
		walk->window -= MIN(walk->window, (int64_t)warming.read + 1);
	for (size_t i = 0; goes_on && depth < DEPTH_LIMIT && i < subfolders.count; i++) {
		auto_free char *child = path_join(path, subfolders.items[i]);

		goes_on = walk_folder(walk, fd, subfolders.items[i], child, depth + 1);
	}
	return goes_on;
}

static bool walk_project(struct project_walk *walk)
{
	const char *project = warmer.server->session->project->root;

	return walk_folder(walk, warmer.root_fd, project + 1, project, 0);
}

/* Returns false when it is time to stop. */
static bool follow_search(void)
{
	static int64_t window, ended_at;

	pthread_mutex_lock(&warmer.lock);
	auto_free char *start = take(warmer.searched);
	const bool goes_on = !warmer.stopping;
	pthread_mutex_unlock(&warmer.lock);
	if (!start)
		return goes_on;

	window = clock_ns(CLOCK_MONOTONIC) - ended_at < SEARCH_LASTS_NS ? MIN(2 * window, WINDOW_LIMIT)
									: FIRST_WINDOW;
	struct project_walk walk = { true, window, start };
	/* A search may also go in another order. */
	if (walk_project(&walk) && !walk.start)
		walk_project(&walk);
	ended_at = clock_ns(CLOCK_MONOTONIC);
	return goes_on;
}

/* Returns whether it is done, or else has to be made again. */
static bool guess(int64_t not_before, bool reads)
{
	struct project_walk walk = { reads, -1 };

	if (!serve_scans(MAX(not_before - clock_ns(CLOCK_MONOTONIC), 0), true))
		return false;
	walk_project(&walk);
	return !walk.cut_short;
}

static void warm(void)
{
	const int64_t start = clock_ns(CLOCK_MONOTONIC);
	bool has_listed = false;
	bool has_read = false;

	warmer.budget = warmer.server->read_ahead_budget;
	while (follow_search()) {
		if (!has_listed)
			has_listed = guess(start + START_DELAY_NS, false);
		else if (!has_read)
			has_read = guess(start + READING_DELAY_NS, true);
		else
			serve_scans(-1, true);
	}
}

/* Gives this thread a descriptor table of its own, without /dev/fuse. The connection ends only when that
 * descriptor's last holder does, so after a kill this thread would otherwise wait for an answer for ever. */
static bool keep_only_root(void)
{
	bool alone = close_range(warmer.root_fd + 1, ~0U, CLOSE_RANGE_UNSHARE) == 0 &&
		     close_range(0, warmer.root_fd - 1, 0) == 0;

	warmer.tid = gettid();
	sem_post(&warmer.has_own_descriptors);
	return alone;
}

static void *run(void *unused)
{
	TEMP_FAILURE_RETRY(sem_wait(&warmer.has_root));
	if (warmer.root_fd < 0 || !keep_only_root())
		return NULL;
	pthread_mutex_lock(&warmer.lock);
	warmer.working = true;
	pthread_mutex_unlock(&warmer.lock);
	watchers_use_mount(warmer.root_fd);
	warm();
	if (warmer.has_second)
		pthread_join(warmer.second, NULL);
	strings_free(&warmer.wanted);
	free(warmer.searched);
	return NULL;
}

int warmer_prepare(struct server *server)
{
	warmer.server = server;
	warmer.root_fd = -EBADF;
	sem_init(&warmer.has_root, 0, 0);
	sem_init(&warmer.has_own_descriptors, 0, 0);

	int r = -pthread_create(&warmer.thread, NULL, run, NULL);
	warmer.prepared = r == 0;
	return r < 0 ? fail_errno(r, "cannot start a thread") : 0;
}

void warmer_start(int root_fd)
{
	warmer.root_fd = root_fd;
	sem_post(&warmer.has_root);
	TEMP_FAILURE_RETRY(sem_wait(&warmer.has_own_descriptors));
}

void warmer_stop(void)
{
	const struct timespec deadline = time_from_ns(clock_ns(CLOCK_REALTIME) + NS_PER_SECOND);

	if (!warmer.prepared)
		return;
	sem_post(&warmer.has_root);
	pthread_mutex_lock(&warmer.lock);
	warmer.stopping = true;
	pthread_cond_broadcast(&warmer.wake);
	pthread_mutex_unlock(&warmer.lock);
	pthread_timedjoin_np(warmer.thread, NULL, &deadline);
}
