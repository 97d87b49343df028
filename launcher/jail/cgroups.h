/* Finds the cgroups in which the user may make one for the jail, and keeps the jail away from the others.
 * limits.c calls it. */
#pragma once

#include "lib/base/strings.h"

/* The folder of the caller's cgroup v2, or NULL. */
char *cgroup_own(void);
/* Splits the file @name of @cgroup. One that cannot be read gives nothing. */
void cgroup_read(const char *cgroup, const char *name, const char *separators, struct strings *out);
/* Whether the caller may make a cgroup in @cgroup and move into it. */
bool cgroup_is_writable(const char *cgroup);
/* The nearest such one, from the caller's own upwards, that hands down @controller; or NULL. */
char *cgroup_find_delegated(const char *controller);

/* Whether the caller is in a login session of systemd's, whose cgroup is root's. */
bool cgroup_is_login_session(void);
/* Asks the user's systemd to move the caller into a scope, which lies in cgroups of the user's. Returns
 * whether it has been moved within @seconds. */
bool cgroup_ask_for_scope(int seconds);

/* A nested namespace can mount the cgroups that the jail is in, and whoever owns one can freeze or starve all
 * its processes. These say whether the user owns such a cgroup or one below it. The first is for the host's
 * namespaces, the second for the jail's. */
bool cgroup_owns_version_1(void);
bool cgroup_owns_version_2(void);
