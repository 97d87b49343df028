/* cowl-fs, the daemon that serves one session's copy-on-write view to the jail and writes its store. The
 * supervisor starts it; lib/session/daemon.h lists their messages. */
#include <malloc.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <sys/resource.h>

#include "fs/fuse/control.h"
#include "fs/fuse/pool.h"
#include "fs/fuse/rights.h"
#include "fs/fuse/warmer.h"
#include "fs/fuse/watchers.h"
#include "lib/base/error.h"
#include "lib/session/daemon.h"
#include "lib/store/open_files.h"

/* A node takes some 370 bytes. The kernel distrusts the attributes in replies that come while it forgets
 * nodes, so it is asked seldom, and for many at a time. */
#define NODES_KEPT 160000
#define FORGET_BATCH 16384
/* What is read ahead lies in the kernel's cache, and takes at most this much, or this part of all memory. */
#define READ_AHEAD_BYTES (512L * 1024 * 1024)
#define READ_AHEAD_SHARE 16

static struct project project;
static struct server server = { .stop_fd = -EBADF };
static struct control *control;
static pthread_t cache_threads[2];
static size_t cache_thread_count;
static int root_fd = -EBADF;

static void run_linker(void (*job)(void *), void *argument)
{
	worker_run(server.linker, job, argument);
}

static void add_paths(const json_t *list, struct strings *out)
{
	for (size_t i = 0; i < json_array_size(list); i++) {
		char *path = json_exact_value(json_array_get(list, i));

		strings_push(out, path ? path : xstrdup("/"));
	}
}

static int open_tree(const json_t *request)
{
	struct tree_options options = { .disk_limit = json_get_integer(request, "disk"),
					.keep_free = json_get_integer(request, "keep_free"),
					.temporary = json_is_true(json_object_get(request, "rm")),
					.nodes_kept = NODES_KEPT,
					.forget_batch = FORGET_BATCH,
					.about_to_wait = pool_about_to_wait,
					.run_unconfined = run_linker };
	const json_t *links = json_object_get(request, "links");

	if (json_is_true(json_object_get(request, "read_ahead")))
		server.read_ahead_budget =
			MIN(READ_AHEAD_BYTES, sysconf(_SC_PHYS_PAGES) / READ_AHEAD_SHARE * getpagesize());
	add_paths(json_object_get(request, "folders"), &options.folders);
	for (size_t i = 0; i < json_array_size(links); i++)
		add_paths(json_array_get(links, i), &options.links);
	return tree_open(server.session, &options, &server.tree);
}

static int open_session(const json_t *request)
{
	auto_free char *root = json_exact_value(json_object_get(request, "project"));
	const char *name = json_get_string(request, "session");

	if (!root || !name || server.session)
		return fail(-EBADMSG, "cowl-fs was not told which session to serve");

	int r = project_at(root, &project);
	if (r < 0)
		return r;
	r = session_open(&project, name, &server.session);
	if (!server.session)
		return r;
	server.session->lock_fd = DAEMON_LOCK_FD;
	server.stop_fd = eventfd(0, EFD_CLOEXEC);
	r = server.stop_fd < 0 ? last_error() : open_tree(request);
	return r < 0 ? r : control_listen(&server, &control);
}

/* Landlock binds a thread and those that it starts later, so the few that need more rights start first. */
static int start_threads(void)
{
	int r = command_tracker_start(pool_about_to_wait, server.tree, &server.commands);

	if (r == 0)
		r = worker_start(pool_about_to_wait, &server.linker);
	if (r == 0)
		r = worker_start(pool_about_to_wait, &server.mapping_scanner);
	if (r == 0)
		r = warmer_prepare(&server);
	if (r == 0)
		r = give_up_rights(&server);
	if (r == 0)
		tree_resume_copies(server.tree);
	return r < 0 ? r : tree_start(server.tree);
}

static int serve(int fuse_fd)
{
	void *(*const bodies[])(void *) = { follow_host_thread, notify_thread };
	auto_free char *mount = xformat("/dev/fd/%d", fuse_fd);
	struct fuse_args args = FUSE_ARGS_INIT(1, ((char *[]){ "cowl-fs", NULL }));

	server.fuse = fuse_session_new(&args, &server_operations, sizeof(server_operations), &server);
	fuse_opt_free_args(&args);
	if (!server.fuse || fuse_session_mount(server.fuse, mount) < 0)
		return fail(-EIO, "libfuse refused the mount");

	int r = pool_start(&server);
	if (r == 0)
		warmer_start(root_fd);
	while (r == 0 && cache_thread_count < countof(bodies)) {
		r = -pthread_create(&cache_threads[cache_thread_count], NULL, bodies[cache_thread_count],
				    &server);
		cache_thread_count += r == 0;
	}
	return r ?: watchers_start(&server) ?: control_start(control);
}

static int acknowledge(void)
{
	return wire_send_new(DAEMON_WIRE_FD, json_object(), NULL);
}

