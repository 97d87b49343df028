/* Tells whether a variable names only paths that the jail lacks. Such a variable is left out of the jail's
 * environment, so that its tool falls back to a default that works. environment.c asks. */
#pragma once

#include "lib/policy/home_list.h"
#include "lib/policy/paths.h"

/* Set @policy and zero the rest. The lists and rules are loaded only if a variable needs them. */
struct path_variables {
	const json_t *policy;
	struct home_list *list;
	struct paths *paths;
};

void path_variables_free(struct path_variables *check);
bool variable_leads_nowhere(struct path_variables *check, const char *name, const char *value);
