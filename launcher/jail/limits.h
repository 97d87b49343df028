/* Enforces --memory and --pids on the jail, for services.c. Both are kept by a cgroup where the user may
 * make one; the kernel's count of processes per user namespace can stand in for the second. What cannot be
 * enforced is an error. */
#pragma once

#include "lib/base/json.h"

struct limits {
	int64_t memory;
	int64_t pids;
	/* The cgroup that holds them, or NULL. */
	char *cgroup;
};

/* The cgroup in which the caller may make one with @controller and move into it, or NULL. */
char *limits_find_delegated(const char *controller);
/* Describes the lack of one, for the option of the same name. */
int limits_refuse(const char *controller);

/* In this order: the supervisor opens; the builder enters, before it has namespaces; init holds, once it has
 * no capabilities; the supervisor closes, when the jail is empty, and that says if memory ran out. */
int limits_open(const json_t *policy, struct limits *out);
int limits_enter(const struct limits *limits);
int limits_hold(const struct limits *limits);
void limits_close(struct limits *limits);
