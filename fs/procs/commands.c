#include "fs/procs/commands.h"

#include <pthread.h>
#include <stdatomic.h>

#include "fs/procs/proc_files.h"
#include "fs/procs/unconfined_worker.h"
#include "lib/base/clock.h"
#include "lib/base/hash.h"
#include "lib/base/io.h"

#define READ_DEADLINE_NS NS_PER_SECOND
/* No exec fits between two requests that are this close together. */
#define EXEC_TAKES_NS 150000
#define THREADS_KEPT 32
#define PROCESSES_KEPT 4096
#define ANCESTORS_LIMIT 64

/* A process that has a command. */
struct known {
	pid_t pid;
	uint64_t started;
	uint64_t image;
	int64_t command;
	int64_t parent_command;
	/* Forked, and so far only opening files: if it executes something now, all that was for that program.
	 */
	bool provisional;
	UT_hash_handle hh;
};

/* A thread that sent a request lately. */
struct thread {
	pid_t tid;
	pid_t pid;
	/* Its comm file, which takes no lock to read, changes at nearly every exec, and fails once it has
	 * gone. */
	int name_fd;
	char name[16];
	bool forked;
	bool provisional;
	int64_t command;
	int64_t seen_at;
};

struct command_tracker {
	struct tree *tree;
	struct worker *reader;
	atomic_int init_pid;
	/* Never held during a read that can wait. */
	pthread_mutex_t lock;
	struct thread threads[THREADS_KEPT];
	/* Least recently used first. */
	struct known *known;
};

/* A process and those of its ancestors that are new, and after them the first that is not. */
struct inquiry {
	struct command_tracker *tracker;
	pid_t tid;
	bool wants_line;
	struct thread thread;
	struct process *chain;
	size_t count;
};

static void inquiry_free(void *argument)
{
	struct inquiry *inquiry = argument;

	while (inquiry->count)
		process_free(&inquiry->chain[--inquiry->count]);
	close_fd(&inquiry->thread.name_fd);
	free(inquiry->chain);
	free(inquiry);
}

static struct known *find_known(struct command_tracker *tracker, const struct process *process)
{
	struct known *known;

	HASH_FIND_INT(tracker->known, &process->pid, known);
	return known && known->started == process->started ? known : NULL;
}

static bool has_command(struct command_tracker *tracker, const struct process *process)
{
	pthread_mutex_lock(&tracker->lock);
	const struct known *known = find_known(tracker, process);
	bool has = known && known->image == process->image;
	pthread_mutex_unlock(&tracker->lock);
	return has;
}

static bool read_name(int fd, char name[16])
{
	memset(name, 0, 16);
	return pread(fd, name, 16, 0) > 0;
}

/* A leader is part of cowl: a fork of the jail's init that never executes anything. Any process can take its
 * name or become a child of init, but none can get init's memory back after an exec. */
static bool is_leader(const struct command_tracker *tracker, const struct process *process)
{
	struct process init;

	return process->parent == tracker->init_pid && process->forked &&
	       process_read(tracker->init_pid, &init) == 0 && init.image == process->image;
}

static void inquire(void *argument)
{
	struct inquiry *inquiry = argument;
	struct command_tracker *tracker = inquiry->tracker;
	auto_free char *name_path = xformat("/proc/%d/comm", inquiry->tid);
	struct process process;

	inquiry->thread.name_fd = open(name_path, O_RDONLY | O_CLOEXEC);
	read_name(inquiry->thread.name_fd, inquiry->thread.name);
	for (pid_t pid = process_of_thread(inquiry->tid);
	     pid > 1 && pid != tracker->init_pid && inquiry->count < ANCESTORS_LIMIT; pid = process.parent) {
		if (process_read(pid, &process) < 0 || is_leader(tracker, &process))
			break;

		bool is_known = has_command(tracker, &process);
		if (!is_known || inquiry->wants_line)
			process_read_command(&process);
		*array_push(inquiry->chain, inquiry->count) = process;
		if (is_known || inquiry->wants_line)
			break;
	}
}

static struct inquiry *ask_proc(struct command_tracker *tracker, pid_t tid, bool wants_line)
{
	struct inquiry *inquiry = xalloc(sizeof(*inquiry));

	*inquiry = (struct inquiry){ tracker, tid, wants_line, { .tid = tid, .name_fd = -EBADF } };
	return worker_try(tracker->reader, inquire, inquiry_free, inquiry, READ_DEADLINE_NS) ? inquiry : NULL;
}

static struct known *use_known(struct command_tracker *tracker, const struct process *process)
{
	struct known *known;

	HASH_FIND_INT(tracker->known, &process->pid, known);
	if (!known && HASH_COUNT(tracker->known) >= PROCESSES_KEPT)
		known = tracker->known;
	if (known)
		HASH_DEL(tracker->known, known);
	else
		known = xalloc(sizeof(*known));
	if (known->pid != process->pid || known->started != process->started)
		*known = (struct known){ process->pid, process->started };
	HASH_ADD_INT(tracker->known, pid, known);
	return known;
}

