#include "lib/base/path.h"
#include "lib/policy/token_scan.h"

#define SNIFFED_BYTES 8192
#define MIN_KEY_LINE_BYTES 20
#define MAX_LOGIN_BYTES 512
#define MIN_OBJECT_ID_DIGITS 40
#define BASE64 UPPER_CASE LOWER_CASE DIGITS "+/="

const char *scan_add(struct token_scan *scan, struct text_span token, char *filler, const char *what)
{
	/* A word that simply vanished could leave a command or a pattern empty. */
	if (!filler && is_shell(scan) && scan->syntax != SYNTAX_LINE && !scan->open_quote &&
	    (token.start == scan->text || is_one_of(token.start[-1], " \t\n(|")) &&
	    (token.end == scan->end || is_one_of(*token.end, " \t\r\n;|&)")))
		filler = xstrdup("''");
	*array_push(scan->tokens->items, scan->tokens->count) =
		(struct token){ token.start - scan->text, token.end - scan->text, filler ?: xstrdup(""),
				what };
	return token.end;
}

bool value_is_likely(struct text_span value)
{
	return !list_lies_in(LIST_SAMPLE_WORDS, value) &&
	       (value_randomness(value) ||
		(span_length(value) >= 8 && !span_has_any(value, " \t") && !value_is_words(value)));
}

static const char *find(struct text_span span, const char *text)
{
	return memmem(span.start, span_length(span), text, strlen(text));
}

/* The '@' that ends a login whose password starts at @password. People leave '/' and '@' in it unescaped. */
static const char *login_end(const struct token_scan *scan, const char *password)
{
	const char *found = NULL;

	for (const char *at = password; at < scan->end && at - password < MAX_LOGIN_BYTES; at++) {
		if (is_one_of(*at, " \t\r\n\"'`<>\\") || (found && is_one_of(*at, "/,;")))
			break;
		if (*at == '@')
			found = at;
	}
	return found;
}

static bool is_real_password(const struct token_scan *scan, struct text_span password)
{
	const bool is_described =
		scan->in_comment || scan->syntax == SYNTAX_CODE || scan->syntax == SYNTAX_PROSE;

	if (password.start == password.end || is_one_of(*password.start, "{[") ||
	    list_starts(LIST_REFERENCE_STARTS, password) || find(password, "${") || find(password, "$("))
		return false;
	if (is_described)
		return value_is_likely(password) && (value_randomness(password) || !name_kind(password));
	return !span_is(password, "password");
}

static const char *take_login(struct token_scan *scan, const char *user, const char *colon)
{
	const char *port_end = skip(scan, colon + 1, DIGITS);
	const struct text_span password = { colon + 1, login_end(scan, colon + 1) };

	if (!password.end || (port_end > colon + 1 && is_one_of(byte_at(scan, port_end), "/,")) ||
	    !is_real_password(scan, password))
		return NULL;

	/* A name that is worked out stays, since it may be part of the syntax. */
	const bool is_plain = !span_has_any((struct text_span){ user, colon }, "${}()");
	return scan_add(scan, is_plain ? (struct text_span){ user, password.end + 1 } : password, NULL,
			value_is_likely(password) ? WHAT_PASSWORD : NULL);
}

static const char *take_url_login(struct token_scan *scan, struct text_span scheme)
{
	/* PHP writes JSON with its slashes escaped. */
	if (!starts(scan, scheme.end, "://") && !starts(scan, scheme.end, ":\\/\\/"))
		return NULL;

	struct text_span user = { scheme.end + strlen(scheme.end[1] == '/' ? "://" : ":\\/\\/") };
	user.end = until(scan, user.start, ":/ \t\r\n\"'<>[,");
	if (byte_at(scan, user.end) == ':') {
		const char *end = take_login(scan, user.start, user.end);
		if (end)
			return end;
	}

	/* Over http the name alone may be the token. Over ssh it is a needed one, such as "git". */
	user.end = memrchr(user.start, '@', span_length(user));
	if (!user.end || !starts(scan, scheme.start, "http") || span_has_any(user, "${}()`%@\\") ||
	    span_length(user) < 6 || value_is_words(user) || (scan->in_comment && !value_randomness(user)))
		return NULL;
	return scan_add(scan, (struct text_span){ user.start, user.end + 1 }, NULL,
			value_randomness(user) ? WHAT_PASSWORD : NULL);
}

