/* Runs the user's own editor, for a commit message or a conflict. Both calls describe their failures. */
#pragma once

#include "lib/base/buf.h"

/* Runs the shell command @editor on @path, and waits. -ECANCELED if it fails. */
int editor_run(const char *editor, const char *path);
/* Has the editor that git would choose change @text, as a private file with @name's extension.
 * @configured is git's core.editor, or NULL. The result may have up to @limit bytes. */
int editor_change(const char *configured, const char *name, size_t limit, struct buf *text);
