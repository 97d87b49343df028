/* Makes rules that restrict hold for what they name through a link: hiding "current/" also hides the folder
 * that the link current leads to. A rule with wildcards or for any depth does not say where its links are, so
 * they are looked for, nearest first and within limits that keep a start quick. */
#pragma once

#include "lib/base/json.h"

/* Looks below @top, and adds a pattern to each of @entries for each link that it matches or passes. A target
 * in a system folder, or one that holds @top, is left out. Removes nothing. Gives the entries that matched
 * nothing in @ret_unmatched, which may be NULL; none, if a limit cut the search short. */
void entries_follow_links(const char *top, json_t *entries, json_t *ret_unmatched);
/* The same for one link, which leads to @target. @rest is the part of the pattern that follows the link. */
void entry_add_link_target(json_t *entry, const char *top, const char *target, const char *rest);
