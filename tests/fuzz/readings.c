/* The input's first line is a glob as someone wrote it, and the rest a name. */
#include "lib/policy/readings.h"

#include "lib/policy/glob.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	auto_free char *text = xstrndup((const char *)data, size);
	auto_globset struct globset *set = globset_new();
	auto_strings struct strings readings = { 0 };
	char *name = text;
	const char *glob = strsep(&name, "\n");

	if (!name || glob_readings(&(struct written_glob){ glob, "/nonexistent", size % 2 }, &(size_t){ 0 },
				   &readings) < 0)
		return 0;
	if (!streq(readings.items[0], glob))
		abort();
	strings_foreach(reading, &readings)
		globset_add_folded(set, *reading, 0, 0);
	globset_covers(set, name, false);

	auto_free char *quoted = glob_quote(name);
	globset_add_folded(set, quoted, 1, 0);
	if (!globset_covers(set, name, true))
		abort();
	return 0;
}
