#include "gate/jail_helper.h"

#include <linux/nsfs.h>
#include <linux/sockios.h>
#include <pthread.h>
#include <sched.h>
#include <sys/ioctl.h>

#include "lib/base/error.h"
#include "lib/base/process.h"
#include "lib/base/wire.h"
#include "lib/confine/confine.h"
#include "lib/net/gate_protocol.h"
#include "lib/net/routes.h"

/* They differ, since the kernel is then quick to start the link. */
#define JAIL_LINK 2
#define GATE_LINK 3
#define LINK_PREFIX 30

enum task {
	TASK_LISTEN,
	TASK_SOCKET,
	TASK_OWNER,
};

/* A call is this struct, as it is. The reply is a wire message, {"result": N}, with any descriptor. */
struct helper_call {
	enum task task;
	struct socket_ends ends;
};

/* One thread of the jail helper, which stays in one network namespace. */
struct helper_thread {
	pthread_mutex_t lock;
	int wire[2];
};

static struct helper_thread jail_thread = { PTHREAD_MUTEX_INITIALIZER, { -1, -1 } };
static struct helper_thread listening_thread = { PTHREAD_MUTEX_INITIALIZER, { -1, -1 } };
static pid_t jail_helper_pid;

static int reply(int wire, int result, bool is_descriptor)
{
	auto_with(wire_fds_close) struct wire_fds fds = { { result }, is_descriptor && result >= 0 };

	return wire_send_new(wire, json_pack("{si}", "result", result), &fds);
}

static void *serve_calls(void *context)
{
	int wire = ((struct helper_thread *)context)->wire[1];
	struct helper_call call;

	while (TEMP_FAILURE_RETRY(recv(wire, &call, sizeof(call), 0)) == sizeof(call)) {
		if (call.task == TASK_LISTEN)
			reply(wire, socket_listen(call.ends.far, SOCK_STREAM), true);
		else if (call.task == TASK_SOCKET)
			reply(wire, socket_open(call.ends.far.any.sa_family, SOCK_STREAM), true);
		else
			reply(wire, owner_find(&call.ends), false);
	}
	_exit(EXIT_DONE);
}

/* The caller is in the new namespace. The jail's route changes last, so that a failure leaves it as it was.
 */
static int link_to_jail(int jail_routes, int jail_network)
{
	auto_close int routes = routes_open();

	if (routes < 0)
		return routes;
	return link_bring_up(routes, LOOPBACK_INDEX)
		       ?: link_add_pair(routes, GATE_LINK, JAIL_LINK, jail_network)
		       ?: link_bring_up(routes, GATE_LINK)
		       ?: link_bring_up(jail_routes, JAIL_LINK)
		       ?: link_wait(routes, GATE_LINK)
		       ?: link_wait(jail_routes, JAIL_LINK)
		       ?: link_add_address(routes, GATE_LINK, GATE_ADDRESS, LINK_PREFIX)
		       ?: link_add_address(jail_routes, JAIL_LINK, JAIL_ADDRESS, LINK_PREFIX)
		       ?: route_all_to_self(routes, GATE_ADDRESS)
		       ?: route_all_through(jail_routes, JAIL_LINK, GATE_ADDRESS);
}

static int start_threads(int jail_socket)
{
	auto_close int network = ioctl(jail_socket, SIOCGSKNS);
	auto_close int users = network < 0 ? -1 : ioctl(network, NS_GET_USERNS);
	pthread_t thread;

	if (users < 0 || setns(users, CLONE_NEWUSER) < 0 || setns(network, CLONE_NEWNET) < 0)
		return last_error();

	auto_close int jail_routes = routes_open();
	if (jail_routes < 0)
		return jail_routes;
	if (unshare(CLONE_NEWNET) == 0 && link_to_jail(jail_routes, network) < 0 &&
	    setns(network, CLONE_NEWNET) < 0)
		return last_error();

	int r = -pthread_create(&thread, NULL, serve_calls, &listening_thread);
	if (r >= 0)
		r = or_errno(setns(network, CLONE_NEWNET));
	return r < 0 ? r : confine(&(struct confinement){ .calls = CALLS_NETWORK_HELPER });
}

static _Noreturn void run_jail_helper(int jail_socket)
{
	int last = (jail_thread.wire[1] > listening_thread.wire[1] ? jail_thread : listening_thread).wire[1];

	/* Sockets that it kept would stay open after the gate's death. */
	for (int fd = STDERR_FILENO + 1; fd < last; fd++) {
		if (fd != jail_socket && fd != jail_thread.wire[1] && fd != listening_thread.wire[1])
			close(fd);
	}

	int r = start_threads(jail_socket);
	close(jail_socket);
	if (reply(jail_thread.wire[1], r, false) >= 0 && r >= 0)
		serve_calls(&jail_thread);
	_exit(EXIT_FAILED);
}

static int receive_result(int wire)
{
	auto_json json_t *message = NULL;
	struct wire_fds fds = { 0 };
	int r = wire_receive(wire, &message, &fds);

	return r < 0 ? r : fds.count ? fds.items[0] : (int)json_get_integer(message, "result");
}

int jail_helper_start(int jail_socket)
{
	int r = wire_pair(jail_thread.wire) ?: wire_pair(listening_thread.wire);

	if (r >= 0)
		r = jail_helper_pid = or_errno(fork());
	if (r == 0)
		run_jail_helper(jail_socket);

	close_fd(&jail_thread.wire[1]);
	close_fd(&listening_thread.wire[1]);
	if (r >= 0)
		r = receive_result(jail_thread.wire[0]);
	return r < 0 ? fail_errno(r, "the gate cannot enter the jail's network") : 0;
}

void jail_helper_stop(void)
{
	if (jail_helper_pid <= 0)
		return;
	shutdown(listening_thread.wire[0], SHUT_RDWR);
	process_wait(jail_helper_pid);
}

static int make_call(struct helper_thread *thread, struct helper_call call)
{
	pthread_mutex_lock(&thread->lock);
	int r = send(thread->wire[0], &call, sizeof(call), MSG_NOSIGNAL) < 0
			? last_error()
			: receive_result(thread->wire[0]);
	pthread_mutex_unlock(&thread->lock);
	return r;
}

int jail_helper_listen(uint32_t address, int port)
{
	return make_call(&listening_thread,
			 (struct helper_call){ TASK_LISTEN, { .far = address_v4(address, port) } });
}

int jail_helper_listen_locally(int family, int port)
{
	return make_call(&jail_thread,
			 (struct helper_call){ TASK_LISTEN, { .far = address_loopback(family, port) } });
}

int jail_helper_socket(int family)
{
	return make_call(&jail_thread,
			 (struct helper_call){ TASK_SOCKET, { .far = address_loopback(family, 0) } });
}

pid_t jail_helper_find_owner(const struct socket_ends *ends)
{
	pid_t pid = ends->protocol ? make_call(&jail_thread, (struct helper_call){ TASK_OWNER, *ends }) : 0;

	return pid > 0 ? pid : 0;
}
