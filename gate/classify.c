#include "gate/classify.h"

struct range {
	uint8_t start[16];
	int bits;
	enum address_class class;
	/* If not 0, where the IPv4 address that decides stands. */
	int wrapped_at;
};

static const struct range v4_ranges[] = {
	{ { 0 }, 8, ADDRESS_UNSPECIFIED },
	{ { 127 }, 8, ADDRESS_LOOPBACK },
	{ { 169, 254 }, 16, ADDRESS_LINK_LOCAL },
	{ { 10 }, 8, ADDRESS_PRIVATE },
	{ { 172, 16 }, 12, ADDRESS_PRIVATE },
	{ { 192, 168 }, 16, ADDRESS_PRIVATE },
	{ { 100, 64 }, 10, ADDRESS_PRIVATE },
	{ { 224 }, 4, ADDRESS_GROUP },
	{ { 255, 255, 255, 255 }, 32, ADDRESS_GROUP },
};

static const struct range v6_ranges[] = {
	{ { 0 }, 128, ADDRESS_UNSPECIFIED },
	{ { [15] = 1 }, 128, ADDRESS_LOOPBACK },
	{ { 0xfe, 0x80 }, 10, ADDRESS_LINK_LOCAL },
	{ { 0xfc }, 7, ADDRESS_PRIVATE },
	{ { 0xfe, 0xc0 }, 10, ADDRESS_PRIVATE },
	{ { 0, 0x64, 0xff, 0x9b, 0, 1 }, 48, ADDRESS_PRIVATE },
	{ { 0xff }, 8, ADDRESS_GROUP },
	/* Mapped, compatible, NAT64 and 6to4. */
	{ { [10] = 0xff, 0xff }, 96, .wrapped_at = 12 },
	{ { 0 }, 96, .wrapped_at = 12 },
	{ { 0, 0x64, 0xff, 0x9b }, 96, .wrapped_at = 12 },
	{ { 0x20, 0x02 }, 16, .wrapped_at = 2 },
};

static const struct range *find_range(const struct range *ranges, size_t count, const uint8_t *bytes)
{
	for (const struct range *range = ranges; range < ranges + count; range++) {
		int whole = range->bits / 8, rest = range->bits % 8;

		if (memcmp(bytes, range->start, whole) == 0 &&
		    (!rest || (bytes[whole] ^ range->start[whole]) >> (8 - rest) == 0))
			return range;
	}
	return NULL;
}

enum address_class address_classify(const union address *address)
{
	const uint8_t *v4 = (const uint8_t *)&address->v4.sin_addr;
	const struct range *range;

	if (address->any.sa_family == AF_INET6) {
		range = find_range(v6_ranges, countof(v6_ranges), address->v6.sin6_addr.s6_addr);
		if (!range || !range->wrapped_at)
			return range ? range->class : ADDRESS_PUBLIC;
		v4 = address->v6.sin6_addr.s6_addr + range->wrapped_at;
	}
	range = find_range(v4_ranges, countof(v4_ranges), v4);
	return range ? range->class : ADDRESS_PUBLIC;
}

const char *address_refusal(const union address *address, bool by_wildcard)
{
	static const char *const rules[] = {
		[ADDRESS_PRIVATE] = "private address behind a wildcard",
		[ADDRESS_LOOPBACK] = "loopback address",
		[ADDRESS_LINK_LOCAL] = "link-local address",
		[ADDRESS_UNSPECIFIED] = "unspecified address",
		[ADDRESS_GROUP] = "multicast address",
	};
	enum address_class class = address_classify(address);

	return class == ADDRESS_PRIVATE && !by_wildcard ? NULL : rules[class];
}
