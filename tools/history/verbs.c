#include "tools/verbs.h"

const struct verb *const history_verbs[] = {
	NULL,
};
