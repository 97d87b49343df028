/* A session that exists only while its maker does, for `cowl exec --rm`, `cowl bisect` and `cowl apply
 * --verify`. No list shows it, it never becomes current, and its runs share no file with the host.
 *
 * A process of its own deletes it, so that happens after a kill too. If that one is killed as well, whoever
 * next lists or creates a session does it. */
#pragma once

#include "lib/session/session.h"

/* Start it as { 0 }. */
struct throwaway {
	/* Empty and locked at first. */
	struct session *session;
	/* Deletes the session once @alive_fd is closed. */
	pid_t remover;
	int alive_fd;
};

/* Its name is made from that of @parent, for messages. */
int throwaway_begin(const struct session *parent, struct throwaway *throwaway);
/* Ends what runs in it, and returns when it is gone. */
void throwaway_end(struct throwaway *throwaway);

/* No name that a user can give a session is one of these. */
bool name_is_throwaway(const char *name);
/* Deletes those whose removers are gone. */
void throwaways_sweep(const struct project *project);
