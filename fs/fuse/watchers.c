#include "fs/fuse/watchers.h"

#include "fs/fuse/own_calls.h"
#include "fs/fuse/pool.h"
#include "lib/base/clock.h"
#include "lib/base/io.h"

/* A replaced file seems to come from this name, as in an editor's save. */
#define SAVED_NAME ".cowl-saved.tmp"
#define CACHES_WAIT_NS NS_PER_SECOND

static struct {
	struct tree *tree;
	pthread_t thread;
	/* Makes the calls. */
	struct worker *_Atomic caller;
	atomic_int caller_id;
	int root_fd;
} watchers;

/* The change that is being repeated, under the tree's lock. */
static struct {
	struct watch_event event;
	/* What the name leads to now, or NULL. */
	struct node *node;
	bool was_unused;
	bool faked_name;
	bool faked_saved_name;
} current;

enum call {
	CALL_NONE,
	CALL_REMOVE,
	CALL_RENAME,
	CALL_CREATE,
	CALL_TOUCH,
};

static _Atomic enum call call;

bool watchers_is_thread(pid_t tid)
{
	return tid && tid == watchers.caller_id;
}

bool watchers_fake_lookup(const struct node *parent, const char *name, struct node **ret)
{
	if (parent != current.event.folder)
		return false;
	if (call == CALL_RENAME && streq(name, SAVED_NAME) && !tree_name_is_in_use(parent, name)) {
		/* This lookup of the same node is about to make the other name seem in use. */
		current.was_unused = !tree_name_is_in_use(parent, current.event.name);
		*ret = current.node;
		return current.faked_saved_name = true;
	}
	/* The kernel would drop a name that it holds, and with it the working folders and mounts below. */
	if (call == CALL_TOUCH || !streq(name, current.event.name) ||
	    (tree_name_is_in_use(parent, name) && !(current.faked_saved_name && current.was_unused)))
		return false;
	*ret = call == CALL_CREATE ? NULL : current.event.lost;
	return current.faked_name = true;
}

int watchers_removal_result(bool is_rename)
{
	return current.faked_name && (!is_rename || current.faked_saved_name) ? 0 : -EBUSY;
}

static mode_t mode_of(struct node *node)
{
	struct stat st = { 0 };

	if (node)
		node_stat(node, &st);
	return st.st_mode;
}

static enum call choose_call(mode_t now, mode_t before)
{
	if (!now)
		return before ? CALL_REMOVE : CALL_NONE;
	if (before && !S_ISDIR(before) && !S_ISDIR(now))
		return CALL_RENAME;
	return before || current.event.is_new ? CALL_CREATE : CALL_TOUCH;
}

/* Other file systems are mounted on the jail's tree, and there the calls would be real. */
static int open_on_mount(int dir_fd, const char *path)
{
	auto_close_own int fd = open_beneath(dir_fd, path, O_PATH | O_NOFOLLOW, 0);
	struct statx above;
	struct statx found;

	if (statx(dir_fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, 0, &above) < 0 ||
	    statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, 0, &found) < 0 ||
	    above.stx_dev_major != found.stx_dev_major || above.stx_dev_minor != found.stx_dev_minor)
		return -EXDEV;
	return take_fd(&fd);
}

/* Setting the modification time alone counts as a write. Some watchers wait for a writer to close the file,
 * but a program that is open for writing cannot be started. */
static void touch(int dir_fd, const char *name, mode_t mode)
{
	auto_close_own int fd = open_on_mount(dir_fd, name);
	auto_close_own int writer = fd >= 0 && S_ISREG(mode) && !(mode & 0111)
					    ? open_beneath(dir_fd, name, O_WRONLY | O_NONBLOCK, 0)
					    : -EBADF;

	if (fd >= 0)
		utimensat(fd, "", (struct timespec[]){ { .tv_nsec = UTIME_OMIT }, { 0 } }, AT_EMPTY_PATH);
}

static int create(int dir_fd, const char *name, mode_t mode)
{
	if (S_ISDIR(mode))
		return mkdirat(dir_fd, name, 0);
	return S_ISLNK(mode) ? symlinkat(name, dir_fd, name) : mknodat(dir_fd, name, mode & S_IFMT, 0);
}

struct repetition {
	char *folder;
	const char *name;
	mode_t now;
	mode_t before;
};

/* Where a call fails, as in a read-only folder, the watchers still hear that something has changed. */
static void repeat(void *argument)
{
	const struct repetition *change = argument;
	int r = 0;

	watchers.caller_id = gettid();

	auto_close_own int dir_fd = open_on_mount(watchers.root_fd, change->folder + 1);
	if (dir_fd < 0)
		return;
	if (call == CALL_REMOVE)
		r = unlinkat(dir_fd, change->name, S_ISDIR(change->before) ? AT_REMOVEDIR : 0);
	else if (call == CALL_RENAME)
		r = renameat(dir_fd, SAVED_NAME, dir_fd, change->name);
	else if (call == CALL_CREATE)
		r = create(dir_fd, change->name, change->now);
	call = CALL_TOUCH;
	if (change->now || r < 0)
		touch(dir_fd, change->now ? change->name : ".", change->now);
}

static void tell_of_current(struct tree *tree)
{
	const struct watch_event *event = &current.event;
	const char *rule;

	if (tree_lookup(event->folder, event->name, &current.node, &rule) < 0 && event->lost)
		tree_forget_absence(event->folder, event->name);
	/* A program may have looked at the new file already, and then the kernel would refuse the call. */
	if (current.node && (event->lost || event->is_new))
		tree_free_name(event->folder, event->name);
	/* A watcher reads the file at once, and must get the new bytes. */
	tree_await_caches(tree, CACHES_WAIT_NS);

	auto_free char *folder = node_path(event->folder, "");
	struct repetition change = { folder, event->name, mode_of(current.node), mode_of(event->lost) };
	call = choose_call(change.now, change.before);
	if (!folder || call == CALL_NONE || !watchers.caller)
		return;
	tree_unlock(&tree);
	worker_run(watchers.caller, repeat, &change);
	tree_lock(tree);
}

static void *run(void *unused)
{
	with_lock(watchers.tree);

	while (tree_next_event(watchers.tree, &current.event)) {
		current.faked_name = current.faked_saved_name = false;
		tell_of_current(watchers.tree);
		node_unpin(&current.node);
		watch_event_free(&current.event);
	}
	return NULL;
}

int watchers_start(struct server *server)
{
	watchers.tree = server->tree;

	int r = -pthread_create(&watchers.thread, NULL, run, NULL);
	if (r < 0)
		watchers.tree = NULL;
	return r;
}

void watchers_use_mount(int root_fd)
{
	struct worker *caller;

	watchers.root_fd = root_fd;
	if (worker_start(pool_about_to_wait, &caller) == 0)
		watchers.caller = caller;
}

void watchers_stop(void)
{
	const struct timespec deadline = time_from_ns(clock_ns(CLOCK_REALTIME) + NS_PER_SECOND);
	struct worker *caller = watchers.caller;

	if (!watchers.tree)
		return;
	tree_end_events(watchers.tree);
	if (pthread_timedjoin_np(watchers.thread, NULL, &deadline) == 0)
		worker_stop(&caller);
}
