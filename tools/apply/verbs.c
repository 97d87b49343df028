#include "tools/verbs.h"

const struct verb *const apply_verbs[] = {
	NULL,
};
