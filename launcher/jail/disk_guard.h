/* Keeps a run from filling the disk that holds its session. The daemon refuses the writes that it sees. The
 * jail's /tmp and /var/tmp are plain folders on that disk, so init watches those, and can only stop the jail.
 */
#pragma once

#include <stdint.h>

/* How many bytes a run that starts now leaves free on the disk of @session_fd. */
int64_t disk_guard_choose(int session_fd);
/* For init. Returns how many milliseconds may pass until the next look, or -ENOSPC, described. */
int disk_guard_look(int64_t keep_free);
