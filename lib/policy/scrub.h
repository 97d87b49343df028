/* Takes the tokens out of a file of settings on its way into the jail, and puts them back when an edit of it
 * is applied. The daemon does the first, and apply the second. */
#pragma once

#include "lib/base/buf.h"
#include "lib/policy/tokens.h"

/* Larger files are data or bundled programs, and a listing of their folder must not wait for a check of them.
 */
#define SMALL_FILE_BYTES (256L * 1024)

enum scrub {
	SCRUB_NOTHING,
	SCRUB_ALL,
	/* For the settings of the running agent, which may hold its own login: only what it passes to other
	 * programs. */
	SCRUB_ALL_BUT_LOGIN,
	/* For a tracked secret: all that differs from its committed content. */
	SCRUB_LOCAL_EDIT,
};

void scrub_find_tokens(const char *path, enum scrub scrub, const struct buf *text, struct tokens *ret);
/* Appends the bytes from @start to @end, with fillers for the @count tokens in them. */
void scrub_add_range(const char *text, size_t start, size_t end, const struct token *tokens, size_t count,
		     struct buf *out);
/* Appends @text without its tokens. Returns whether there were any. */
bool scrub_tokens(const char *path, enum scrub scrub, const struct buf *text, struct buf *out);
/* Appends @edited, a later version of what scrub_tokens() left of @original, with the tokens back in. Returns
 * false, and appends nothing, if @edited changes a line that has a local edit. */
bool scrub_restore(const char *path, enum scrub scrub, const struct buf *original, const struct buf *edited,
		   struct buf *out);
/* Whether a later run would see a token of @original in @restored, which scrub_restore() made of @edited. An
 * edit can bring that about, by changing the words by which the token was found. */
bool scrub_would_miss(const char *path, enum scrub scrub, const struct buf *original,
		      const struct buf *edited, const struct buf *restored);
