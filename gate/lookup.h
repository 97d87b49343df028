/* Looks up a name for dial.c with the host's own resolver, and remembers the answer for a short while. Any
 * thread may call it. */
#pragma once

#include "lib/net/sockets.h"

#define MOST_ADDRESSES 8

struct addresses {
	/* In the order to try them, with no port. The families take turns. */
	union address items[MOST_ADDRESSES];
	size_t count;
};

/* Never blocks. False if @host has to be looked up. */
bool lookup_cached(const char *host, struct addresses *ret);
/* Blocks. Returns NULL, or why it failed. */
const char *lookup(const char *host, struct addresses *ret);
