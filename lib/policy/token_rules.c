#include "lib/policy/token_rules.h"

#include <ctype.h>
#include <pthread.h>
#include <strings.h>

#include "lib/base/datafile.h"
#include "lib/base/error.h"
#include "lib/policy/glob.h"

#define MAX_NAME_BYTES 128
#define MIN_HEX_DIGITS 24
#define MIN_SHAPED_RUN 12

static const char *const list_names[LIST_COUNT] = {
	"[password-endings]",
	"[password-words]",
	"[token-endings]",
	"[key-words]",
	"[harmless-last-words]",
	"[switch-words]",
	"[public-words]",
	"[hash-words]",
	"[login-names]",
	"[password-options]",
	"[harmless-headings]",
	"[web-key-names]",
	"[harmless-values]",
	"[syntax-scopes]",
	"[reference-starts]",
	"[sample-words]",
	"[public-starts]",
	"[token-urls]",
	"[shapes]",
	"[fish]",
	"[csh]",
	"[sh]",
	"[json]",
	"[yaml]",
	"[toml]",
	"[code]",
	"[prose]",
	"[start-up]",
	"[start-up-words]",
	"[passed-on-keys]",
	"[login-variables]",
	"[binary-endings]",
	"[source-endings]",
	"[program-endings]",
	"[key-endings]",
	"[copied-resources]",
	"[copied-names]",
	"[backups]",
};

static struct strings lists[LIST_COUNT];
/* For each shape, whose token it is. */
static struct strings shape_owners;

static void load_lists(void)
{
	auto_strings struct strings lines = { 0 };
	struct strings *list = NULL;
	const char *owner = "";
	int r = datafile_lines("tokens", &lines);

	strings_foreach(line, &lines) {
		size_t named = 0;

		while (named < LIST_COUNT && (**line != '[' || !after_prefix(*line, list_names[named])))
			named++;
		if (named < LIST_COUNT) {
			list = &lists[named];
			owner = strchr(*line, ' ') ? strchr(*line, ' ') + 1 : "token";
		} else if (list) {
			strings_split(list, *line, " \t");
		}
		while (shape_owners.count < lists[LIST_SHAPES].count)
			strings_add(&shape_owners, owner);
	}
	for (size_t i = 0; r == 0 && i < LIST_COUNT; i++)
		if (!lists[i].count)
			r = fail(-EBADMSG, "cowl's data file 'tokens' lacks the list %s", list_names[i]);
	if (r < 0) {
		error_report(r);
		_exit(out_of_memory_status);
	}
}

const struct strings *token_list(enum token_list list)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, load_lists);
	return &lists[list];
}

bool span_has_any(struct text_span span, const char *set)
{
	while (*set && !memchr(span.start, *set, span_length(span)))
		set++;
	return *set;
}

bool span_is(struct text_span span, const char *word)
{
	return span.start < span.end && (*span.start | ' ') == (*word | ' ') &&
	       strlen(word) == span_length(span) && strncasecmp(span.start, word, span_length(span)) == 0;
}

bool list_has(enum token_list list, struct text_span text)
{
	strings_foreach(item, token_list(list))
		if (span_is(text, *item))
			return true;
	return false;
}

bool list_ends(enum token_list list, struct text_span text)
{
	strings_foreach(item, token_list(list)) {
		size_t length = strlen(*item);

		if (length <= span_length(text) &&
		    span_is((struct text_span){ text.end - length, text.end }, *item))
			return true;
	}
	return false;
}

bool list_lies_in(enum token_list list, struct text_span text)
{
	auto_free char *copy = xstrndup(text.start, span_length(text));

	strings_foreach(item, token_list(list))
		if (strcasestr(copy, *item))
			return true;
	return false;
}

bool list_starts(enum token_list list, struct text_span text)
{
	strings_foreach(item, token_list(list))
		if (strlen(*item) <= span_length(text) && memcmp(text.start, *item, strlen(*item)) == 0)
			return true;
	return false;
}

