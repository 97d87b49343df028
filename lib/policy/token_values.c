/* Finds the value that a name is given, in any of the usual syntaxes. A token is
 * always a whole word of the shell, the inside of a string, or bytes that mean nothing to a parser: that is
 * why a scrubbed file still parses. */
#include "lib/base/buf.h"
#include "lib/policy/token_scan.h"

#define MAX_ARGUMENTS 8

static const char *take_if_secret(struct token_scan *scan, const struct named_value *setting)
{
	struct named_value judged = *setting;

	if (judged.name.start < scan->secrets_end && judged.kind == NAME_ORDINARY &&
	    (judged.is_statement || span_is(judged.name, "value")) &&
	    value_randomness(judged.value) == RANDOM_TEXT)
		judged.kind = NAME_KEY;
	if ((judged.name.start < scan->secret_data_end && judged.sign == ':') ||
	    (scan->has_web_key && list_has(LIST_WEB_KEY_NAMES, judged.name) &&
	     value_randomness(judged.value)))
		judged.kind = NAME_PASSWORD;
	return setting_is_secret(scan, &judged) ? scan_add(scan, judged.value, NULL, setting_what(&judged))
						: NULL;
}

/* Also passes the break of a continued line. */
static const char *skip_blanks(const struct token_scan *scan, const char *at)
{
	for (at = skip(scan, at, " \t"); starts(scan, at, "\\\n") || starts(scan, at, "\\\r\n");)
		at = skip(scan, until(scan, at, "\n") + 1, " \t");
	return at;
}

/* The command whose first operand @name is. @ret_options gets its options. */
static struct text_span command_before(const struct token_scan *scan, struct text_span name,
				       struct text_span *ret_options)
{
	struct text_span word = { name.start, name.start };

	do {
		word.end = word.start;
		while (word.end > scan->line && is_one_of(word.end[-1], " \t"))
			word.end--;
		for (word.start = word.end; word.start > scan->line && is_name_byte(word.start[-1]);)
			word.start--;
	} while (word.start < word.end && *word.start == '-' && name.start - word.start < LOOK_BACK_BYTES);
	*ret_options = (struct text_span){ word.end, name.start };
	return word;
}

/* Whether "setenv" or fish's "set -gx" comes before @name, which then needs no '='. */
static bool follows_set_command(const struct token_scan *scan, struct text_span name)
{
	if (!scan->after_set)
		return false;
	/* Elvish's name for a variable of the environment. */
	if (byte_at(scan, name.start - 1) == ':' && byte_at(scan, name.start - 2) == 'E')
		name.start -= 2;

	struct text_span options;
	const struct text_span command = command_before(scan, name, &options);
	if (span_is(command, "set"))
		return !memmem(options.start, span_length(options), "-e ", 3) &&
		       !memmem(options.start, span_length(options), "--erase", 7) &&
		       !span_has_any(options, "q");
	return span_is(command, "setenv") || span_is(command, "SETUVAR") ||
	       span_is(command, "set-environment") || span_is(command, "set-env");
}

static bool follows_command(const struct token_scan *scan, struct text_span name, const char *wanted)
{
	struct text_span options;

	return span_is(command_before(scan, name, &options), wanted);
}

/* In sh, one command can define several. */
static bool is_alias_name(const struct token_scan *scan, struct text_span name)
{
	const struct text_span before = { scan->line, name.start };

	if (follows_command(scan, name, "alias") || follows_command(scan, name, "abbr"))
		return true;
	return scan->syntax == SYNTAX_SH && !scan->open_quote && span_length(before) < LOOK_BACK_BYTES &&
	       starts(scan, skip(scan, scan->line, " \t"), "alias ") && !span_has_any(before, ";&|#\\(`") &&
	       byte_at(scan, name.start - 1) == ' ' && !is_variable_name(name);
}

/* Reads the word of a shell at @at into @text, without quotes and continuations. Returns its end, or NULL if
 * it is no literal: it runs a command, or takes the value of a variable. */
