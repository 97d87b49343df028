/* Which files git tracks on the host, in the project's repository, one nested in it, or one elsewhere. A
 * tracked file is no secret, so the rules for paths ask here. Any thread may; an index is read when it is
 * first needed. */
#pragma once

#include "lib/base/buf.h"
#include "lib/base/host_id.h"

struct tracked;

/* Reads nothing yet. Callers with the same folders share one, and each frees it. */
never_null struct tracked *tracked_new(const char *project, const char *home);
void tracked_free(struct tracked *tracked);

enum tracking {
	TRACKING_NO_REPOSITORY,
	TRACKING_UNTRACKED,
	/* Its size or time is not what git noted. */
	TRACKING_EDITED,
	TRACKING_CLEAN,
};

/* For the file at @path, which is as @file says. */
enum tracking tracked_state(struct tracked *tracked, const char *path, const struct host_id *file);
/* Whether an index that has been read notes the file as it is now. It costs no system call, so ask it before
 * tracked_state(), which looks for the repository each time. */
bool tracked_was_clean(struct tracked *tracked, const char *path, const struct host_id *file);
/* Whether the index lists @path or something below it. */
bool tracked_has(struct tracked *tracked, const char *path);
/* The same for the project's own index, as it was when it was last read. It costs no system call either. */
bool tracked_lately_had(struct tracked *tracked, const char *path);
/* Whether the project tracks a file with the name and the bytes of the one at @path. */
bool tracked_has_original(struct tracked *tracked, const char *path);
