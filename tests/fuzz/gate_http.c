/* The first byte picks the kind of connection. At each 0xff after it, the turn passes between client and
 * server. */
// fuzz-sources: gate/parse/tls_hello.c gate/parse/http.c gate/inspect.c gate/request.c gate/secrets.c
#include "gate/inspect.h"
#include "tests/fuzz/fuzz.h"

#define TURN 0xff

static const struct hosts no_rules;
static struct secret secret = { "HOLDER", "real-value", { "a.test" } };
static const struct secrets secrets = { &secret, 1, .model_hosts = &secret.host, .model_host_count = 1 };
static struct hosts some_requests;

/* What was let through must pass a second inspector as it is, or two readers could disagree about it. */
static void check_output(const struct buf *passed)
{
	auto_with(inspector_free) struct inspector second = { { "a.test", 80, &no_rules }, .lost = true };
	auto_buf struct buf again = { 0 };

	if (passed->length && inspect_request(&second, passed->data, passed->length, &again) == 0 &&
	    (again.length != passed->length || memcmp(again.data, passed->data, again.length) != 0))
		abort();
	if (second.current.refusal && !streq(second.current.refusal, "HTTP head too long") &&
	    second.protocol == PROTOCOL_HTTP)
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	int kind = size ? data[0] : 0;
	auto_with(inspector_free) struct inspector inspector = { { "a.test", kind & 1 ? 8080 : 80, &no_rules,
								   kind & 2 ? &secrets : NULL } };
	auto_buf struct buf passed = { 0 };
	bool from_client = true;

	if (!some_requests.count) {
		hosts_add(&some_requests, "GET a.test/docs/*", EFFECT_ALLOW, "");
		hosts_add(&some_requests, "POST a.test", EFFECT_ASK, "");
	}
	if (kind & 4) {
		inspector.target.rules = &some_requests;
		inspector.target.is_judged = true;
	}
	inspector.target.guards = kind & 8 ? &secrets : NULL;
	for (size_t at = 1; at < size && !inspector.current.refusal; from_client = !from_client) {
		const uint8_t *end = memchr(data + at, TURN, size - at) ?: data + size;
		auto_buf struct buf piece = { 0 };

		buf_add(&piece, data + at, end - data - at);
		if (from_client)
			inspect_request(&inspector, piece.data, piece.length, &passed);
		else
			inspect_response(&inspector, piece.data, piece.length);
		if (inspector.held.state == HELD_READY)
			inspector.held.state = HELD_RELEASED;
		at += piece.length + 1;
	}
	if (inspector.protocol == PROTOCOL_HTTP && inspector.target.port == 80 && !inspector.target.secrets)
		check_output(&passed);
	return 0;
}
