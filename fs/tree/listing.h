/* Lists a folder, by looking up each name that may be in it. */
#pragma once

#include "fs/tree/state.h"

/* 0, -ENOTEMPTY or another error. May release the lock. */
int check_empty(struct node *folder);
