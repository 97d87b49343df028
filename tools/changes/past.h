/* Lets a workspace show the session as it was at an earlier point, for `cowl apply --to`. Its change set then
 * holds what is still to apply of that state: what was applied or discarded since is no part of it. */
#pragma once

#include "tools/changes/changes.h"

/* Like workspace_look(), for the point that @text names. */
int workspace_look_back(struct workspace *workspace, const char *text);
void past_free(struct past **variable);

/* The point that was now when the workspace looked. */
int64_t workspace_present(const struct workspace *workspace);
/* " up to point 9 (turn-2)", which ends the words for an apply of that point. */
never_null char *past_label(const struct workspace *workspace);
/* For changes_load(): allows for the rewrites since the point, in the set's differences. */
int past_correct(struct changes *changes);
/* Whether the session's present base at @path has more than the host had at the point, as after a sync. */
bool past_base_has_moved(const struct workspace *workspace, const char *path);
/* Like view_base(), but where an earlier point has been applied since, it gives that version. */
const struct record *past_base(const struct workspace *workspace, const char *path);
