/* The index that the jail's git leaves, which the daemon compares with the host's. */
#include "lib/git/index_file.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct buf index = { (char *)data, size, size };

	git_index_same_staging(&index, &index);
	return 0;
}
