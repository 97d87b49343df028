#include "lib/policy/script_words.h"

#include <ctype.h>
#include <limits.h>

#include "lib/base/buf.h"
#include "lib/base/hash.h"
#include "lib/base/path.h"
#include "lib/policy/glob.h"

#define MAX_VALUES 64
#define MAX_NESTING 8

struct script_variable {
	char *name;
	struct strings values;
	UT_hash_handle hh;
};

void script_scope_free(struct script_scope *scope)
{
	hash_drain(variable, scope->variables) {
		strings_free(&variable->values);
		free(variable->name);
		free(variable);
	}
}

static struct script_variable *find_variable(const struct script_scope *scope, const char *name,
					     size_t length)
{
	struct script_variable *variable = NULL;

	HASH_FIND(hh, scope->variables, name, length, variable);
	return variable;
}

void script_set(struct script_scope *scope, const char *name, size_t length, struct strings *values)
{
	struct script_variable *variable = find_variable(scope, name, length);

	if (!variable) {
		variable = xalloc(sizeof(*variable));
		variable->name = xstrndup(name, length);
		HASH_ADD_KEYPTR(hh, scope->variables, variable->name, length, variable);
	}
	strings_free(&variable->values);
	variable->values = *values;
	*values = (struct strings){ 0 };
}

/* ---- Splitting. A quote or bracket ends with its line at the latest, so a misread one spoils only that
 * line. */

/* Just past the bracket or backquote that closes the one at @at. */
static const char *past_group(const char *at)
{
	const char open = *at;
	const char close = open == '(' ? ')' : open == '{' ? '}' : open;
	int depth = 1;

	for (at++; *at && *at != '\n' && depth; at++)
		depth += *at == close ? -1 : *at == open;
	return at;
}

/* The third form is fish's. */
static bool starts_substitution(const char *at)
{
	return *at == '`' || (*at == '$' && (at[1] == '(' || at[1] == '{')) ||
	       (*at == '(' && (after_prefix(at, "(dirname ") || after_prefix(at, "(status ")));
}

static const char *word_end(const char *at)
{
	for (char quote = 0; *at && *at != '\n';) {
		if (*at == '\\' && quote != '\'' && at[1] && at[1] != '\n')
			at += 2;
		else if (quote != '\'' && starts_substitution(at))
			at = past_group(at + (*at == '$'));
		else if (quote ? *at == quote : *at == '"' || *at == '\'')
			quote ^= *at++;
		else if (!quote && !isalnum((unsigned char)*at) && strchr(" \t\r;&|()<>\\", *at))
			break;
		else
			at++;
	}
	return at;
}

/* Such as zsh's "(N)" after a glob. */
static bool is_qualifier(const char *at)
{
	return *at == '(' && at[1] != ')' && at[1 + strspn(at + 1, "ND.-@on")] == ')';
}

/* Whether the bracket after these words opens a list, as in "files=(a b)" or zsh's "for file (a b)". */
static bool opens_list(const struct strings *words)
{
	return words->count && (has_suffix(words->items[words->count - 1], "=") ||
				streq(words->items[0], "for") || streq(words->items[0], "foreach"));
}

bool script_next_command(const char **text, struct strings *words)
{
	const char *at = *text;
	bool in_list = false;

	while (*at) {
		const char *end = *at == '#' ? at : word_end(at);

		if (end > at) {
			strings_push(words, xstrndup(at, end - at));
			at = is_qualifier(end) ? past_group(end) : end;
		} else if (*at == '#') {
			at = strchrnul(at, '\n');
		} else if (*at == '\\') {
			at += 1 + !!at[1];
		} else if (after_prefix(at, "()")) {
			strings_add(words, "()");
			at += 2;
			break;
		} else if (*at == '(' && !in_list && opens_list(words)) {
			in_list = true;
			at++;
		} else if (strchr(in_list ? ";&|()" : ";&|()\n", *at++) && words->count) {
			break;
		}
	}
	*text = at;
	return words->count;
}

/* ---- Expanding */

static void expand_word(const struct script_scope *scope, const char *word, int depth, struct strings *out);

static void add_variable(const struct script_scope *scope, const char *name, size_t length,
			 struct strings *out)
{
	const struct script_variable *variable = find_variable(scope, name, length);
	auto_free char *copy = xstrndup(name, length);
	const char *inherited = streq(copy, "HOME") || streq(copy, "home") ? scope->home : getenv(copy);

	if (variable && variable->values.count)
		strings_foreach(value, &variable->values)
			strings_add(out, *value);
	else if (scope->folder && streq(copy, "PWD"))
		strings_push(out, glob_quote(scope->folder));
	else if (inherited && *inherited)
		strings_push(out, glob_quote(inherited));
	else if (streq(copy, "HOSTNAME") || streq(copy, "HOST") || streq(copy, "OSTYPE"))
		strings_add(out, "*");
}

static size_t name_length(const char *text)
{
	size_t length = 0;

	while (isalnum((unsigned char)text[length]) || text[length] == '_')
		length++;
	return length;
}

