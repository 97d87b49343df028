/* The prompt of `cowl turn begin`, which is read where the command was typed: inside the jail or outside. */
#include <ctype.h>
#include <sys/param.h>

#include "launcher/inside/inside.h"
#include "lib/base/error.h"
#include "lib/store/turns.h"

#define READ_STEP ((size_t)64 * 1024)
/* So much is read and dropped, to spare the writer a broken pipe. */
#define MOST_READ ((size_t)64 << 20)
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static int read_input(struct buf *text)
{
	for (size_t total = 0; total < MOST_READ;) {
		ssize_t got = TEMP_FAILURE_RETRY(read(STDIN_FILENO, buf_reserve(text, READ_STEP), READ_STEP));

		if (got <= 0)
			return got < 0 ? fail_errno(last_error(), "cannot read the prompt") : 0;
		total += got;
		buf_resize(text, MIN(total, TURN_TEXT_READ));
	}
	return 0;
}

int prompt_from_words(char *const *words, char **ret)
{
	auto_buf struct buf text = { 0 };
	const bool is_input = words[0] && !words[1] && streq(words[0], "-");

	int r = is_input ? read_input(&text) : 0;
	if (r < 0)
		return r;
	for (; !is_input && *words; words++)
		buf_printf(&text, "%s ", *words);

	size_t length = MIN(text.length, TURN_TEXT_READ);
	for (size_t i = 0; i < length; i++)
		if (!text.data[i])
			text.data[i] = ' ';
	while (length && isspace((unsigned char)text.data[length - 1]))
		length--;
	buf_resize(&text, length);
	*ret = xstrdup(after_prefix(buf_text(&text), BYTE_ORDER_MARK) ?: buf_text(&text));
	return 0;
}
