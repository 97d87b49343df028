#include "gate/server.h"

#include <fcntl.h>

#include "lib/base/hash.h"

#define ACCEPTS_AT_ONCE 64
#define OUT_OF_DESCRIPTORS_MS 100

struct listener {
	int fd;
	struct event *ready;
	struct event *pause;
	void (*accepted)(int fd, void *context);
	void *context;
	struct listener *prev, *next;
};

struct gate_server server;
static struct listener *listeners;

struct event *server_watch(int fd, short what, event_callback_fn callback, void *context)
{
	struct event *event = event_new(server.loop, fd, fd < 0 ? 0 : what | EV_PERSIST, callback, context);

	if (!event || (fd >= 0 && event_add(event, NULL) < 0))
		out_of_memory();
	return event;
}

void timer_set(struct event *timer, int milliseconds)
{
	evtimer_add(timer, (&(struct timeval){ milliseconds / 1000, milliseconds % 1000 * 1000L }));
}

void event_drop(struct event **event)
{
	if (*event)
		event_free(take(*event));
}

static void on_connection(int listen_fd, short what, void *context)
{
	struct listener *listener = context;

	for (int i = 0; i < ACCEPTS_AT_ONCE; i++) {
		int fd = accept4(listen_fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);

		if (fd < 0 && errno != EAGAIN && errno != ECONNABORTED) {
			event_del(listener->ready);
			timer_set(listener->pause, OUT_OF_DESCRIPTORS_MS);
		}
		if (fd < 0)
			return;
		listener->accepted(fd, listener->context);
	}
}

static void on_pause_over(int unused, short what, void *context)
{
	event_add(((struct listener *)context)->ready, NULL);
}

struct listener *listener_add(int fd, void (*accepted)(int fd, void *context), void *context)
{
	struct listener *listener = xalloc(sizeof(*listener));

	fcntl(fd, F_SETFL, O_NONBLOCK);
	*listener = (struct listener){ fd, server_watch(fd, EV_READ, on_connection, listener),
				       server_watch(-1, 0, on_pause_over, listener), accepted, context };
	DL_APPEND(listeners, listener);
	return listener;
}

void listener_remove(struct listener *listener)
{
	DL_DELETE(listeners, listener);
	event_free(listener->ready);
	event_free(listener->pause);
	close(listener->fd);
	free(listener);
}

void listeners_finish(void)
{
	struct listener *listener;

	DL_FOREACH(listeners, listener) {
		on_connection(listener->fd, EV_READ, listener);
		event_del(listener->ready);
		event_del(listener->pause);
	}
}
