/* Starts and stops a running session's daemon, gate and jail in the right order, for the supervisor. */
#pragma once

#include "launcher/jail/jail.h"

struct services {
	struct session *session;
	const json_t *policy;
	pid_t daemon;
	int daemon_fd;
	struct jail jail;
	struct gate *gate;
	/* Whether the run was started from a terminal. */
	bool has_terminal;
	struct inside inside;
	struct limits limits;
	/* When, or 0. */
	int64_t asked_to_stop;
};

#define SERVICES_INIT(of)                                                                                    \
	{                                                                                                    \
		.session = (of), .daemon_fd = -EBADF, .jail = JAIL_INIT, .inside.listen_fd = -EBADF          \
	}

/* The session must be locked. On success the jail is ready for its first leader. */
int services_start(struct services *services, const json_t *policy);
/* Describes the end of a daemon whose wire has closed. */
int services_lost_daemon(struct services *services);
/* Sends SIGTERM to the jail, for `cowl stop`. A daemon that is stuck then gets less time before it is killed.
 */
void services_ask_to_stop(struct services *services);
/* Ends whatever was started, and adds the daemon's last reply to @report. Returns @error, the reason for
 * stopping, with its description kept; if that is 0, its own result. */
int services_stop(struct services *services, int error, json_t *report);
