#include "lib/policy/answers.h"

#include "lib/base/datafile.h"
#include "lib/base/path.h"
#include "lib/policy/policy.h"

#define FIRST_VALUE_ONLY '+'

static void add_file(const struct project *project, const struct rules *written, const char *name,
		     struct answer_file *file)
{
	file->name = xstrdup(name);
	/* The last is where a variable such as CODEX_HOME has moved it. */
	for (size_t i = written->count; i-- > 0 && !file->path;)
		if (written->items[i].layer == LAYER_PROFILE && streq(written->items[i].written, name))
			file->path = xstrdup(written->items[i].value);
	file->is_kept = file->path;
	if (!file->path)
		file->path = path_join(project->home, name + strlen("~/"));
}

int answer_files_load(const struct project *project, const json_t *policy, struct answer_files *files)
{
	auto_with(datafile_words_close) struct datafile_words data = { 0 };
	auto_rules struct rules written = { 0 };
	int r = datafile_words_open("answers", &data);

	if (policy)
		policy_rules(policy, "write", &written);
	for (const char *title; r == 0 && (title = datafile_next_section(&data));) {
		auto_strings struct strings words = { 0 };
		const size_t first = files->count;

		strings_split(&words, title, " ");
		for (size_t i = 1; i < words.count; i++) {
			struct answer_file *file = array_push(files->items, files->count);

			*file = (struct answer_file){ .is_toml = streq(words.items[0], "toml") };
			add_file(project, &written, words.items[i], file);
		}
		for (const char *key; (key = datafile_next_word(&data));)
			for (size_t i = first; i < files->count; i++)
				strings_add(&files->items[i].keys, key);
	}
	return r;
}

void answer_files_free(struct answer_files *files)
{
	for (size_t i = 0; i < files->count; i++) {
		free(files->items[i].name);
		free(files->items[i].path);
		strings_free(&files->items[i].keys);
	}
	free(files->items);
}

/* Takes the first part off a dotted TOML key. */
static char *take_part(const char **at)
{
	const bool is_quoted = **at == '"' && strchr(*at + 1, '"');
	const char *start = *at + is_quoted;
	const char *end = start + strcspn(start, is_quoted ? "\"" : ".");

	*at = end + is_quoted;
	*at += **at == '.';
	return xstrndup(start, end - start);
}

/* Made if it is missing. NULL if the key holds something else, or is no UTF-8. */
static json_t *table_in(json_t *parent, const char *key)
{
	if (!json_object_get(parent, key))
		json_object_set_new(parent, key, json_object());

	json_t *table = json_object_get(parent, key);
	return json_is_object(table) ? table : NULL;
}

static bool add_toml_line(json_t *top, json_t **table, char *line)
{
	const size_t length = strcspn(line, "=");
	const bool is_header = *line == '[' && line[1] != '[' && has_suffix(line, "]");
	json_t *value = line[length] ? json_loads(line + length + 1, JSON_DECODE_ANY, NULL) : NULL;
	auto_json json_t *owned = value ?: json_exact(line);
	size_t end = length;

	if (is_header) {
		line[strlen(line) - 1] = '\0';
		*table = top;
		for (const char *at = line + 1; *table && *at;) {
			auto_free char *part = take_part(&at);

			*table = table_in(*table, part);
		}
		return *table;
	}
	while (end && line[end - 1] == ' ')
		end--;
	line[end] = '\0';
	/* What is no plain assignment is kept in its order, so that any change of it shows. */
	if (end == length && !value && !strchr(json_string_value(owned) ?: "", '='))
		line = "";
	if (*line && !json_object_get(*table, line))
		return json_object_set(*table, line, owned) == 0;
	if (!json_object_get(*table, ""))
		json_object_set_new(*table, "", json_array());
	return json_array_append(json_object_get(*table, ""), owned) == 0;
}

/* Reads just the tables and assignments that agents write, which also covers the desktop's files. A key keeps
 * its quotes and dots. */
static json_t *read_toml(const struct buf *text)
{
	auto_strings struct strings lines = { 0 };
	auto_json json_t *top = json_object();
	json_t *table = top;

	strings_split(&lines, buf_text(text), "\r\n");
	strings_foreach(line, &lines)
		if (!add_toml_line(top, &table, *line + strspn(*line, " \t")))
			return NULL;
	return take(top);
}

/* Copilot starts its file with comments. */
static const char *after_comments(const char *text)
{
	while (after_prefix(text, "//") && strchr(text, '\n'))
		text = strchr(text, '\n') + 1;
	return text;
}

static json_t *read_settings(const struct answer_file *file, const struct buf *text)
{
	if (strlen(buf_text(text)) < text->length)
		return NULL;
	if (file->is_toml || !text->length)
		return read_toml(text);

	auto_json json_t *settings = json_loads(after_comments(buf_text(text)), 0, NULL);
	return json_is_object(settings) ? take(settings) : NULL;
}

/* Moves what the dotted @key matches from @settings to @answers, and drops the tables that this empties. */
static void move_answers(json_t *settings, const char *key, const char *root, json_t *answers)
{
	auto_free char *part = take_part(&key);
	const char *name;
	json_t *value;
	void *next;

	json_object_foreach_safe(settings, next, name, value)
	{
		if (!*name || !(streq(part, "*") || streq(part, name) ||
				(streq(part, "$PROJECT") && *name == '/' && path_below(name, root))))
			continue;
		if (!*key) {
			json_object_set(answers, name, value);
		} else {
			move_answers(value, key, root, table_in(answers, name));
			if (!json_object_size(json_object_get(answers, name)))
				json_object_del(answers, name);
		}
		if (!*key || (json_is_object(value) && !json_object_size(value)))
			json_object_del(settings, name);
	}
}

