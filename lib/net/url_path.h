/* Reads the path of an HTTP request as servers do, and matches it against the globs in rules, for the gate
 * and lib/policy. Servers differ, so a path has a strict reading, which all share, and a loose one, which
 * the most lenient take. */
#pragma once

#include "lib/base/alloc.h"
#include "lib/base/buf.h"

struct url_path {
	/* Without dot segments, doubled slashes and needless escapes. */
	char *strict;
	/* With all escapes undone, also double ones, backslashes as slashes, and no ";parameters". */
	char *loose;
	/* Segments were dropped to make it strict, so the server must be sent that form. */
	bool is_shortened;
};

#define auto_url_path auto_with(url_path_free)

/* Reads @text up to its query. In a glob '*' stays a wildcard. -EINVAL if servers might not even agree on
 * which folder it lies in. Free @ret in either case. */
int url_path_read(const char *text, bool is_glob, struct url_path *ret);
void url_path_free(struct url_path *path);

/* In a glob, '*' stands for any text, slashes too. What allows must match however the path is read. */
bool url_path_must_match(const struct url_path *glob, const struct url_path *path);
/* What denies need only match in some reading, with any letter case and with or without a last slash. */
bool url_path_may_match(const struct url_path *glob, const struct url_path *path);

/* Both undo %XX. */
void url_decode_into(const char *text, size_t length, struct buf *out);
never_null char *url_decode(const char *text, size_t length);
