/* The lists of data/needed: what the home shows because something that it shows needs it. The start of a run
 * reads them, and so do the rules for risky changes. */
#pragma once

#include "lib/policy/listings.h"
#include "lib/policy/places.h"

struct includer_group {
	struct strings keywords;
	/* Globs from the top of the home, or "$GIT/..." */
	struct strings files;
};

struct needed {
	struct includer_group *groups;
	size_t group_count;
	struct strings variables;
	struct strings cache_variables;
	struct strings installation;
	struct strings installation_extras;
	struct strings package;
	struct strings never_a_package;
	struct strings not_searched;
};

#define auto_needed auto_with(needed_free)

/* Start @needed as { 0 }. Describes failure. */
int needed_load(struct needed *needed);
void needed_free(struct needed *needed);
/* Adds the absolute globs for one of a group's files, wherever variables have moved it. */
void needed_places_of(const struct places *places, const char *file, struct strings *out);
/* Adds the files that exist there. */
void needed_find_files(const struct places *places, struct home_listing **listings, const char *file,
		       struct strings *out);
