/* Takes off what an agent's shell tool wraps around the command that the model gave it. For journal.c, which
 * so loads every command, and for the daemon's questions. */
#pragma once

#include "lib/base/strings.h"

/* If @words are a shell that a program started to run a script, leaves the script as their last word, as
 * it was meant, and returns true. A plain `sh -c`, as people type it, stays as it is. */
bool shell_unwrap(struct strings *words);
