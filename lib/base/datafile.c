#include "lib/base/datafile.h"

#include "lib/base/error.h"
#include "lib/base/install.h"
#include "lib/base/io.h"

#define LARGEST_FILE (1024UL * 1024)

int datafile_lines(const char *name, struct strings *out)
{
	auto_free char *path = install_data(name);
	auto_buf struct buf text = { 0 };

	int r = read_file(AT_FDCWD, path, LARGEST_FILE, &text);
	if (r < 0)
		return fail_errno(r, "cannot read '%s'", path);

	char *rest = text.data;
	for (const char *line; (line = strsep(&rest, "\n"));)
		if (*line && *line != '#')
			strings_add(out, line);
	return 0;
}
