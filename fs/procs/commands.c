#include "fs/procs/commands.h"

#include <pthread.h>
#include <stdatomic.h>

#include "fs/procs/proc_files.h"
#include "fs/procs/unconfined_worker.h"
#include "lib/base/clock.h"
#include "lib/base/hash.h"
#include "lib/base/io.h"
#include "lib/store/shell_wrappers.h"

#define READ_DEADLINE_NS NS_PER_SECOND
/* No exec fits between two requests that are this close together. */
#define EXEC_TAKES_NS 150000
#define THREADS_KEPT 32
#define PROCESSES_KEPT 4096
#define ANCESTORS_LIMIT 64

/* A process that has a command. */
struct known_process {
	pid_t pid;
	uint64_t started;
	uint64_t image;
	int64_t command;
	int64_t parent_command;
	/* It was forked, and has so far only opened files, as a shell does for a redirection. If it now
	 * executes a program, all that is credited to that program. */
	bool provisional;
	UT_hash_handle hh;
};

/* A thread that sent a request lately. */
struct thread {
	pid_t tid;
	pid_t pid;
	/* Its /proc comm file, a cheap way to notice an exec: reading it takes no lock, and fails once the
	 * thread has gone. */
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
	struct known_process *known;
};

/* A question to /proc. The chain holds a process, its ancestors that have no command yet, and the first that
 * has one. */
struct proc_query {
	struct command_tracker *tracker;
	pid_t tid;
	bool wants_line;
	struct thread thread;
	struct process *chain;
	size_t count;
};

static void query_free(void *argument)
{
	struct proc_query *query = argument;

	while (query->count)
		process_free(&query->chain[--query->count]);
	close_fd(&query->thread.name_fd);
	free(query->chain);
	free(query);
}

static struct known_process *find_known(struct command_tracker *tracker, const struct process *process)
{
	struct known_process *known;

	HASH_FIND_INT(tracker->known, &process->pid, known);
	return known && known->started == process->started ? known : NULL;
}

static bool has_command(struct command_tracker *tracker, const struct process *process)
{
	pthread_mutex_lock(&tracker->lock);
	const struct known_process *known = find_known(tracker, process);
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

static void read_chain(void *argument)
{
	struct proc_query *query = argument;
	struct command_tracker *tracker = query->tracker;
	auto_free char *name_path = xformat("/proc/%d/comm", query->tid);
	struct process process;

	query->thread.name_fd = open(name_path, O_RDONLY | O_CLOEXEC);
	read_name(query->thread.name_fd, query->thread.name);
	for (pid_t pid = process_of_thread(query->tid);
	     pid > 1 && pid != tracker->init_pid && query->count < ANCESTORS_LIMIT; pid = process.parent) {
		if (process_read(pid, &process) < 0 || is_leader(tracker, &process))
			break;

		bool is_known = has_command(tracker, &process);
		if (!is_known || query->wants_line)
			process_read_command(&process);
		*array_push(query->chain, query->count) = process;
		if (is_known || query->wants_line)
			break;
	}
}

static struct proc_query *ask_proc(struct command_tracker *tracker, pid_t tid, bool wants_line)
{
	struct proc_query *query = xalloc(sizeof(*query));

	*query = (struct proc_query){ tracker, tid, wants_line, { .tid = tid, .name_fd = -EBADF } };
	return worker_try(tracker->reader, read_chain, query_free, query, READ_DEADLINE_NS) ? query : NULL;
}

static struct known_process *use_known(struct command_tracker *tracker, const struct process *process)
{
	struct known_process *known;

	HASH_FIND_INT(tracker->known, &process->pid, known);
	if (!known && HASH_COUNT(tracker->known) >= PROCESSES_KEPT)
		known = tracker->known;
	if (known)
		HASH_DEL(tracker->known, known);
	else
		known = xalloc(sizeof(*known));
	if (known->pid != process->pid || known->started != process->started)
		*known = (struct known_process){ process->pid, process->started };
	HASH_ADD_INT(tracker->known, pid, known);
	return known;
}

/* Journals @process if it is new, or has executed another program. The tree is locked. */
static struct known_process *register_process(struct command_tracker *tracker, struct process *process,
					      int64_t parent)
{
	struct known_process *known = use_known(tracker, process);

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
	struct thread *replaced = &tracker->threads[0];

	for (size_t i = 0; i < THREADS_KEPT && replaced->tid != thread->tid; i++)
		if (tracker->threads[i].tid == thread->tid || tracker->threads[i].seen_at < replaced->seen_at)
			replaced = &tracker->threads[i];
	close_fd(&replaced->name_fd);
	*replaced = *thread;
	thread->name_fd = -EBADF;
}

static int64_t register_chain(struct command_tracker *tracker, struct proc_query *query,
			      enum activity activity)
{
	with_lock(tracker->tree);
	struct known_process *known = NULL;

	pthread_mutex_lock(&tracker->lock);
	for (size_t i = query->count; i-- > 0;) {
		/* An ancestor that is only a subshell, and did nothing of its own, gets no command. */
		if (i > 0 && i + 1 < query->count && query->chain[i].forked &&
		    !find_known(tracker, &query->chain[i]))
			continue;
		known = register_process(tracker, &query->chain[i], known ? known->command : 0);
		known->provisional &= i == 0 && activity == ACTIVITY_OPENING;
	}
	if (known) {
		query->thread.pid = known->pid;
		query->thread.forked = query->chain[0].forked;
		query->thread.provisional = known->provisional;
		query->thread.command = known->command;
		query->thread.seen_at = clock_ns(CLOCK_MONOTONIC);
		remember_thread(tracker, &query->thread);
	}
	pthread_mutex_unlock(&tracker->lock);
	return query->thread.command;
}

static int64_t cached_command(struct command_tracker *tracker, pid_t tid, enum activity activity)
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
	int64_t command = cached_command(tracker, tid, activity);
	pthread_mutex_unlock(&tracker->lock);

	struct proc_query *query = command ? NULL : ask_proc(tracker, tid, false);
	if (query) {
		command = register_chain(tracker, query, activity);
		query_free(query);
	}
	return command;
}

