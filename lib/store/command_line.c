#include "lib/store/command_line.h"

#include <ctype.h>

#include "lib/base/escape.h"

static void add_word(struct buf *out, const char *word)
{
	bool plain = *word;

	for (const char *at = word; *at && plain; at++)
		plain = !isascii(*at) || isalnum(*at) || strchr("-_./=:,+@%^", *at);
	if (plain) {
		buf_puts(out, word);
		return;
	}

	char quote = strchr(word, '\'') && !strpbrk(word, "\"$`\\") ? '"' : '\'';
	buf_putc(out, quote);
	for (; *word; word++)
		if (*word == quote)
			buf_puts(out, "'\\''");
		else
			buf_putc(out, *word);
	buf_putc(out, quote);
}

char *word_quote(const char *word)
{
	struct buf text = { 0 };

	add_word(&text, word);
	return buf_take(&text);
}

void text_shorten(struct buf *text, size_t limit)
{
	if (!limit || text->length <= limit)
		return;
	buf_resize(text, utf8_start(text->data, limit));
	buf_puts(text, "...");
}

char *words_text(const struct strings *words, size_t limit)
{
	struct buf text = { 0 };

	for (size_t i = 0; i < words->count && (!limit || text.length <= limit); i++) {
		if (i)
			buf_putc(&text, ' ');
		add_word(&text, words->items[i]);
	}
	text_shorten(&text, limit);
	return buf_take(&text);
}