/* A proxy is often given as USER:PASSWORD@HOST:PORT, and Go names a database USER:PASSWORD@tcp(HOST). */
static const char *take_bare_login(struct token_scan *scan, struct text_span user)
{
	if (byte_at(scan, user.end) != ':' || is_one_of(byte_at(scan, user.end + 1), ":/") ||
	    (user.start > scan->text && !is_one_of(user.start[-1], "= \t\n\"'")))
		return NULL;

	const char *sign = login_end(scan, user.end + 1);
	if (sign && starts(scan, sign, "@tcp("))
		return take_login(scan, user.start, user.end);

	const char *host_end = sign;
	while (sign && is_name_byte(byte_at(scan, ++host_end)))
		;
	if (!sign || byte_at(scan, host_end) != ':' || !is_one_of(byte_at(scan, host_end + 1), DIGITS) ||
	    starts(scan, sign, "@sha") || span_has_any((struct text_span){ user.end, sign }, "()[]{}|"))
		return NULL;
	return take_login(scan, user.start, user.end);
}

/* Adds each line of the key by itself, which leaves the quotes of a program's strings alone. */
static const char *take_key_lines(struct token_scan *scan, struct text_span body)
{
	const char *last = NULL;

	for (const char *at = body.start; at < body.end; at++) {
		const struct text_span run = { at, skip(scan, at, BASE64) };

		if (run.end <= body.end && span_length(run) >= MIN_KEY_LINE_BYTES && value_randomness(run))
			last = scan_add(scan, run, NULL, "private key");
		at = run.end + (byte_at(scan, run.end) == '\\');
	}
	return last;
}

/* A text that only names the header, as a parser of keys does, holds no key. */
static const char *take_private_key(struct token_scan *scan, struct text_span word)
{
	const char *start = word.end - strlen("-----BEGIN");
	const bool is_putty = span_is(word, "Private-Lines");

	if (!is_putty && (span_length(word) < strlen("-----BEGIN") || !starts(scan, start, "-----BEGIN ")))
		return NULL;

	const struct text_span header = { word.start, until(scan, word.end, "\n\\\"'") };
	struct text_span body = { word.end, until(scan, word.end, "") };
	const char *footer = find(body, is_putty ? "Private-MAC" : "-----END ");
	if (!is_putty && !find(header, "PRIVATE KEY"))
		return NULL;
	body.end = footer ?: until(scan, body.start, "\"'");

	const size_t before = scan->tokens->count;
	const char *last = take_key_lines(scan, body);
	if (!last || !footer || is_putty || span_has_any(body, "\"'`$;(){}<>"))
		return last;
	while (scan->tokens->count > before)
		free(scan->tokens->items[--scan->tokens->count].filler);
	footer = skip(scan, footer + strlen("-----END "), UPPER_CASE " ");
	return scan_add(scan, (struct text_span){ start, skip(scan, footer, "-") }, NULL, "private key");
}

/* @word with the bytes that only base64 has. */
static struct text_span widened(const struct token_scan *scan, struct text_span word)
{
	while (word.end < scan->end && (is_name_byte(*word.end) || *word.end == '+' || *word.end == '/') &&
	       span_length(word) < MAX_VALUE_BYTES)
		word.end++;

	const char *padded = skip(scan, word.end, "=");
	if (!is_name_byte(byte_at(scan, padded)) && !is_one_of(byte_at(scan, padded), "\"'$("))
		word.end = padded;
	return word;
}

static const char *take_shaped(struct token_scan *scan, struct text_span word)
{
	const char *owner = span_length(word) >= MIN_RANDOM_BYTES ? shape_of(word) : NULL;

	if (!owner || (byte_at(scan, word.end) == '=' && !value_randomness(word)) ||
	    list_lies_in(LIST_SAMPLE_WORDS, word))
		return NULL;
	return scan_add(scan, byte_at(scan, word.end) == '+' ? widened(scan, word) : word, NULL, owner);
}

/* Whether @word is a later part of a path, where stores such as Nix's have random names. */
static bool is_in_path(const struct token_scan *scan, struct text_span word)
{
	const char *start = word.start;

	while (start > scan->text && word.start - start < MAX_LOGIN_BYTES &&
	       (is_name_byte(start[-1]) || is_one_of(start[-1], "/~${}+@")))
		start--;
	return memchr(start, '/', word.start - start) &&
	       (is_one_of(*start, "~$.") || value_is_path((struct text_span){ start, word.end }) ||
		(*start == '-' && value_is_path((struct text_span){ start + 2, word.end })));
}