static const char *read_shell_word(const struct token_scan *scan, const char *at, struct buf *text)
{
	char quote = '\0';

	for (at += starts(scan, at, "$'"); at < scan->end && text->length < MAX_VALUE_BYTES; at++) {
		if (!quote && is_one_of(*at, " \t\r\n;&|<>()"))
			return at;
		if (scan->in_comment && *at == '\n')
			return NULL;
		if (*at == '\\' && at + 1 < scan->end && (quote != '\'' || scan->syntax == SYNTAX_FISH)) {
			at += 1 + starts(scan, at, "\\\r\n");
			if (*at != '\n')
				buf_putc(text, *at);
		} else if (quote ? *at == quote : is_one_of(*at, "\"'")) {
			quote = quote ? '\0' : *at;
		} else if (quote != '\'' && (*at == '`' || starts(scan, at, "$(") || starts(scan, at, "${") ||
					     (*at == '$' && !value_is_opaque(span_of(buf_text(text)))))) {
			return NULL;
		} else if (!quote && *at == '}' && !strchr(buf_text(text), '{')) {
			return at;
		} else {
			/* In single quotes a dollar is part of the password, unless it is there for a later
			 * eval. */
			buf_putc(text, *at == '$' && !is_one_of(byte_at(scan, at + 1), "({") ? '@' : *at);
		}
	}
	return quote ? NULL : at;
}

/* An assignment keeps whatever the jail's environment has, which may be the gate's placeholder. */
static char *variable_filler(const struct token_scan *scan, struct text_span name)
{
	if (scan->syntax == SYNTAX_LINE)
		return NULL;
	if (scan->syntax == SYNTAX_CSH || span_has_any(name, "-.") || is_one_of(*name.start, DIGITS))
		return xstrdup("\"\"");
	return xformat(scan->syntax == SYNTAX_FISH ? "$%.*s" : "${%.*s-}", (int)span_length(name),
		       name.start);
}

static const char *take_shell_word(struct token_scan *scan, struct named_value *setting, const char *start)
{
	auto_buf struct buf text = { 0 };
	struct text_span word = { start, read_shell_word(scan, start, &text) };

	setting->value = (struct text_span){ buf_text(&text), buf_text(&text) + text.length };
	if (!word.end || is_one_of(*start, "*?[") || !setting_is_secret(scan, setting))
		return NULL;
	if (*start == '"' && word.end[-1] == '"' && scan->syntax != SYNTAX_CSH &&
	    !span_has_any(setting->name, "-."))
		word = (struct text_span){ word.start + 1, word.end - 1 };
	return scan_add(scan, word, variable_filler(scan, setting->name), setting_what(setting));
}

/* Sets the value to the inside of the string at @at. Returns false if that quote opens none. */
static bool read_string(const struct token_scan *scan, struct named_value *setting, const char *at,
			char outer_quote)
{
	const bool is_escaped = *at == '\\';
	const char quote = at[is_escaped];
	const char triple[] = { quote, quote, quote, '\0' };

	if (!outer_quote && !is_shell(scan) && starts(scan, at, triple)) {
		const char *limit = until(scan, at, "");
		const char *end = memmem(at + 3, limit - at - 3, triple, 3);

		setting->value = (struct text_span){ end ? skip(scan, at + 3, " \t\r\n") : at, end };
		while (end && setting->value.end > setting->value.start &&
		       is_one_of(setting->value.end[-1], " \t\r\n"))
			setting->value.end--;
		return end;
	}
	if (quote == outer_quote && !is_escaped)
		return false;

	const char *end = setting->value.start = at + is_escaped + 1;
	for (; end < scan->end && end - at < MAX_VALUE_BYTES && *end != '\n'; end++) {
		if (scan->syntax == SYNTAX_YAML && quote == '\'' && starts(scan, end, "''") && end > at + 1) {
			end++;
		} else if (*end == quote || (is_escaped && *end == '\\')) {
			setting->value.end = end;
			return !is_shell(scan) || !span_has_any(setting->value, "$`");
		} else if (*end == outer_quote) {
			break;
		} else {
			end += *end == '\\' && (quote == '"' || scan->syntax == SYNTAX_CODE);
		}
	}
	return false;
}