/* Returns 1 when it is time to stop. */
static int answer_supervisor(void)
{
	auto_with(wire_fds_close) struct wire_fds fds = { 0 };
	auto_json json_t *request = NULL;

	int r = wire_receive(DAEMON_WIRE_FD, &request, &fds);
	const char *op = r < 0 ? NULL : json_get_string(request, "op");
	if (!op || streq(op, "stop"))
		return 1;
	if (streq(op, "open")) {
		r = open_session(request);
		if (r >= 0)
			r = start_threads();
		return r < 0 ? r : acknowledge() < 0;
	}
	if (!streq(op, "serve") || !server.commands || server.fuse || fds.count != 2)
		return fail(-EBADMSG, "cowl-fs cannot follow the request '%s'", op);
	server.init_pid = (pid_t)json_get_integer(request, "pid");
	command_tracker_set_init(server.commands, server.init_pid);
	root_fd = take_fd(&fds.items[1]);
	return serve(take_fd(&fds.items[0]));
}

static void save_stats(void)
{
	auto_json json_t *stats = server_stats(&server);

	/* The old file is deleted first, because ext4 writes a file to disk at once when it replaces
	 * another. */
	unlinkat(server.session->dir_fd, SESSION_STATS, 0);
	write_json(server.session->dir_fd, SESSION_STATS, stats, false);
}

static json_t *describe_run(struct tree *tree)
{
	const struct run_summary run = tree_finish_run(tree);

	return add_lost_writes(json_pack("{sI sI sb sb}", "since", (json_int_t)run.since, "until",
					 (json_int_t)run.until, "pending", run.pending, "notable",
					 run.notable),
			       tree);
}

/* Freeing memory just before the exit only costs time, so it is done only for the sanitizers' leak check. */
static void free_everything(void)
{
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
	while (cache_thread_count)
		pthread_join(cache_threads[--cache_thread_count], NULL);
	if (server.fuse)
		fuse_session_destroy(server.fuse);
	command_tracker_stop(&server.commands);
	worker_stop(&server.linker);
	worker_stop(&server.mapping_scanner);
	tree_free(server.tree);
	session_close(&server.session);
	project_free(&project);
	exit(EXIT_DONE);
#endif
}

/* The last close of these is slow: 15 ms for the inotify watches, and 3 microseconds for each name that the
 * mount has cached. So that is left to the kernel's background work. */
static void close_in_background(void)
{
	struct wire_fds slow = { { root_fd }, root_fd >= 0 };

	if (tree_host_events_fd(server.tree) >= 0)
		slow.items[slow.count++] = tree_host_events_fd(server.tree);
	wire_abandon(&slow);
}

static int stop(void)
{
	warmer_stop();
	watchers_stop();
	eventfd_write(server.stop_fd, 1);
	control_stop(control);

	bool orderly = pool_stop();
	int r = tree_stop(server.tree);
	save_stats();

	auto_json json_t *reply = describe_run(server.tree);
	tree_close_store(server.tree);
	control_close(&control);
	session_unlock(server.session);
	if (r < 0)
		return fail(r, "the last changes of this run are lost: %s", error_message(r));
	wire_send(DAEMON_WIRE_FD, reply, NULL);
	json_decref(take(reply));
	if (orderly)
		free_everything();
	close_in_background();
	return 0;
}

/* Once there are threads, each doubling of the descriptor table stalls the daemon for some 15 ms. */
static void grow_descriptor_table(rlim_t limit)
{
	close(fcntl(DAEMON_WIRE_FD, F_DUPFD, (int)MIN(limit, 2 * FILES_CACHED_LIMIT) - 1));
}

static void prepare_process(void)
{
	const int ignored[] = { SIGINT, SIGQUIT, SIGHUP, SIGTERM, SIGTSTP, SIGTTOU, SIGPIPE, SIGXFSZ };
	struct rlimit files;

	/* The daemon must outlive the jail to keep its last writes, so only the supervisor ends it. */
	for (size_t i = 0; i < countof(ignored); i++)
		signal(ignored[i], SIG_IGN);
	if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
		files.rlim_cur = files.rlim_max;
		setrlimit(RLIMIT_NOFILE, &files);
		grow_descriptor_table(files.rlim_max);
	}
	/* With an arena for each thread, the memory of forgotten nodes would serve only the thread that made
	 * them. */
	mallopt(M_ARENA_MAX, 1);
	/* The kernel has already applied the jail's umask to the modes that shared files are made with. */
	umask(0);
}

int main(int argc, char **argv)
{
	struct stat wire;
	int r;

	if (argc > 1 || fstat(DAEMON_WIRE_FD, &wire) < 0 || !S_ISSOCK(wire.st_mode))
		return error_report(fail(-EUSAGE, "cowl-fs is a part of cowl; see 'cowl help'"));
	prepare_process();
	while ((r = answer_supervisor()) == 0)
		;
	if (r > 0)
		r = control && server.session ? stop() : 0;
	/* Only "open" and "stop" have a reply; the launcher passes on what is printed. */
	if (r < 0 && ((control && server.fuse) || wire_send_error(DAEMON_WIRE_FD, r) < 0))
		error_report(r);
	/* Threads that wait on a dead file system cannot be joined. */
	_exit(r < 0 ? EXIT_FAILED : EXIT_DONE);
}
