/* Earlier versions of shared files, which the daemon keeps and `cowl restore` brings back. The version from
 * before a run lies in that session's folder and goes only with it. The latest small ones also lie in the
 * project's folder. None is in a fork or an export. */
#pragma once

#include "lib/session/session.h"

#define SHARED_VERSIONS_KEPT 8
#define SHARED_SIZE_LIMIT (4L * 1024 * 1024)

struct shared_version {
	/* Its bytes are the first @length of this file, which later versions may have made longer. */
	char *file;
	int64_t length;
	/* When it was replaced, in nanoseconds. */
	int64_t time;
	bool before_run;
};

struct shared_versions {
	struct shared_version *items;
	size_t count;
};

#define auto_shared_versions auto_with(shared_versions_free)
void shared_versions_free(struct shared_versions *versions);

/* Both keep what the host's @path holds now, unless it is missing or empty, and store no bytes twice in a
 * row. */
int shared_keep_before_run(const struct session *session, const char *path);
/* Only if it has at most @limit bytes. The oldest past SHARED_VERSIONS_KEPT goes. */
int shared_keep_latest(const struct project *project, const char *path, int64_t limit);
bool session_keeps_shared_versions(const struct session *session);

/* Gives the versions of @path that any project has kept, newest first. */
void shared_versions_find(const struct project *project, const char *path, struct shared_versions *out);