/* Webhooks and private channels have their token as a part of the path. */
static const char *take_url_part(struct token_scan *scan, struct text_span word)
{
	const char *start = word.start;

	if (byte_at(scan, start - 1) != '/' || span_length(word) < MIN_RANDOM_BYTES || scan->in_comment)
		return NULL;
	while (start > scan->line && word.start - start < MAX_LOGIN_BYTES &&
	       (is_name_byte(start[-1]) || is_one_of(start[-1], "/:")))
		start--;

	const struct text_span url = { start, word.start };
	if (!find(url, "://") || !list_lies_in(LIST_TOKEN_URLS, url) || value_is_words(word) ||
	    !value_is_likely(word) || find(word, "."))
		return NULL;
	return value_randomness(word) || span_has_any(word, DIGITS)
		       ? scan_add(scan, word, NULL, WHAT_PASSWORD)
		       : NULL;
}

static const char *take_random(struct token_scan *scan, struct text_span word)
{
	const char before = byte_at(scan, word.start - 1);

	if (!scan->is_start_up || scan->in_comment || is_one_of(before, "$\\%") ||
	    starts(scan, word.start, "--"))
		return NULL;

	/* In a URL a slash ends it. */
	struct text_span value =
		before == '/' && word.start - scan->text > 1 && !is_one_of(word.start[-2], " =\"'")
			? word
			: widened(scan, word);
	/* A path can follow an option directly, as in -L/nix/store. */
	if (value_randomness(value) != RANDOM_TEXT ||
	    value_is_path((struct text_span){ word.end, value.end }))
		value = word;
	if (value_randomness(value) != RANDOM_TEXT || is_in_path(scan, word) ||
	    is_one_of(byte_at(scan, value.end), "(=") ||
	    (before == '{' && byte_at(scan, word.start - 2) == '$') ||
	    (scan->syntax == SYNTAX_JSON && starts(scan, value.end, "\":")) ||
	    (!is_shell(scan) && scan->syntax != SYNTAX_SETTINGS && scan->syntax != SYNTAX_YAML &&
	     !scan->open_quote))
		return NULL;
	return scan_add(scan, value, NULL,
			scan->syntax == SYNTAX_JSON || scan->syntax == SYNTAX_TOML ? WHAT_PASSWORD : NULL);
}

/* A row of a cookie file as curl and wget write it: HOST TRUE PATH FALSE EXPIRY NAME VALUE, between tabs. */
static const char *take_cookie(struct token_scan *scan, struct text_span word)
{
	if (!starts(scan, word.end, "\t/") || (!span_is(word, "true") && !span_is(word, "false")))
		return NULL;

	const char *at = until(scan, word.end + 1, "\t\n");
	if (!starts(scan, at, "\tTRUE\t") && !starts(scan, at, "\tFALSE\t"))
		return NULL;
	for (int field = 0; field < 3; field++) {
		at = until(scan, at + 1, "\t\n");
		if (byte_at(scan, at) != '\t')
			return NULL;
	}

	const struct text_span value = { at + 1, until(scan, at + 1, "\r\n") };
	return value_is_likely(value) ? scan_add(scan, value, NULL, "cookie") : NULL;
}

/* Some tools keep a token in a file of its own, with no name beside it. */
static bool take_whole_file(struct token_scan *scan)
{
	struct text_span value = { skip(scan, scan->text, " \t\r\n") };
	const char *name = path_name(scan->path);

	value.end = until(scan, value.start, " \t\r\n");
	if (!*name || skip(scan, value.end, " \t\r\n") != scan->end || span_length(value) > MAX_LOGIN_BYTES ||
	    (scan->syntax != SYNTAX_SETTINGS && scan->syntax != SYNTAX_PROSE))
		return false;

	const char *sign = until(scan, value.start, "=:");
	if (sign < value.end && skip(scan, sign, "=") != value.end)
		return false;

	const struct text_span stem = { name,
					has_suffix(name, ".txt") ? strrchr(name, '.') : name + strlen(name) };
	const bool is_named =
		name_kind(stem) >= NAME_KEY && value_is_likely(value) && !value_is_harmless(value);
	if (is_named || value_randomness(value) == RANDOM_TEXT)
		scan_add(scan, value, NULL, shape_of(value) ?: WHAT_PASSWORD);
	return scan->tokens->count;
}

