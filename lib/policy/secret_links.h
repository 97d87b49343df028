/* Finds the files that a project's links with a secret's name lead to, as with ".env -> config/local". The
 * check of content asks here, from any thread, about the files that git does not track. */
#pragma once

#include "lib/policy/paths.h"

struct secret_links;

/* Reads nothing yet. */
never_null struct secret_links *secret_links_new(void);
void secret_links_free(struct secret_links *links);

enum link_depth {
	/* For the home's files, which every run reads. */
	LINKS_NEAR_TOP,
	LINKS_DEEP,
};

bool secret_links_lead_to(const struct paths *paths, const char *path, enum link_depth search);
