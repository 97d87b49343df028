/* Finds the changes that would give away a file of the user's once they are applied, so that apply holds
 * them: git would stop ignoring the file, or the link that marks it as a secret would go. risks.c asks
 * here. */
#pragma once

#include "tools/changes/changes.h"

int check_exposure(struct changes *changes, struct change *change);
/* For a file inside a commit. Of a project that is the home, the jail sees what git tracks. */
void check_newly_tracked(struct changes *changes, struct change *change);
