#include "gate/browser_login.h"

#include <limits.h>

#include "gate/jobs.h"
#include "gate/ports.h"
#include "gate/server.h"
#include "lib/ask/ask.h"
#include "lib/net/sockets.h"

#define LOGIN_MS (10 * 60 * 1000)
/* Only a port that the kernel might have picked, so that the jail cannot pose as a service of the host. */
#define LOWEST_PORT 32768

static struct event *expiry;
static bool is_asking;

int login_callback_port(const char *address, const struct hosts *rules)
{
	auto_strings struct strings parameters = { 0 };
	struct url page, callback;

	for (const char *at = address; *at; at++) {
		if ((unsigned char)*at <= ' ' || (unsigned char)*at > '~')
			return -EINVAL;
	}
	if (!after_prefix(address, "https://") || url_parse(address, &page) < 0 || page.login_length ||
	    !hosts_decide(rules, page.host, page.port ?: 443).allowed)
		return -EINVAL;

	strings_split(&parameters, page.rest, "?&#");
	strings_foreach(parameter, &parameters) {
		const char *value = after_prefix(*parameter, "redirect_uri=");
		auto_free char *target = value ? url_decode(value, strlen(value)) : NULL;

		if (target && url_parse(target, &callback) >= 0 && host_is_local(callback.host) &&
		    callback.port)
			return callback.port;
	}
	return -EINVAL;
}

static void unpublish(int unused, short what, void *context)
{
	ports_remove_listeners(PORT_OF_LOGIN);
}

/* Only the latest login is relayed. */
static void publish(int port)
{
	int fds[2];

	unpublish(-1, 0, NULL);
	if (port < LOWEST_PORT || socket_listen_locally(port, fds) < 0)
		return;
	for (size_t i = 0; i < countof(fds) && fds[i] >= 0; i++)
		ports_add_listener(ROLE_BROWSER, port, fds[i]);
	timer_set(expiry, LOGIN_MS);
}

static void offer_page(void *address)
{
	ask(server.session, &(struct question){ QUESTION_LOGIN, address });
}

static void on_offered(void *address)
{
	is_asking = false;
	free(address);
}

static void on_address(int fd, short what, void *unused)
{
	/* A write of this size arrives in one piece. */
	char text[PIPE_BUF + 1] = "";

	if (read(fd, text, PIPE_BUF) <= 0)
		return;
	text[strcspn(text, "\n")] = '\0';

	int port = login_callback_port(text, &server.rules);
	if (port < 0 || server.stopping)
		return;
	publish(port);
	if (!is_asking)
		job_start(QUEUE_QUESTIONS, offer_page, on_offered, xstrdup(text));
	is_asking = true;
}

void login_serve(int fd)
{
	expiry = server_watch(-1, 0, unpublish, NULL);
	server_watch(fd, EV_READ, on_address, NULL);
}
