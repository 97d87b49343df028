/* The verbs of this folder, each in the file of its name. */
#pragma once

#include "lib/base/verb.h"

extern const struct verb checkpoint_verb;
extern const struct verb rollback_verb;
extern const struct verb revert_verb;
extern const struct verb fork_verb;
extern const struct verb mount_verb;
extern const struct verb export_verb;
extern const struct verb import_verb;
extern const struct verb gc_verb;
extern const struct verb hooks_verb;
