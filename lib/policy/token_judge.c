/* Decides whether a value that the scanner has found is a secret, by its name, its look and where it stands.
 */
#include "lib/policy/token_scan.h"

bool starts_line(const struct token_scan *scan, const char *at)
{
	const char *limit = at - scan->line > LOOK_BACK_BYTES ? at - LOOK_BACK_BYTES : scan->line;

	while (at > limit && (is_name_byte(at[-1]) || is_one_of(at[-1], "/:@\"'")))
		at--;
	while (at > limit && is_one_of(at[-1], scan->syntax == SYNTAX_YAML ? " \t-" : " \t#;"))
		at--;
	return at == scan->line;
}

bool is_variable_name(struct text_span name)
{
	if (span_length(name) > 2 && memcmp(name.start, "X-", 2) == 0)
		return true;

	/* As in vim.env.NAME. */
	const char *dot = memrchr(name.start, '.', span_length(name));
	name.start = dot ? dot + 1 : name.start;
	return span_has_any(name, UPPER_CASE) && !span_has_any(name, LOWER_CASE);
}

bool value_is_opaque(struct text_span value)
{
	return span_length(value) >= 6 && !span_has_any(value, " \t\n$(){}[]<>|\\,;*^") &&
	       !value_is_words(value) && !memmem(value.start, span_length(value), "://", 3);
}

struct text_span without_scheme(struct text_span value)
{
	static const char *const schemes[] = { "bearer", "basic", "token", "bot", "apikey" };
	const char *space = memchr(value.start, ' ', span_length(value));

	for (size_t i = 0; space && i < countof(schemes); i++)
		if (span_is((struct text_span){ value.start, space }, schemes[i]))
			return (struct text_span){ space + 1, value.end };
	return value;
}

/* "Wrong password" is a message, and "nextToken" a name. */
static bool only_speaks_of_secret(const struct named_value *setting, struct text_span value)
{
	if (name_kind(value) < NAME_KEY)
		return false;
	if (span_has_any(value, " "))
		return !is_variable_name(setting->name) || is_one_of(value.end[-1], ":?. ");
	return value_is_words(value) && span_has_any(value, UPPER_CASE) && !span_has_any(value, DIGITS) &&
	       (!setting->is_statement || !span_has_any(value, "_-"));
}

static bool is_syntax_scope(const struct named_value *setting, struct text_span value)
{
	const char *dot = memchr(value.start, '.', span_length(value));

	return span_is(setting->name, "token") && value_is_words(value) &&
	       list_has(LIST_SYNTAX_SCOPES, (struct text_span){ value.start, dot ?: value.end });
}

/* Comments and manuals are full of samples, so a value there must look real. */
static bool is_secret_in_prose(const struct token_scan *scan, const struct named_value *setting,
			       struct text_span value)
{
	const bool is_assignment = setting->sign == '=';

	return value_is_opaque(value) && !list_lies_in(LIST_SAMPLE_WORDS, value) &&
	       (setting->kind > NAME_KEY || is_assignment) &&
	       (span_has_any(value, DIGITS) || (is_assignment && is_shell(scan) && !name_kind(value)));
}

/* For a name that means a secret only sometimes, such as "auth", "pass" or SIGN_KEY. */
static bool is_secret_key(const struct token_scan *scan, const struct named_value *setting,
			  struct text_span value)
{
	struct text_span name = setting->name;

	while (name.end > name.start && is_one_of(name.end[-1], DIGITS))
		name.end--;
	if (setting->is_statement && list_has(LIST_PASSWORD_WORDS, name))
		return span_length(value) >= 6 && (!is_shell(scan) || !value_is_words(value));
	return !span_is(name, "key") && value_is_opaque(value) &&
	       (setting->is_statement || value.start > setting->value.start || value_is_likely(value));
}

/* For a @value that is not random. */
static bool is_secret_by_name(const struct token_scan *scan, const struct named_value *setting,
			      struct text_span value)
{
	const bool follows_space =
		setting->sign == ' ' && !setting->is_statement && *setting->name.start != '-';

