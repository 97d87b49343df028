#include "lib/base/glob_quote.h"

#include <glob.h>

#include "lib/base/buf.h"

char *glob_quote(const char *text)
{
	struct buf quoted = { 0 };

	for (const char *special; (special = strpbrk(text, "*?[\\")); text = special + 1) {
		buf_add(&quoted, text, special - text);
		buf_printf(&quoted, "\\%c", *special);
	}
	buf_puts(&quoted, text);
	return buf_take(&quoted);
}

void glob_below(const char *folder, const char *pattern, struct strings *out)
{
	auto_with(globfree) glob_t found = { 0 };
	auto_buf struct buf whole = { 0 };

	for (; *folder; folder++)
		buf_printf(&whole, strchr("*?[{\\", *folder) ? "\\%c" : "%c", *folder);
	buf_puts(&whole, pattern);
	glob(whole.data, GLOB_BRACE, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++)
		strings_add(out, found.gl_pathv[i]);
}
