/* Keeps how many changes a plain apply would take from a session, for the overview. Counting takes as long as
 * a status, and most sessions lie still. */
#pragma once

#include "tools/changes/changes.h"

/* In the session's folder: "POINT COUNT". */
#define CHANGE_COUNT_FILE "change-count"

/* Counts the session's whole change set, and returns the count even if it cannot be kept. */
size_t change_count_keep(const struct changes *changes);
/* Whether a count was kept at @point. */
bool change_count_find(const struct session *session, int64_t point, size_t *ret);
