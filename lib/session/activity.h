/* Tells a process that is at work from one that only waits, for daemon.c, which renews a lease only for the
 * first. */
#pragma once

#include <stdint.h>

/* A number that changes while this process, or any that it has started, computes or waits for a disk. The
 * calling thread does not count. Where /proc does not tell, it changes too. */
uint64_t own_activity(void);
