/* Finds the paths in text that the user has pasted, or that a terminal has typed for a dropped file: as they
 * are, in quotes, with backslashes, or as file:// URLs. launcher/session/paste.c calls it. */
#pragma once

#include "lib/base/strings.h"

/* Adds each path that @text may mean; it starts with "/" or "~/". The text must consist of paths, or with
 * @in_sentence may be one short line. So a path that is buried in a pasted log, where the user has not seen
 * it, is not found. */
void pasted_paths_find(const char *text, bool in_sentence, struct strings *out);
