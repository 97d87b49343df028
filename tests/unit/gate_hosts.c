/* Where the gate may connect: rules, learned registries, classes of address and proxies. No socket is made.
 */
#include <arpa/inet.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "gate/browser_login.h"
#include "gate/classify.h"
#include "gate/proxy.h"
#include "lib/base/buf.h"
#include "lib/policy/host_presets.h"

/* A "!" in front of a pattern denies. */
static struct hosts rules_of(const char *words)
{
	auto_strings struct strings list = { 0 };
	struct hosts hosts = { 0 };

	strings_split(&list, words, " ");
	strings_foreach(word, &list)
		assert_int_equal(hosts_add(&hosts, *word + (**word == '!'),
					   **word == '!' ? EFFECT_DENY : EFFECT_ALLOW, *word),
				 0);
	return hosts;
}

static void rules_decide(void **state)
{
	static const struct {
		const char *rules, *name;
		int port;
		bool allowed;
	} cases[] = {
		{ "A.test.", "a.test", 443, true },
		{ "a.test", "a.test", 80, true },
		{ "a.test", "a.test", 22, false },
		{ "a.test:22", "a.test", 443, false },
		{ "a.test:22", "a.test", 0, true },
		{ "a.test", "x.a.test", 443, false },
		{ "*.a.test", "x.y.a.test", 443, true },
		{ "*.a.test", "a.test", 443, false },
		{ "*.a.test", "xa.test", 443, false },
		{ "*.2.10", "192.0.2.10", 443, false },
		{ "!a.test a.test:22", "a.test", 22, false },
		{ "a.test !*", "a.test", 0, false },
		{ "a.test !a.test:443", "a.test", 0, true },
		{ "a.test !a.test:443 !*:80", "a.test", 0, false },
		{ "*.test !*.a.test", "x.a.test", 443, false },
	};

	for (size_t i = 0; i < countof(cases); i++) {
		auto_hosts struct hosts hosts = rules_of(cases[i].rules);

		if (hosts_decide(&hosts, cases[i].name, cases[i].port).allowed != cases[i].allowed)
			fail_msg("'%s' decides wrongly on %s:%d", cases[i].rules, cases[i].name,
				 cases[i].port);
	}
}

static void an_exact_rule_outranks_a_wildcard_after_packing(void **state)
{
	auto_hosts struct hosts hosts = rules_of("*.test a.test *.test");
	auto_hosts struct hosts copy = { 0 };
	auto_close int fd = hosts_pack(&hosts);

	assert_int_equal(hosts_unpack(fd, &copy), 0);
	assert_string_equal(hosts_decide(&copy, "a.test", 443).rule->entry, "a.test");
}

static void bad_rules_are_refused(void **state)
{
	static const char *const bad[] = {
		"",        ".",        "a..test", "a.*.test",       "*a.test",
		"a.test:", "a.test:0", "a:65536", "https://a.test", "[2001:db8::1]",
		"a b",     "*",        "@nothing"
	};

	for (size_t i = 0; i < countof(bad); i++) {
		if (hosts_check_rule(bad[i], false) >= 0)
			fail_msg("'%s' was accepted", bad[i]);
	}
	assert_int_equal(hosts_check_rule("*", true), 0);
	assert_int_equal(hosts_check_rule("@packages", false), 0);
}

static void registries_are_found_in_configuration(void **state)
{
	static const char *const cases[][3] = {
		{ "registry=https://me:pw@A.test:8443/x\nproxy=http://b.test", "registry", "a.test:8443 " },
		{ "; registry=https://a.test\nregistry=http://localhost:4873", "registry", "" },
		{ "index-url =\n  https://a.test\n  https://b.test\nproxy = http://c.test", "index",
		  "a.test b.test " },
		{ "deb [arch=arm64] http://a.test/x stable # or http://b.test", NULL, "a.test " },
		{ "GOPROXY=https://a.test,https://b.test|direct", "GOPROXY", "a.test b.test " },
		{ "registry = \"sparse+https://a.test\"", "registry", "a.test " },
	};

	for (size_t i = 0; i < countof(cases); i++) {
		struct found_hosts found = { 0 };
		auto_buf struct buf joined = { 0 };

		hosts_find_in_text(cases[i][0], cases[i][1], &found);
		strings_foreach(host, &found.hosts)
			buf_printf(&joined, "%s ", *host);
		strings_free(&found.hosts);
		assert_string_equal(buf_text(&joined), cases[i][2]);
	}
}

static union address address_of(const char *text)
{
	union address address = address_loopback(strchr(text, ':') ? AF_INET6 : AF_INET, 0);
	void *bytes = strchr(text, ':') ? (void *)&address.v6.sin6_addr : (void *)&address.v4.sin_addr;

