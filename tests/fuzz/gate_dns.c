// fuzz-sources: gate/parse/dns.c
#include "gate/parse/dns.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	uint8_t reply[DNS_LONGEST_REPLY];
	struct dns_query query, echoed;

	if (dns_parse(data, size, &query) < 0)
		return 0;

	/* Without its flags, a reply is the same question. */
	size_t length = dns_reply(&query, DNS_FOUND, 1, reply);
	reply[2] = 0;
	if (dns_parse(reply, length, &echoed) < 0 || !streq(echoed.name, query.name))
		abort();
	return 0;
}
