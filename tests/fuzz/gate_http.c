/* The first byte picks the kind of connection. At each 0xff after it, the turn passes between client and
 * server. */
// fuzz-sources: gate/parse/tls_hello.c gate/parse/http.c gate/inspect.c gate/secrets.c
#include "gate/inspect.h"
#include "tests/fuzz/fuzz.h"

#define TURN 0xff

static const struct hosts no_rules;
static struct secret secret = { "HOLDER", "real-value", { "a.test" } };
static const struct secrets secrets = { &secret, 1 };

/* What was let through must pass a second inspector as it is, or two readers could disagree about it. */
static void check_output(const struct buf *passed)
{
	auto_with(inspector_free) struct inspector second = { "a.test", 80, &no_rules, .lost = true };
	auto_buf struct buf again = { 0 };

	if (passed->length && inspect_request(&second, passed->data, passed->length, &again) == 0 &&
	    (again.length != passed->length || memcmp(again.data, passed->data, again.length) != 0))
		abort();
	if (second.refusal && !streq(second.refusal, "HTTP head too long") &&
	    second.protocol == PROTOCOL_HTTP)
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	int kind = size ? data[0] : 0;
	auto_with(inspector_free) struct inspector inspector = { "a.test", kind & 1 ? 8080 : 80, &no_rules,
								 kind & 2 ? &secrets : NULL };
	auto_buf struct buf passed = { 0 };
	bool from_client = true;

	for (size_t at = 1; at < size && !inspector.refusal; from_client = !from_client) {
		const uint8_t *end = memchr(data + at, TURN, size - at) ?: data + size;
		auto_buf struct buf piece = { 0 };

		buf_add(&piece, data + at, end - data - at);
		if (from_client)
			inspect_request(&inspector, piece.data, piece.length, &passed);
		else
			inspect_response(&inspector, piece.data, piece.length);
		at += piece.length + 1;
	}
	if (inspector.protocol == PROTOCOL_HTTP && inspector.port == 80 && !inspector.secrets)
		check_output(&passed);
	return 0;
}
