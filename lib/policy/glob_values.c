/* Adds the rules that take a glob (hide, protect, ask, routine), with every reading that readings.c finds for
 * them. */
#include <glob.h>

#include "lib/base/error.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/policy/glob.h"
#include "lib/policy/path_values.h"
#include "lib/policy/readings.h"
#include "lib/policy/rule_links.h"

/* One rule of "hide", "protect", "ask" or "routine" while it is added. */
struct glob_rule {
	struct builder *builder;
	const struct origin *origin;
	const char *key;
	const char *text;
	json_t *entry;
};

/* System folders do not pass through cowl-fs, so the jail covers each match with a mount. */
static void hide_in_system(const struct glob_rule *rule, const char *pattern)
{
	json_t *policy = rule->builder->policy;
	auto_free char *root = pattern_literal_part(pattern, NULL);
	auto_with(globfree) glob_t found = { 0 };

	if (!streq(rule->key, "hide") || is_served(rule->builder->project, root))
		return;
	if (strstr(pattern, "**")) {
		policy_add(policy, "hide-system", rule->origin, root);
		return;
	}
	if (glob(pattern, GLOB_PERIOD, NULL, &found) == 0)
		for (size_t i = 0; i < found.gl_pathc; i++)
			if (name_is_valid(path_name(found.gl_pathv[i])))
				policy_add(policy, "hide-system", rule->origin, found.gl_pathv[i]);
}

static void add_anchored(struct glob_rule *rule, const char *pattern)
{
	struct builder *builder = rule->builder;
	auto_strings struct strings patterns = { 0 };

	if (builder->shipped)
		places_of(&builder->places, pattern, &patterns);
	else
		strings_add(&patterns, pattern);
	strings_foreach(place, &patterns) {
		auto_free char *real = pattern_resolve(builder->project, *place, NULL);

		rule->entry = add_pattern_entry(builder, rule->origin, rule->key, rule->text, real);
		if (!streq(real, *place))
			entry_append(rule->entry, "patterns", *place);
		hide_in_system(rule, real);
	}
}

static bool names_its_start(const char *text)
{
	return strchr("~$/", *text) || streq(text, ".") || streq(text, "..") || after_prefix(text, "./") ||
	       after_prefix(text, "../");
}

/* A glob without a folder, such as "*.db", "build/" or "**" "/cache", matches at any depth. */
static bool is_floating(const struct origin *origin, const char *text)
{
	const char *slash = strchr(text, '/');

	return origin->layer != LAYER_SETTINGS && !names_its_start(text) &&
	       (!slash || !slash[1] || after_prefix(text, "**/"));
}

/* Hiding too little leaks, so the user's rule holds everywhere. Protecting "src" there would break tools. */
static char *floating_pattern(const struct glob_rule *rule, const char *text)
{
	if (rule->origin->layer == LAYER_PROJECT)
		return glob_in_folder(rule->origin->folder, text);
	return glob_in_folder(streq(rule->key, "protect") ? rule->builder->project->root : "/", text);
}

/* Adds @text as seen from @folder, under its own name and where its links lead. */
static void add_from(const struct glob_rule *rule, const char *folder, const char *text)
{
	const struct project *project = rule->builder->project;
	auto_free char *pattern = NULL;

	if (pattern_expand(project, folder, text, !rule->builder->untrusted, &pattern) < 0) {
		error_clear();
		return;
	}

	auto_free char *real = pattern_resolve(project, pattern, NULL);
	entry_add_pattern(rule->entry, pattern);
	entry_add_pattern(rule->entry, real);
}

/* A relative path may be meant from the project's top, from the current folder, or from neither. */
static void add_other_starts(const struct glob_rule *rule, const char *text)
{
	const struct project *project = rule->builder->project;
	const char *after_own_name = after_prefix(text, path_name(project->root));

	if (!glob_starts_nowhere(rule->origin->folder, text) && !after_prefix(text, "*"))
		return;
	if (!streq(rule->origin->folder, project->root) && !after_prefix(text, ".."))
		add_from(rule, project->root, text);
	if (names_its_start(text) || after_prefix(text, "*"))
		return;

	auto_free char *at_any_depth = xformat("**/%s", text);
	add_from(rule, project->root, at_any_depth);
	if (after_own_name && *after_own_name == '/')
		add_from(rule, project->root, after_own_name + 1);
}

static void add_reading(const struct glob_rule *rule, const char *text)
{
	const struct project *project = rule->builder->project;
	const char *folder = rule->origin->folder;

	if (is_floating(rule->origin, text)) {
		auto_free char *pattern = floating_pattern(rule, text);
		auto_free char *path = path_absolute(folder, text);
		struct stat st;

		entry_add_pattern(rule->entry, pattern);
		/* Here it is a link, or a file in spite of a final slash. */
		if (lstat(path, &st) == 0 &&
		    (S_ISLNK(st.st_mode) || (has_suffix(text, "/") && !S_ISDIR(st.st_mode))))
			add_from(rule, folder, text);
		return;
	}
	/* A quoted variable on a command line has reached cowl as it was typed. */
	if (!streq(text, rule->text) || strchr(text, '$'))
		add_from(rule, folder, text);
	/* In an ignore file this is how one names the project's top. */
	if (*text == '/' && text[1] && !path_below(text, project->root) && !path_below(text, project->home))
		add_from(rule, rule->origin->layer == LAYER_PROJECT ? folder : project->root,
			 text + strspn(text, "/"));
	else if (!strchr("~$/", *text))
		add_other_starts(rule, text);
}

