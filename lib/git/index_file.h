/* Reads git's index file, versions 2 to 4, without running git: for cowl-fs, and for a session's index. */
#pragma once

#include "lib/base/buf.h"
#include "lib/base/strings.h"

#define GIT_INDEX_LIMIT (1024UL * 1024 * 1024)

/* Whether two index files stage the same things, and so differ only in cached times and sizes. False if
 * either cannot be read. */
bool git_index_same_staging(const struct buf *a, const struct buf *b);

struct index_entry {
	char *path;
	/* In hexadecimal. */
	char id[65];
	uint32_t mode;
	/* Not 0 for one side of a conflict. */
	unsigned stage;
	/* It is marked skip-worktree or assume-unchanged. */
	bool skipped;
	/* Of the file, when git last found that it matched. */
	uint32_t size;
	int64_t mtime;
	int64_t ctime;
};

struct index_entries {
	/* Sorted by bytes, once a split index has been joined. */
	struct index_entry *items;
	size_t count;
	/* For a split index: the id of its shared part, and the bitmaps that say how the two are joined. */
	char shared[65];
	struct buf bitmaps;
};

/* Fills @out, which starts as { 0 }. False, with @out empty, if @file is damaged. */
bool git_index_entries(const struct buf *file, struct index_entries *out);
/* Makes the @split index whole, taking the entries of its @shared part. */
void git_index_join(struct index_entries *split, struct index_entries *shared);
void index_entries_free(struct index_entries *entries);

/* A NULL @path takes back all earlier calls. */
typedef void index_visitor(const char *path, uint32_t size, int64_t mtime, void *context);
/* Visits the entries of the host's index in order. It is much quicker and smaller than collecting them. */
int git_index_each(const char *git_dir, index_visitor *visit, void *context);
