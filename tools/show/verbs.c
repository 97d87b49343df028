#include "tools/verbs.h"

const struct verb *const show_verbs[] = {
	NULL,
};
