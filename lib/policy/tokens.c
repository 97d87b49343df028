#include "lib/policy/tokens.h"

#include <ctype.h>
#include <strings.h>

#include "lib/base/path.h"

#define MIN_PREFIXED_BYTES 16
#define MAX_NAME_BYTES 128

/* A name holds a token if any of its words ends so, unless its last word is harmless. */
static const char *const token_endings[] = { "token",  "secret",   "password",    "passwd",     "passphrase",
					     "apikey", "smtppass", "credentials", "credential", NULL };
static const char *const token_last_words[] = { "auth", "authorization", "pass", "cookie", "ident", NULL };
/* These are too common to count on their own. */
static const char *const token_suffix_words[] = { "key", "pat", "pwd", "dsn", "webhook", NULL };
static const char *const harmless_last_words[] = {
	"file", "path",  "dir",   "home", "url",  "helper", "command",  "cmd",       "store", "limit", "sock",
	"date", "usage", "count", "type", "mode", "name",   "provider", "providers", "ttl",   NULL,
};
static const char *const harmless_values[] = {
	"true", "false", "yes", "no", "on", "off", "null", "none", NULL
};
static const char *const key_prefixes[] = {
	"ghp_",     "gho_",     "ghu_",    "ghs_",  "ghr_", "github_pat_", "glpat-", "sk-",
	"sk_live_", "rk_live_", "xoxb-",   "xoxp-", "AKIA", "ASIA",        "AIza",   "npm_",
	"hf_",      "pypi-",    "dop_v1_", "gsk_",  "xai-", "eyJ",         NULL,
};

enum syntax {
	SYNTAX_SETTINGS,
	SYNTAX_SHELL,
	SYNTAX_FISH,
	SYNTAX_JSON,
};

struct token_scan {
	const char *text;
	const char *end;
	enum syntax syntax;
	struct tokens *tokens;
};

static bool is_listed(const char *const *list, const char *word, size_t length, bool as_ending)
{
	for (; *list; list++) {
		size_t own = strlen(*list);

		if ((as_ending ? own <= length : own == length) &&
		    strncasecmp(word + length - own, *list, own) == 0)
			return true;
	}
	return false;
}

static bool is_one_of(char byte, const char *set)
{
	return byte && strchr(set, byte);
}

static bool is_name_byte(char byte)
{
	return isalnum((unsigned char)byte) || is_one_of(byte, "_-.");
}

bool name_means_token(const char *name, size_t length)
{
	const char *end = name + length;
	const char *last = name;
	size_t last_length = 0;
	size_t words = 0;
	bool found = false;

	for (const char *at = name; at < end;) {
		const char *word = at++;

		if (!isalnum((unsigned char)*word))
			continue;
		while (at < end && isalnum((unsigned char)*at) &&
		       !(isupper((unsigned char)*at) && islower((unsigned char)at[-1])))
			at++;
		if (isdigit((unsigned char)*word))
			continue;
		last = word;
		last_length = at - word;
		words++;
		found |= is_listed(token_endings, last, last_length, true);
	}
	if (found)
		return !is_listed(harmless_last_words, last, last_length, false);
	return is_listed(token_last_words, last, last_length, false) ||
	       (words > 1 && is_listed(token_suffix_words, last, last_length, false));
}

static const char *skip(const struct token_scan *scan, const char *at, const char *set)
{
	while (at < scan->end && is_one_of(*at, set))
		at++;
	return at;
}

static const char *until(const struct token_scan *scan, const char *at, const char *set)
{
	while (at < scan->end && !is_one_of(*at, set))
		at++;
	return at;
}

static bool starts(const struct token_scan *scan, const char *at, const char *prefix)
{
	size_t length = strlen(prefix);

	return (size_t)(scan->end - at) >= length && memcmp(at, prefix, length) == 0;
}

/* Returns @end, where the search goes on. */
static const char *add(struct token_scan *scan, const char *start, const char *end, char *filler)
{
	*array_push(scan->tokens->items, scan->tokens->count) =
		(struct token){ start - scan->text, end - scan->text, filler ?: xstrdup("") };
	return end;
}

/* A reference to a variable, a command or a file tells where the token is, and is none itself. */
static bool is_harmless(const struct token_scan *scan, const char *value, const char *end)
{
	size_t length = end - value;

	return !length || is_one_of(*value, "$`") || starts(scan, value, "~/") ||
	       starts(scan, value, "{env") || (scan->syntax == SYNTAX_FISH && *value == '(') ||
	       is_listed(harmless_values, value, length, false) ||
	       (length < 4 && skip(scan, value, "0123456789") == end);
}

static bool is_shell(const struct token_scan *scan)
{
	return scan->syntax == SYNTAX_SHELL || scan->syntax == SYNTAX_FISH;
}

/* Finds the quote that closes the one before @at. */
static const char *closing_quote(const struct token_scan *scan, const char *at, char quote)
{
	for (const char *next = at; next < scan->end; next++) {
		if (*next == quote)
			return next;
		next += *next == '\\' && quote == '"' && next + 1 < scan->end;
	}
	return until(scan, at, "\r\n");
}

