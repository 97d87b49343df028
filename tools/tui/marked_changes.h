/* Turns the marks of the review screen into the picks that apply and discard take, for confirm.c. */
#pragma once

#include "tools/tui/choices.h"

struct picks {
	struct pick *items;
	size_t count;
};

/* Start it as { 0 }. It points into the marks and their change set. */
struct marked_changes {
	struct picks apply;
	struct picks discard;
	/* Nothing that a plain apply would take stays behind. */
	bool whole_project;
	/* Whether any file that would be committed is to be applied. */
	bool touches_project;
	/* Conflicts that are marked to apply with nothing to settle them. */
	size_t unsettled;
	/* The texts of files of which only some lines are meant. */
	struct buf **texts;
	size_t text_count;
};

#define auto_marked_changes auto_with(marked_changes_free)

int marked_changes_make(const struct choices *choices, struct marked_changes *marked);
void marked_changes_free(struct marked_changes *marked);

/* Applies, and then discards, so that a refused apply changes nothing. Prints as those verbs do. The change
 * set is out of date afterwards, whatever the result. */
int marked_changes_carry_out(struct changes *changes, const struct marked_changes *marked,
			     const struct apply_request *request);
