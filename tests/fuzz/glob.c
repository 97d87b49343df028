/* The input's last line is a path, and the others are globs. */
#include "lib/policy/glob.h"

#include "lib/base/strings.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	auto_free char *text = xstrndup((const char *)data, size);
	auto_globset struct globset *set = globset_new();
	auto_strings struct strings lines = { 0 };

	strings_split(&lines, text, "\n");
	if (!lines.count)
		return 0;

	const char *path = lines.items[lines.count - 1];
	bool covered = false;
	for (size_t i = 0; i + 1 < lines.count; i++) {
		auto_globset struct globset *alone = globset_new();

		globset_add(set, lines.items[i], i, 0);
		globset_add(alone, lines.items[i], i, 0);
		covered |= globset_covers(alone, path, false);
	}

	auto_free char *quoted = glob_quote(path);
	if (globset_covers(set, path, false) != covered || !glob_match_text(quoted, path, strlen(path)))
		abort();
	globset_add(set, quoted, lines.count, 0);
	if (!globset_covers(set, path, true))
		abort();
	return 0;
}
