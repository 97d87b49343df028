#include "lib/policy/mask.h"

#include <sys/param.h>

#include "lib/base/buf.h"
#include "lib/base/escape.h"
#include "lib/policy/token_rules.h"
#include "lib/policy/tokens.h"

/* Masks what @tokens cover of @word, which starts at @offset in the text that they were found in. */
static char *masked(const char *word, size_t offset, const struct tokens *tokens, size_t *next)
{
	const size_t end = offset + strlen(word);
	struct buf out = { 0 };
	size_t done = offset;

	for (; *next < tokens->count && tokens->items[*next].start < end; ++*next) {
		const struct token *token = &tokens->items[*next];

		buf_add(&out, word + (done - offset), MAX(token->start, done) - done);
		done = MAX(done, MIN(token->end, end));
		/* The login in a URL takes its '@' along. */
		buf_puts(&out, done > offset && word[done - offset - 1] == '@' ? "***@" : "***");
		if (token->end > end)
			break;
	}
	buf_puts(&out, word + (done - offset));
	return buf_take(&out);
}

/* The shell has taken the quotes off, so a value may hold spaces and signs that would end it in a script.
 * Only a word that is no script itself gets stand-ins for them, each of the same length. */
static void add_as_one_word(struct buf *line, const char *word, const char *previous)
{
	const size_t name_length = strcspn(word, "= ");
	const bool is_value = *previous == '-' && previous[1] == '-' &&
			      name_kind(span_of(previous)) > NAME_KEY && !strchr(previous, '=');
	const bool is_setting = word[name_length] == '=' &&
				(*word == '-' || !strchr(word, ' ') || !streq(previous, "-c")) &&
				name_kind((struct text_span){ word, word + name_length }) > NAME_KEY;
	const size_t from = is_value ? 0 : is_setting ? name_length + 1 : SIZE_MAX;

	for (size_t i = 0; word[i]; i++)
		buf_putc(line, i >= from && strchr(" \t;&|<>()'\"\\$`{}*?[", word[i]) ? '_' : word[i]);
}

void mask_words(struct strings *words)
{
	auto_tokens struct tokens tokens = { 0 };
	auto_buf struct buf line = { 0 };
	size_t offset = 0;
	size_t next = 0;

	for (size_t i = 0; i < words->count; i++) {
		add_as_one_word(&line, words->items[i], i ? words->items[i - 1] : "");
		buf_putc(&line, ' ');
	}
	tokens_find("", buf_text(&line), line.length, &tokens);
	for (size_t i = 0; tokens.count && i < words->count; i++) {
		auto_free char *word = words->items[i];

		words->items[i] = masked(word, offset, &tokens, &next);
		offset += strlen(word) + 1;
	}
}

char *mask_text(const char *text, size_t limit)
{
	auto_tokens struct tokens tokens = { 0 };
	struct buf out = { 0 };
	size_t next = 0;

	tokens_find("", text, strlen(text), &tokens);

	auto_free char *whole = masked(text, 0, &tokens, &next);
	const size_t length = utf8_start(whole, strnlen(whole, limit));
	buf_add(&out, whole, length);
	if (whole[length])
		buf_puts(&out, "...");
	return buf_take(&out);
}
