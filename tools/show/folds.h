/* Sorts changes into the sections of status and the review, and sums up each folded folder in one line. */
#pragma once

#include "tools/changes/changes.h"

/* The parts of status and of the review, in their order. */
enum section {
	SECTION_HELD,
	SECTION_FLAGGED,
	SECTION_CONFLICTS,
	SECTION_COMMITS,
	SECTION_PROJECT,
	SECTION_IGNORED,
	SECTION_HOME,
	SECTION_OTHER,
	SECTION_GIT,
	SECTION_COUNT,
};

struct section_name {
	const char *title;
	/* What takes its changes, or NULL. */
	const char *advice;
};

extern const struct section_name section_names[SECTION_COUNT];

struct fold {
	/* Absolute. */
	char *path;
	enum area area;
	bool ignored;
	/* Its changes are those between these two indexes for which fold_holds() is true. */
	size_t first;
	size_t end;
	/* Without folders and what stands out. */
	size_t files;
	size_t deleted;
	uint64_t bytes;
	/* The held and flagged changes in the folder, whether or not they also have lines. */
	size_t risky;
};

struct folds {
	struct fold *items;
	size_t count;
};

/* Narrows @changes to what the arguments select, if they select anything, and gives the commits and refs that
 * go with that. Describes failure. */
int show_select(const struct args *args, struct changes *changes, const struct git_findings **ret);

void folds_collect(const struct changes *changes, struct folds *folds);
void folds_free(struct folds *folds);
bool fold_holds(const struct fold *fold, const struct change *change);
/* "8,214 files, 120 MB" */
never_null char *fold_describe(const struct fold *fold);

/* Whether a risk or a conflict gives it a line of its own. A dependency folder only counts its flags. */
bool change_stands_out(const struct change *change);
/* Whether it has a line of its own, for that or any other reason. */
bool change_has_line(const struct change *change);
enum section change_section(const struct change *change);
enum section fold_section(const struct fold *fold);
/* '!' for a risk, '#' for a conflict, else a space. */
char change_sign(const struct change *change);
/* "src/a.c", "old -> new" or "folder/"; not escaped. */
never_null char *change_title(const struct project *project, const struct change *change);
