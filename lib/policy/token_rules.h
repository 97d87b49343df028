/* The lists of data/tokens, and what they say about one name or one value. The scanner in tokens.c and the
 * check of files in content_check.c ask here. The lists are read at first use, by any thread. */
#pragma once

#include "lib/base/strings.h"

/* Bytes that need not end in a NUL. */
struct text_span {
	const char *start;
	const char *end;
};

static inline size_t span_length(struct text_span span)
{
	return span.end - span.start;
}

static inline struct text_span span_of(const char *text)
{
	return (struct text_span){ text, text + strlen(text) };
}

/* Whether @span holds any of the bytes in @set. */
bool span_has_any(struct text_span span, const char *set);
/* Whether @span is @word, in any letter case. */
bool span_is(struct text_span span, const char *word);

/* data/tokens says what each is for. */
enum token_list {
	LIST_PASSWORD_ENDINGS,
	LIST_PASSWORD_WORDS,
	LIST_TOKEN_ENDINGS,
	LIST_KEY_WORDS,
	LIST_HARMLESS_LAST_WORDS,
	LIST_SWITCH_WORDS,
	LIST_PUBLIC_WORDS,
	LIST_HASH_WORDS,
	LIST_LOGIN_NAMES,
	LIST_PASSWORD_OPTIONS,
	LIST_HARMLESS_HEADINGS,
	LIST_WEB_KEY_NAMES,
	LIST_HARMLESS_VALUES,
	LIST_SYNTAX_SCOPES,
	LIST_REFERENCE_STARTS,
	LIST_SAMPLE_WORDS,
	LIST_PUBLIC_STARTS,
	LIST_TOKEN_URLS,
	LIST_SHAPES,
	LIST_FISH,
	LIST_CSH,
	LIST_SH,
	LIST_JSON,
	LIST_YAML,
	LIST_TOML,
	LIST_CODE,
	LIST_PROSE,
	LIST_START_UP,
	LIST_START_UP_WORDS,
	LIST_PASSED_ON_KEYS,
	LIST_LOGIN_VARIABLES,
	LIST_BINARY_ENDINGS,
	LIST_SOURCE_ENDINGS,
	LIST_PROGRAM_ENDINGS,
	LIST_KEY_ENDINGS,
	LIST_COPIED_RESOURCES,
	LIST_COPIED_NAMES,
	LIST_BACKUPS,
	LIST_COUNT,
};

/* Ends the program, with a message, if the file cannot be read: without it no secret would be found. */
const struct strings *token_list(enum token_list list);
/* Whether an item is @text, ends it or lies in it, in any letter case; starts it exactly; or matches it as a
 * glob. */
bool list_has(enum token_list list, struct text_span text);
bool list_ends(enum token_list list, struct text_span text);
bool list_lies_in(enum token_list list, struct text_span text);
bool list_starts(enum token_list list, struct text_span text);
bool list_matches(enum token_list list, struct text_span text);

enum name_kind {
	NAME_ORDINARY,
	/* Such as COMMIT or PUBLIC_KEY. */
	NAME_IDENTIFIER,
	/* Such as "auth" or SORT_TOKEN_BY: it depends on the value. */
	NAME_KEY,
	NAME_TOKEN,
	NAME_PASSWORD,
};

enum name_kind name_kind(struct text_span name);

#define MIN_RANDOM_BYTES 20

enum randomness {
	RANDOM_NOT,
	/* Also a UUID. Hashes look the same. */
	RANDOM_HEX,
	RANDOM_TEXT,
};

/* Whether the whole of @value is long and looks random. */
enum randomness value_randomness(struct text_span value);
/* Whether it is a switch, a small number, a version, a path, or says where the secret is kept. */
bool value_is_harmless(struct text_span value);
/* Whether it is made of words, as "ctrl-a", "PageDown" and "sha256" are. */
bool value_is_words(struct text_span value);
bool value_is_path(struct text_span value);
/* What service's token @word has the shape of, such as "GitHub token"; or NULL. */
const char *shape_of(struct text_span word);
