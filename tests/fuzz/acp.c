// fuzz-sources: launcher/inside/acp_messages.c
/* Whatever an agent prints, the editor gets only whole messages, and no call of its files or terminals. */
#include "launcher/inside/acp_messages.h"

#include "tests/fuzz/fuzz.h"

static void check_line(const char *line)
{
	auto_json json_t *message = json_loads(line, JSON_ALLOW_NUL | JSON_REJECT_DUPLICATES, NULL);
	const char *method = json_get_string(message, "method") ?: "";

	if (!json_is_object(message) || after_prefix(method, "fs/") || after_prefix(method, "terminal/"))
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	auto_with(acp_exchange_free) struct acp_exchange exchange = { 0 };
	auto_with(acp_effects_free) struct acp_effects effects = { 0 };
	auto_strings struct strings lines = { 0 };
	auto_buf struct buf line = { 0 };

	buf_add(&line, data, size);
	if (!size)
		return 0;
	acp_from_editor(&exchange, line.data, line.length, &effects);
	acp_from_agent(&exchange, line.data, line.length, &effects);
	strings_split(&lines, buf_text(&exchange.to_editor), "\n");
	strings_foreach(passed, &lines)
		check_line(*passed);
	return 0;
}
