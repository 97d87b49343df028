/* Numbers that tell one version of a file from another, for what the review remembers about it. */
#pragma once

#include "lib/base/hash.h"
#include "tools/changes/changes.h"

static inline uint64_t stamp_mix(uint64_t stamp, int64_t value)
{
	stamp = (stamp ^ (uint64_t)value) * UINT64_C(0x9e3779b97f4a7c15);
	return stamp ^ (stamp >> 31);
}

/* The jail can set a file's other times, but not the time of its last change. */
static inline uint64_t stamp_record(uint64_t stamp, const struct record *record)
{
	stamp = stamp_mix(stamp, record->mode);
	if (!record->mode || S_ISDIR(record->mode))
		return stamp;
	return stamp_mix(stamp_mix(stamp_mix(stamp, record->size), record->mtime), record->ctime);
}

/* Changes whenever either side of @change does. */
static inline uint64_t change_stamp(const struct change *change)
{
	return stamp_record(stamp_record(hash_text(change->path), change->before), change->after);
}
