/* Cursor's command is "agent", a name that other programs have too. For choosing a run's profile and
 * arguments. */
#pragma once

#include "lib/base/path.h"
#include "lib/base/spawn.h"

#define CURSOR_PROFILE "cursor-agent"

/* Its installer makes "agent" a link to a program that has the profile's name. */
static inline bool is_link_to_cursor(const char *command)
{
	if (!streq(path_name(command), "agent"))
		return false;

	auto_free char *found = strchr(command, '/') ? xstrdup(command) : spawn_find(command, NULL);
	auto_free char *real = found ? realpath(found, NULL) : NULL;
	return real && streq(path_name(real), CURSOR_PROFILE);
}
