/* The input is a mixed file. Unchanged it must come back exactly, and no edit may drop a token. */
#include "lib/policy/scrub.h"
#include "lib/policy/mask.h"
#include "lib/policy/tokens.h"
#include "tests/fuzz/fuzz.h"

static void check(const char *path, const struct buf *real)
{
	auto_tokens struct tokens tokens = { 0 };
	auto_buf struct buf seen = { 0 };
	auto_buf struct buf back = { 0 };

	scrub_tokens(path, SCRUB_ALL, real, &seen);
	scrub_restore(path, SCRUB_ALL, real, &seen, &back);
	if (back.length != real->length || memcmp(buf_text(&back), buf_text(real), real->length) != 0)
		abort();

	/* This edit is no JSON: that would be written anew, perhaps spelling a token another way. */
	buf_resize(&seen, seen.length / 2);
	buf_putc(&seen, '}');
	buf_putc(&seen, '?');
	buf_resize(&back, 0);
	scrub_restore(path, SCRUB_ALL, real, &seen, &back);
	tokens_find(path, buf_text(real), real->length, &tokens);
	for (size_t i = 0; i < tokens.count; i++)
		if (tokens.items[i].start >= tokens.items[i].end ||
		    (i && tokens.items[i].start < tokens.items[i - 1].end))
			abort();
	for (const struct token *token = tokens.items; token && token < tokens.items + tokens.count; token++)
		if (!memmem(back.data, back.length, real->data + token->start, token->end - token->start))
			abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char *const paths[] = { ".npmrc",        ".bashrc", "config.fish",
					     "settings.json", "a.yml",   "a.toml" };
	auto_buf struct buf real = { 0 };
	auto_strings struct strings words = { 0 };
	auto_buf struct buf seen = { 0 };

	buf_add(&real, data, size);
	strings_split(&words, buf_text(&real), "\t");
	mask_words(&words);
	scrub_tokens("settings.json", SCRUB_ALL_BUT_LOGIN, &real, &seen);
	for (size_t i = 0; i < countof(paths); i++)
		check(paths[i], &real);
	return 0;
}
