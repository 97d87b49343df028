/* Runs the user's own editor, for a commit message or a conflict. Failures are described. */
#pragma once

#include "lib/base/spawn.h"

/* spawn_run() for a program of the user's that takes the terminal. Ctrl-C does not end the caller. */
int run_in_foreground(const struct spawn *spawn);
/* Makes a private folder for the copies that such a program gets. The caller removes it. */
int make_copies_folder(char **ret);

/* Has the editor that git would choose change @text, as a private file with @name's extension.
 * @configured is git's core.editor, or NULL. It opens at @line, unless that is 0. The result may have up to
 * @limit bytes. */
int editor_change(const char *configured, const char *name, unsigned line, size_t limit, struct buf *text);
