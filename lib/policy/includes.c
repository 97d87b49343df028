#include "lib/policy/includes.h"

#include <ctype.h>
#include <glob.h>

#include "lib/base/dead_mounts.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/policy/glob.h"
#include "lib/policy/places.h"

#define LARGEST_FILE (256UL * 1024)
#define MAX_FILES 512
#define MAX_DEPTH 10

enum include_kind {
	INCLUDE_READ,
	INCLUDE_FILE = '=',
	INCLUDE_FOLDER = '/',
};

void includes_free(struct includes *includes)
{
	script_scope_free(&includes->scope);
	strings_free(&includes->patterns);
	strings_free(&includes->files);
	strings_free(&includes->folders);
	strings_free(&includes->wrappers);
	strings_free(&includes->read);
	free(includes->function);
}

static void note_path(struct includes *includes, const char *path, enum include_kind kind)
{
	struct strings *list = kind == INCLUDE_FOLDER ? &includes->folders : &includes->files;
	struct stat st;

	if (list->count >= MAX_FILES || stat(path, &st) < 0 ||
	    !(kind == INCLUDE_FOLDER ? S_ISDIR(st.st_mode) : S_ISREG(st.st_mode)))
		return;
	if (!strings_has(list, path))
		strings_add(list, path);
	if (kind == INCLUDE_READ)
		includes_read(includes, path);
}

/* "source ~/$(hostname)" must not stand for every file in the home. */
static bool is_too_wide(const char *home, const char *literal, const char *rest)
{
	return path_below(home, literal) && *rest == '*';
}

static void note_pattern(struct includes *includes, const char *folder, const char *written,
			 enum include_kind kind)
{
	auto_free char *base = glob_quote(folder);
	auto_free char *home = glob_quote(includes->scope.home);
	const char *in_home = after_prefix(written, "~/");
	auto_free char *pattern = in_home ? path_absolute(home, in_home) : path_absolute(base, written);
	auto_with(globfree) glob_t found = { 0 };
	const char *rest;
	auto_free char *literal = pattern_literal_part(pattern, &rest);

	/* A relative folder is one of whichever project is at hand. */
	if (!*written || (kind == INCLUDE_FOLDER && *written != '/' && !in_home) ||
	    (path_is_system(literal) && !path_below(literal, includes->scope.home)) ||
	    is_too_wide(includes->scope.home, literal, rest) || includes->patterns.count >= MAX_FILES)
		return;
	if (kind == INCLUDE_READ && !strings_has(&includes->patterns, pattern))
		strings_add(&includes->patterns, pattern);
	if (path_in_dead_mount(literal))
		return;
	if (!*rest)
		note_path(includes, literal, kind);
	else if (glob(pattern, 0, NULL, &found) == 0)
		for (size_t i = 0; i < found.gl_pathc; i++)
			note_path(includes, found.gl_pathv[i], kind);
}

static void note_word(struct includes *includes, const char *word, enum include_kind kind)
{
	auto_strings struct strings patterns = { 0 };
	auto_free char *folder = path_parent(includes->scope.file);

	script_expand(&includes->scope, word, &patterns);
	strings_foreach(pattern, &patterns) {
		note_pattern(includes, folder, *pattern, kind);
		if (includes->scope.folder)
			note_pattern(includes, includes->scope.folder, *pattern, kind);
	}
}

/* ---- Scripts */

static bool is_one_of(const char *word, const char *const *list)
{
	for (; *list; list++)
		if (**list == *word && streq(*list, word))
			return true;
	return false;
}

static char **past_flags(char **words)
{
	while (*words && **words == '-')
		words++;
	return words;
}

/* Gives the variable @name the values of @words. */
static void assign(struct includes *includes, const char *name, char **words)
{
	auto_strings struct strings values = { 0 };

	for (; *words; words++)
		if (!streq(*words, "in") && !streq(*words, "="))
			script_expand(&includes->scope, *words, &values);
	script_set(&includes->scope, name, strcspn(name, "="), &values);
}

/* Returns the words after those of the form NAME=VALUE. The words after a bare "NAME=" are its list. */
static char **take_assignments(struct includes *includes, char **words)
{
	for (char *equals; *words && (equals = strchr(*words, '=')); words++) {
		if (!equals[1] && words[1]) {
			assign(includes, *words, words + 1);
			break;
		}
		assign(includes, *words, (char *[]){ equals + 1, NULL });
	}
	return words;
}

static void note_source(struct includes *includes, const char *word)
{
	static const char *const arguments[] = { "$1",    "\"$1\"", "${1}",     "\"${1}\"", "\"$@\"",
						 "$argv", "$@",     "$argv[1]", NULL };

	if (!is_one_of(word, arguments))
		note_word(includes, word, INCLUDE_READ);
	else if (includes->function)
		strings_push(&includes->wrappers, take(includes->function));
}

