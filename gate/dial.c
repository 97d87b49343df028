#include "gate/dial.h"

#include "gate/classify.h"
#include "gate/jail_helper.h"
#include "gate/jobs.h"
#include "gate/lookup.h"
#include "gate/parse/http.h"
#include "gate/server.h"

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
	struct event *tunnel;
	struct buf proxy_answer;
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
	abandon(&dial->tunnel);
	buf_free(&dial->proxy_answer);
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

	finish(dial, (struct dial_result){ -1, .failure = failure });
}

static void on_proxy_answer(int fd, short what, void *context)
{
	struct dial *dial = context;
	struct http_head head;
	char bytes[1024];
	bool complete = false;

	/* Only peeks at first: what follows the answer is the server's. */
	ssize_t length = recv(fd, bytes, sizeof(bytes), MSG_PEEK);
	if (length < 0 && errno == EAGAIN)
		return;
	if (length > 0)
		length = http_gather_head(&dial->proxy_answer, bytes, length, &complete);
	if (length <= 0 || recv(fd, bytes, length, 0) != length) {
		give_up(dial, "no answer");
		return;
	}
	if (!complete)
		return;

	int status = http_parse_head(&dial->proxy_answer, &head) ?: http_status(&head);
	auto_free char *why = status < 0 ? xstrdup("malformed answer") : xformat("status %d", status);
	if (status / 100 == 2)
		finish(dial, (struct dial_result){ take_socket(&dial->tunnel) });
	else
		give_up(dial, why);
}

static void ask_for_tunnel(struct dial *dial, int fd)
{
	const struct dial_request *request = &dial->request;
	auto_buf struct buf text = { 0 };

	buf_printf(&text, "CONNECT %s:%d HTTP/1.1\r\nHost: %s:%d\r\n", request->host, request->port,
		   request->host, request->port);
	if (*request->proxy->login)
		buf_printf(&text, "Proxy-Authorization: %s\r\n", request->proxy->login);
	buf_puts(&text, "\r\n");

	dial->tunnel = server_watch(fd, EV_READ, on_proxy_answer, dial);
	if (send(fd, text.data, text.length, MSG_NOSIGNAL) != (ssize_t)text.length)
		give_up(dial, "it hung up");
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
	if (dial->request.proxy && dial->request.port != 80)
		ask_for_tunnel(dial, fd);
	else
		finish(dial, (struct dial_result){ fd });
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
		finish(dial, (struct dial_result){ -1, refusal });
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

	*dial = (struct dial){ *request, done, context, .timer = server_watch(-1, 0, on_timer, dial) };
	snprintf(dial->looked_up, sizeof(dial->looked_up), "%s",
		 request->proxy ? request->proxy->host : request->host);

	if (request->destination != TO_NAME)
		dial->addresses =
			(struct addresses){ { address_loopback(AF_INET, 0), address_loopback(AF_INET6, 0) },
					    2 };
	else if (request->proxy && request->proxy->unusable)
		dial->failure = "only an http:// proxy with a name or an IPv4 address can be used";
	else
		dial->is_looking_up = !lookup_recall(dial->looked_up, &dial->addresses);

	if (dial->is_looking_up)
		job_start(QUEUE_LOOKUPS, look_up, on_looked_up, dial);
	else
		event_active(dial->timer, EV_TIMEOUT, 0);
	return dial;
}
