/* Keeps an agent's answers to its own first questions out of the change set; see data/answers. changes.c
 * calls it. */
#pragma once

#include "tools/changes/changes.h"

/* Removes the changes that are nothing else, and the folders that were made for them alone. */
int drop_mere_answers(struct changes *changes);