	assert_int_equal(inet_pton(address.any.sa_family, text, bytes), 1);
	return address;
}

static void addresses_are_classified(void **state)
{
	static const char *const members[] = {
		[ADDRESS_PUBLIC] =
			"192.0.2.10 9.255.255.255 11.0.0.0 172.15.255.255 172.32.0.0 100.63.255.255 "
			"100.128.0.0 126.255.255.255 128.0.0.0 169.253.255.255 169.255.0.0 198.18.0.9 "
			"2001:db8::1 fbff::1 fe00::1 ::ffff:192.0.2.10 64:ff9b::192.0.2.10",
		[ADDRESS_PRIVATE] =
			"10.0.0.0 10.255.255.255 172.16.0.0 172.31.255.255 192.168.0.1 100.64.0.0 "
			"100.127.255.255 fc00:: fdff::1 ::ffff:10.0.0.1 2002:c0a8:1::",
		[ADDRESS_LOOPBACK] =
			"127.0.0.1 127.255.255.255 ::1 ::ffff:127.0.0.1 ::127.0.0.1 64:ff9b::7f00:1",
		[ADDRESS_LINK_LOCAL] = "169.254.0.0 169.254.255.255 fe80::1 febf::1 ::ffff:169.254.1.1",
		[ADDRESS_UNSPECIFIED] = "0.0.0.0 0.1.2.3 :: ::ffff:0.0.0.0",
		[ADDRESS_GROUP] = "224.0.0.1 239.255.255.255 255.255.255.255 ff02::1",
	};

	for (size_t class = 0; class < countof(members); class ++) {
		auto_strings struct strings texts = { 0 };

		strings_split(&texts, members[class], " ");
		strings_foreach(text, &texts) {
			union address address = address_of(*text);

			if (address_classify(&address) != class)
				fail_msg("%s is in class %d, not %zu", *text, address_classify(&address),
					 class);
			assert_int_equal(!address_refusal(&address, true), class == ADDRESS_PUBLIC);
			assert_int_equal(!address_refusal(&address, false), class <= ADDRESS_PRIVATE);
		}
	}
}

static void the_proxy_is_chosen_by_port_and_exceptions(void **state)
{
	/* As in the gate, they last as long as the program. */
	static struct proxies proxies;

	unsetenv("https_proxy");
	unsetenv("http_proxy");
	unsetenv("HTTP_PROXY");
	unsetenv("all_proxy");
	unsetenv("ALL_PROXY");
	setenv("HTTPS_PROXY", "proxy.test:3128", 1);
	setenv("no_proxy", "a.test, .b.test,c.test:22,192.0.2.0/25", 1);
	proxies_load(&proxies);
	assert_int_equal(proxies_choose(&proxies, "xa.test", 443, false)->port, 3128);
	assert_non_null(proxies_choose(&proxies, "c.test", 443, false));
	assert_non_null(proxies_choose(&proxies, "192.0.2.128", 443, false));
	assert_null(proxies_choose(&proxies, "xa.test", 80, true));
	assert_null(proxies_choose(&proxies, "x.a.test", 443, false));
	assert_null(proxies_choose(&proxies, "b.test", 443, false));
	assert_null(proxies_choose(&proxies, "c.test", 22, false));
	assert_null(proxies_choose(&proxies, "192.0.2.127", 443, false));
}

static void only_a_login_page_on_an_allowed_host_names_a_port(void **state)
{
	static const char *const bad[] = {
		"http://a.test/?redirect_uri=http://localhost:40000",
		"https://b.test/?redirect_uri=http://localhost:40000",
		"https://a.test@b.test/?redirect_uri=http://localhost:40000",
		"https://b.test\\@a.test/?redirect_uri=http://localhost:40000",
		"https://a.test/?redirect_uri=http://b.test:40000",
		"https://a.test/?redirect_uri=http://localhost:40000 --flag",
	};
	auto_hosts struct hosts hosts = rules_of("a.test");

	for (size_t i = 0; i < countof(bad); i++)
		assert_int_equal(login_callback_port(bad[i], &hosts), -EINVAL);
	assert_int_equal(
		login_callback_port("https://a.test/?x=1&redirect_uri=http%3A%2F%2F127.0.0.1%3A40000%2F",
				    &hosts),
		40000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(rules_decide),
		cmocka_unit_test(an_exact_rule_outranks_a_wildcard_after_packing),
		cmocka_unit_test(bad_rules_are_refused),
		cmocka_unit_test(registries_are_found_in_configuration),
		cmocka_unit_test(addresses_are_classified),
		cmocka_unit_test(only_a_login_page_on_an_allowed_host_names_a_port),
		cmocka_unit_test(the_proxy_is_chosen_by_port_and_exceptions),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
