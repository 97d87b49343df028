/* Orders a change set for reading, by section and within each as a tree, for the review screen and the
 * report. */
#pragma once

#include "tools/show/folds.h"

/* What can be decided on: one change, or one folded folder. */
struct item {
	/* One of the two is set. */
	struct change *change;
	const struct fold *fold;
	enum section section;
	/* Its path as users see it. */
	char *shown;
	/* The length in that, with its slash, of the outermost folder that was deleted with it; or 0. */
	size_t deleted_with;
};

static inline bool item_is_committable(const struct item *item)
{
	return item->change ? change_is_committable(item->change) : item->section == SECTION_PROJECT;
}

/* Of two that stand out. The files of a mass deletion share one reason. */
bool items_share_reason(const struct item *a, const struct item *b);

enum entry_kind {
	ENTRY_SECTION,
	ENTRY_FOLDER,
	ENTRY_ITEM,
	/* The line under a risky or conflicting item. The cursor passes over it. */
	ENTRY_REASON,
	ENTRY_COMMIT,
};

/* One line of the list. */
struct outline_entry {
	enum entry_kind kind;
	enum section section;
	int depth;
	/* The items that it stands for. For a commit, @first is its index and there are none. */
	size_t first;
	size_t end;
	/* Its name is these bytes of the first item's shown path. */
	size_t name_from;
	size_t name_to;
	bool closed;
};

/* Start it as { 0 }. */
struct outline {
	struct folds folds;
	struct item *items;
	size_t item_count;
	const struct git_findings *git;
	struct outline_entry *entries;
	size_t count;
	/* The keys of the sections and folders that the user has opened or closed. */
	struct strings toggled;
	/* Set by the caller: a deleted folder starts closed. */
	bool closes_deleted;
};

/* Both keep what is open and closed. */
int outline_build(struct outline *outline, const struct args *args, struct changes *changes);
void outline_clear(struct outline *outline);
void outline_free(struct outline *outline);

void outline_toggle(struct outline *outline, size_t index);
/* Names an entry across rebuilds. */
never_null char *outline_key(const struct outline *outline, const struct outline_entry *entry);
/* "12 files", with their size if there are folded or ignored ones. */
never_null char *outline_describe(const struct outline *outline, size_t first, size_t end);
