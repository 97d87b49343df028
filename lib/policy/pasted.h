/* Shows the jail a file whose path the user has pasted, read-only and until the run ends. Unlike `cowl
 * allow`, that lifts no rule: what is hidden stays so, and tokens are cut out as from any file of settings.
 */
#pragma once

#include "lib/policy/paths.h"
#include "lib/session/session.h"

/* The rule and the list in the policy. */
#define RULE_PASTED "pasted"

struct pasted_file {
	/* With links resolved. */
	char *path;
	/* Whether the policy has changed for it. */
	bool is_new;
	enum scrub scrub;
};

/* Adds the absolute @path to the policy.json of the running @session, and tells no program. Returns 1 if the
 * jail has the file only because it was pasted, now or earlier; 0 if it needs nothing, or @path is no regular
 * file; and -EPERM, described, if it is kept from the jail. @out starts as { 0 }, and the caller frees its
 * path. */
int policy_add_pasted(const struct session *session, const char *path, struct pasted_file *out);
