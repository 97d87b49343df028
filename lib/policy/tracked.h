/* Which of the project's files git tracks on the host, in its own repository or one nested in it. */
#pragma once

#include "lib/base/alloc.h"

struct tracked;

/* Reads nothing yet. */
never_null struct tracked *tracked_new(const char *project);
void tracked_free(struct tracked *tracked);
/* Whether the index lists @path or something below it. Any thread may ask; an index is read when it is first
 * needed and whenever it has been replaced. */
bool tracked_has(struct tracked *tracked, const char *path);