/* Whether @at is in the first word of its line, as the name in "//host/:_password=" is. */
static bool starts_line(const struct token_scan *scan, const char *at)
{
	while (at > scan->text && (is_name_byte(at[-1]) || is_one_of(at[-1], "/:@")))
		at--;
	while (at > scan->text && is_one_of(at[-1], " \t"))
		at--;
	return at == scan->text || at[-1] == '\n';
}

static const char *bare_value_end(const struct token_scan *scan, const char *name, const char *value,
				  bool is_header)
{
	const char *end = until(scan, value, "\r\n");

	if (is_header)
		return until(scan, value, "\r\n\"'\\");
	if (!is_shell(scan) && scan->syntax != SYNTAX_JSON && starts_line(scan, name))
		return end;
	return until(scan, value, scan->syntax == SYNTAX_JSON ? " \t\r\n;&\"'\\" : " \t\r\n;&\"'");
}

/* A script's assignment keeps whatever the jail's environment has, which may be the gate's placeholder. */
static char *filler_for(const struct token_scan *scan, const char *name, size_t length)
{
	if (!is_shell(scan) || memchr(name, '-', length) || memchr(name, '.', length))
		return NULL;
	return xformat(scan->syntax == SYNTAX_FISH ? "$%.*s" : "${%.*s-}", (int)length, name);
}

/* Whether "setenv" or fish's "set -gx" comes before @name, which then needs no '='. */
static bool follows_set_command(const struct token_scan *scan, const char *name)
{
	const char *line = name;

	while (line > scan->text && name - line < MAX_NAME_BYTES && !is_one_of(line[-1], "\n;"))
		line--;
	line = skip(scan, line, " \t");
	return is_shell(scan) && (starts(scan, line, "set -") || starts(scan, line, "set ") ||
				  starts(scan, line, "setenv ") || starts(scan, line, "SETUVAR "));
}

/* Where the value given to the name before @at starts, or NULL if it is given none. */
static const char *value_after(const struct token_scan *scan, const char *name, const char *at)
{
	bool quoted = at < scan->end && is_one_of(*at, "\"'");
	const char *sign = skip(scan, at + quoted, " \t");

	if (sign < scan->end && is_one_of(*sign, "=:")) {
		/* In a script, "A= b" runs b. */
		if (is_shell(scan) && *sign == '=')
			return sign == at ? sign + 1 : NULL;
		return skip(scan, sign + 1, " \t");
	}
	/* An option and its value in a list: "--token", "..." */
	if (quoted && starts(scan, name, "--") && starts(scan, sign, ","))
		return skip(scan, sign + 1, " \t\r\n");
	if (sign > at && !quoted && (follows_set_command(scan, name) || starts(scan, name, "--")))
		return sign < scan->end && *sign != '-' ? sign : NULL;
	return NULL;
}

static const char *take_quoted(struct token_scan *scan, const char *name, size_t length, const char *value)
{
	const char *quote = value + (*value == '$');
	const char *end = closing_quote(scan, quote + 1, *quote);

	if (is_harmless(scan, quote + 1, end))
		return NULL;
	/* The filler names a variable, which single quotes would keep from being replaced. */
	if (is_shell(scan) && starts(scan, end, "'"))
		return add(scan, value, end + 1, filler_for(scan, name, length));
	return add(scan, quote + 1, end, *quote == '"' ? filler_for(scan, name, length) : NULL);
}

static const char *take_bare(struct token_scan *scan, const char *name, size_t length, const char *value)
{
	bool is_header = name[length] == ':' && !starts_line(scan, name);
	const char *end = bare_value_end(scan, name, value, is_header);

	if (is_harmless(scan, value, end) || is_one_of(*value, "{[") ||
	    (is_header && memchr(value, '$', end - value)))
		return NULL;
	return add(scan, value, end, is_header ? NULL : filler_for(scan, name, length));
}

/* The items of a YAML list that starts on the line after @at. */
static const char *take_items(struct token_scan *scan, const char *at)
{
	const char *last = NULL;

	for (const char *item; starts(scan, item = skip(scan, at, " \t\r\n"), "- "); at = last) {
		last = until(scan, item, "\r\n");
		if (last > item + 2)
			add(scan, item + 2, last, NULL);
	}
	return last;
}

/* What follows ":-" in a script's ${NAME:-default}. */
static const char *take_default(struct token_scan *scan, const char *at)
{
	const char *end = until(scan, at, "}\r\n");

	return is_harmless(scan, at, end) || memchr(at, '$', end - at) ? NULL : add(scan, at, end, NULL);
}

