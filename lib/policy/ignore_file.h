/* Reads the files in which a project tells coding agents what not to read, such as .cursorignore. Those at
 * the project's root are part of a run's policy; subfolder_ignores.h is for the others. */
#pragma once

#include "lib/policy/entries.h"

/* Files that only keep paths out of an index or a prompt are not among these: they list what builds need. */
#define IGNORE_FILE_COUNT 5
/* The first so many also count in subfolders. */
#define NESTED_IGNORE_FILE_COUNT 4
extern const char *const ignore_file_names[IGNORE_FILE_COUNT];

/* Appends to @entries one for each line of the file @name in @folder, with @source as theirs. -ENOENT if
 * there is no such file. Every failure is described. */
int ignore_file_read(const char *home, const char *folder, const char *name, const char *source,
		     json_t *entries);