/* The rest of the line and its continuations, without a comment. */
static struct text_span rest_of_line(const struct token_scan *scan, const char *at)
{
	struct text_span value = { at, until(scan, at, "\r\n") };

	while (value.end < scan->end && value.end[-1] == '\\' && span_length(value) < MAX_VALUE_BYTES)
		value.end = until(scan, skip(scan, value.end, "\r\n"), "\r\n");
	value.end = memmem(at, span_length(value), " #", 2) ?: value.end;
	while (value.end > at && is_one_of(value.end[-1], " \t"))
		value.end--;
	return value;
}

/* What YAML or INI puts on the lines after @at: a block of text, or the items of a list. */
static const char *take_indented(struct token_scan *scan, struct named_value *setting, const char *at,
				 bool is_block)
{
	const size_t own_indent = setting->name.start - scan->line;
	const char *last = NULL;
	bool is_nested = false;

	for (const char *line; (line = until(scan, at, "\n") + 1) < scan->end; at = line) {
		const char *first = skip(scan, line, " \t");
		const bool is_item = starts(scan, first, "- ");

		if (indent_of(scan, line) + is_item <= own_indent ||
		    line - setting->name.end > MAX_VALUE_BYTES)
			break;
		setting->value = rest_of_line(scan, first + (is_item ? 2 : 0));
		is_nested |=
			!is_block && (span_has_any(setting->value, " {[") || setting->value.end[-1] == ':');
		if (is_nested) {
			scan->secrets_end = setting->value.end;
			continue;
		}
		if (!is_block && span_length(setting->value) > 1 && is_one_of(*setting->value.start, "\"'"))
			setting->value =
				(struct text_span){ setting->value.start + 1, setting->value.end - 1 };
		last = take_if_secret(scan, setting) ?: last;
	}
	return last;
}

/* Lua's string in double brackets. */
static const char *take_long_string(struct token_scan *scan, struct named_value *setting, const char *at)
{
	setting->value = (struct text_span){ at + 2, until(scan, at + 2, "[]\n") };
	return starts(scan, setting->value.end, "]]") ? take_if_secret(scan, setting) : NULL;
}

/* The strings of a list that starts at @at. */
static const char *take_list(struct token_scan *scan, struct named_value *setting, const char *at)
{
	const char *last = NULL;

	setting->kind = NAME_KEY;
	while (is_one_of(byte_at(scan, at = skip(scan, at + 1, " \t\r\n,")), "\"'") &&
	       read_string(scan, setting, at, '\0') && at - setting->name.end < MAX_VALUE_BYTES) {
		if (value_is_likely(setting->value))
			last = take_if_secret(scan, setting) ?: last;
		at = setting->value.end;
	}
	return last;
}

/* As in Credentials("host", "me", "PASSWORD"), where the password comes last. */
static const char *take_last_argument(struct token_scan *scan, struct named_value *setting)
{
	const char *at = setting->name.end;
	size_t count = 0;

	while (is_one_of(byte_at(scan, at = skip(scan, at + 1, " \t\r\n,")), "\"'") &&
	       count++ < MAX_ARGUMENTS && read_string(scan, setting, at, '\0'))
		at = setting->value.end;
	if (count < 2 || byte_at(scan, at) != ')' || !setting->value.end ||
	    name_kind(setting->name) < NAME_KEY)
		return NULL;
	setting->kind = NAME_PASSWORD;
	return take_if_secret(scan, setting);
}

