/* The verbs that cowl-review carries out, for the table in tools/main.c. */
#pragma once

#include "lib/base/verb.h"

extern const struct verb checkpoint_verb;
extern const struct verb rollback_verb;
extern const struct verb revert_verb;
extern const struct verb bisect_verb;
extern const struct verb fork_verb;
extern const struct verb mount_verb;
extern const struct verb export_verb;
extern const struct verb import_verb;
extern const struct verb gc_verb;
extern const struct verb hooks_verb;
extern const struct verb note_verb;
extern const struct verb news_verb;
extern const struct verb list_verb;
extern const struct verb status_verb;
extern const struct verb diff_verb;
extern const struct verb log_verb;
extern const struct verb turns_verb;
extern const struct verb blame_verb;
extern const struct verb summary_verb;
extern const struct verb review_verb;
extern const struct verb apply_verb;
extern const struct verb discard_verb;
extern const struct verb undo_verb;
extern const struct verb sync_verb;
extern const struct verb recover_verb;
extern const struct verb identify_verb;
extern const struct verb tie_verb;
extern const struct verb host_head_verb;
extern const struct verb switch_verb;
extern const struct verb rename_verb;
extern const struct verb overview_verb;
