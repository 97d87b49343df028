/* Finds the user's logins to package registries and to GitHub, which the gate adds to requests in the jail's
 * stead. host_presets.c calls it for each "logins" line of data/hosts.
 *
 * A login is {"host", "port", "plain", "path", "authorization", "variable", "for_writes"}: where it may go,
 * whether also without TLS, a glob, the header's value, a variable that a client wants to see set, and
 * whether requests other than downloads get it too. */
#pragma once

#include "lib/base/json.h"
#include "lib/policy/hosts.h"

/* Appends to @logins those in @text, a file of the kind @format. @hosts are the preset's, as HOST[:PORT]. */
void logins_find(const char *format, const char *text, const struct strings *hosts, json_t *logins);
/* The same for the USER:PASSWORD of an address. */
void logins_take_from_url(const struct url *url, json_t *logins);
/* The same for the token that `gh` or git's credential helper has. Programs below @untrusted are not run. */
void logins_find_github(const char *untrusted, json_t *logins);
