/* Limits the jail's memory and processes, for services.c. Both are kept by a cgroup where the user may make
 * one; the kernel's count of processes per user namespace can stand in for the second. A limit that was asked
 * for and cannot be enforced is an error. The others get a default, which holds where it can. */
#pragma once

#include <sys/types.h>

#include "lib/base/json.h"

struct limit {
	int64_t value;
	bool is_asked_for;
	bool is_in_cgroup;
};

struct limits {
	struct limit memory;
	struct limit pids;
	/* The jail's own cgroup, or NULL. */
	char *cgroup;
	bool is_entered;
	bool owns_version_1;
	/* How many bytes the run leaves free on the disk that holds the session. */
	int64_t keep_free;
};

/* Whether --memory would work here: 0, or -errno, described. It may move the caller to another cgroup. */
int limits_check_memory(void);

/* In this order: the supervisor opens, and forks the builder; that enters, before it has namespaces; init
 * shields the host, with the jail's /proc, and holds, once it has no capabilities; the supervisor closes,
 * when the jail is empty, and that says if memory ran out. */
int limits_open(const json_t *policy, struct limits *limits);
pid_t limits_fork(struct limits *limits);
int limits_enter(struct limits *limits);
int limits_shield_host(const struct limits *limits, int proc_fd);
int limits_hold(const struct limits *limits);
void limits_close(struct limits *limits);
