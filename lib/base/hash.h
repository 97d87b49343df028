/* uthash, set to fail like every other allocation, and a hash that is the same in every run. */
#pragma once

#include "lib/base/alloc.h"

#define uthash_fatal(message) out_of_memory()
#include <uthash.h>
#include <utlist.h>

/* Empties @table, whose handles are named "hh", and runs the body, which may free it, for each @member. */
#define hash_drain(member, table)                                                                            \
	for (__typeof__(table)(member) = (table), next_ = hash_forget(table);                                \
	     (member) && (next_ = (member)->hh.next, true); (member) = next_)
#define hash_forget(table)                                                                                   \
	({                                                                                                   \
		HASH_CLEAR(hh, table);                                                                       \
		NULL;                                                                                        \
	})

/* FNV-1a with a final mix. Not for secrets or integrity. */
static inline uint64_t hash_text(const char *text)
{
	uint64_t hash = UINT64_C(0xcbf29ce484222325);

	for (; *text; text++)
		hash = (hash ^ (unsigned char)*text) * UINT64_C(0x100000001b3);
	hash = (hash ^ (hash >> 32)) * UINT64_C(0x9e3779b97f4a7c15);
	return hash ^ (hash >> 29);
}