/* Programs wrote the other layers: `cowl deny` names one path, and srt has rules of its own. */
static bool is_typed(const struct glob_rule *rule)
{
	enum layer layer = rule->origin->layer;

	return !rule->builder->shipped && !streq(rule->key, "routine") && layer != LAYER_SAVED &&
	       layer != LAYER_SETTINGS && layer != LAYER_SESSION;
}

static int check_glob(const struct glob_rule *rule, struct strings *readings)
{
	const char *text = rule->text;

	if (*text == '!')
		return fail(-EINVAL, "'%s' has no exceptions such as '%s'; use 'read', or write '\\!'",
			    rule->key, text);
	if (rule->origin->layer <= LAYER_PROJECT &&
	    (*text == ' ' || (has_suffix(text, " ") && !has_suffix(text, "\\ "))))
		return fail(-EINVAL, "'%s' starts or ends with a space; remove it, or write it as [ ]", text);
	return is_typed(rule) ? glob_readings(&(struct written_glob){ text, rule->origin->folder },
					      &rule->builder->other_readings, readings)
			      : 0;
}

static int add_as_written(struct glob_rule *rule)
{
	auto_free char *pattern = NULL;

	if (is_floating(rule->origin, rule->text)) {
		pattern = floating_pattern(rule, rule->text);
		rule->entry = add_pattern_entry(rule->builder, rule->origin, rule->key, rule->text, pattern);
		json_object_set_new(rule->entry, "floating", json_true());
		return 0;
	}

	int r = expand_path(rule->builder, rule->origin, rule->text, &pattern);
	if (r == 0)
		add_anchored(rule, pattern);
	return r;
}

static void hide_readings_in_system(const struct glob_rule *rule)
{
	array_foreach(item, json_object_get(rule->entry, "also")) {
		auto_free char *pattern = json_exact_value(item);

		/* Not where a link in the project leads, which may be to the tools that the run needs. */
		if (*rule->text == '/' || after_prefix(rule->text, "{/"))
			hide_in_system(rule, pattern);
	}
}

int add_glob(struct builder *builder, const struct origin *origin, const char *key, const char *text)
{
	struct glob_rule rule = { builder, origin, key, text };
	auto_strings struct strings readings = { 0 };

	int r = check_glob(&rule, &readings);
	if (r == 0)
		r = add_as_written(&rule);
	if (r < 0)
		return r;
	/* 'ask' also offers what is hidden, which is not for a project to do. */
	if (builder->untrusted && streq(key, "ask")) {
		json_object_set(rule.entry, "also", json_object_get(rule.entry, "patterns"));
		json_object_del(rule.entry, "patterns");
	}
	strings_foreach(reading, &readings)
		add_reading(&rule, *reading);
	hide_readings_in_system(&rule);
	return 0;
}

/* For a pattern with wildcards outside the project, the folder before them; else NULL. */
static char *outside_start(const struct project *project, const json_t *entry)
{
	auto_free char *pattern = json_exact_value(json_array_get(json_object_get(entry, "patterns"), 0));
	const char *rest = "";
	auto_free char *start = pattern ? pattern_literal_part(pattern, &rest) : NULL;

	return *rest && !streq(start, "/") && !path_below(start, project->root) ? take(start) : NULL;
}

static bool names_something(const json_t *patterns)
{
	array_foreach(item, patterns) {
		auto_free char *pattern = json_exact_value(item);
		auto_with(globfree) glob_t found = { 0 };

		if (!strstr(pattern, "**") && glob(pattern, GLOB_PERIOD, NULL, &found) == 0)
			return true;
	}
	return false;
}

/* A file serves many projects, but an option is typed for this one. */
static void warn_of_unmatched(const struct project *project, const json_t *entry)
{
	auto_free char *text = entry_text(entry, "written");
	auto_free char *outside = outside_start(project, entry);

	if (entry_layer(entry) == LAYER_COMMAND_LINE && !(outside && strstr(text, "**")) &&
	    !names_something(json_object_get(entry, "patterns")) &&
	    !names_something(json_object_get(entry, "also")))
		notice("warning: '%s' matches nothing%s so far", text,
		       json_object_get(entry, "floating") ? " in the project" : "");
}

void settle_globs(struct builder *builder)
{
	static const char *const keys[] = { "hide", "ask", "ignore", "protect" };
	const struct project *project = builder->project;
	auto_json json_t *entries = json_array();
	auto_json json_t *unmatched = json_array();

	for (size_t i = 0; i < countof(keys); i++)
		entries_foreach(entry, builder->policy, keys[i]) {
			auto_free char *outside = outside_start(project, entry);
			auto_json json_t *alone = outside ? json_pack("[O]", entry) : NULL;

			json_array_append(entries, entry);
			if (outside)
				entries_follow_links(outside, alone, NULL);
		}
	if (json_array_size(entries))
		entries_follow_links(project->root, entries, unmatched);
	/* Protecting what is not there keeps it from being made. */
	array_foreach(entry, unmatched) {
		bool protects = false;

		entries_foreach(other, builder->policy, "protect")
			protects |= other == entry;
		if (!protects)
			warn_of_unmatched(project, entry);
	}
}