/* Most globs fail at their first or last byte, which is much quicker to see. */
static bool glob_matches(const char *glob, struct text_span text)
{
	const char last = glob[strlen(glob) - 1];

	return text.start < text.end && (*glob == '*' || *glob == *text.start) &&
	       (last == '*' || last == ']' || last == text.end[-1]) &&
	       glob_match_text(glob, text.start, span_length(text));
}

bool list_matches(enum token_list list, struct text_span text)
{
	strings_foreach(item, token_list(list))
		if (glob_matches(*item, text))
			return true;
	return false;
}

static bool is_upper(char byte)
{
	return byte >= 'A' && byte <= 'Z';
}

static bool is_lower(char byte)
{
	return byte >= 'a' && byte <= 'z';
}

static bool is_digit(char byte)
{
	return byte >= '0' && byte <= '9';
}

static bool is_letter(char byte)
{
	return is_upper(byte) || is_lower(byte);
}

/* Moves @word to the next word of a name such as "npmAuthToken" or "API_KEY_2". Numbers are passed over. */
static bool next_name_word(struct text_span *word, const char *end)
{
	const char *at = word->end;

	while (at < end && !is_letter(*at))
		at++;
	if (at == end)
		return false;
	word->start = at++;
	while (at < end && (is_lower(*at) || is_digit(*at) || (is_upper(*at) && !is_lower(at[-1]))))
		at++;
	word->end = at;
	return true;
}

enum name_kind name_kind(struct text_span name)
{
	struct text_span word = { name.start, name.start };
	enum name_kind kind = NAME_ORDINARY;
	char letters[MAX_NAME_BYTES];
	size_t length = 0;
	bool is_switch = false;
	bool is_public = false;
	bool is_hash = false;

	while (span_length(name) <= MAX_NAME_BYTES && next_name_word(&word, name.end)) {
		struct text_span bare = word;
		const bool is_first = !length;

		while (is_digit(bare.end[-1]))
			bare.end--;
		memcpy(letters + length, bare.start, span_length(bare));
		length += span_length(bare);

		const struct text_span so_far = { letters, letters + length };
		is_switch |= is_first && list_has(LIST_SWITCH_WORDS, word);
		is_public |= list_has(LIST_PUBLIC_WORDS, word);
		is_hash |= list_has(LIST_HASH_WORDS, word);
		if (list_ends(LIST_PASSWORD_ENDINGS, so_far) ||
		    (!is_first && list_has(LIST_PASSWORD_WORDS, bare)))
			kind = NAME_PASSWORD;
		else if (list_ends(LIST_TOKEN_ENDINGS, so_far))
			kind = NAME_TOKEN;
		else if (kind >= NAME_KEY && list_has(LIST_HARMLESS_LAST_WORDS, word))
			kind = NAME_ORDINARY;
		else if (kind >= NAME_KEY || list_has(LIST_KEY_WORDS, bare))
			kind = NAME_KEY;
	}
	if ((is_public && kind <= NAME_KEY) || (is_hash && kind == NAME_ORDINARY))
		return NAME_IDENTIFIER;
	return is_switch && kind > NAME_KEY ? NAME_KEY : kind;
}

/* What a value is made of. */
struct makeup {
	size_t upper;
	size_t lower;
	size_t digits;
	size_t hex_digits;
	size_t separators;
	/* Those that generators put into passwords. */
	size_t symbols;
	size_t others;
	/* Letters in runs that could be spoken. */
	size_t in_words;
	/* Bytes that are their predecessor or come next in the alphabet. */
	size_t in_order;
	/* Those that come no earlier in it, as in a list of options. */
	size_t ascending;
	size_t longest_run;
	/* Places where a capital, a small letter or a digit follows another of the three. */
	size_t changes;
};

