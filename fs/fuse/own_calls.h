/* Calls that the daemon itself makes through the mount, for warmer.c and watchers.c. Their threads have a
 * descriptor table of their own, so they must call nothing of the tree that might use one, not even
 * node_unpin(). */
#pragma once

#include <sys/syscall.h>
#include <unistd.h>

#include "lib/base/alloc.h"

/* Not close(): ThreadSanitizer knows one descriptor table, and would take this for another thread's. */
static inline void close_in_own_table(const int *fd)
{
	if (*fd >= 0)
		syscall(SYS_close, *fd);
}

#define auto_close_own auto_with(close_in_own_table)
