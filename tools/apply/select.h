/* From a command line to picks. */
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
};

#define auto_selection auto_with(selection_free)

/* Fills @selection, which starts as { 0 }, from the paths, --home, --ignored, --all and --exclude. */
int select_changes(const struct args *args, struct changes *changes, bool for_discard,
		   struct selection *selection);
/* Asks at standard input about each hunk, and keeps what the user says yes to. */
int select_hunks(struct changes *changes, struct selection *selection);
void selection_free(struct selection *selection);
/* Fails if no session is named and several have project changes. */
int check_one_session(const struct args *args, const struct workspace *workspace);