static const char *take_assignment(struct token_scan *scan, const char *name, const char *name_end)
{
	size_t length = name_end - name;

	if (length > MAX_NAME_BYTES || name_end == scan->end || !name_means_token(name, length))
		return NULL;
	if (name - scan->text >= 2 && starts(scan, name - 2, "${"))
		return starts(scan, name_end, ":-") || starts(scan, name_end, ":=")
			       ? take_default(scan, name_end + 2)
			       : NULL;

	const char *value = value_after(scan, name, name_end);
	if (!value || value == scan->end)
		return NULL;
	if (is_one_of(*value, "\r\n"))
		return *name_end == ':' && scan->syntax == SYNTAX_SETTINGS ? take_items(scan, value) : NULL;
	if (is_one_of(*value, "\"'") || (is_shell(scan) && starts(scan, value, "$'"))) {
		/* The quote after "NAME=" in JSON, or after a script's prompt, closes the text that holds the
		 * name. */
		bool closes =
			scan->syntax == SYNTAX_JSON ? *name_end != '"' : is_shell(scan) && *name_end == ':';

		return closes ? NULL : take_quoted(scan, name, length, value);
	}
	return scan->syntax == SYNTAX_JSON && *name_end == '"' ? NULL : take_bare(scan, name, length, value);
}

static const char *take_element(struct token_scan *scan, const char *name, const char *name_end)
{
	if (name == scan->text || name[-1] != '<' || !starts(scan, name_end, ">") ||
	    !name_means_token(name, name_end - name))
		return NULL;

	const char *value = skip(scan, name_end + 1, " \t\r\n");
	const char *end = until(scan, value, "<");
	if (starts(scan, value, "<![CDATA[")) {
		value += strlen("<![CDATA[");
		end = memmem(value, scan->end - value, "]]>", 3) ?: scan->end;
	}
	return end == scan->end || is_harmless(scan, value, end) ? NULL : add(scan, value, end, NULL);
}

/* Over http the user part alone may be the token. Over ssh it is a needed name, such as "git". */
static const char *take_url_user(struct token_scan *scan, const char *scheme, const char *scheme_end)
{
	if (!starts(scan, scheme_end, "://"))
		return NULL;

	const char *start = scheme_end + strlen("://");
	const char *at = memrchr(start, '@', until(scan, start, "/ \t\r\n\"'<>") - start);
	if (!at || memchr(start, '$', at - start))
		return NULL;
	return starts(scan, scheme, "http") || memchr(start, ':', at - start) ? add(scan, start, at + 1, NULL)
									      : NULL;
}

static const char *take_prefixed_key(struct token_scan *scan, const char *word, const char *end)
{
	for (const char *const *prefix = key_prefixes; end - word > MIN_PREFIXED_BYTES && *prefix; prefix++) {
		const char *rest = word + strlen(*prefix);

		/* A name such as npm_config_registry has no digit, and is followed by its value. */
		if (starts(scan, word, *prefix) && end - rest >= MIN_PREFIXED_BYTES &&
		    !starts(scan, end, "=") &&
		    until(scan, rest, "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ") < end)
			return add(scan, word, end, NULL);
	}
	return NULL;
}

/* An armoured key on lines of its own. */
static const char *take_private_key(struct token_scan *scan, const char *word)
{
	const char *line_end = starts(scan, word, "-----BEGIN ") ? until(scan, word, "\n") : NULL;
	if (!line_end || !memmem(word, line_end - word, "PRIVATE KEY", strlen("PRIVATE KEY")))
		return NULL;

	const char *last = memmem(word, scan->end - word, "-----END ", strlen("-----END "));
	return add(scan, word, last ? until(scan, last, "\r\n\"'\\") : scan->end, NULL);
}

static enum syntax syntax_of(const char *path)
{
	static const char *const shell_endings[] = { "shrc",       "profile",    "_login", "_logout",
						     "zshenv",     "zlogin",     ".envrc", "aliases",
						     "exports",    "functions",  ".sh",    ".bash",
						     ".zsh",       "shrc.local", "extra",  "xinitrc",
						     "xsessionrc", NULL };
	const char *name = path_name(path);

	if (has_suffix(name, ".fish") || streq(name, "fish_variables"))
		return SYNTAX_FISH;
	if (strstr(name, ".json"))
		return SYNTAX_JSON;
	if (is_listed(shell_endings, name, strlen(name), true) || strstr(path, "shrc.d/"))
		return SYNTAX_SHELL;
	return SYNTAX_SETTINGS;
}

void tokens_find(const char *path, const char *text, size_t length, struct tokens *ret)
{
	struct token_scan scan = { text, text + length, syntax_of(path), ret };

	*ret = (struct tokens){ 0 };
	for (const char *at = text; at < scan.end;) {
		const char *word = at;

		while (at < scan.end && is_name_byte(*at))
			at++;
		if (at == word)
			at++;
		else
			at = take_url_user(&scan, word, at) ?: take_element(&scan, word, at) ?:
			     take_assignment(&scan, word, at) ?: take_prefixed_key(&scan, word, at) ?:
			     take_private_key(&scan, word) ?: at;
	}
}

void tokens_free(struct tokens *tokens)
{
	for (size_t i = 0; i < tokens->count; i++)
		free(tokens->items[i].filler);
	free(tokens->items);
	*tokens = (struct tokens){ 0 };
}