static bool has_any(const char *text, const char *const *needles)
{
	for (; *needles; needles++)
		if (strstr(text, *needles))
			return true;
	return false;
}

/* The many ways in which a script asks for its own folder. Some resolve links, so both folders count. */
static bool add_own_folder(const struct script_scope *scope, const char *body, struct strings *out)
{
	static const char *const itself[] = { "BASH_SOURCE", "$0", "{0", "%x", "%N", "status ", NULL };
	static const char *const folder[] = { "dirname", "%/*", ":h", NULL };

	if (!has_any(body, itself) || !has_any(body, folder))
		return false;

	auto_free char *real = realpath(scope->file, NULL);
	const char *const files[] = { scope->file, real && !streq(real, scope->file) ? real : NULL };
	for (size_t i = 0; i < countof(files) && files[i]; i++) {
		auto_free char *parent = path_parent(files[i]);

		strings_push(out, glob_quote(parent));
	}
	return true;
}

/* @body is from the opening bracket on, without the closing one. */
static void add_substitution(const struct script_scope *scope, const char *body, int depth,
			     struct strings *out)
{
	const size_t length = name_length(body + 1);
	const char *rest = body + 1 + length;
	const char *fallback = rest + (*rest == ':');

	if (add_own_folder(scope, body, out))
		return;
	if (streq(body, "{user.home")) {
		strings_push(out, glob_quote(scope->home));
	} else if (*body != '{') {
		if (after_prefix(body + 1, "hostname") || after_prefix(body + 1, "uname"))
			strings_add(out, "*");
		else if (scope->folder && (streq(body + 1, "pwd") || strstr(body, "--show-toplevel")))
			strings_push(out, glob_quote(scope->folder));
	} else if (!*rest || streq(rest, "[@]") || *fallback == '-' || *fallback == '=') {
		add_variable(scope, body + 1, length, out);
		if (!out->count && *rest && *rest != '[')
			expand_word(scope, fallback + 1, depth + 1, out);
	}
}

static void add_alternatives(const struct script_scope *scope, const char *list, int depth,
			     struct strings *out)
{
	auto_free char *copy = xstrdup(list);

	for (char *rest = copy, *one; out->count < MAX_VALUES && (one = strsep(&rest, ","));)
		expand_word(scope, one, depth + 1, out);
}

/* Adds the values of the variable, substitution or braces at *@at and steps past it. False if there is none.
 */
static bool take_expansion(const struct script_scope *scope, const char **at, char quote, int depth,
			   struct strings *out)
{
	const char *start = *at + (**at == '$');

	if (starts_substitution(*at) ||
	    (**at == '{' && !quote && memchr(start, ',', past_group(start) - start))) {
		const char *end = past_group(start);
		auto_free char *body = xstrndup(start, end - start - (end > start + 1));

		if (**at == '{')
			add_alternatives(scope, body + 1, depth, out);
		else
			add_substitution(scope, body, depth, out);
		*at = end;
		return true;
	}
	if (**at != '$' || !name_length(start))
		return false;
	add_variable(scope, start, name_length(start), out);
	*at = start + name_length(start);
	return true;
}

/* Replaces @heads with each of them followed by @literal and one of @tails. */
static void multiply(struct strings *heads, struct buf *literal, const struct strings *tails)
{
	auto_strings struct strings before = *heads;

	*heads = (struct strings){ 0 };
	strings_foreach(head, &before)
		strings_foreach(tail, tails)
			if (heads->count < MAX_VALUES &&
			    strlen(*head) + literal->length + strlen(*tail) < PATH_MAX)
				strings_push(heads, xformat("%s%s%s", *head, buf_text(literal), *tail));
	buf_free(literal);
}

static void expand_word(const struct script_scope *scope, const char *word, int depth, struct strings *out)
{
	const bool in_home = *word == '~' && (!word[1] || word[1] == '/');
	auto_strings struct strings heads = { 0 };
	auto_buf struct buf literal = { 0 };
	char quote = 0;

	if (depth > MAX_NESTING || strlen(word) >= PATH_MAX)
		return;
	strings_push(&heads, glob_quote(in_home ? scope->home : ""));
	for (const char *at = word + in_home; *at && heads.count;) {
		auto_strings struct strings values = { 0 };
		const bool escaped = *at == '\\' && quote != '\'' && at[1];

		if (quote ? *at == quote : *at == '"' || *at == '\'') {
			quote ^= *at++;
		} else if (quote != '\'' && take_expansion(scope, &at, quote, depth, &values)) {
			multiply(&heads, &literal, &values);
		} else {
			at += escaped;
			if ((quote || escaped) && strchr("*?[\\", *at))
				buf_putc(&literal, '\\');
			buf_putc(&literal, *at++);
		}
	}
	strings_foreach(head, &heads)
		if (out->count < MAX_VALUES)
			strings_push(out, xformat("%s%s", *head, buf_text(&literal)));
}

void script_expand(const struct script_scope *scope, const char *word, struct strings *out)
{
	expand_word(scope, word, 0, out);
}
