/* What the parts of the scanner share. tokens.c goes through the text, token_values.c reads the values that
 * are given to names, and token_judge.c decides which of those are secrets. */
#pragma once

#include "lib/policy/token_rules.h"
#include "lib/policy/tokens.h"

enum syntax {
	/* INI, properties, XML, and whatever is not known. */
	SYNTAX_SETTINGS,
	SYNTAX_YAML,
	SYNTAX_JSON,
	SYNTAX_TOML,
	SYNTAX_CODE,
	SYNTAX_PROSE,
	SYNTAX_SH,
	SYNTAX_FISH,
	SYNTAX_CSH,
	/* A command line, or the value of a variable. */
	SYNTAX_LINE,
};

struct token_scan {
	const char *path;
	const char *text;
	const char *end;
	enum syntax syntax;
	/* A random word counts wherever it stands. */
	bool is_start_up;
	bool has_web_key;
	struct tokens *tokens;

	/* How things stand at the word that is being looked at. */
	const char *line;
	char open_quote;
	bool in_comment;
	/* Of XML's latest comment, which may span lines. */
	const char *comment_end;
	bool under_harmless_heading;
	/* Of the latest table with a name such as "tokens", in which any random value is one. */
	const char *secrets_end;
	/* Of the latest YAML document that had a field "data", and where it says that it is a Kubernetes
	 * Secret. */
	const char *document_end;
	size_t secret_column;
	/* Of that Secret's data, in which any value is a password. */
	const char *secret_data_end;
	/* A command such as "set" or "setenv" may have come before it in the line. */
	bool after_set;
};

#define LOOK_BACK_BYTES 256

/* A name and its value. */
struct named_value {
	struct text_span name;
	enum name_kind kind;
	/* '=', ':' or ' '; for the next item of a list ','; for an element '>'. */
	char sign;
	/* It is what its line is about, and not a mention in a string or a sentence. */
	bool is_statement;
	/* A variable of a shell function, which mostly holds no setting. */
	bool is_local;
	struct text_span value;
};

#define WHAT_PASSWORD "password or key"
#define UPPER_CASE "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define LOWER_CASE "abcdefghijklmnopqrstuvwxyz"
#define DIGITS "0123456789"

/* Unrolled for a literal @set, this is a few comparisons; strchr() made the whole scan a third slower. */
static inline __attribute__((always_inline)) bool is_one_of(char byte, const char *set)
{
	const size_t length = strlen(set);
	bool found = false;

#pragma GCC unroll 24
	for (size_t i = 0; i < length; i++)
		found |= set[i] == byte;
	return found;
}

static inline bool is_name_byte(char byte)
{
	return (unsigned char)((byte | ' ') - 'a') < 26 || (byte >= '0' && byte <= '9') || byte == '_' ||
	       byte == '-' || byte == '.';
}

/* The byte at @at, or NUL outside the text. */
static inline char byte_at(const struct token_scan *scan, const char *at)
{
	return at >= scan->text && at < scan->end ? *at : '\0';
}

static inline __attribute__((always_inline)) const char *skip(const struct token_scan *scan, const char *at,
							      const char *set)
{
	while (at < scan->end && is_one_of(*at, set))
		at++;
	return at;
}

/* No value is longer, and the limit keeps a hostile text from costing by its square. */
#define MAX_VALUE_BYTES 16384

static inline __attribute__((always_inline)) const char *until(const struct token_scan *scan, const char *at,
							       const char *set)
{
	const char *end = scan->end - at > MAX_VALUE_BYTES ? at + MAX_VALUE_BYTES : scan->end;

	while (at < end && !is_one_of(*at, set))
		at++;
	return at;
}

static inline bool starts(const struct token_scan *scan, const char *at, const char *prefix)
{
	size_t length = strlen(prefix);

	return (size_t)(scan->end - at) >= length && memcmp(at, prefix, length) == 0;
}

static inline size_t indent_of(const struct token_scan *scan, const char *line)
{
	return skip(scan, line, " \t") - line;
}

static inline bool line_holds(const struct token_scan *scan, const char *before, const char *word,
			      size_t length)
{
	const char *start = before - scan->line > LOOK_BACK_BYTES ? before - LOOK_BACK_BYTES : scan->line;

	return memmem(start, before - start, word, length);
}

static inline bool is_shell(const struct token_scan *scan)
{
	return scan->syntax >= SYNTAX_SH;
}

/* Takes over @filler, which may be NULL. Returns the token's end, where the search goes on. */
const char *scan_add(struct token_scan *scan, struct text_span token, char *filler, const char *what);
/* Whether @value is more than a word or a sample. */
bool value_is_likely(struct text_span value);
/* If @name is given a secret, adds that and returns its end; else NULL. */
const char *scan_take_value(struct token_scan *scan, struct text_span name);
/* The same for an option such as "-p". */
const char *scan_take_option(struct token_scan *scan, struct text_span name);
/* The word at @at, or the inside of the string there, if it is a literal. */
struct text_span literal_at(const struct token_scan *scan, const char *at);
/* Notes how far the field "data" reaches, whose value starts at @at, if it is that of a Kubernetes Secret.
 * The kind may come after it, as kubectl sorts the fields. */
void note_secret_data(struct token_scan *scan, struct text_span name, const char *at);

/* Whether @at is in the first word of its line, as the name in "//host/:_password=" is. */
bool starts_line(const struct token_scan *scan, const char *at);
/* Whether it is in capitals, or is a header that starts with "X-". */
bool is_variable_name(struct text_span name);
/* Whether it is one word that means nothing. */
bool value_is_opaque(struct text_span value);
/* Leaves out the first word of "Bearer TOKEN". */
struct text_span without_scheme(struct text_span value);
bool setting_is_secret(const struct token_scan *scan, const struct named_value *setting);
/* For struct token. */
const char *setting_what(const struct named_value *setting);
