/* The inspector, fed whole messages and the same ones a byte at a time. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "gate/inspect.h"

#define GET "GET / HTTP/1.1\r\nHost: a.test\r\n"
#define ELSEWHERE "GET / HTTP/1.1\r\nHost: b.test\r\n\r\n"
#define CHUNKED GET "Transfer-Encoding: chunked\r\n\r\n"
#define UPGRADE GET "Upgrade: websocket\r\n\r\n"
#define MALFORMED "malformed HTTP request"
#define auto_inspector auto_with(inspector_free)

static const struct hosts no_rules;

static int feed(struct inspector *inspector, const char *text, size_t step, struct buf *out)
{
	int r = 0;

	for (size_t at = 0; r == 0 && at < strlen(text); at += strnlen(text + at, step))
		r = inspect_request(inspector, text + at, strnlen(text + at, step), out);
	return r;
}

static void answer(struct inspector *inspector, const char *text)
{
	auto_free char *copy = xstrdup(text);

	for (char *at = copy; *at; at++)
		inspect_response(inspector, at, 1);
}

/* With @refusal, @passed is not looked at. */
static void check(int port, const char *sent, const char *passed, const char *refusal)
{
	static const size_t steps[] = { 1, 7, SIZE_MAX };

	for (size_t i = 0; i < countof(steps); i++) {
		auto_inspector struct inspector inspector = { { "a.test", port, &no_rules } };
		auto_buf struct buf out = { 0 };

		feed(&inspector, sent, steps[i], &out);
		if (!streq(inspector.current.refusal ?: "none", refusal ?: "none"))
			fail_msg("refusal %s for: %s", inspector.current.refusal ?: "none", sent);
		if (refusal)
			assert_null(strstr(buf_text(&out), "Host: b.test"));
		else
			assert_string_equal(buf_text(&out), passed ?: sent);
	}
}

static void good_requests_pass(void **state)
{
	for (int port = 80; port <= 81; port++) {
		check(port, GET "\r\n" GET "\r\n", NULL, NULL);
		check(port, "GET http://a.test/x HTTP/1.1\r\nHost: A.Test.:80\r\n\r\n", NULL, NULL);
		check(port, GET "Content-Length: 32\r\n\r\n" ELSEWHERE GET "\r\n", NULL, NULL);
		check(port, CHUNKED "20;x=y\r\n" ELSEWHERE "\r\n0\r\nA: b\r\n\r\n" GET "\r\n", NULL, NULL);
		check(port, "GET / HTTP/1.1\nHost:\ta.test \n\n", GET "\r\n", NULL);
		check(port, GET "Upgrade: h2c\r\n\r\n", GET "\r\n", NULL);
	}
}

static void another_host_is_refused_wherever_it_stands(void **state)
{
	static const char *const requests[] = {
		ELSEWHERE,
		"\r\n" ELSEWHERE,
		"purge / HTTP/1.1\r\nhost: b.test\r\n\r\n",
		"GET http://b.test/ HTTP/1.1\r\nHost: a.test\r\n\r\n",
		GET "Content-Length: 2\r\n\r\nab" ELSEWHERE,
		CHUNKED "1\r\na\r\n0\r\n\r\n" ELSEWHERE,
	};

	for (size_t i = 0; i < countof(requests) * 2; i++)
		check(80 + i % 2, requests[i / 2], NULL, "HTTP host not allowed");
}

static void what_servers_might_read_differently_is_refused(void **state)
{
	static const char *const requests[] = {
		GET "Host: a.test\r\n\r\n",
		GET " folded\r\n\r\n",
		GET "Host : b.test\r\n\r\n",
		GET "A: b\rHost: b.test\r\n\r\n",
		GET "Content-Length: +1\r\n\r\n",
		GET "Content-Length: 1\r\nContent-Length: 2\r\n\r\n",
		GET "Content-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n",
		GET "Transfer-Encoding: chunked, identity\r\n\r\n",
		CHUNKED "1\na",
		CHUNKED "1\r\nab",
		CHUNKED "10000000000000001\r\n",
		"GET / HTTP/1.1\r\nHost: b.test@a.test\r\n\r\n",
		"GET @b.test/ HTTP/1.1\r\nHost: a.test\r\n\r\n",
		"GET / HTTP/3.0\r\n\r\n",
	};

	for (size_t i = 0; i < countof(requests); i++)
		check(80, requests[i], NULL, MALFORMED);
	check(80, "GET / HTTP/1.0\r\n\r\n", NULL, "no HTTP host");
	check(81, "CONNECT b.test:443 HTTP/1.1\r\n\r\n", NULL, "HTTP tunnel");
}

