/* The marks as picks for apply and discard. */
#pragma once

#include "tools/tui/marks.h"

struct picks {
	struct pick *items;
	size_t count;
};

/* Start it as { 0 }. It points into the marks and their change set. */
struct agenda {
	struct picks apply;
	struct picks discard;
	/* Nothing that a plain apply would take stays behind. */
	bool whole_project;
	/* Whether any file that would be committed is to be applied. */
	bool touches_project;
	/* Conflicts that are marked to apply with nothing to settle them. */
	size_t unsettled;
	/* The texts of files of which only some hunks are meant. */
	struct buf **texts;
	size_t text_count;
};

#define auto_agenda auto_with(agenda_free)

int agenda_make(struct marks *marks, const struct outline *outline, struct agenda *agenda);
void agenda_free(struct agenda *agenda);

/* Applies, and then discards, so that a refused apply changes nothing. Prints as those verbs do. The change
 * set is out of date afterwards, whatever the result. */
int agenda_carry_out(struct changes *changes, const struct agenda *agenda,
		     const struct apply_request *request);
