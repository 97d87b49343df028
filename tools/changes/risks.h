/* The half of change_inspect() that judges risk. */
#pragma once

#include "tools/changes/changes.h"

/* Sets the risk that the change's name and mode give it. Reads a file only when a rule names it. */
int assess_name(struct changes *changes, struct change *change);
/* Adds what takes more work: its content, where a link leads, and what it does to the user's own work. */
int assess_content(struct changes *changes, struct change *change);
void inspector_free(struct risk_inspector **inspector);
