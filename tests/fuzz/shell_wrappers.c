/* The input is the script of `bash -c`. What was meant is never longer than that. */
#include "lib/store/shell_wrappers.h"

#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	auto_strings struct strings words = { 0 };

	strings_split(&words, "bash -c", " ");
	strings_push(&words, xstrndup((const char *)data, size));
	shell_unwrap(&words);
	if (words.count != 3 || strlen(words.items[2]) > size)
		abort();
	return 0;
}
