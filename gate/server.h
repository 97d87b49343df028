/* The state and the event loop that all files of the gate share. One thread runs its event loop and owns
 * all state; what may block goes through jobs.h. */
#pragma once

#include <event2/event.h>

#include "gate/proxy.h"
#include "gate/secrets.h"

struct gate_server {
	const struct session *session;
	struct event_base *loop;
	struct hosts rules;
	struct secrets secrets;
	struct proxies proxies;
	/* The jail has ended. What it sent is still delivered. */
	bool stopping;
};

extern struct gate_server server;

/* Calls @callback for as long as @what holds for @fd; with no descriptor, makes a timer that is not set yet.
 */
struct event *server_watch(int fd, short what, event_callback_fn callback, void *context);
void timer_set(struct event *timer, int milliseconds);
void event_drop(struct event **event);

struct listener;

/* Takes over the socket @fd, and hands each connection, non-blocking, to @accepted. */
struct listener *listener_add(int fd, void (*accepted)(int fd, void *context), void *context);
void listener_remove(struct listener *listener);
/* Takes the connections that wait now, and no later ones. */
void listeners_finish(void);