static const char *take_bare(struct token_scan *scan, struct named_value *setting, const char *at)
{
	if (scan->syntax == SYNTAX_YAML && setting->is_statement && is_one_of(*at, "&!"))
		at = skip(scan, until(scan, at, " \r\n"), " ");
	/* Such a sign mostly starts a list, an alias or a command, but a password can start with anything. */
	const bool is_password =
		setting->kind == NAME_PASSWORD && scan->syntax == SYNTAX_SETTINGS && setting->is_statement;
	if (at == scan->end || is_one_of(*at, "= \r\n") ||
	    (is_one_of(*at, "{[(*!") && (!is_password || span_has_any(rest_of_line(scan, at), " \"'"))))
		return NULL;
	if (setting->is_statement && !is_shell(scan) && setting->sign != ' ' && !scan->open_quote) {
		setting->value = rest_of_line(scan, at);
		/* That is a line of some program. */
		if (!span_has_any(setting->value, "(") || !span_has_any(setting->value, ")") ||
		    value_is_opaque((struct text_span){ at, until(scan, at, "(") }))
			return take_if_secret(scan, setting);
		return NULL;
	}

	const char *scheme_end = until(scan, at, " \t\r\n\"'");
	const bool has_scheme = byte_at(scan, scheme_end) == ' ' &&
				without_scheme((struct text_span){ at, scheme_end + 1 }).start > at;
	setting->value = (struct text_span){ at, until(scan, has_scheme ? scheme_end + 1 : at,
						       " \t\r\n;&|,\"'`\\<>(){}[]$") };
	if (is_one_of(byte_at(scan, setting->value.end), "([") ||
	    (is_one_of(byte_at(scan, setting->value.end), "${") && !value_is_opaque(setting->value)))
		return NULL;
	return take_if_secret(scan, setting);
}

static const char *take_element(struct token_scan *scan, struct named_value *setting)
{
	struct text_span value = { skip(scan, setting->name.end + 1, " \t\r\n") };

	value.end = until(scan, value.start, "<");
	if (starts(scan, value.start, "<![CDATA[")) {
		value.start += strlen("<![CDATA[");
		value.end = memmem(value.start, until(scan, value.start, "") - value.start, "]]>", 3);
	} else if (!starts(scan, value.end, "</")) {
		/* Other elements lie in it, as in NuGet's <apikeys>. */
		if (setting->kind >= NAME_KEY && scan->syntax == SYNTAX_SETTINGS &&
		    value.end >= scan->secrets_end) {
			auto_free char *tag =
				xformat("</%.*s>", (int)span_length(setting->name), setting->name.start);

			scan->secrets_end =
				memmem(value.end, until(scan, value.end, "") - value.end, tag, strlen(tag))
					?: scan->secrets_end;
		}
		return NULL;
	}
	setting->value = value;
	setting->is_statement = true;
	return value.end ? take_if_secret(scan, setting) : NULL;
}

struct text_span literal_at(const struct token_scan *scan, const char *at)
{
	struct named_value found = { .value = { at, until(scan, at, " \t\r\n;&|\"'`\\<>(){}$") } };

	if (is_one_of(byte_at(scan, at), "\"'") && !read_string(scan, &found, at, scan->open_quote))
		return (struct text_span){ at, at };
	return found.value;
}

/* Fills in the sign that follows the name, and returns where the value starts; or NULL if none follows. */
static const char *read_sign(const struct token_scan *scan, struct named_value *setting, bool name_is_quoted)
{
	/* As in curl -d '{"password": "..."}'. */
	const bool is_nested = scan->open_quote == '\'' && starts(scan, setting->name.end, "\":");
	const char *after = setting->name.end + (name_is_quoted || is_nested                ? 1
						 : starts(scan, setting->name.end, "\\\":") ? 2
											    : 0);
	const char *sign = skip_blanks(scan, after + (name_is_quoted && byte_at(scan, after) == ']'));

	/* CMake's -DNAME:STRING=VALUE. */
	if (starts(scan, after, ":STRING="))
		sign = after += strlen(":STRING");

	/* make's NAME ?= VALUE, and a program's NAME: type = VALUE. */
	if (starts(scan, sign, "?=")) {
		sign++;
	} else if (scan->syntax == SYNTAX_CODE && starts(scan, sign, ": ")) {
		const char *type_end = until(scan, sign + 2, " \n\"'(,");

		sign = starts(scan, type_end, " = ") ? type_end + 1 : sign;
	}

	const char next = byte_at(scan, sign + 1);
	setting->sign = byte_at(scan, sign);
	/* In a script, "A= b" runs b. */
	if (setting->sign == '=' && sign == after &&
	    (is_shell(scan) || (scan->open_quote && !name_is_quoted)))
		return sign + 1;
	if (setting->sign == '=' || (setting->sign == ':' && next == '=')) {
		const char *value = sign + 1 + (setting->sign == ':' || next == '>');

		setting->sign = '=';
		return next == '=' && *sign == '=' ? NULL
						   : skip(scan, skip_blanks(scan, value),
							  scan->syntax == SYNTAX_CODE ? " \t\r\n" : "");
	}
	if (setting->sign == ':')
		return (is_shell(scan) && sign > after) || next == ':' || next == '/'
			       ? NULL
			       : skip(scan, sign + 1,
				      scan->syntax == SYNTAX_JSON && name_is_quoted ? " \t\r\n" : " \t");
	if (setting->sign == ',' && name_is_quoted)
		return skip(scan, sign + 1, " \t\r\n");
	setting->sign = ' ';
	sign += starts(scan, sign, "is ") ? strlen("is ") : 0;
	return sign > after && !is_one_of(byte_at(scan, sign), "-#\r\n") ? sign : NULL;
}

