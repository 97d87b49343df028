/* Addresses, paths and logins, as they come in rules, in requests and in package managers' files. */
#include "lib/policy/host_presets.h"
#include "lib/policy/hosts.h"
#include "lib/policy/registry_logins.h"
#include "tests/fuzz/fuzz.h"

static const struct strings formats = { (char *[]){ "npm", "cargo", "uv", "netrc", "maven", NULL }, 5 };

/* What the server is sent must read the same again, and the rule made from it must allow it and be safe to
 * paste. */
static void check_path(const char *text)
{
	auto_url_path struct url_path path = { 0 };
	auto_url_path struct url_path again = { 0 };
	auto_host_rule struct host_rule rule = { 0 };

	if (url_path_read(text, false, &path) < 0)
		return;

	auto_free char *made = request_rule_text("GET", "a.test", 443, text);
	if (url_path_read(path.strict, false, &again) < 0 || again.is_shortened ||
	    !streq(again.strict, path.strict) || strpbrk(made, "'*") || host_rule_parse(made, &rule) < 0 ||
	    !url_path_must_match(&rule.path, &path))
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	auto_free char *text = xstrndup((const char *)data, size);
	auto_json json_t *logins = json_array();
	struct found_hosts found = { .logins = logins };
	auto_host_rule struct host_rule rule = { 0 };
	struct host_pattern pattern;
	struct url url;

	free(url_decode(text, strlen(text)));
	host_rule_parse(text, &rule);
	check_path(text);
	url_parse(text, &url);

	/* What is learned is always a rule for exactly one name. */
	hosts_find_in_text(text, size % 2 ? "index" : NULL, &found);
	strings_foreach(host, &found.hosts) {
		if (host_pattern_parse(*host, &pattern) < 0 || pattern.wildcard)
			abort();
	}
	strings_foreach(format, &formats)
		logins_find(*format, text, &found.hosts, logins);
	strings_free(&found.hosts);
	return 0;
}
