/* Makes one HTTPS request of the gate's own, for tokens.c, on a thread that may block. */
#pragma once

#include "gate/stream.h"

/* Sends @request on @stream, on which TLS was started, and returns the answer's status with its body in @out;
 * or -errno. */
int fetch_answer(struct stream *stream, const struct buf *request, struct buf *out);
