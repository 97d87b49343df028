/* Rules for requests against the ways in which a path can be spelled, and GraphQL queries against mutations.
 */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "gate/parse/graphql.h"
#include "lib/base/buf.h"
#include "lib/policy/hosts.h"

static bool passes(const char *allowed, const char *denied, const char *target)
{
	auto_hosts struct hosts hosts = { 0 };
	auto_url_path struct url_path path = { 0 };

	assert_int_equal(hosts_add(&hosts, allowed, EFFECT_ALLOW, ""), 0);
	assert_int_equal(hosts_add(&hosts, denied, EFFECT_DENY, ""), 0);
	return url_path_read(target, false, &path) == 0 &&
	       hosts_decide_request(&hosts, "a.test", 443, "GET", &path).allowed;
}

static void check_paths(const char *allowed, const char *denied, const char *paths, bool expected)
{
	auto_strings struct strings list = { 0 };

	strings_split(&list, paths, " ");
	strings_foreach(path, &list)
		if (passes(allowed, denied, *path) != expected)
			fail_msg("'%s' and not '%s' decide wrongly on %s", allowed, denied, *path);
}

static void an_allowed_folder_cannot_be_left(void **state)
{
	check_paths("get, head a.test/docs/*", "b.test",
		    "/docs/ /docs/a/b?c=../.. /%64ocs/a //docs//a /x/../docs/a /docs/@a%2fb /docs/...", true);
	check_paths("GET a.test/docs/*", "b.test",
		    "/docs /Docs/a /docs/../a /docs/%2e%2E/a /docs/..%2fa /docs/%252e%252e/a /docs/..;/a "
		    "/docs/..%5ca "
		    "/docs/..\\a /docs%2fa /docs/a%00 /docs/a%2500 /docs/%zz /docs/a#b /docs/..%20/a "
		    "/a?/docs/ /docs//../a docs/a",
		    false);
}

static void a_denied_path_has_no_other_spelling(void **state)
{
	check_paths("a.test", "* a.test/admin/keys",
		    "/admin/keys /admin/keys/ /ADMIN/Keys /admin//keys /./admin/%6beys /a/../admin/keys "
		    "/admin%2fkeys "
		    "/admin;x/keys;y /admin/keys?a /admin/%256beys /admin%5ckeys",
		    false);
	check_paths("a.test", "* a.test/admin/keys", "/admin /admin/keys2 /a/admin/keys", true);
	check_paths("a.test", "POST a.test", "/a", true);
}

static void a_rule_that_could_match_nothing_is_refused(void **state)
{
	static const char *const bad[] = {
		"GTE a.test",           "GET /a",           ", a.test",     "a.test/docs/*",
		"GET https://a.test/a", "GET a.test/a?b=*", "GET a.test/%", "GET *"
	};

	for (size_t i = 0; i < countof(bad); i++)
		if (hosts_check_rule(bad[i], false) == 0)
			fail_msg("'%s' was accepted", bad[i]);
}

static void mutations_are_found(void **state)
{
	static const char *const cases[][2] = {
		{ "{ viewer { login } }", "" },
		{ "query Q($a: In = {b: \"} mutation {\"}) { a(b: 1.5e-3) { ...F } } fragment F on A { "
		  "mutation }",
		  "" },
		{ "# mutation { a }\nquery mutation { a }", "" },
		{ "mutation M($i: I!) { alias: first(input: {a: $i}) @skip(if: false) { id } second }",
		  "first second " },
		{ "query A { a } mutation B { b }", "b " },
		{ "query A { a(b: \"\\\"\") } mutation { c }", "c " },
		{ "subscription { a }", "a " },
		{ "mutation { ...F } fragment F on Mutation { a }", NULL },
		{ "query { a } #\rmutation { b }", NULL },
		{ "query { a(b: \"\"\"\\\"\"\") } mutation { c(d: \"\"\") }", NULL },
		{ "query { a ", NULL },
		{ "Mutation { a }", NULL },
	};

	for (size_t i = 0; i < countof(cases); i++) {
		auto_json json_t *request = json_pack("{ss}", "query", cases[i][0]);
		auto_free char *body = json_dumps(request, 0);
		auto_strings struct strings found = { 0 };
		auto_buf struct buf joined = { 0 };
		int r = graphql_list_mutations(body, strlen(body), &found);

		strings_foreach(name, &found)
			buf_printf(&joined, "%s ", *name);
		if (cases[i][1] ? r < 0 || !streq(buf_text(&joined), cases[i][1]) : r == 0)
			fail_msg("got %d and '%s' for: %s", r, buf_text(&joined), cases[i][0]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_allowed_folder_cannot_be_left),
		cmocka_unit_test(a_denied_path_has_no_other_spelling),
		cmocka_unit_test(a_rule_that_could_match_nothing_is_refused),
		cmocka_unit_test(mutations_are_found),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
