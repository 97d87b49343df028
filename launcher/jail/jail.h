/* The jail: its namespaces, its tree and its pid 1.
 *
 *   supervisor ─ fork ─► builder    enters the namespaces, mounts FUSE, forks init and exits
 *                        init       builds the tree, drops every right, then forks a leader for each client
 *                        leader     runs one command on a terminal of its own (leader.h)
 *
 * Init ends when its wire to the supervisor closes, and the kernel then ends all the others.
 */
#pragma once

#include "launcher/inside/inside.h"
#include "launcher/jail/layout.h"
#include "launcher/jail/limits.h"
#include "launcher/net/start.h"
#include "lib/base/wire.h"

struct jail_plan {
	const struct session *session;
	const json_t *policy;
	const struct layout *layout;
	struct limits *limits;
	const struct gate *gate;
	const struct inside *inside;
	/* The wire to the daemon, which the jail must not keep open. */
	int daemon_fd;
	/* After which the jail numbers its processes. */
	pid_t last_pid;
};

struct jail {
	/* A child of the caller, or 0. */
	pid_t init;
	int wire_fd;
	/* Its mount namespace, and a descriptor that polls POLLPRI when the mounts in it change. */
	int namespace_fd;
	int mounts_fd;
	/* Its root, through which the host can put a file in its /tmp or /run. */
	int root_fd;
};

#define JAIL_INIT                                                                                            \
	{                                                                                                    \
		0, -EBADF, -EBADF, -EBADF, -EBADF                                                            \
	}

/* Starts building it, and gives /dev/fuse, which must be served for that to finish, and the root of its
 * mount. */
int jail_start(const struct jail_plan *plan, struct jail *jail, struct wire_fds *ret_fuse);
/* Returns once the jail is whole and locked, or with the reason why it is not. */
int jail_wait_ready(const struct jail *jail);

/* Starts a leader that talks on @client_fd. */
int jail_admit(const struct jail *jail, int client_fd);
/* Call it when the mounts change. The host takes a cover away by replacing the file beneath it, as a laptop
 * does with resolv.conf on each new network; this puts the gate's files back. */
int jail_mend(const struct jail *jail, const struct gate *gate);
/* Sends SIGTERM to every process. */
void jail_terminate(const struct jail *jail);
/* The same, and returns when all have ended or @grace_ms have passed. */
void jail_wind_down(const struct jail *jail, int grace_ms);
/* Describes why init has ended unasked. */
int jail_lost(const struct jail *jail);
/* Kills every process, and returns when all are gone. Harmless if it never started. */
void jail_end(struct jail *jail);
