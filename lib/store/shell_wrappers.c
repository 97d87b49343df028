#include "lib/store/shell_wrappers.h"

#include <ctype.h>

#include "lib/base/buf.h"
#include "lib/base/json.h"
#include "lib/base/path.h"

enum script_quoting {
	QUOTED_NOT,
	QUOTED_FOR_SHELL,
	QUOTED_AS_JSON,
};

/* The first that fits counts. The command follows the first @opening, and unless it is quoted ends at the
 * last @closing. A long command line is stored without its end, so that may be missing. */
static const struct shell_wrapper {
	const char *sign;
	const char *opening;
	enum script_quoting quoting;
	const char *closing;
} wrappers[] = {
	/* Claude Code, with and without a snapshot of the user's shell. */
	{ "/shell-snapshots/", "&& eval ", QUOTED_FOR_SHELL },
	{ "&& pwd -P >| ", "&& eval ", QUOTED_FOR_SHELL },
	{ "&& pwd -P >| ", "eval ", QUOTED_FOR_SHELL },
	/* Codex. */
	{ "/shell_snapshots/", "' -c ", QUOTED_FOR_SHELL },
	/* Gemini CLI, newest first. */
	{ "_bgpids_file=", "\"$_bgpids_file\"' EXIT\n", QUOTED_NOT, "\n)\n__code=$?" },
	{ "\n); __code=$?; pgrep -g 0 ", "(\n", QUOTED_NOT, "\n); __code=$?" },
	{ "; }; __code=$?; pgrep -g 0 ", "{ ", QUOTED_NOT, "; }; __code=$?" },
	{ " }; __code=$?; pgrep -g 0 ", "{ ", QUOTED_NOT, " }; __code=$?" },
	{ "shopt -u promptvars ", "; ", QUOTED_NOT },
	/* opencode, for bash and zsh. */
	{ "[[ -f ~/.bashrc ]] && source ", " eval ", QUOTED_AS_JSON },
	{ "[[ -f ~/.zshenv ]] && source ", " eval ", QUOTED_AS_JSON },
};

static const char *const shells[] = { "sh", "bash", "zsh", "dash", "ash", "ksh", "fish" };

/* The words up to the first operator, as eval joins them. */
static void unquote_words(const char *at, struct buf *out)
{
	for (char quote = 0; *at && (quote || !strchr("&;<\n", *at)); at++) {
		if (*at == '\\' && at[1] && (!quote || (quote == '"' && strchr("\"\\$`!", at[1]))))
			buf_putc(out, *++at);
		else if (quote ? *at == quote : *at == '\'' || *at == '"')
			quote = (char)(quote ? 0 : *at);
		else
			buf_putc(out, *at);
	}
}

static void unquote_json(const char *at, struct buf *out)
{
	auto_json json_t *text = json_loads(at, JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK, NULL);

	if (json_is_string(text))
		buf_puts(out, json_string_value(text));
	else
		unquote_words(at, out);
}

static void copy_until_last(const char *at, const char *closing, struct buf *out)
{
	const char *end = NULL;

	for (const char *next = at; closing && (next = strstr(next, closing)); next++)
		end = next;
	buf_add(out, at, end ? (size_t)(end - at) : strlen(at));
}

static void trim_end(struct buf *text)
{
	while (text->length && isspace((unsigned char)text->data[text->length - 1]))
		buf_resize(text, text->length - 1);
}

/* NULL if @script is not wrapped so. */
static char *unwrap_script(const struct shell_wrapper *wrapper, const char *script)
{
	static const char no_input[] = " < /dev/null";
	const char *opening = strstr(script, wrapper->sign) ? strstr(script, wrapper->opening) : NULL;
	const char *start = opening ? opening + strlen(wrapper->opening) : NULL;
	auto_buf struct buf meant = { 0 };

	if (!start)
		return NULL;
	if (wrapper->quoting == QUOTED_NOT)
		copy_until_last(start, wrapper->closing, &meant);
	else
		(wrapper->quoting == QUOTED_AS_JSON ? unquote_json : unquote_words)(start, &meant);
	trim_end(&meant);
	/* Some versions of Claude Code hand the redirection to eval. */
	if (wrapper->quoting == QUOTED_FOR_SHELL && strstr(start, " \\< /dev/null") &&
	    has_suffix(buf_text(&meant), no_input))
		buf_resize(&meant, meant.length - strlen(no_input));
	return meant.length ? buf_take(&meant) : NULL;
}

static bool is_shell(const char *program)
{
	return is_among(path_name(program), shells);
}

bool shell_unwrap(struct strings *words)
{
	bool has_script = false;
	bool is_login = false;
	char *meant = NULL;
	size_t at = 1;

	if (words->count < 3 || !is_shell(words->items[0]))
		return false;
	for (; at + 1 < words->count && words->items[at][0] == '-'; at++) {
		has_script |= words->items[at][1] != '-' && strchr(words->items[at], 'c');
		is_login |= strchr(words->items[at], 'l') != NULL;
	}
	for (size_t i = 0; has_script && !meant && i < countof(wrappers); i++)
		meant = unwrap_script(&wrappers[i], words->items[at]);
	if (has_script && !meant && at + 1 == words->count && (is_login || words->items[0][0] == '/'))
		meant = xstrdup(words->items[at]);
	if (!meant)
		return false;
	/* A plain script keeps its options. */
	if (streq(meant, words->items[at])) {
		free(meant);
		return true;
	}

	struct strings plain = { 0 };
	strings_add(&plain, words->items[0]);
	strings_add(&plain, "-c");
	strings_push(&plain, meant);
	strings_free(words);
	*words = plain;
	return true;
}