static bool has_line(struct text_span text, const char *start)
{
	for (const char *at; (at = find(text, start)); text.start = at + 1) {
		const char *before = at;

		while (before > text.start && is_one_of(before[-1], " \t"))
			before--;
		if (before == text.start || before[-1] == '\n')
			return true;
	}
	return false;
}

static enum syntax syntax_by_text(const struct token_scan *scan, const char *text)
{
	const struct text_span head = { text,
					scan->end - text > SNIFFED_BYTES ? text + SNIFFED_BYTES : scan->end };
	const struct text_span first = { text, until(scan, text, "\n") };

	if (starts(scan, text, "#!")) {
		if (find(first, "fish"))
			return SYNTAX_FISH;
		return find(first, "csh") ? SYNTAX_CSH : find(first, "sh") ? SYNTAX_SH : SYNTAX_CODE;
	}
	if (starts(scan, skip(scan, text, " \t\r\n"), "{"))
		return SYNTAX_JSON;
	if (has_line(head, "export ") || has_line(head, "alias ") || has_line(head, "fi\n") ||
	    has_line(head, "esac") || has_line(head, "local ") || has_line(head, "COMPREPLY") ||
	    find(head, "() {") || starts(scan, text, "#compdef"))
		return SYNTAX_SH;
	if (has_line(head, "set -x") || has_line(head, "set -gx") || has_line(head, "set -Ux"))
		return SYNTAX_FISH;
	return has_line(head, "setenv ") ? SYNTAX_CSH : SYNTAX_SETTINGS;
}

static void choose_syntax(struct token_scan *scan, const char *text)
{
	static const struct {
		enum token_list names;
		enum syntax syntax;
	} by_name[] = {
		{ LIST_FISH, SYNTAX_FISH }, { LIST_CSH, SYNTAX_CSH },     { LIST_JSON, SYNTAX_JSON },
		{ LIST_YAML, SYNTAX_YAML }, { LIST_TOML, SYNTAX_TOML },   { LIST_CODE, SYNTAX_CODE },
		{ LIST_SH, SYNTAX_SH },     { LIST_PROSE, SYNTAX_PROSE },
	};
	const struct text_span name = span_of(path_name(scan->path));
	size_t i = 0;

	while (i < countof(by_name) && !list_matches(by_name[i].names, name))
		i++;
	scan->syntax = !*scan->path           ? SYNTAX_LINE
		       : i < countof(by_name) ? by_name[i].syntax
					      : syntax_by_text(scan, text);
	scan->is_start_up = scan->syntax == SYNTAX_LINE || list_matches(LIST_START_UP, name) ||
			    (is_shell(scan) && !starts(scan, text, "#!"));
	scan->has_web_key = find((struct text_span){ text, scan->end }, "kty");
	if (scan->syntax == SYNTAX_JSON || scan->syntax == SYNTAX_TOML)
		strings_foreach(word, token_list(LIST_START_UP_WORDS))
			scan->is_start_up |= find((struct text_span){ scan->text, scan->end }, *word) != NULL;
}

static void start_line(struct token_scan *scan, const char *line)
{
	const char *first = skip(scan, line, " \t");

	scan->line = line;
	scan->open_quote = '\0';
	scan->after_set = false;
	scan->in_comment = !is_shell(scan) && (line < scan->comment_end || starts(scan, first, "; ") ||
					       starts(scan, first, "// ") || starts(scan, first, "-- ") ||
					       starts(scan, first, "* "));
	if (byte_at(scan, first) == '[' && !is_shell(scan)) {
		const char *end = until(scan, first, "]\n");

		scan->under_harmless_heading =
			end < scan->end &&
			list_has(LIST_HARMLESS_HEADINGS, (struct text_span){ first, end + 1 });
		if (scan->syntax <= SYNTAX_TOML && scan->syntax != SYNTAX_JSON)
			scan->secrets_end = name_kind((struct text_span){ first, end }) >= NAME_KEY
						    ? scan->end
						    : scan->text;
	}
}

/* Follows quotes and comments over the byte at @at, and returns the next one that matters. Each line starts
 * anew, so that one misread quote does not turn the rest of the file inside out. */