char *command_line_of(struct command_tracker *tracker, pid_t tid)
{
	struct proc_query *query = ask_proc(tracker, tid, true);
	auto_buf struct buf line = { 0 };

	if (!query)
		return NULL;

	struct strings *words = query->count ? &query->chain[0].argv : &(struct strings){ 0 };
	for (size_t i = shell_unwrap(words) ? words->count - 1 : 0; i < words->count; i++)
		buf_printf(&line, "%s%s", line.length ? " " : "", words->items[i]);
	query_free(query);
	return take(line.data);
}

void command_tracker_set_init(struct command_tracker *tracker, pid_t pid)
{
	tracker->init_pid = pid;
}

static int64_t *list_running(void *context, size_t *ret_count)
{
	struct command_tracker *tracker = context;
	int64_t *commands = NULL;
	size_t count = 0;

	pthread_mutex_lock(&tracker->lock);
	for (const struct known_process *known = tracker->known; known; known = known->hh.next) {
		auto_free char *folder = xformat("/proc/%d", known->pid);

		if (access(folder, F_OK) == 0)
			*array_push(commands, count) = known->command;
	}
	pthread_mutex_unlock(&tracker->lock);
	*ret_count = count;
	return commands;
}

int command_tracker_start(void (*about_to_wait)(void), struct tree *tree, struct command_tracker **ret)
{
	auto_free struct command_tracker *tracker = xalloc(sizeof(*tracker));

	tracker->tree = tree;
	pthread_mutex_init(&tracker->lock, NULL);
	for (size_t i = 0; i < THREADS_KEPT; i++)
		tracker->threads[i].name_fd = -EBADF;

	int r = worker_start(about_to_wait, &tracker->reader);
	if (r < 0)
		return r;
	tree_set_command_tracker(tree, list_running, tracker);
	*ret = take(tracker);
	return 0;
}

void command_tracker_stop(struct command_tracker **variable)
{
	auto_free struct command_tracker *tracker = take(*variable);

	if (!tracker)
		return;
	tree_set_command_tracker(tracker->tree, NULL, NULL);
	worker_stop(&tracker->reader);
	for (size_t i = 0; i < THREADS_KEPT; i++)
		close_fd(&tracker->threads[i].name_fd);

	struct known_process *known = tracker->known;
	HASH_CLEAR(hh, tracker->known);
	while (known) {
		auto_free struct known_process *done = known;

		known = known->hh.next;
	}
}
