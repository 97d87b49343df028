/* Addresses, as they come in rules, in a Host header and in package managers' files. */
#include "lib/policy/host_presets.h"
#include "lib/policy/hosts.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	auto_free char *text = xstrndup((const char *)data, size);
	auto_strings struct strings found = { 0 };
	struct host_pattern pattern;
	struct url url;

	free(url_decode(text, strlen(text)));
	host_pattern_parse(text, &pattern);
	url_parse(text, &url);

	/* What is learned is always a rule for exactly one name. */
	hosts_find_in_text(text, size % 2 ? "index" : NULL, &found);
	strings_foreach(host, &found) {
		if (host_pattern_parse(*host, &pattern) < 0 || pattern.wildcard)
			abort();
	}
	return 0;
}
