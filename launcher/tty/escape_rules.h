/* Which complete escape sequences stay within the terminal's window, for escape_filter.c. Each @sequence
 * lacks its leading escape and, if it is a string, its terminator; none holds a control character. */
#pragma once

#include "launcher/tty/escape_filter.h"

/* Such as "7" or "(B". */
bool escape_is_harmless(const char *sequence);
/* Such as "[1;31m". */
bool control_is_harmless(const char *sequence);
/* Of either of those kinds: whether it only styles, moves or erases. */
bool sequence_draws(const char *sequence);
/* Such as "]8;;https://example.org". */
bool string_is_harmless(const char *sequence, enum terminal_rights rights);
bool string_sets_clipboard(const char *sequence);
