/* Turns the paths and area options of a command line into picks. Status, diff, review, apply and discard all
 * choose through this, so that the same arguments cover the same changes. */
#pragma once

#include "tools/apply/apply.h"

struct selection {
	struct pick *picks;
	size_t count;
	bool whole_project;
	/* The repositories outside the project that were asked for as a whole. */
	struct strings other_roots;
	/* The texts that partial picks point to. */
	struct buf **texts;
	size_t text_count;
	/* Set by select_shown(): the first typed path that matched no change, or NULL. */
	char *unmatched;
};

/* The options that select_changes() reads, besides --all, for a verb that shows. */
#define OPTIONS_SELECT                                                                                       \
	{ "home", 0, NULL, "Show only the changes in your home" },                                           \
		{ "ignored", 0, NULL, "Show only the files that git ignores" },                              \
	{                                                                                                    \
		"exclude", 0, "GLOB", "Leave these out"                                                      \
	}

#define auto_selection auto_with(selection_free)

/* Fills @selection, which starts as { 0 }, from the paths, --home, --ignored, --all and --exclude. */
int select_changes(const struct args *args, struct changes *changes, bool for_discard,
		   struct selection *selection);
/* Whether the arguments name paths, an area or an exclusion, and so less than all. */
bool selection_is_given(const struct args *args);
/* For the verbs that show: sets unselected on each change that an apply with these arguments would not take,
 * and lists the others. Returns whether that apply would take commits too, or -errno. */
int select_shown(const struct args *args, struct changes *changes, struct selection *selection);
/* Gives one flag for each of @changes: whether an apply of @picks takes it. The caller frees them. */
never_null bool *picks_cover(struct changes *changes, const struct pick *picks, size_t count);
/* Asks at standard input about each hunk, and keeps what the user says yes to. */
int select_hunks(struct changes *changes, bool for_discard, struct selection *selection);
/* Then asks how to settle each conflict. One that gets no answer stays open. */
int select_resolutions(struct changes *changes, struct selection *selection);
/* An empty text that lives as long as @selection. */
never_null struct buf *selection_add_text(struct selection *selection);
void selection_free(struct selection *selection);
/* Fails if no session is named and several have project changes. */
int check_one_session(const struct args *args, const struct workspace *workspace);
