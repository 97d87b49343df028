/* The input is a script. Each command's first word names a variable, which gets the values of all its words.
 */
#include "lib/policy/script_words.h"

#include <limits.h>

#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	auto_with(script_scope_free) struct script_scope scope = { .home = "/nowhere",
								   .file = "/nowhere/rc" };
	auto_free char *text = xstrndup((const char *)data, size);

	for (const char *at = text;;) {
		auto_strings struct strings words = { 0 };
		auto_strings struct strings values = { 0 };

		if (!script_next_command(&at, &words))
			return 0;
		strings_foreach(word, &words)
			script_expand(&scope, *word, &values);
		strings_foreach(value, &values)
			if (strlen(*value) > 4UL * PATH_MAX)
				abort();
		script_set(&scope, words.items[0], strcspn(words.items[0], "="), &values);
	}
}