/* Most words are followed by nothing that could be a secret, which is quicker to see than what the name
 * means. */
static bool could_be_value(const struct token_scan *scan, const struct named_value *setting, const char *at)
{
	if ((is_one_of(*at, "$`") || (*at == '(' && is_shell(scan))) && !starts(scan, at, "$'"))
		return false;
	if (setting->sign != ' ' && setting->sign != ',')
		return true;
	if (*setting->name.start == '-' || (setting->sign == ' ' && follows_set_command(scan, setting->name)))
		return true;

	const struct text_span word = { at, until(scan, at + 1, " \t\r\n") };
	return (byte_at(scan, setting->name.start - 1) != ':' || !is_shell(scan) ||
		*setting->name.start == '_') &&
	       span_length(word) >= 6 &&
	       (span_length(word) >= MIN_RANDOM_BYTES || span_has_any(word, DIGITS) ||
		(scan->syntax == SYNTAX_SETTINGS && starts_line(scan, setting->name.start)));
}

/* The default in a script's ${NAME:-default} or ${NAME-default}. */
static const char *take_default(struct token_scan *scan, struct named_value *setting)
{
	setting->name.end = memchr(setting->name.start, '-', span_length(setting->name)) ?: setting->name.end;

	const char *sign = setting->name.end + (byte_at(scan, setting->name.end) == ':');
	if (!is_one_of(byte_at(scan, sign), "-="))
		return NULL;
	setting->sign = '=';
	setting->kind = name_kind(setting->name);
	setting->value = literal_at(scan, sign + 1);
	return is_one_of(byte_at(scan, setting->value.end), "}\"'") ? take_if_secret(scan, setting) : NULL;
}

/* A field that is called "value" goes by the name before it, as in <add key="Password" value="...">. */
static enum name_kind kind_of(const struct token_scan *scan, struct text_span name)
{
	const char *limit =
		name.start - scan->text > LOOK_BACK_BYTES ? name.start - LOOK_BACK_BYTES : scan->text;

	if (!span_is(name, "value"))
		return name_kind(name);
	do {
		for (name.end = name.start; name.end > limit && !is_name_byte(name.end[-1]);)
			name.end--;
		for (name.start = name.end; name.start > limit && is_name_byte(name.start[-1]);)
			name.start--;
	} while (span_is(name, "name"));
	return name_kind(name) > NAME_KEY ? NAME_KEY : NAME_ORDINARY;
}

