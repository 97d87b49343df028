/* The part of a sync that concerns folders which the session has removed, made or moved. Such a folder shows
 * none of the host's files, so what the user has put there since must be let in by name. */
#pragma once

#include "tools/changes/changes.h"

/* Adds each host path that the jail cannot see, though the session never deleted it. @held is the
 * workspace's differences, with the unchanged ones. */
void find_unseen(const struct changes *changes, const struct differences *held, struct strings *out);
