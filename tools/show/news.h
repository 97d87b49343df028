/* Puts the news into words for an agent, for `cowl news`. All that is added to @out is escaped. */
#pragma once

#include "lib/store/news_scan.h"
#include "tools/changes/workspace.h"

/* Adds nothing if a closer look at what @scan found shows that none of it is news. */
int news_describe(struct workspace *workspace, const struct news_scan *scan, struct buf *out);

/* The part of that about what commands did and may not have meant; in news_accidents.c. */
int news_describe_accidents(struct workspace *workspace, const struct news_scan *scan, struct buf *out);

/* cowl, as the agent is to type it. One that is told by its hooks may use a login shell, which sets PATH
 * anew. */
static inline const char *news_program(const struct news_scan *scan)
{
	return scan->tools_from ? "/run/cowl/bin/cowl" : "cowl";
}

/* Adds a line. */
void news_say(struct buf *out, const char *format, ...) printf_like(2);
/* "a, b, c and 12 more", for absolute @paths. */
never_null char *news_name_paths(const struct project *project, const struct strings *paths);