static bool could_be_spoken(struct text_span run)
{
	size_t vowels = 0;
	size_t consonants_in_a_row = 0;

	for (const char *at = run.start; at < run.end; at++) {
		const bool is_vowel = strchr("aeiouy", *at | ' ');

		vowels += is_vowel;
		consonants_in_a_row = is_vowel ? 0 : consonants_in_a_row + 1;
		if (consonants_in_a_row > 4)
			return false;
	}
	return span_length(run) >= 3 && vowels * 6 >= span_length(run);
}

static size_t letters_in_words(struct text_span value)
{
	size_t count = 0;

	for (const char *at = value.start; at < value.end;) {
		struct text_span run = { at++ };

		if (!is_letter(*run.start))
			continue;

		const bool capitals = is_upper(*run.start) && at < value.end && is_upper(*at);
		while (at < value.end && (capitals ? is_upper(*at) : is_lower(*at)))
			at++;
		run.end = at;
		/* Random text has many short runs by chance, but they touch digits or capitals. */
		const bool is_wedged = (capitals && at < value.end && is_lower(*at)) ||
				       (run.start > value.start && is_digit(run.start[-1]));
		if (could_be_spoken(run) && (!is_wedged || span_length(run) > 6))
			count += span_length(run);
	}
	return count;
}

static struct makeup makeup_of(struct text_span value)
{
	struct makeup makeup = { .in_words = letters_in_words(value) };
	size_t run = 0;

	for (const char *at = value.start; at < value.end; at++) {
		const bool is_plain = is_letter(*at) || is_digit(*at);

		makeup.upper += is_upper(*at);
		makeup.lower += is_lower(*at);
		makeup.digits += is_digit(*at);
		makeup.hex_digits += isxdigit((unsigned char)*at) != 0;
		if (!is_plain && *at && strchr("_-+/=.~", *at))
			makeup.separators++;
		else if (!is_plain && *at && strchr("!@#$%^&*", *at))
			makeup.symbols++;
		else
			makeup.others += !is_plain;
		makeup.in_order += at > value.start && (*at == at[-1] || *at == at[-1] + 1);
		makeup.ascending += at > value.start && (*at | ' ') >= (at[-1] | ' ');
		makeup.changes += is_plain && run &&
				  (is_upper(*at) != is_upper(at[-1]) || is_digit(*at) != is_digit(at[-1]));
		run = is_plain ? run + 1 : 0;
		if (run > makeup.longest_run)
			makeup.longest_run = run;
	}
	return makeup;
}

/* Without a digit it may be a list of options, a name in camel case, or LSCOLORS, which has few letters. */
static bool are_random_letters(struct text_span value, const struct makeup *is)
{
	return is->longest_run >= (is->upper && is->lower ? MIN_RANDOM_BYTES : MIN_HEX_DIGITS) &&
	       is->ascending * 4 < span_length(value) * 3 && (!is->upper || is->upper * 3 >= is->lower) &&
	       span_has_any(value, "jkmnpqrstvwzJKMNPQRSTVWZ");
}

enum randomness value_randomness(struct text_span value)
{
	const size_t length = span_length(value);

	if (length < MIN_RANDOM_BYTES || value_is_path(value) || list_starts(LIST_PUBLIC_STARTS, value))
		return RANDOM_NOT;

