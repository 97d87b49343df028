/* A program that looks at file after file and reads none, as `git status` does, is scanning. Its first lookup
 * in a folder is put off until the warmer has listed that folder, which spares it all the others. None of
 * these but scan_has_waiting() is called with the tree's lock. */
#pragma once

#include "fs/fuse/server.h"

/* Tells of a lookup that found a file in @folder, and of a request that a scan would not send. */
void scan_note_file(struct tree *tree, struct node *folder);
void scan_note_other_work(void);
/* Returns whether it has taken over the lookup, which it later hands to answer_lookup(). */
bool scan_puts_off(fuse_req_t request, struct node *folder, const char *name);
/* Call it after answering a listing of @folder. */
void scan_note_listing(const struct node *folder, bool for_warmer);
bool scan_has_waiting(void);
/* Answers a lookup whose listing seems not to come. Returns the milliseconds within which to call it
 * again, or -1. */
int scan_answer_overdue(void);
