/* The gate's binary parsers: DNS, the TLS hello and the ssh agent's messages. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <openssl/ssl.h>

#include "gate/parse/agent_message.h"
#include "gate/parse/dns.h"
#include "gate/parse/tls_hello.h"
#include "lib/base/buf.h"

#define BYTES(literal) literal, sizeof(literal) - 1
#define QUERY_HEADER "\x12\x34\1\0\0\1\0\0\0\0\0\0"
#define QUESTION "\1A\4test\0\0\1\0\1"
#define RECORD_HEADER 5

static void a_query_gets_its_address(void **state)
{
	static const char expected[] =
		"\x12\x34\x81\x80\0\1\0\1\0\0\0\0" QUESTION "\xc0\x0c\0\1\0\1\0\0\0\x3c\0\4\xc6\x12\1\2";
	uint8_t reply[DNS_LONGEST_REPLY];
	struct dns_query query;

	assert_int_equal(dns_parse(BYTES(QUERY_HEADER QUESTION "options"), &query), 0);
	assert_string_equal(query.name, "a.test");
	assert_int_equal(dns_reply(&query, DNS_FOUND, 0xc6120102, reply), sizeof(expected) - 1);
	assert_memory_equal(reply, expected, sizeof(expected) - 1);
}

static void a_bad_query_is_dropped(void **state)
{
	struct dns_query query;

	for (size_t length = 0; length < sizeof(QUERY_HEADER QUESTION) - 1; length++)
		assert_int_equal(dns_parse(QUERY_HEADER QUESTION, length, &query), -EBADMSG);
	assert_int_equal(dns_parse(BYTES(QUERY_HEADER "\xc0\x0c\0\1\0\1"), &query), -EBADMSG);
	assert_int_equal(dns_parse(BYTES("\x12\x34\x81\0\0\1\0\0\0\0\0\0" QUESTION), &query), -EBADMSG);
}

static void a_dot_inside_a_label_is_no_separator(void **state)
{
	struct dns_query query;

	assert_int_equal(dns_parse(BYTES(QUERY_HEADER "\6a.test\0\0\1\0\1"), &query), 0);
	assert_false(query.is_host_name);
	assert_string_equal(query.name, "a?test");
}

static struct buf real_hello(const char *name)
{
	SSL_CTX *context = SSL_CTX_new(TLS_client_method());
	SSL *tls = SSL_new(context);
	struct buf hello = { 0 };
	char *bytes;

	SSL_set_bio(tls, BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
	SSL_set_tlsext_host_name(tls, name);
	SSL_connect(tls);

	long length = BIO_get_mem_data(SSL_get_wbio(tls), &bytes);
	buf_add(&hello, bytes, length);
	SSL_free(tls);
	SSL_CTX_free(context);
	return hello;
}

static void a_hello_gives_its_name_only_when_whole(void **state)
{
	auto_buf struct buf hello = real_hello("A.test");
	auto_buf struct buf nameless = real_hello(NULL);
	char name[HOST_NAME_SIZE];

	for (size_t length = 0; length < hello.length; length++)
		assert_int_equal(hello_parse(hello.data, length, name), -EAGAIN);
	assert_int_equal(hello_parse(hello.data, hello.length, name), 0);
	assert_string_equal(name, "a.test");
	assert_int_equal(hello_parse(nameless.data, nameless.length, name), 0);
	assert_string_equal(name, "");
}

static void a_hello_may_come_in_many_records(void **state)
{
	auto_buf struct buf hello = real_hello("a.test");
	auto_buf struct buf records = { 0 };
	char name[HOST_NAME_SIZE];

	for (size_t i = RECORD_HEADER; i < hello.length; i++)
		buf_add(&records, (char[]){ TLS_HANDSHAKE, 3, 1, 0, 1, hello.data[i] }, RECORD_HEADER + 1);
	assert_int_equal(hello_parse(records.data, records.length, name), 0);
	assert_string_equal(name, "a.test");
}

static void a_name_with_a_nul_is_malformed(void **state)
{
	auto_buf struct buf hello = real_hello("a.testXb.test");
	char name[HOST_NAME_SIZE];

	*(char *)memmem(hello.data, hello.length, BYTES("Xb.test")) = '\0';
	assert_int_equal(hello_parse(hello.data, hello.length, name), -EBADMSG);
}

static void the_agent_only_lists_and_signs(void **state)
{
	char sign[] = "\15\0\0\0\3key\0\0\0\1x\0\0\0\0";
	struct reader key;

	assert_int_equal(agent_parse_request(BYTES(sign), &key), AGENT_SIGN);
	assert_int_equal(agent_parse_request(sign, sizeof(sign), &key), -EPERM);
	assert_int_equal(agent_parse_request(sign, sizeof(sign) - 2, &key), -EPERM);

	auto_free char *comment =
		agent_find_comment(BYTES("\14\0\0\0\2\0\0\0\1k\0\0\0\1x\0\0\0\3key\0\0\0\4mine"), key);
	assert_string_equal(comment, "mine");

	for (int type = 0; type <= UINT8_MAX; type++) {
		sign[0] = type;
		assert_int_equal(agent_parse_request(sign, 1, &key), type == AGENT_LIST ? type : -EPERM);
		assert_int_equal(agent_parse_request(BYTES(sign), &key), type == AGENT_SIGN ? type : -EPERM);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_query_gets_its_address),
		cmocka_unit_test(a_bad_query_is_dropped),
		cmocka_unit_test(a_dot_inside_a_label_is_no_separator),
		cmocka_unit_test(a_hello_gives_its_name_only_when_whole),
		cmocka_unit_test(a_hello_may_come_in_many_records),
		cmocka_unit_test(a_name_with_a_nul_is_malformed),
		cmocka_unit_test(the_agent_only_lists_and_signs),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
