/* Parses and matches the paths that a verb is given. They are typed as in git: relative to the current
 * folder, absolute, ~/... or globs, in which * also matches slashes. Each takes in all below it. ":/PATH"
 * starts at the project's root, and ":!PATH" or ":^PATH" excludes; so do ":(top)" and ":(exclude)", and
 * ":(literal)" turns globs off. */
#pragma once

#include "tools/changes/changes.h"

struct pathspec_item {
	char *typed;
	/* Absolute, with links above the project or the home resolved. */
	char *path;
	/* @path as a pattern for fnmatch(), or NULL if it is no glob. */
	char *pattern;
	bool exclude;
	/* Whether it has matched anything so far. */
	bool used;
};

/* Start it as { 0 }. With nothing but exclusions it matches all else. */
struct pathspec {
	struct pathspec_item *items;
	size_t count;
};

enum pathspec_match {
	PATHSPEC_NO,
	/* Through a folder above it or a glob, or because nothing was typed. */
	PATHSPEC_COVERED,
	/* By its own name. */
	PATHSPEC_NAMED,
};

#define auto_pathspec auto_with(pathspec_free)

/* @words ends with NULL. -EUSAGE, described, for an empty word or unknown magic. */
int pathspec_parse(const struct project *project, char *const *words, struct pathspec *spec);
/* Adds one exclusion. One with no slash also matches that name in any folder. */
int pathspec_exclude(const struct project *project, const char *word, struct pathspec *spec);
void pathspec_free(struct pathspec *spec);

enum pathspec_match pathspec_match(struct pathspec *spec, const char *path);
/* The better match of a change's two paths; none if either is excluded. */
enum pathspec_match pathspec_match_change(struct pathspec *spec, const struct change *change);
/* The first word, exclusions aside, that has matched nothing; or NULL. */
const char *pathspec_unused(const struct pathspec *spec);
