/* Tells dial.c whether an address is public, private or this machine's own. An allowed name must not
 * become a way to this machine or its network. */
#pragma once

#include "lib/net/sockets.h"

enum address_class {
	ADDRESS_PUBLIC,
	ADDRESS_PRIVATE,
	ADDRESS_LOOPBACK,
	ADDRESS_LINK_LOCAL,
	ADDRESS_UNSPECIFIED,
	/* Multicast and broadcast. */
	ADDRESS_GROUP,
};

/* An IPv6 address that only wraps an IPv4 one has that one's class. */
enum address_class address_classify(const union address *address);
/* Why @address is refused, as the journal's rule, or NULL. Only a name given in full may be private. */
const char *address_refusal(const union address *address, bool by_wildcard);
