#include "gate/jail_helper.h"

#include <fcntl.h>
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

/* An order is this struct, as it is. The reply is a wire message, {"result": N}, with any descriptor. */
struct order {
	enum task task;
	struct socket_ends ends;
};

/* Each desk is a thread of the jail helper, which stays in one network namespace. */
struct desk {
	pthread_mutex_t lock;
	int wire[2];
};

static struct desk jail_desk = { PTHREAD_MUTEX_INITIALIZER, { -1, -1 } };
static struct desk listening_desk = { PTHREAD_MUTEX_INITIALIZER, { -1, -1 } };
static pid_t jail_helper_pid;

static int reply(int wire, int result, bool is_descriptor)
{
	auto_json json_t *message = json_pack("{si}", "result", result);
	auto_with(wire_fds_close) struct wire_fds fds = { { result }, is_descriptor && result >= 0 };

	return wire_send(wire, message, &fds);
}

static void *serve_desk(void *context)
{
	int wire = ((struct desk *)context)->wire[1];
	struct order order;

	while (TEMP_FAILURE_RETRY(recv(wire, &order, sizeof(order), 0)) == sizeof(order)) {
		if (order.task == TASK_LISTEN)
			reply(wire, socket_listen(order.ends.far, SOCK_STREAM), true);
		else if (order.task == TASK_SOCKET)
			reply(wire, socket_open(order.ends.far.any.sa_family, SOCK_STREAM), true);
		else
			reply(wire, owner_find(&order.ends), false);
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

static int open_desks(int jail_socket)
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

	int r = -pthread_create(&thread, NULL, serve_desk, &listening_desk);
	if (r >= 0)
		r = or_errno(setns(network, CLONE_NEWNET));
	return r < 0 ? r : confine(&(struct confinement){ .calls = CALLS_NETWORK_HELPER });
}

static _Noreturn void run_jail_helper(int jail_socket)
{
	int last = (jail_desk.wire[1] > listening_desk.wire[1] ? jail_desk : listening_desk).wire[1];

	/* Sockets that it kept would stay open after the gate's death. */
	for (int fd = STDERR_FILENO + 1; fd < last; fd++) {
		if (fd != jail_socket && fd != jail_desk.wire[1] && fd != listening_desk.wire[1])
			close(fd);
	}

	int r = open_desks(jail_socket);
	close(jail_socket);
	if (reply(jail_desk.wire[1], r, false) >= 0 && r >= 0)
		serve_desk(&jail_desk);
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
	int r = wire_pair(jail_desk.wire) ?: wire_pair(listening_desk.wire);

	if (r >= 0)
		r = jail_helper_pid = or_errno(fork());
	if (r == 0)
		run_jail_helper(jail_socket);

	close_fd(&jail_desk.wire[1]);
	close_fd(&listening_desk.wire[1]);
	if (r >= 0)
		r = receive_result(jail_desk.wire[0]);
	return r < 0 ? fail_errno(r, "the gate cannot enter the jail's network") : 0;
}

void jail_helper_stop(void)
{
	if (jail_helper_pid <= 0)
		return;
	shutdown(listening_desk.wire[0], SHUT_RDWR);
	process_wait(jail_helper_pid);
}

static int send_order(struct desk *desk, struct order order)
{
	pthread_mutex_lock(&desk->lock);
	int r = send(desk->wire[0], &order, sizeof(order), MSG_NOSIGNAL) < 0 ? last_error()
									     : receive_result(desk->wire[0]);
	pthread_mutex_unlock(&desk->lock);
	return r;
}

int jail_helper_listen(uint32_t address, int port)
{
	return send_order(&listening_desk,
			  (struct order){ TASK_LISTEN, { .far = address_v4(address, port) } });
}

int jail_helper_socket(int family)
{
	return send_order(&jail_desk, (struct order){ TASK_SOCKET, { .far = address_loopback(family, 0) } });
}

pid_t jail_helper_find_owner(const struct socket_ends *ends)
{
	pid_t pid = ends->protocol ? send_order(&jail_desk, (struct order){ TASK_OWNER, *ends }) : 0;

	return pid > 0 ? pid : 0;
}
