/* Lists the journal entries at which a verb, and not a command, changed a session's files or their bases:
 * applies, discards, syncs and undos. Whoever works from an earlier point must allow for these. */
#pragma once

#include "lib/store/journal.h"
#include "lib/store/view.h"

/* Ends the journal's words for an apply of an earlier point, and is followed by that point. */
#define APPLIED_UP_TO " up to point "

struct rewrite {
	enum op op;
	int64_t seq;
	/* For an apply, the point that it took; else @seq. */
	int64_t point;
};

struct rewrites {
	/* Oldest first. */
	struct rewrite *items;
	size_t count;
};

#define auto_rewrites auto_with(rewrites_free)

/* Adds those from the point @since on. An undo and what it took back cancel out, so one is listed only if
 * that came before @since. */
int rewrites_load(struct store *store, int64_t since, struct rewrites *out);
void rewrites_free(struct rewrites *rewrites);

/* The session on both sides of a rewrite, with all the paths that it held. Start it as { 0 }. */
struct rewrite_sides {
	struct view *views[2];
	struct differences held[2];
};

#define auto_rewrite_sides auto_with(rewrite_sides_close)

int rewrite_sides_open(struct store *store, const struct rewrite *rewrite, struct rewrite_sides *sides);
void rewrite_sides_close(struct rewrite_sides *sides);

/* @before or @after is NULL where the session followed the host at @path. */
typedef int rewritten_visitor(const char *path, const struct difference *before,
			      const struct difference *after, void *context);

/* Visits the paths whose file or base differs between the sides, each folder before what it holds. */
int rewritten_each(const struct rewrite_sides *sides, rewritten_visitor *visit, void *context);
