/* The half of change_inspect() that compares a change with the host. */
#pragma once

#include "tools/changes/changes.h"

/* Sets host, conflict_reason and host_hidden. */
int compare_with_host(struct changes *changes, struct change *change);
