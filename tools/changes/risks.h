/* Judges whether a change is held or flagged, for change_inspect() and for the files inside commits. */
#pragma once

#include "tools/changes/changes.h"

/* A change's two sides, which are read when a rule first needs them. */
struct risk_texts {
	bool read;
	/* The new side could not be read, so no rule may be waived for what it holds. */
	bool unknown;
	struct buf before;
	struct buf after;
	/* For a file inside a commit: that commit's tree, which stands in for the session's. */
	struct repo *repo;
	const struct oid *tree;
};

void risk_texts_free(struct risk_texts *texts);

/* Sets the risk that the change's name and mode give it. Reads a file only when a rule names it. With
 * @holds_only, a dependency folder is searched only for what is held there. */
int assess_name(struct changes *changes, struct change *change, bool holds_only);
/* Adds what takes more work: its content, where a link leads, and what it does to the user's own work. */
int assess_content(struct changes *changes, struct change *change);
/* Both, for a file inside a commit. @change has only a path and modes, and @texts is read already. */
int assess_committed(struct changes *changes, struct change *change, struct risk_texts *texts);
/* After the set has been given other changes. */
void inspector_restart(struct changes *changes);
void inspector_free(struct risk_inspector **inspector);
