/* The user's own editor. Both calls describe their failures. */
#pragma once

#include "tools/git/summary.h"

/* Runs the shell command @editor on @path, and waits. -ECANCELED if it fails. */
int editor_run(const char *editor, const char *path);
/* Has the editor that git would choose change @text, as a private file with @name's extension. */
int editor_change(struct survey *survey, const char *name, struct buf *text);
