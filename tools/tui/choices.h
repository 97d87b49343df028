/* Joins the marks that are made inside the session's commits with those on its pending changes, and makes
 * the text of a file of which only a part is marked. For the review screen. */
#pragma once

#include "tools/tui/commit_files.h"
#include "tools/tui/marks.h"

/* Start it as { marks, outline }. */
struct choices {
	struct marks *marks;
	const struct outline *outline;
	struct commit_files files;
	/* For each of the files: its pending change, or NULL if that has no line in the list. */
	const struct item **items;
	/* For each as well: 1 if its diff is that of the pending change, -1 if not, 0 until that is asked. */
	signed char *is_pending;
};

/* Call it whenever the outline has been built anew. */
int choices_load(struct choices *choices);
void choices_free(struct choices *choices);

const struct item *choices_item(const struct choices *choices, const struct commit_file *file);
/* Whether single lines of the item's pending change can be marked, and not only all of it. */
bool item_has_lines(const struct item *item);
/* The commit under which marks on @file are kept, or NULL if they are those of its pending change: because
 * that is the same diff, or has no lines. */
const char *choices_commit(const struct choices *choices, const struct commit_file *file);
/* Decides on the lines of @file, which has an item. */
void choices_set(const struct choices *choices, const struct commit_file *file, const char *lines);
/* What the files of a commit have in common; 0 if none of them is pending. */
char choices_decision(const struct choices *choices, const char *commit);

enum chosen {
	CHOSEN_NOTHING,
	CHOSEN_PART,
	CHOSEN_ALL,
};

/* Appends what struct pick calls the partial text, for the lines of @item that have @decision. Returns how
 * much of the change that is, or -errno, described. */
int choices_text(const struct choices *choices, const struct item *item, char decision, struct buf *out);
