/* Speeds up a program that stats file after file and reads none, as `git status` does. handlers.c reports
 * lookups here. During such a scan, the first lookup in a folder is put off until the warmer has listed the
 * folder, which fills the kernel's cache for all the others. Call these without the tree's lock;
 * scan_has_waiting() may be called with it. */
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
