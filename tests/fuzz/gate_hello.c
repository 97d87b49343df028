// fuzz-sources: gate/parse/tls_hello.c
#include "gate/parse/tls_hello.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char name[HOST_NAME_SIZE], earlier[HOST_NAME_SIZE];

	if (hello_parse(data, size, name) < 0)
		return 0;

	/* How the bytes are cut up must not change the name. */
	int r = hello_parse(data, size / 2, earlier);
	if (r != -EAGAIN && (r < 0 || !streq(name, earlier)))
		abort();
	return 0;
}
