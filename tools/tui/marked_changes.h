/* Turns the marks of the review screen into the picks that apply and discard take, for confirm.c. */
#pragma once

#include "tools/apply/select.h"
#include "tools/tui/choices.h"

/* Start it as { 0 }. It points into the marks and their change set. */
struct marked_changes {
	struct selection apply;
	struct selection discard;
	/* Whether any file that would be committed is to be applied. */
	bool touches_project;
	/* Conflicts that are marked to apply with nothing to settle them. */
	size_t unsettled;
};

int marked_changes_make(const struct choices *choices, struct marked_changes *marked);
void marked_changes_free(struct marked_changes *marked);

/* Applies, and then discards, so that a refused apply changes nothing. Prints as those verbs do. The change
 * set is out of date afterwards, whatever the result. */
int marked_changes_carry_out(struct changes *changes, const struct marked_changes *marked,
			     const struct apply_request *request);
