#include "tools/verbs/verbs.h"

#include "tools/verbs.h"

const struct verb *const history_verbs[] = {
	&checkpoint_verb, &rollback_verb, &revert_verb, &fork_verb, &mount_verb,
	&import_verb,     &hooks_verb,    &export_verb, &gc_verb,   NULL,
};
