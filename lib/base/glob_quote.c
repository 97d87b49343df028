#include "lib/base/glob_quote.h"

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
