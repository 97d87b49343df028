/* A request from the jail. Whatever passes the checks must stay within the table. */
// fuzz-sources: launcher/inside/request.c
#include "launcher/inside/request.h"
#include "tests/fuzz/fuzz.h"

static bool is_in_table(const struct request_spec *spec, const char *option)
{
	for (const struct parameter *next = spec->parameters; next->name; next++) {
		const char *rest = after_prefix(option + strlen("--"), next->name);

		if (rest && !next->is_word && *rest == (next->kind == PARAMETER_SWITCH ? '\0' : '='))
			return true;
	}
	return false;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	auto_json json_t *message = json_loadb((const char *)data, size, 0, NULL);
	auto_request struct request request = { 0 };

	if (!message || request_check(message, &request) < 0)
		return 0;
	strings_foreach(option, &request.options)
		if (!is_in_table(request.spec, *option))
			abort();
	if (!request.spec->program && request.words.count != 2)
		abort();
	return 0;
}
