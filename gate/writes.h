/* Says what a held request to a forge would change, for the question that held.c puts to the user. */
#pragma once

#include "lib/base/buf.h"
#include "lib/base/strings.h"

struct forge_write {
	/* The paths that a rule must allow for it. A GraphQL mutation counts as /graphql/NAME. None, if the
	 * request only reads. */
	struct strings paths;
	/* Such as "a push to main of owner/name". From the jail, and not escaped. */
	char *description;
};

/* @is_whole says whether @body is all of it. Fills @ret, which starts as { 0 }. */
void forge_write_describe(const char *method, const char *path, const struct buf *body, bool is_whole,
			  struct forge_write *ret);
void forge_write_free(struct forge_write *write);