/* The labels of a "case" stand where commands do, so a command must be a program that exists, or come from a
 * variable. */
static void note_program(struct includes *includes, const char *word)
{
	auto_strings struct strings patterns = { 0 };
	const char *folder = includes->scope.folder ?: includes->scope.home;
	struct stat st;

	script_expand(&includes->scope, word, &patterns);
	strings_foreach(pattern, &patterns) {
		auto_free char *path = path_absolute(folder, *pattern);
		const bool is_there = stat(path, &st) == 0;

		if (strchr(*pattern, '/') &&
		    (is_there ? S_ISREG(st.st_mode) && st.st_mode & S_IXUSR
			      : word[*word == '"'] == '$' || after_prefix(word, "./")))
			note_pattern(includes, folder, *pattern, INCLUDE_READ);
	}
}

static void read_command(struct includes *includes, char **words)
{
	static const char *const openers[] = { "then",    "do",      "else",    "if",       "{",
					       "!",       "and",     "or",      "not",      "sil",
					       "silent!", "silent",  "builtin", "command",  "export",
					       "local",   "declare", "typeset", "readonly", "exec",
					       "env",     "entry:",  "run:",    NULL };
	static const char *const setters[] = { "for", "foreach", "set", "setenv", NULL };

	while (*words && is_one_of(*words, openers))
		words = past_flags(words + 1);
	words = take_assignments(includes, words);
	if (*words && strings_has(includes->keywords, "./"))
		note_program(includes, *words);
	if (!*words || !words[1])
		return;

	const char *command = *words + (**words == '\\');
	char **arguments = past_flags(words + 1);
	if (streq(command, "function") || streq(words[1], "()")) {
		free(includes->function);
		includes->function = xstrdup(words[streq(command, "function")]);
	} else if (*arguments && is_one_of(command, setters)) {
		if (take_assignments(includes, arguments) == arguments)
			assign(includes, *arguments, arguments + 1);
	} else if (*arguments &&
		   (strings_has(includes->keywords, command) || strings_has(&includes->wrappers, command))) {
		note_source(includes, *arguments);
	}
}

static void read_script(struct includes *includes, const char *text)
{
	for (bool more = true; more;) {
		auto_strings struct strings words = { 0 };

		more = script_next_command(&text, &words);
		if (more)
			read_command(includes, words.items);
	}
}

/* ---- Files of settings: a keyword starts its line, in any case, and the path is the rest or what is quoted.
 */

static void read_value(struct includes *includes, char *value, enum include_kind kind)
{
	auto_buf struct buf word = { 0 };

	value += strspn(value, " \t=:>([");

	const char quote = *value == '"' || *value == '\'' ? *value++ : 0;
	size_t length = strcspn(value, quote ? (char[]){ quote, 0 } : "#;<\r");
	while (!quote && length && isspace((unsigned char)value[length - 1]))
		length--;
	for (size_t i = 0; i < length; i++) {
		if (strchr("'\"(`", value[i]))
			buf_putc(&word, '\\');
		buf_putc(&word, value[i]);
	}
	note_word(includes, buf_text(&word), kind);
}

static void read_setting(struct includes *includes, char *line)
{
	line += strspn(line, " \t(<-\xef\xbb\xbf");
	if (*line == '[' && strrchr(line, ']'))
		line = strrchr(line, ']') + 1;
	line += strspn(line, " \t");
	strings_foreach(keyword, includes->keywords) {
		const size_t length = strcspn(*keyword, "=/");

		if (strncasecmp(line, *keyword, length) == 0 && line[length] &&
		    (!isalpha((unsigned char)line[length - 1]) || strchr(" \t=:>(", line[length])))
			read_value(includes, line + length, (enum include_kind)(*keyword)[length]);
	}
}

void includes_read(struct includes *includes, const char *file)
{
	const char *includer = includes->scope.file;
	auto_buf struct buf text = { 0 };

	if (includes->depth == MAX_DEPTH || strings_has(&includes->read, file))
		return;
	strings_add(&includes->read, file);
	if (includes->may_read && !includes->may_read(file, includes->context))
		return;
	if (read_file(AT_FDCWD, file, LARGEST_FILE, &text) < 0)
		buf_resize(&text, 0);
	if (includes->add_text)
		includes->add_text(file, &text, includes->context);
	includes->scope.file = file;
	includes->depth++;
	if (strings_has(includes->keywords, "source"))
		read_script(includes, after_prefix(buf_text(&text), "\xef\xbb\xbf") ?: buf_text(&text));
	else
		for (char *rest = text.data, *line; (line = strsep(&rest, "\n"));)
			read_setting(includes, line);
	includes->depth--;
	includes->scope.file = includer;
}
