#include "fs/fuse/polling.h"

#include <sched.h>
#include <sys/param.h>

#include "lib/base/clock.h"
#include "lib/base/io.h"

#define POLL_NS 60000
#define LOAD_LASTS_NS (2 * NS_PER_MS)
#define PENALTY_LIMIT 64

static int load_fd = -EBADF;
static unsigned processors = 1;

unsigned polling_prepare(void)
{
	cpu_set_t allowed;

	if (sched_getaffinity(0, sizeof(allowed), &allowed) == 0)
		processors = MAX(CPU_COUNT(&allowed), 1);
	load_fd = open("/proc/loadavg", O_RDONLY | O_CLOEXEC);
	return processors;
}

/* The fourth field starts with the number of threads that can run at this moment, this one included. */
bool processors_are_busy(void)
{
	char text[128] = "";
	const char *field = text;

	if (pread(load_fd, text, sizeof(text) - 1, 0) <= 0)
		return false;
	for (int skipped = 0; field && skipped < 3; skipped++)
		field = strchr(field + 1, ' ');
	return field && strtoul(field, NULL, 10) > processors;
}

bool polling_goes_on(struct polling *polling)
{
	const int64_t now = clock_ns(CLOCK_MONOTONIC);

	if (polling->since) {
		if (now - polling->since < POLL_NS)
			return true;
		polling->since = 0;
		polling->skips = polling->penalty;
		polling->penalty = MIN(polling->penalty * 2 + 1, PENALTY_LIMIT);
		return false;
	}
	if (polling->skips || processors == 1) {
		polling->skips -= polling->skips > 0;
		return false;
	}
	if (now - polling->load_read_at > LOAD_LASTS_NS) {
		polling->load_read_at = now;
		polling->crowded = processors_are_busy();
	}
	polling->since = polling->crowded ? 0 : now;
	return !polling->crowded;
}

void polling_got_request(struct polling *polling)
{
	if (polling->since)
		polling->penalty /= 4;
	polling->since = 0;
}
