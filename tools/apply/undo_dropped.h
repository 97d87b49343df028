/* Gives a session back the versions that a discard dropped, or that lost a conflict in an apply, at paths
 * where it has worked since. edit_take_back() passes over those. */
#pragma once

#include "tools/apply/undo_session.h"

/* Call it after edit_take_back(). -EDECISION if a dropped version does not merge with the later work. */
int restore_dropped(struct edit *edit, const struct session_undo *undo);