	if (only_speaks_of_secret(setting, value) || is_syntax_scope(setting, value) ||
	    (setting->sign == ':' && !setting->is_statement && span_has_any(value, ":")))
		return false;
	if (follows_space && scan->syntax == SYNTAX_SETTINGS && !scan->in_comment &&
	    starts_line(scan, setting->name.start))
		return setting->kind > NAME_KEY && value_is_opaque(value);
	if (scan->syntax == SYNTAX_CODE || setting->is_local || follows_space)
		return setting->kind > NAME_KEY && span_has_any(value, DIGITS) && value_is_likely(value) &&
		       value_is_opaque(value);
	if (scan->in_comment || scan->syntax == SYNTAX_PROSE)
		return is_secret_in_prose(scan, setting, value);
	if (setting->kind == NAME_KEY)
		return is_secret_key(scan, setting, value);
	/* A script's parser has tokens too. */
	if ((is_shell(scan) && span_is(setting->name, "token") && !is_variable_name(setting->name)) ||
	    (!setting->is_statement && *setting->name.end != '='))
		return value_is_opaque(value);
	return true;
}

/* For a random value under a name that says nothing. */
static bool is_secret_by_place(const struct token_scan *scan, const struct named_value *setting,
			       enum randomness randomness)
{
	const bool is_variable = is_variable_name(setting->name) || (is_shell(scan) && setting->is_statement);

	if (setting->sign == ',' || (setting->sign == ' ' && !setting->is_statement))
		return false;
	if (randomness == RANDOM_HEX)
		return scan->is_start_up && setting->kind != NAME_IDENTIFIER &&
		       (is_variable || (is_shell(scan) && setting->sign == '='));
	if (setting->kind == NAME_IDENTIFIER && !scan->is_start_up)
		return false;
	/* A file of nothing but NAME=VALUE may be sourced. */
	return is_variable ||
	       (setting->is_statement && scan->syntax == SYNTAX_SETTINGS && *setting->name.end == '=');
}

/* Also that of the password in USER:PASSWORD. */
static enum randomness randomness_of(struct text_span value)
{
	const char *colon = memchr(value.start, ':', span_length(value));

	if (!colon)
		return value_randomness(value);
	return !span_has_any((struct text_span){ value.start, colon }, " /$") &&
			       value_randomness((struct text_span){ colon + 1, value.end }) == RANDOM_TEXT &&
			       colon[1] != '/'
		       ? RANDOM_TEXT
		       : RANDOM_NOT;
}

/* Bundler keeps USER:PASSWORD under the name of a host, as in BUNDLE_GEMS__EXAMPLE__COM. */
static bool is_bundler_login(const struct token_scan *scan, const struct named_value *setting)
{
	return starts(scan, setting->name.start, "BUNDLE_") &&
	       memmem(setting->name.start, span_length(setting->name), "__", 2) &&
	       span_has_any(setting->value, ":") && !span_has_any(setting->value, " /$") &&
	       *setting->value.start != '-';
}

bool setting_is_secret(const struct token_scan *scan, const struct named_value *setting)
{
	const struct text_span value = without_scheme(setting->value);
	const enum randomness randomness = randomness_of(value);

	if (is_bundler_login(scan, setting))
		return true;
	if (!randomness)
		return setting->kind >= NAME_KEY && !scan->under_harmless_heading &&
		       !value_is_harmless(value) && is_secret_by_name(scan, setting, value);
	if (list_lies_in(LIST_SAMPLE_WORDS, value) && (scan->in_comment || scan->syntax == SYNTAX_PROSE))
		return false;
	if (setting->kind < NAME_KEY)
		return is_secret_by_place(scan, setting, randomness);
	/* "the key 3F78..." in a sentence is a fingerprint. */
	return randomness == RANDOM_TEXT || setting->kind > NAME_KEY || setting->sign != ' ' ||
	       setting->is_statement || *setting->name.start == '-' || span_is(setting->name, "bearer");
}

const char *setting_what(const struct named_value *setting)
{
	const struct text_span value = without_scheme(setting->value);
	const enum randomness randomness = randomness_of(value);
	bool is_likely = value_is_likely(value);

	if (setting->kind == NAME_KEY)
		is_likely &= randomness == RANDOM_TEXT || (randomness && span_length(setting->name) > 4);
	else if (setting->kind < NAME_KEY)
		is_likely &= randomness == RANDOM_TEXT && setting->kind == NAME_ORDINARY &&
			     is_variable_name(setting->name);
	return is_likely ? shape_of(value) ?: WHAT_PASSWORD : NULL;
}
