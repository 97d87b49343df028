/* An agent's settings. A text must not differ from itself, nor lack its own answers. */
#include "lib/policy/answers.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static char *keys[] = { "projects.$PROJECT.trust_level", "tui.*", "theme", NULL };
	const struct answer_file file = { .is_toml = !size || *data != '{',
					  .keys = { keys, countof(keys) - 1 } };
	auto_buf struct buf text = { 0 };
	auto_buf struct buf made = { 0 };

	buf_add(&text, data, size);

	auto_json json_t *answers = answers_read(&file, "/p", &text);
	if (answers_alone_differ(&file, "/p", &text, &text) || answers_add(&file, answers, &text))
		abort();
	answers_add(&file, answers, &made);
	return 0;
}
