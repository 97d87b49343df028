/* Freezes a repository, for fs/tree/git.c and the verbs. Its HEAD, index and refs are one unit: the
 * session has all of them as they were at one moment, or follows the host in all. A commit from a stale
 * index onto a newer HEAD would delete the user's work. */
#pragma once

#include <stdbool.h>

/* Whether @name, a path relative to a git directory, is part of the unit. Lock files are not. */
bool git_unit_has(const char *name);
