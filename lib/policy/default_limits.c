#include "lib/policy/default_limits.h"

#include <sys/param.h>

#include "lib/base/cleanup.h"

#define FEWEST_PIDS 1024
#define MOST_PIDS 16384

int64_t machine_memory(void)
{
	return sysconf(_SC_PHYS_PAGES) * (int64_t)sysconf(_SC_PAGESIZE);
}

int64_t default_limit(const char *key)
{
	if (streq(key, "memory"))
		return machine_memory() / 4 * 3;
	/* One for each MiB is well below what systemd allows a user, so the desktop can still start programs.
	 */
	return streq(key, "pids") ? MIN(MAX(machine_memory() >> 20, FEWEST_PIDS), MOST_PIDS) : 0;
}
