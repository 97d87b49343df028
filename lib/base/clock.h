/* Times are nanoseconds in an int64_t. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#define NS_PER_MS INT64_C(1000000)
#define NS_PER_SECOND INT64_C(1000000000)

/* Clamps to the years 1678 to 2261, which is what fits. */
static inline int64_t time_to_ns(struct timespec time)
{
	const int64_t most = INT64_MAX / NS_PER_SECOND - 1;

	if (time.tv_sec > most || time.tv_sec < -most)
		return (time.tv_sec > 0 ? most : -most) * NS_PER_SECOND;
	return time.tv_sec * NS_PER_SECOND + time.tv_nsec;
}

static inline struct timespec time_from_ns(int64_t ns)
{
	int64_t rest = ns % NS_PER_SECOND;

	return (struct timespec){ ns / NS_PER_SECOND - (rest < 0), rest < 0 ? rest + NS_PER_SECOND : rest };
}

static inline int64_t clock_ns(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return time_to_ns(time);
}

/* Admits @burst events at once, and then @per_second. @steady_until, which starts as 0, is the time by which
 * those so far would have come at the steady rate. */
static inline bool within_rate(int64_t *steady_until, int burst, int per_second)
{
	const int64_t interval = NS_PER_SECOND / per_second;
	const int64_t now = clock_ns(CLOCK_MONOTONIC);

	if (*steady_until - now >= burst * interval)
		return false;
	*steady_until = (*steady_until > now ? *steady_until : now) + interval;
	return true;
}
