/* The user's lines in /etc/passwd and /etc/group. The jail can ask no directory service, so a user who comes
 * from one would have no name there. */
#pragma once

#include "lib/base/buf.h"

/* The home that /etc/passwd gives the user, or NULL. */
char *accounts_listed_home(void);

/* If the file lacks the user's entry and the system knows it, these fill the empty @out with the file and
 * that entry, and return true. */
bool accounts_complete_passwd(struct buf *out);
bool accounts_complete_group(struct buf *out);
