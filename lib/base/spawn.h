/* Starting programs that must keep off the user's terminal. */
#pragma once

#include <sys/types.h>

#include "lib/base/buf.h"

#define SPAWN_PASSED_FD 3

/* Starts a program from PATH in a session of its own, with no input and no blocked signal. A negative
 * @output_fd or @errors_fd drops that stream. @passed_fd, unless negative, becomes SPAWN_PASSED_FD.
 * Returns the pid or -errno. */
pid_t spawn_detached(const char *const *argv, int output_fd, int errors_fd, int passed_fd);
/* Runs such a program on the bytes at @input, and appends what it prints. Returns 0, -EIO if it failed, or
 * -errno; describes nothing. */
int spawn_filter(const char *const *argv, const void *input, size_t length, struct buf *out);
