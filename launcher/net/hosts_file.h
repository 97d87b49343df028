/* Makes the /etc/hosts of a jail with a network of its own, for enter.c. */
#pragma once

#include "lib/base/alloc.h"

/* The host's names for loopback, so that each gives the addresses that it gives outside. All other names are
 * the gate's to answer. Call it in the host's network namespace. */
never_null char *hosts_file_make(void);
