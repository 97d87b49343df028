/* Chooses the FUSE features that cowl-fs uses. pool.c calls it for the kernel's first request. */
#pragma once

#include <linux/fuse.h>

#define WRITE_BYTES_LIMIT (1024 * 1024)

/* Answers the INIT request @header on @fd. libfuse 3.14 would drop PARALLEL_DIROPS, without which the lookups
 * in a folder wait for each other. It must see the request all the same, and the kernel ignores its later
 * answer. */
void answer_handshake(int fd, const struct fuse_in_header *header);