static const char *pass_byte(struct token_scan *scan, const char *at)
{
	const char next = byte_at(scan, at + 1);

	if (*at == '\n') {
		start_line(scan, at + 1);
	} else if (*at == '\\' && next && !(scan->open_quote == '\'' && scan->syntax == SYNTAX_SH)) {
		return at + 1 + (is_one_of(next, "\"'\\") || (scan->open_quote && is_one_of(next, "nrt")));
	} else if (*at == '#' && !scan->open_quote && scan->syntax != SYNTAX_LINE) {
		scan->in_comment |= at == scan->line || is_one_of(at[-1], " \t");
	} else if (*at == '<' && scan->syntax == SYNTAX_SETTINGS && !scan->in_comment &&
		   starts(scan, at, "<!--")) {
		scan->comment_end = find((struct text_span){ at, until(scan, at, "") }, "-->") ?: at;
		scan->in_comment = true;
	} else if (*at == scan->open_quote) {
		scan->open_quote = '\0';
	} else if (!scan->open_quote && (*at == '"' || (*at == '\'' && scan->syntax != SYNTAX_JSON))) {
		const bool is_apostrophe =
			*at == '\'' && is_name_byte(byte_at(scan, at - 1)) && is_name_byte(next);

		scan->open_quote = is_apostrophe ? '\0' : *at;
	}
	return at + 1;
}

static const char *take_at_word(struct token_scan *scan, struct text_span word)
{
	return take_url_login(scan, word) ?: take_private_key(scan, word) ?: take_shaped(scan, word) ?:
	       take_bare_login(scan, word) ?: take_url_part(scan, word) ?: take_cookie(scan, word) ?: scan_take_value(scan, word) ?: take_random(scan, word);
}

bool is_reflog(const char *path)
{
	return has_suffix(path, "/logs/HEAD") || strstr(path, "/logs/refs/");
}

/* Git logs the arguments of a pull or fetch as they were typed. The rest is commits' ids and subjects. */
static void take_reflog_logins(struct token_scan *scan)
{
	for (const char *at = scan->text; (at = find((struct text_span){ at, scan->end }, "://"));) {
		struct text_span scheme = { at, at };

		while (scheme.start > scan->text && is_one_of(scheme.start[-1], LOWER_CASE))
			scheme.start--;
		at = take_url_login(scan, scheme) ?: at + 1;
	}
}

void tokens_find(const char *path, const char *text, size_t length, struct tokens *ret)
{
	struct token_scan scan = { path,
				   text,
				   text + length,
				   .tokens = ret,
				   .comment_end = text,
				   .secrets_end = text,
				   .document_end = text,
				   .secret_data_end = text };
	const char *at = text + (starts(&scan, text, "\xef\xbb\xbf") ? 3 : 0);

	*ret = (struct tokens){ 0 };
	if (!text || !length)
		return;
	if (is_reflog(path) && skip(&scan, text, DIGITS "abcdef") - text >= MIN_OBJECT_ID_DIGITS) {
		take_reflog_logins(&scan);
		return;
	}
	choose_syntax(&scan, at);
	if (take_whole_file(&scan))
		return;
	start_line(&scan, at);
	while (at < scan.end) {
		struct text_span word = { at, at };

		while (word.end < scan.end && is_name_byte(*word.end))
			word.end++;

		const char *resume = word.end > at ? take_at_word(&scan, word) : at + 1;
		if (word.end == scan.comment_end + strlen("--") && scan.comment_end > text)
			scan.in_comment = false;
		scan.after_set |= starts(&scan, word.start, "set") || starts(&scan, word.start, "SETUVAR");
		at = word.end;
		while (resume && at < resume)
			at = pass_byte(&scan, at);
	}
}

void tokens_free(struct tokens *tokens)
{
	for (size_t i = 0; i < tokens->count; i++)
		free(tokens->items[i].filler);
	free(tokens->items);
	*tokens = (struct tokens){ 0 };
}

bool variable_is_secret(const char *name, const char *value)
{
	const enum name_kind kind = name_kind(span_of(name));
	const struct text_span text = span_of(value);
	const enum randomness randomness = value_randomness(text);

	if (randomness)
		return randomness == RANDOM_TEXT || kind != NAME_IDENTIFIER;
	/* Nothing expands a variable's value, so what would be a reference in a file is a password here. */
	if (kind > NAME_KEY)
		return *value && !list_has(LIST_HARMLESS_VALUES, text);
	return kind == NAME_KEY && !value_is_harmless(text) &&
	       (!value_is_words(text) || span_has_any(text, UPPER_CASE ":@"));
}
