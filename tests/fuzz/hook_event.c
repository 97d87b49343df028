/* An agent's hook event. What is made of it must fit into one message on the channel. */
// fuzz-sources: launcher/inside/hook_event.c
#include "launcher/inside/hook.h"
#include "lib/base/wire.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	auto_buf struct buf input = { 0 };
	auto_free char *name = NULL;

	buf_add(&input, data, size);

	auto_json json_t *message = hook_shorten(&input, &name);
	if (message && (!name || json_dumpb(message, NULL, 0, JSON_COMPACT) > WIRE_MAX_BYTES))
		abort();
	return 0;
}