static void a_head_has_a_limit(void **state)
{
	auto_inspector struct inspector inspector = { { "a.test", 80, &no_rules } };
	auto_free char *request = xformat(GET "A: %*s", HTTP_LONGEST_HEAD, "b");
	auto_buf struct buf out = { 0 };

	assert_int_equal(feed(&inspector, request, 4096, &out), -EACCES);
	assert_int_equal(out.length, 0);
}

static void other_protocols_pass_on_other_ports(void **state)
{
	check(6379, "GET key\r\n" ELSEWHERE, NULL, NULL);
	check(6379, "GET", NULL, NULL);
	check(6379, "\r\n\1\2", NULL, NULL);
	check(443, "SSH-2.0-x\r\n\1", NULL, NULL);
	check(443, "\1\2", NULL, "neither TLS nor HTTP");
}

static void only_the_server_can_agree_to_an_upgrade(void **state)
{
	static const char agreed[] = "HTTP/1.1 101 Yes\r\n\r\n";
	auto_inspector struct inspector inspector = { { "a.test", 80, &no_rules } };
	auto_buf struct buf out = { 0 };

	assert_int_equal(
		feed(&inspector, GET "\r\nHEAD / HTTP/1.1\r\nHost: a.test\r\n\r\n" UPGRADE "\1", 99, &out),
		0);
	answer(&inspector, "HTTP/1.1 100 Go\r\n\r\nHTTP/1.1 200 OK\r\nContent-Length: 20\r\n\r\n");
	answer(&inspector, agreed);
	answer(&inspector, "HTTP/1.1 200 OK\r\nContent-Length: 999\r\n\r\n");
	assert_true(inspector_waits(&inspector));
	assert_null(strchr(out.data, 1));

	answer(&inspector, agreed);
	assert_int_equal(inspect_request(&inspector, "", 0, &out), 0);
	assert_non_null(strchr(out.data, 1));
	assert_true(inspector_is_done(&inspector));
}

static void checks_go_on_after_a_declined_upgrade(void **state)
{
	auto_inspector struct inspector inspector = { { "a.test", 80, &no_rules } };
	auto_buf struct buf out = { 0 };

	assert_int_equal(feed(&inspector, UPGRADE ELSEWHERE, SIZE_MAX, &out), 0);
	answer(&inspector, "HTTP/1.1 204 No\r\n\r\n");
	assert_int_equal(inspect_request(&inspector, "", 0, &out), -EACCES);
	assert_string_equal(out.data, UPGRADE);
}

static void a_value_that_is_split_is_still_spoiled(void **state)
{
	const struct strings values = { (char *[]){ "0123456789", NULL }, 1 };
	auto_buf struct buf tail = { 0 };
	char text[] = "a0123456789 0123456789b";

	secrets_mask(&values, &tail, text, 15);
	secrets_mask(&values, &tail, text + 15, strlen(text + 15));
	assert_string_equal(text, "a********** 012*******b");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(good_requests_pass),
		cmocka_unit_test(another_host_is_refused_wherever_it_stands),
		cmocka_unit_test(what_servers_might_read_differently_is_refused),
		cmocka_unit_test(a_head_has_a_limit),
		cmocka_unit_test(other_protocols_pass_on_other_ports),
		cmocka_unit_test(only_the_server_can_agree_to_an_upgrade),
		cmocka_unit_test(checks_go_on_after_a_declined_upgrade),
		cmocka_unit_test(a_value_that_is_split_is_still_spoiled),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
