/* Finds the journal entry that wrote each line of a file, for `cowl blame --lines`. */
#pragma once

#include "tools/history/file_versions.h"

struct line_origins {
	struct file_versions versions;
	/* The file as it is now. */
	struct buf text;
	/* For each of its lines, the index of the version that brought it. */
	uint32_t *of_line;
	size_t line_count;
};

#define LINE_ORIGINS_INIT                                                                                    \
	{                                                                                                    \
		FILE_VERSIONS_INIT                                                                           \
	}

/* Fills @origins, which starts as LINE_ORIGINS_INIT, for the absolute @path at the point @now. Describes
 * failure, such as that the file is no text. */
int line_origins_find(struct store *store, const struct turns *turns, const char *path, int64_t now,
		      struct line_origins *origins);
void line_origins_free(struct line_origins *origins);
