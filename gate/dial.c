#include "gate/dial.h"

#include "gate/classify.h"
#include "gate/jail_helper.h"
#include "gate/jobs.h"
#include "gate/lookup.h"
#include "gate/server.h"
#include "gate/tunnel.h"

/* After this the next address is tried alongside, so that a broken IPv6 route costs little. */
#define HEAD_START_MS 250

struct dial {
	struct dial_request request;
	void (*done)(const struct dial_result *result, void *context);
	void *context;

	/* A copy, since a lookup may outlast the request. */
	char looked_up[HOST_NAME_SIZE];
	bool is_looking_up;
	const char *failure;
	struct addresses addresses;
	struct event *attempts[MOST_ADDRESSES];
	size_t tried;
	struct event *timer;
	/* The winning attempt, while the proxy's answer is read. */
	struct event *tunnel_event;
	struct tunnel tunnel;
};

static int take_socket(struct event **attempt)
{
	int fd = *attempt ? event_get_fd(*attempt) : -EBADF;

	event_drop(attempt);
	return fd;
}

static void abandon(struct event **attempt)
{
	int fd = take_socket(attempt);

	close_fd(&fd);
}

static void stop_trying(struct dial *dial)
{
	for (size_t i = 0; i < dial->tried; i++)
		abandon(&dial->attempts[i]);
	event_drop(&dial->timer);
}

void dial_cancel(struct dial *dial)
{
	dial->done = NULL;
	if (dial->is_looking_up)
		return;
	stop_trying(dial);
	event_drop(&dial->tunnel_event);
	tunnel_free(&dial->tunnel);
	free(dial);
}

static void finish(struct dial *dial, struct dial_result result)
{
	dial->done(&result, dial->context);
	dial_cancel(dial);
}

static void give_up(struct dial *dial, const char *why)
{
	auto_free char *failure = xformat("%s%s", dial->request.proxy ? "proxy: " : "", why);

	finish(dial, (struct dial_result){ { -1 }, .failure = failure });
}

static void on_tunnel_ready(int fd, short what, void *context)
{
	struct dial *dial = context;
	int r = tunnel_advance(&dial->tunnel);
	struct dial_result result = { dial->tunnel.stream };

	if (r == -EPROTO)
		give_up(dial, dial->tunnel.failure);
	if (r < 0)
		return;
	event_drop(&dial->tunnel_event);
	dial->tunnel.stream = (struct stream){ -1 };
	result.stream.written = 0;
	finish(dial, result);
}

static void ask_for_tunnel(struct dial *dial, int fd)
{
	dial->tunnel = (struct tunnel){
		{ fd }, dial->request.proxy, dial->request.host, dial->request.port, dial->request.is_http
	};
	dial->tunnel_event = server_watch(fd, EV_READ | EV_WRITE | EV_ET, on_tunnel_ready, dial);
}

static void try_next(struct dial *dial);

static void on_attempt_over(int fd, short what, void *context)
{
	struct dial *dial = context;
	struct event **attempt = dial->attempts;
	int error = EIO;

	while (!*attempt || event_get_fd(*attempt) != fd)
		attempt++;
	getsockopt(fd, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){ sizeof(error) });
	if (error) {
		dial->failure = strerrordesc_np(error);
		abandon(attempt);
		try_next(dial);
		return;
	}

	event_drop(attempt);
	stop_trying(dial);
	if (dial->request.proxy)
		ask_for_tunnel(dial, fd);
	else
		finish(dial, (struct dial_result){ { fd } });
}

static int start_attempt(struct dial *dial, union address *address)
{
	const struct dial_request *request = &dial->request;
	int family = address->any.sa_family;
	auto_close int fd = request->destination == TO_JAILS_LOCALHOST ? jail_helper_socket(family)
								       : socket_open(family, SOCK_STREAM);

	if (fd < 0)
		return fd;
	address_set_port(address, request->proxy ? request->proxy->port : request->port);
	if (connect(fd, &address->any, address_length(address)) < 0 && errno != EINPROGRESS)
		return last_error();
	return take_fd(&fd);
}

static void try_next(struct dial *dial)
{
	while (dial->tried < dial->addresses.count) {
		size_t index = dial->tried++;
		int fd = start_attempt(dial, &dial->addresses.items[index]);

		if (fd >= 0) {
			dial->attempts[index] = server_watch(fd, EV_WRITE, on_attempt_over, dial);
			timer_set(dial->timer, HEAD_START_MS);
			return;
		}
		dial->failure = dial->failure ?: strerrordesc_np(-fd);
	}
	for (size_t i = 0; i < dial->tried; i++) {
		if (dial->attempts[i])
			return;
	}
	give_up(dial, dial->failure ?: "no address");
}

/* The very addresses that are checked here are connected to, so a second lookup cannot swap them. */
static const char *find_refusal(const struct dial *dial)
{
	const char *refusal = NULL;

	if (dial->request.destination != TO_NAME || dial->request.proxy)
		return NULL;
	for (size_t i = 0; i < dial->addresses.count && !refusal; i++)
		refusal = address_refusal(&dial->addresses.items[i], dial->request.by_wildcard);
	return refusal;
}

static void on_timer(int unused, short what, void *context)
{
	struct dial *dial = context;
	const char *refusal = find_refusal(dial);

	if (refusal)
		finish(dial, (struct dial_result){ { -1 }, refusal });
	else
		try_next(dial);
}

static void look_up(void *context)
{
	struct dial *dial = context;

	dial->failure = lookup(dial->looked_up, &dial->addresses);
}

static void on_looked_up(void *context)
{
	struct dial *dial = context;

	dial->is_looking_up = false;
	if (dial->done)
		on_timer(-1, EV_TIMEOUT, dial);
	else
		dial_cancel(dial);
}

struct dial *dial_start(const struct dial_request *request,
			void (*done)(const struct dial_result *result, void *context), void *context)
{
	struct dial *dial = xalloc(sizeof(*dial));

	*dial = (struct dial){ *request, done, context, .timer = server_watch(-1, 0, on_timer, dial),
			       .tunnel.stream.fd = -1 };
	snprintf(dial->looked_up, sizeof(dial->looked_up), "%s",
		 request->proxy ? request->proxy->host : request->host);

	if (request->destination != TO_NAME)
		dial->addresses =
			(struct addresses){ { address_loopback(AF_INET, 0), address_loopback(AF_INET6, 0) },
					    2 };
	else if (request->proxy && request->proxy->kind == PROXY_UNUSABLE)
		dial->failure = "only an http://, https:// or socks5:// proxy with a name or an IPv4 address "
				"can be used";
	else
		dial->is_looking_up = !lookup_cached(dial->looked_up, &dial->addresses);

	if (dial->is_looking_up)
		job_start(QUEUE_LOOKUPS, look_up, on_looked_up, dial);
	else
		event_active(dial->timer, EV_TIMEOUT, 0);
	return dial;
}