static json_t *take_answers(const struct answer_file *file, const char *root, json_t *settings)
{
	json_t *answers = json_object();

	strings_foreach(key, &file->keys)
		move_answers(settings, *key + (**key == FIRST_VALUE_ONLY), root, answers);
	return answers;
}

json_t *answers_read(const struct answer_file *file, const char *root, const struct buf *text)
{
	auto_json json_t *settings = read_settings(file, text);

	return settings ? take_answers(file, root, settings) : NULL;
}

/* Whether a value that the user had chosen before has been replaced. */
static bool has_new_choice(const struct answer_file *file, const char *root, const json_t *old,
			   const json_t *new)
{
	strings_foreach(key, &file->keys) {
		if (**key != FIRST_VALUE_ONLY)
			continue;

		auto_json json_t *old_rest = json_deep_copy(old);
		auto_json json_t *new_rest = json_deep_copy(new);
		auto_json json_t *before = json_object();
		auto_json json_t *after = json_object();
		move_answers(old_rest, *key + 1, root, before);
		move_answers(new_rest, *key + 1, root, after);
		if (json_object_size(before) && !json_equal(before, after))
			return true;
	}
	return false;
}

bool answers_alone_differ(const struct answer_file *file, const char *root, const struct buf *before,
			  const struct buf *after)
{
	auto_json json_t *old = read_settings(file, before);
	auto_json json_t *new = read_settings(file, after);
	auto_json json_t *old_answers = take_answers(file, root, old);
	auto_json json_t *new_answers = take_answers(file, root, new);

	return json_equal(old, new) && !json_equal(old_answers, new_answers) &&
	       !has_new_choice(file, root, old_answers, new_answers);
}

/* The user's own values stay, but for "false", with which agents mark a question as still open. */
static bool merge(json_t *settings, json_t *answers)
{
	bool changed = false;
	const char *name;
	json_t *value;

	json_object_foreach(answers, name, value) {
		json_t *own = json_object_get(settings, name);

		if (!own || (json_is_false(own) && json_is_true(value)))
			changed |= json_object_set(settings, name, value) == 0;
		else if (json_is_object(own))
			changed |= merge(own, value);
		for (size_t i = 0; json_is_array(own) && i < json_array_size(value); i++)
			if (!json_array_has(own, json_array_get(value, i)))
				changed |= json_array_append(own, json_array_get(value, i)) == 0;
	}
	return changed;
}

/* Whether an assignment in @table, such as "tui.theme = ...", may already define the table @name. */
static bool is_assigned(json_t *table, const char *name)
{
	const char *key;
	json_t *value;

	json_object_foreach(table, key, value) {
		auto_free char *part = take_part(&(const char *){ key });

		if (!json_is_object(value) && streq(part, name))
			return true;
	}
	return false;
}

static bool is_bare_key(const char *key)
{
	return *key && !key[strspn(key, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-")];
}

static bool is_quoted_key(const char *key)
{
	auto_json json_t *text = json_loads(key, JSON_DECODE_ANY, NULL);

	return json_is_string(text);
}

static void append_assignments(json_t *answers, const char *header, struct buf *out)
{
	const size_t length = out->length;
	const char *name;
	json_t *value;

	json_object_foreach(answers, name, value) {
		auto_free char *text = json_dumps(value, JSON_ENCODE_ANY);

		if (!(json_is_boolean(value) || json_is_integer(value) || json_is_string(value)) ||
		    !(is_bare_key(name) || is_quoted_key(name)))
			continue;
		if (out->length == length)
			buf_printf(out, "\n[%s]\n", header);
		buf_printf(out, "%s = %s\n", name, text);
	}
}

/* Adds only whole tables, at the end, which cannot disturb what is there. */
static void append_tables(json_t *settings, json_t *answers, const char *header, struct buf *out)
{
	const char *name;
	json_t *value;

	json_object_foreach(answers, name, value) {
		if (!json_is_object(value) || is_assigned(settings, name) || strpbrk(name, "\"\\\n"))
			continue;

		const char *quote = is_bare_key(name) ? "" : "\"";
		auto_free char *inner = xformat("%s%s%s%s%s", header, *header ? "." : "", quote, name, quote);
		if (!json_object_get(settings, name))
			append_assignments(value, inner, out);
		append_tables(json_object_get(settings, name), value, inner, out);
	}
}

bool answers_add(const struct answer_file *file, json_t *answers, struct buf *text)
{
	auto_json json_t *settings = read_settings(file, text);
	const size_t length = text->length;

	/* A header with a comment or with single quotes would be taken for no table. */
	if (settings && file->is_toml && !strstr(buf_text(text), "] #") && !strstr(buf_text(text), ".'"))
		append_tables(settings, answers, "", text);
	if (!settings || file->is_toml || !merge(settings, answers))
		return text->length > length;

	auto_free char *merged = json_dumps(settings, JSON_INDENT(2));
	buf_resize(text, after_comments(buf_text(text)) - buf_text(text));
	buf_printf(text, "%s\n", merged);
	return true;
}