static const char *take_after_sign(struct token_scan *scan, struct named_value *setting, const char *at,
				   bool name_is_quoted)
{
	const char outer_quote = name_is_quoted ? '\0' : scan->open_quote;
	const bool is_option = *setting->name.start == '-';
	const bool is_set =
		follows_set_command(scan, setting->name) && (!outer_quote || is_variable_name(setting->name));

	/* As in ["--token", "VALUE"] and setenv("NAME", "VALUE"). */
	if (setting->sign == ',' && !is_option && !line_holds(scan, setting->name.start, "env(", 4) &&
	    !line_holds(scan, setting->name.start, "define(", 7) &&
	    !line_holds(scan, setting->name.start, "Variable(", 9))
		return NULL;
	if (is_shell(scan) && !scan->open_quote &&
	    (is_set ? setting->sign != ':'
		    : *setting->name.end == '=' || (is_option && setting->sign == ' ')) &&
	    (setting->name.start == scan->line || is_one_of(setting->name.start[-1], " \t;(&|#")) &&
	    !starts(scan, at, "\\\"")) {
		setting->is_statement = is_set || !is_option || setting->kind > NAME_KEY;
		return take_shell_word(scan, setting, at);
	}
	setting->is_statement = is_set ||
				(!outer_quote && scan->syntax == SYNTAX_TOML && setting->sign == '=') ||
				(name_is_quoted && setting->sign != ' ') ||
				(!is_shell(scan) && !scan->open_quote && setting->sign != ' ' &&
				 starts_line(scan, setting->name.start));
	if (is_one_of(*at, "\"'") || starts(scan, at, "\\\""))
		return read_string(scan, setting, at, outer_quote) ? take_if_secret(scan, setting) : NULL;
	if (starts(scan, at, "[[") && !outer_quote && has_suffix(scan->path, ".lua"))
		return take_long_string(scan, setting, at);
	if (setting->sign == ':' && setting->is_statement && scan->syntax <= SYNTAX_JSON &&
	    is_one_of(*at, "{#\r\n") &&
	    (span_is(setting->name, "data") || span_is(setting->name, "stringData")))
		note_secret_data(scan, setting->name, at);
	if (*at == (scan->syntax == SYNTAX_CODE ? '(' : '[') && setting->kind >= NAME_KEY && !outer_quote &&
	    scan->syntax <= SYNTAX_CODE)
		return take_list(scan, setting, at);
	if (*at == '{' && setting->kind >= NAME_KEY && !outer_quote && scan->syntax <= SYNTAX_TOML)
		scan->secrets_end = until(scan, at, "}");
	if (setting->is_statement && scan->syntax <= SYNTAX_YAML &&
	    ((setting->sign == ':' && is_one_of(*at, "|>")) || is_one_of(*at, "\r\n")))
		return setting->kind >= NAME_KEY || (is_one_of(*at, "|>") && at < scan->secret_data_end)
			       ? take_indented(scan, setting, at, is_one_of(*at, "|>"))
			       : NULL;
	if (scan->syntax >= SYNTAX_JSON && scan->syntax <= SYNTAX_CODE && !outer_quote && !scan->in_comment)
		return NULL;
	return take_bare(scan, setting, at);
}

const char *scan_take_value(struct token_scan *scan, struct text_span name)
{
	struct named_value setting = { name };
	const char before = byte_at(scan, name.start - 1);
	const char *end = NULL;

	if (before == '{' && byte_at(scan, name.start - 2) == '$')
		return take_default(scan, &setting);
	if (before == '<' && byte_at(scan, name.end) == '>') {
		setting.kind = kind_of(scan, name);
		setting.sign = '>';
		return take_element(scan, &setting);
	}
	if (scan->syntax == SYNTAX_CODE && !scan->open_quote && byte_at(scan, name.end) == '(')
		return take_last_argument(scan, &setting);
	end = scan_take_option(scan, name);
	if (end)
		return end;

	const bool name_is_quoted = scan->open_quote && byte_at(scan, name.end) == scan->open_quote;
	const char *at = read_sign(scan, &setting, name_is_quoted);
	if (!at || at >= scan->end || (before == '$' && is_shell(scan)) ||
	    !could_be_value(scan, &setting, at) || is_alias_name(scan, name))
		return NULL;
	setting.kind = kind_of(scan, name);
	setting.is_local = !is_variable_name(name) &&
			   (follows_command(scan, name, "local") ||
			    (name.start - scan->line > 3 && starts(scan, name.start - 3, "-l ")));
	return take_after_sign(scan, &setting, at, name_is_quoted);
}