	const struct makeup is = makeup_of(value);
	const size_t letters = is.upper + is.lower;
	const bool has_all_kinds = is.upper > 2 && is.lower > 2 && is.digits;
	if (is.others || letters < 3 || is.in_order * 2 > length || is.separators * 4 > length)
		return RANDOM_NOT;
	if (is.symbols)
		return has_all_kinds && is.changes * 3 >= length && is.longest_run >= 5 &&
				       !list_starts(LIST_REFERENCE_STARTS, value)
			       ? RANDOM_TEXT
			       : RANDOM_NOT;
	if (is.hex_digits == letters + is.digits)
		return is.digits && is.hex_digits >= MIN_HEX_DIGITS ? RANDOM_HEX : RANDOM_NOT;
	if (has_all_kinds && is.changes * 2 >= length && is.longest_run >= 6)
		return RANDOM_TEXT;
	if (is.longest_run < (has_all_kinds ? 10 : 16) || (!is.digits && !are_random_letters(value, &is)) ||
	    (*value.start == '-' && !is.upper))
		return RANDOM_NOT;
	/* Names in camel case have few capitals. */
	if ((is.upper && is.upper * 5 < is.lower && is.digits < 3) || is.in_words * 10 >= letters * 9)
		return RANDOM_NOT;
	if (is.in_words * 100 >= (letters + is.digits) * (is.separators * 10 > length      ? 50
							  : has_all_kinds && is.digits > 1 ? 80
											   : 72))
		return RANDOM_NOT;
	return RANDOM_TEXT;
}

bool value_is_words(struct text_span value)
{
	const struct makeup is = makeup_of(value);
	const char *end = value.end;

	while (end > value.start && is_digit(end[-1]))
		end--;
	if (is.digits > 3 || (!is.lower && !is.separators) ||
	    (is.digits > (size_t)(value.end - end) && !is.separators))
		return false;
	if (is.upper && is.lower)
		return is.in_words * 4 >= (is.upper + is.lower) * 3;
	return is.longest_run < 16 || is.in_words;
}

/* A key in base64 may start with a slash too, but hardly with a folder's name. */
bool value_is_path(struct text_span value)
{
	const char *at = value.start + 1;

	if (span_length(value) < 2 || *value.start != '/')
		return false;
	while (at < value.end && (is_lower(*at) || *at == '.' || *at == '-' || *at == '_'))
		at++;
	return at == value.end || (at - value.start > 2 && *at == '/') ||
	       (at == value.start + 1 && span_length(value) > 7 && memcmp(at, "Users/", 6) == 0);
}

static bool is_version_or_small_number(struct text_span value)
{
	const char *at = value.start;

	while (at < value.end && *at && strchr("^~>=v-", *at))
		at++;

	if (value.end - at > 2 && value.end - at <= 10 && memcmp(at, "0x", 2) == 0)
		return true;

	const char *digits = at;
	while (at < value.end && is_digit(*at))
		at++;
	return at > digits && at - digits < 4 &&
	       (at == value.end || (*at == '.' && at + 1 < value.end && is_digit(at[1])));
}

bool value_is_harmless(struct text_span value)
{
	struct text_span first = { value.start, value.start };

	while (first.end < value.end && *first.end != ' ' && *first.end != ',')
		first.end++;

	const struct makeup is = makeup_of(value);
	/* A password can start like a sample in angle brackets, a redirection or a range of versions. */
	if (is.digits && is.upper + is.lower > 3 && *value.start == '<' &&
	    !span_has_any((struct text_span){ value.start + 1, value.end }, "<>(/$. "))
		return false;
	return is.upper + is.lower + is.digits < 2 || value_is_path(value) ||
	       is_version_or_small_number(first) || list_starts(LIST_REFERENCE_STARTS, value) ||
	       list_has(LIST_HARMLESS_VALUES, first);
}

const char *shape_of(struct text_span word)
{
	const struct strings *shapes = token_list(LIST_SHAPES);

	for (size_t i = 0; span_length(word) >= MIN_RANDOM_BYTES && i < shapes->count; i++) {
		if (!glob_matches(shapes->items[i], word))
			continue;

		/* A name such as npm_config_registry starts like a token too. */
		const struct makeup is = makeup_of(word);
		if (is.longest_run >= MIN_SHAPED_RUN && (is.digits || is.upper) &&
		    (!value_is_words(word) || (is.digits && is.upper > 3)))
			return shape_owners.items[i];
	}
	return NULL;
}
