/* The index that the jail's git leaves, which the daemon compares with the host's and apply reads. */
#include "lib/git/index_file.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct buf index = { (char *)data, size, size };
	struct index_entries split = { 0 };
	struct index_entries shared = { 0 };

	git_index_same_staging(&index, &index);
	if (git_index_entries(&index, &split) && git_index_entries(&index, &shared))
		git_index_join(&split, &shared);
	index_entries_free(&split);
	index_entries_free(&shared);
	return 0;
}
