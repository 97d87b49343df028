#include "fs/fuse/warmer.h"

#include <linux/close_range.h>
#include <semaphore.h>
#include <sys/syscall.h>

#include "lib/base/clock.h"
#include "lib/base/error.h"
#include "lib/base/io.h"
#include "lib/base/path.h"

/* The warmer starts so late that a short run does not pay for it. */
#define START_DELAY_NS (100 * NS_PER_MS)
#define QUIET_NS (10 * NS_PER_MS)
/* So many entries are listed on a guess. After that, a folder is listed only when a scan waits for it. */
#define GUESSED_ENTRIES 22000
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
	atomic_size_t entries_listed;
	/* A second thread, so that the daemon can make one listing while the kernel stores another. */
	pthread_t second;
	atomic_int second_tid;
	bool has_second;

	pthread_mutex_t lock;
	pthread_cond_t wake;
	/* Folders that a scan waits for, oldest first. */
	struct strings wanted;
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

bool warmer_is_thread(pid_t tid)
{
	return tid && (tid == warmer.tid || tid == warmer.second_tid);
}

/* Not into another file system, which may be dead, nor where git does not look. */
static bool is_worth_entering(const char *folder, const struct dirent64 *entry)
{
	if (entry->d_type != DT_DIR || !name_is_valid(entry->d_name) || streq(entry->d_name, ".git") ||
	    entry->d_ino & INODE_OF_OTHER_DEVICE)
		return false;

	auto_free char *path = path_join(folder, entry->d_name);
	with_lock(warmer.server->tree);
	return !paths_folded(tree_rules(warmer.server->tree), path, S_IFDIR);
}

/* Adds those worth entering to @subfolders, unless that is NULL. */
static void list(int fd, const char *path, struct strings *subfolders)
{
	_Alignas(struct dirent64) char block[64 * 1024];
	const struct dirent64 *entry;
	size_t count = 0;
	struct stat st;

	for (ssize_t length;
	     count < GUESSED_ENTRIES && (length = getdents64(fd, block, sizeof(block))) > 0;) {
		for (ssize_t at = 0; at < length; at += entry->d_reclen) {
			entry = (const struct dirent64 *)(block + at);
			count += name_is_valid(entry->d_name);
			if (subfolders && is_worth_entering(path, entry))
				strings_add(subfolders, entry->d_name);
		}
	}
	/* Git stats every folder and looks for its .gitignore. A listing invalidates the folder's attributes
	 * and caches no absent name, so both are asked for here. */
	fstatat(fd, "", &st, AT_EMPTY_PATH);
	fstatat(fd, ".gitignore", &st, AT_SYMLINK_NOFOLLOW);
	warmer.entries_listed += count;
}

/* Not close(): ThreadSanitizer knows one descriptor table, and would take this for another thread's. */
static void close_in_own_table(const int *fd)
{
	if (*fd >= 0)
		syscall(SYS_close, *fd);
}

static void list_wanted(const char *path)
{
	auto_with(close_in_own_table) int fd =
		open_beneath(warmer.root_fd, path + 1, O_RDONLY | O_DIRECTORY, 0);

	if (fd >= 0)
		list(fd, path, NULL);
}

static bool serve_scans(int64_t ns);

static void *run_second(void *unused)
{
	warmer.second_tid = gettid();
	serve_scans(-1);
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

/* Lists what is wanted, for @ns or with a negative one for good. Returns false when it is time to stop. */
static bool serve_scans(int64_t ns)
{
	const struct timespec deadline = time_from_ns(clock_ns(CLOCK_MONOTONIC) + ns);
	int error = 0;

	pthread_mutex_lock(&warmer.lock);
	while (!warmer.stopping && (!error || warmer.wanted.count)) {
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
	bool goes_on = !warmer.stopping;
	pthread_mutex_unlock(&warmer.lock);
	return goes_on;
}

/* Waits until the jail has been quiet for a moment. Returns false when the walk is to end. */
static bool await_quiet(void)
{
	static uint64_t seen;
	bool goes_on = serve_scans(0);

	for (uint64_t before = seen; goes_on && (seen = server_request_count(warmer.server)) != before;
	     before = seen)
		goes_on = serve_scans(QUIET_NS);
	return goes_on && warmer.entries_listed < GUESSED_ENTRIES;
}

static bool walk(int parent_fd, const char *name, const char *path, int depth)
{
	auto_strings struct strings subfolders = { 0 };

	if (!await_quiet())
		return false;

	auto_with(close_in_own_table) int fd = open_beneath(parent_fd, name, O_RDONLY | O_DIRECTORY, 0);
	bool goes_on = true;
	if (fd >= 0)
		list(fd, path, &subfolders);
	strings_sort_unique(&subfolders);
	for (size_t i = 0; goes_on && depth < DEPTH_LIMIT && i < subfolders.count; i++) {
		auto_free char *child = path_join(path, subfolders.items[i]);

		goes_on = walk(fd, subfolders.items[i], child, depth + 1);
	}
	return goes_on;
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
	const char *project = warmer.server->session->project->root;

	TEMP_FAILURE_RETRY(sem_wait(&warmer.has_root));
	if (warmer.root_fd < 0 || !keep_only_root())
		return NULL;
	pthread_mutex_lock(&warmer.lock);
	warmer.working = true;
	pthread_mutex_unlock(&warmer.lock);
	if (serve_scans(START_DELAY_NS))
		walk(warmer.root_fd, project + 1, project, 0);
	serve_scans(-1);
	if (warmer.has_second)
		pthread_join(warmer.second, NULL);
	strings_free(&warmer.wanted);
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
