#include "lib/session/made_up_name.h"

#include <inttypes.h>

#include "lib/base/clock.h"
#include "lib/base/hash.h"

static const char *const first[] = { "amber",  "brisk", "calm",  "coral", "dusky",  "eager", "fair",
				     "golden", "hazel", "ivory", "jade",  "keen",   "lilac", "misty",
				     "noble",  "olive", "quiet", "rusty", "silver", "tawny", "vivid" };
static const char *const second[] = { "badger", "crane", "deer",  "elk",  "finch",  "fox",  "gecko", "hare",
				      "heron",  "ibis",  "lark",  "lynx", "marten", "moth", "newt",  "otter",
				      "owl",    "pike",  "raven", "seal", "tern",   "vole", "wren" };

char *made_up_name(unsigned attempt)
{
	auto_free char *seed = xformat("%" PRId64 " %d", clock_ns(CLOCK_REALTIME), getpid());
	uint64_t pick = hash_text(seed);
	const char *a = first[pick % countof(first)];
	const char *b = second[(pick >> 32) % countof(second)];

	return attempt < 10 ? xformat("%s-%s", a, b) : xformat("%s-%s-%u", a, b, attempt);
}

/* What follows the first of @words with which @text starts, or NULL. */
static const char *after_any(const char *text, const char *const *words, size_t count)
{
	const char *rest = NULL;

	for (size_t i = 0; !rest && i < count; i++)
		rest = after_prefix(text, words[i]);
	return rest;
}

bool name_is_made_up(const char *name)
{
	const char *rest = after_any(name, first, countof(first));

	rest = rest && *rest == '-' ? after_any(rest + 1, second, countof(second)) : NULL;
	return rest && !rest[strspn(rest, "-0123456789")];
}
