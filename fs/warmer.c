#include "fs/warmer.h"

#include <linux/close_range.h>
#include <semaphore.h>
#include <sys/syscall.h>

#include "lib/base/clock.h"
#include "lib/base/error.h"
#include "lib/base/io.h"
#include "lib/base/path.h"

/* A short run is over by then, and has paid nothing. */
#define START_DELAY_NS (100 * NS_PER_MS)
#define QUIET_NS (10 * NS_PER_MS)
/* Entries that are listed unasked. Beyond them memory grows only as a program goes through the tree. */
#define FREE_ENTRIES 24000
#define ENTRIES_PER_SCAN_LOOKUP 16
/* This many lookups in this time are a scan. */
#define SCAN_LOOKUPS 64
#define SCAN_NS (8 * NS_PER_MS)
#define DEPTH_LIMIT 24

static struct {
	struct server *server;
	int root_fd;
	sem_t has_root;
	sem_t has_own_descriptors;
	pthread_t thread;
	bool prepared;

	pthread_mutex_t lock;
	pthread_cond_t wake;
	int64_t allowance;
	int64_t scanning_until;
	int64_t window_start;
	bool stopping;
	atomic_uint lookups;
	atomic_bool finished;
} warmer = { .lock = PTHREAD_MUTEX_INITIALIZER, .wake = PTHREAD_COND_INITIALIZER, .allowance = FREE_ENTRIES };

void warmer_note_lookup(void)
{
	if (warmer.finished || ++warmer.lookups % SCAN_LOOKUPS)
		return;

	const int64_t now = clock_ns(CLOCK_MONOTONIC);
	pthread_mutex_lock(&warmer.lock);
	if (now - warmer.window_start < SCAN_NS) {
		warmer.allowance += (int64_t)SCAN_LOOKUPS * ENTRIES_PER_SCAN_LOOKUP;
		warmer.scanning_until = now + 10 * SCAN_NS;
		pthread_cond_signal(&warmer.wake);
	}
	warmer.window_start = now;
	pthread_mutex_unlock(&warmer.lock);
}

static uint64_t jail_requests(void)
{
	uint64_t total = 0;

	for (size_t opcode = 0; opcode < OPCODE_LIMIT; opcode++)
		total += warmer.server->requests[opcode];
	return total;
}

static void pause_for(int64_t ns)
{
	const struct timespec deadline = time_from_ns(clock_ns(CLOCK_MONOTONIC) + ns);

	if (!warmer.stopping)
		pthread_cond_clockwait(&warmer.wake, &warmer.lock, CLOCK_MONOTONIC, &deadline);
}

/* Waits until going on helps the jail, or at least is not in its way. Returns false when it is time to stop.
 */
static bool await_turn(size_t entries_listed)
{
	static uint64_t seen;

	pthread_mutex_lock(&warmer.lock);
	warmer.allowance -= (int64_t)entries_listed;
	while (!warmer.stopping) {
		const uint64_t before = seen;

		seen = jail_requests();
		if (warmer.allowance <= 0)
			pthread_cond_wait(&warmer.wake, &warmer.lock);
		else if (seen != before && clock_ns(CLOCK_MONOTONIC) > warmer.scanning_until)
			pause_for(QUIET_NS);
		else
			break;
	}
	bool goes_on = !warmer.stopping;
	pthread_mutex_unlock(&warmer.lock);
	return goes_on;
}

/* Not into another file system, which may be dead, nor where git does not look. */
static bool is_worth_entering(const char *folder, const struct dirent64 *entry)
{
	if (entry->d_type != DT_DIR || !name_is_valid(entry->d_name) || streq(entry->d_name, ".git") ||
	    entry->d_ino & INODE_OF_OTHER_DEVICE)
		return false;

	auto_free char *path = path_join(folder, entry->d_name);
	with_lock(warmer.server->tree);
	return !paths_folded(warmer.server->tree->paths, path, S_IFDIR);
}

static size_t list(int fd, const char *path, struct strings *subfolders)
{
	static _Alignas(struct dirent64) char block[64 * 1024];
	const struct dirent64 *entry;
	size_t count = 0;
	struct stat st;

	for (ssize_t length; count < FREE_ENTRIES && (length = getdents64(fd, block, sizeof(block))) > 0;) {
		for (ssize_t at = 0; at < length; at += entry->d_reclen) {
			entry = (const struct dirent64 *)(block + at);
			count += name_is_valid(entry->d_name);
			if (is_worth_entering(path, entry))
				strings_add(subfolders, entry->d_name);
		}
	}
	/* Git asks these two of every folder. A listing outdates the first, and cannot answer "no" to the
	 * second. */
	fstatat(fd, "", &st, AT_EMPTY_PATH);
	fstatat(fd, ".gitignore", &st, AT_SYMLINK_NOFOLLOW);
	strings_sort_unique(subfolders);
	return count;
}

/* Not close(): ThreadSanitizer knows one descriptor table, and would take this for another thread's. */
static void close_in_own_table(const int *fd)
{
	if (*fd >= 0)
		syscall(SYS_close, *fd);
}

static bool walk(int parent_fd, const char *name, const char *path, int depth)
{
	auto_with(close_in_own_table) int fd = open_beneath(parent_fd, name, O_RDONLY | O_DIRECTORY, 0);
	auto_strings struct strings subfolders = { 0 };
	bool goes_on = await_turn(fd < 0 ? 0 : list(fd, path, &subfolders));

	for (size_t i = 0; goes_on && depth < DEPTH_LIMIT && i < subfolders.count; i++) {
		auto_free char *child = path_join(path, subfolders.items[i]);

		goes_on = walk(fd, subfolders.items[i], child, depth + 1);
	}
	return goes_on;
}

/* If it shared /dev/fuse with the daemon, a kill would leave it waiting for an answer for ever, since the
 * connection ends only when every thread that has the descriptor has. */
static bool keep_only_root(void)
{
	bool alone = close_range(warmer.root_fd + 1, ~0U, CLOSE_RANGE_UNSHARE) == 0 &&
		     close_range(0, warmer.root_fd - 1, 0) == 0;

	warmer.server->warmer_tid = gettid();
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
	pause_for(START_DELAY_NS);
	pthread_mutex_unlock(&warmer.lock);
	if (await_turn(0))
		walk(warmer.root_fd, project + 1, project, 0);
	warmer.finished = true;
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
	pthread_cond_signal(&warmer.wake);
	pthread_mutex_unlock(&warmer.lock);
	pthread_timedjoin_np(warmer.thread, NULL, &deadline);
}
