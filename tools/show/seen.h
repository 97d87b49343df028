/* Remembers which version of each file the user has seen, for the review screen and `cowl diff --unseen`.
 * The session's folder keeps the point at which it was seen, and history has the bytes. */
#pragma once

#include "tools/changes/changes.h"

enum seen_state {
	SEEN_NEVER,
	/* It has changed since. */
	SEEN_EARLIER,
	SEEN_AS_IT_IS,
};

/* Start it as { 0 }. */
struct seen_files {
	struct changes *changes;
	struct seen_file *table;
};

/* Reads what was seen, and compares it with the session's net change. Call it again whenever that has been
 * loaded anew. A missing or damaged file means that nothing was seen. Describes failure. */
int seen_load(struct seen_files *seen, struct changes *changes);
int seen_save(const struct seen_files *seen);
void seen_free(struct seen_files *seen);

/* A change that has no line of its own goes with its whole folded folder, which is never SEEN_EARLIER. */
enum seen_state seen_state(const struct seen_files *seen, const struct change *change);
void seen_set(struct seen_files *seen, const struct change *change, bool is_seen);
/* @change from the version that was seen on. If history no longer holds that, it is @change itself. */
struct change seen_since(const struct seen_files *seen, const struct change *change);
/* Adds the paths that were seen changed, and whose change the session has taken back since. */
void seen_taken_back(const struct seen_files *seen, struct strings *out);
void seen_forget_taken_back(struct seen_files *seen);
/* All that differs from what was seen, those paths included. It points into @seen and its change set. */
void seen_differences(const struct seen_files *seen, struct differences *ret);
