/* What an MCP client sends. Every line that comes back must be JSON. */
// fuzz-sources: launcher/inside/mcp.c launcher/inside/request.c launcher/inside/response.c
// fuzz-sources: launcher/inside/question.c
#include "launcher/inside/mcp.h"

#include "launcher/inside/hook.h"
#include "tests/fuzz/fuzz.h"

/* response.c names it, but echo_words() answers every request. */
int hook_answer(const json_t *message, const struct session *session)
{
	abort();
}

static int echo_words(const json_t *message, const void *context, struct response *response)
{
	auto_request struct request request = { 0 };
	int r = request_check(message, &request);

	strings_foreach(word, &request.words)
		buf_puts(&response->out, *word);
	return r;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	auto_strings struct strings lines = { 0 };
	auto_free char *replies = NULL;
	size_t length;
	auto_fclose FILE *in = size ? fmemopen((void *)data, size, "r") : NULL;
	FILE *out = in ? open_memstream(&replies, &length) : NULL;

	if (!out)
		return 0;
	mcp_serve(&(struct mcp_server){ true, echo_words }, in, out);
	fclose(out);
	strings_split(&lines, replies, "\n");
	strings_foreach(line, &lines) {
		auto_json json_t *reply = json_loads(*line, JSON_ALLOW_NUL, NULL);

		if (!reply)
			abort();
	}
	return 0;
}
