// fuzz-sources: gate/parse/agent_message.c
#include "gate/parse/agent_message.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct reader key = { (const uint8_t *)"key", 3 };

	free(agent_find_comment(data, size, key));

	int type = agent_parse_request(data, size, &key);
	if (type >= 0 && type != data[0])
		abort();
	if (type == AGENT_SIGN)
		free(agent_fingerprint(key));
	return 0;
}