/* Journals @process if it is new, or has executed another program. The tree is locked. */
static struct known *register_process(struct command_tracker *tracker, struct process *process,
				      int64_t parent)
{
	struct known *known = use_known(tracker, process);

	if (known->command && known->image == process->image)
		return known;

	struct command command = { .parent = parent,
				   .time = process_start_time(process),
				   .cwd = take(process->cwd),
				   .argv = process->argv };
	process->argv = (struct strings){ 0 };
	if (known->provisional) {
		command.id = known->command;
		command.parent = known->parent_command;
	} else if (known->command) {
		command.parent = known->command;
		command.time = clock_ns(CLOCK_REALTIME);
	}
	known->parent_command = command.parent;
	known->command = tree_journal_command(tracker->tree, &command);
	known->image = process->image;
	known->provisional = process->forked;
	return known;
}

static void remember_thread(struct command_tracker *tracker, struct thread *thread)
{
	struct thread *slot = &tracker->threads[0];

	for (size_t i = 0; i < THREADS_KEPT && slot->tid != thread->tid; i++)
		if (tracker->threads[i].tid == thread->tid || tracker->threads[i].seen_at < slot->seen_at)
			slot = &tracker->threads[i];
	close_fd(&slot->name_fd);
	*slot = *thread;
	thread->name_fd = -EBADF;
}

static int64_t register_chain(struct command_tracker *tracker, struct inquiry *inquiry,
			      enum activity activity)
{
	with_lock(tracker->tree);
	struct known *known = NULL;

	pthread_mutex_lock(&tracker->lock);
	for (size_t i = inquiry->count; i-- > 0;) {
		/* A subshell on the way that did nothing of its own is its parent. */
		if (i > 0 && i + 1 < inquiry->count && inquiry->chain[i].forked &&
		    !find_known(tracker, &inquiry->chain[i]))
			continue;
		known = register_process(tracker, &inquiry->chain[i], known ? known->command : 0);
		known->provisional &= i == 0 && activity == ACTIVITY_OPENING;
	}
	if (known) {
		inquiry->thread.pid = known->pid;
		inquiry->thread.forked = inquiry->chain[0].forked;
		inquiry->thread.provisional = known->provisional;
		inquiry->thread.command = known->command;
		inquiry->thread.seen_at = clock_ns(CLOCK_MONOTONIC);
		remember_thread(tracker, &inquiry->thread);
	}
	pthread_mutex_unlock(&tracker->lock);
	return inquiry->thread.command;
}

static int64_t recall(struct command_tracker *tracker, pid_t tid, enum activity activity)
{
	const int64_t now = clock_ns(CLOCK_MONOTONIC);
	struct thread *thread = NULL;
	char name[16];

	for (size_t i = 0; i < THREADS_KEPT && !thread; i++)
		if (tracker->threads[i].tid == tid)
			thread = &tracker->threads[i];
	if (!thread || (thread->provisional && activity != ACTIVITY_OPENING))
		return 0;
	/* A forked shell may well execute another of the same name, which only its stat file would show. */
	if (now - thread->seen_at > EXEC_TAKES_NS && (thread->forked || !read_name(thread->name_fd, name) ||
						      memcmp(name, thread->name, sizeof(name)) != 0))
		return 0;
	thread->seen_at = now;
	return thread->command;
}

int64_t command_of(struct command_tracker *tracker, pid_t tid, enum activity activity)
{
	if (tid <= 0)
		return 0;
	pthread_mutex_lock(&tracker->lock);
	int64_t command = recall(tracker, tid, activity);
	pthread_mutex_unlock(&tracker->lock);

	struct inquiry *inquiry = command ? NULL : ask_proc(tracker, tid, false);
	if (inquiry) {
		command = register_chain(tracker, inquiry, activity);
		inquiry_free(inquiry);
	}
	return command;
}

char *command_line_of(struct command_tracker *tracker, pid_t tid)
{
	struct inquiry *inquiry = ask_proc(tracker, tid, true);
	auto_buf struct buf line = { 0 };

	if (!inquiry)
		return NULL;
	for (size_t i = 0; inquiry->count && i < inquiry->chain[0].argv.count; i++)
		buf_printf(&line, "%s%s", i ? " " : "", inquiry->chain[0].argv.items[i]);
	inquiry_free(inquiry);
	return take(line.data);
}

void command_tracker_set_init(struct command_tracker *tracker, pid_t pid)
{
	tracker->init_pid = pid;
}

int command_tracker_start(void (*about_to_wait)(void), struct tree *tree, struct command_tracker **ret)
{
	auto_free struct command_tracker *tracker = xalloc(sizeof(*tracker));

	tracker->tree = tree;
	pthread_mutex_init(&tracker->lock, NULL);
	for (size_t i = 0; i < THREADS_KEPT; i++)
		tracker->threads[i].name_fd = -EBADF;

	int r = worker_start(about_to_wait, &tracker->reader);
	if (r == 0)
		*ret = take(tracker);
	return r;
}

void command_tracker_stop(struct command_tracker **variable)
{
	auto_free struct command_tracker *tracker = take(*variable);

	if (!tracker)
		return;
	worker_stop(&tracker->reader);
	for (size_t i = 0; i < THREADS_KEPT; i++)
		close_fd(&tracker->threads[i].name_fd);

	struct known *known = tracker->known;
	HASH_CLEAR(hh, tracker->known);
	while (known) {
		auto_free struct known *done = known;

		known = known->hh.next;
	}
}
