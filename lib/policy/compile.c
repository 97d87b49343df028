/* Turns the rules and lists of a policy into the patterns that decide.c matches. The daemon calls it when a
 * run starts or its policy changes, and each verb that judges a path calls it once. */
#include "lib/base/path.h"
#include "lib/policy/compiled.h"
#include "lib/policy/entries.h"
#include "lib/policy/pasted.h"
#include "lib/policy/places.h"
#include "lib/policy/secret_links.h"
#include "lib/policy/stashes.h"
#include "lib/policy/subfolder_ignores.h"

static const struct {
	const char *key;
	enum role role;
} keyed_roles[] = {
	{ "read", ROLE_READ },     { "write", ROLE_WRITE },
	{ "share", ROLE_SHARE },   { "conversations", ROLE_CONVERSATION },
	{ "socket", ROLE_SOCKET }, { "substitute", ROLE_SUBSTITUTE },
	{ "ask", ROLE_ASK },       { "hide", ROLE_HIDE },
	{ "ignore", ROLE_IGNORE }, { "protect", ROLE_PROTECT },
};

static const char *keep(struct paths *paths, char *text)
{
	if (text)
		strings_push(&paths->texts, text);
	return text;
}

static bool reveals(const struct path_rule *rule)
{
	return rule->role <= ROLE_ASK && !rule->floating && !rule->reveals_nothing;
}

static unsigned tags_of(const struct path_rule *rule, const char *pattern)
{
	bool pins = rule->role == ROLE_SHARE || rule->role == ROLE_CONVERSATION ||
		    rule->role == ROLE_PROTECT || rule->role == ROLE_STORE;
	unsigned tags = pins && !strstr(pattern, "**") ? BELOW_PINNED : 0;

	if (reveals(rule))
		tags |= rule->role < ROLE_READ ? BELOW_VISIBLE : BELOW_GRANT(rule->layer);
	return tags;
}

static void add_rule(struct paths *paths, const struct path_rule *rule, const char *pattern)
{
	const bool restricts = rule->role >= ROLE_ASK && !rule->negated;

	(restricts ? globset_add_folded : globset_add)(paths->patterns, pattern, paths->rule_count,
						       tags_of(rule, pattern));
	if (rule->role == ROLE_SUBSTITUTE)
		globset_add_folded(paths->substituted, pattern, 0, 0);
	*array_push(paths->rules, paths->rule_count) = *rule;
}

static void add_entry(struct paths *paths, struct path_rule rule, const char *key, const json_t *entry)
{
	auto_free char *written = entry_text(entry, "written") ?: entry_text(entry, "value");

	rule.layer = entry_layer(entry);
	rule.floating = json_is_true(json_object_get(entry, "floating"));
	rule.negated = rule.role == ROLE_IGNORE && *written == '!';
	rule.source = keep(paths, entry_text(entry, "source"));
	rule.substitute = keep(paths, entry_text(entry, "file"));
	rule.label = keep(
		paths, xformat("%s %s (%s)", rule.role == ROLE_IGNORE ? "hide" : key, written, rule.source));
	array_foreach(item, json_object_get(entry, "patterns")) {
		auto_free char *pattern = json_exact_value(item);

		add_rule(paths, &rule, pattern ?: "");
		/* After the first come the links on the way, which are only to be followed. */
		if (rule.role < ROLE_ASK)
			rule.role = ROLE_READ;
	}
	rule.reveals_nothing = true;
	array_foreach(item, json_object_get(entry, "also")) {
		auto_free char *pattern = json_exact_value(item) ?: xstrdup("");

		rule.floating = strstr(pattern, "**");
		add_rule(paths, &rule, pattern);
	}
}

static void add_keyed(struct paths *paths, const json_t *policy, const char *key, enum role role)
{
	struct path_rule rule = { .role = role };
	const json_t *previous = NULL;

	entries_foreach(entry, policy, key) {
		const json_t *source = json_object_get(entry, "source");

		if (previous && !json_equal(previous, source) && rule.file + 1 < IGNORE_FILE_COUNT)
			rule.file++;
		previous = source;
		add_entry(paths, rule, key, entry);
	}
}

/* A line of a built-in list is absolute, or starts with "~/", or matches at any depth. */
static bool is_floating(const char *line)
{
	return *line != '/' && !after_prefix(line, "~/");
}

static char *pattern_of_line(const char *home_pattern, const char *line)
{
	if (is_floating(line))
		return path_join("**", line);
	return *line == '/' ? xstrdup(line) : path_join(home_pattern, line + strlen("~/"));
}

static const char *label_of_line(struct paths *paths, const char *start, const char *line)
{
	auto_free char *shown = *line == '/' ? path_with_tilde(paths->home, line) : NULL;
	char *label = xresize(NULL, strlen(start) + strlen(shown ?: line) + 1, 1);

	stpcpy(stpcpy(label, start), shown ?: line);
	return keep(paths, label);
}

static void add_listed(struct paths *paths, const json_t *policy, const char *list, enum role role,
		       const char *label)
{
	auto_free char *home = glob_quote(paths->home);
	const json_t *lines = policy_list(policy, list);

	array_foreach(item, lines) {
		auto_free char *line = json_exact_value(item) ?: xstrdup("");
		const char *glob = line + (*line == '!');
		auto_free char *pattern = pattern_of_line(home, glob);
		struct path_rule rule = {
			.role = role,
			.floating = is_floating(glob),
			.negated = *line == '!',
			.files_only = is_floating(glob) && !has_suffix(glob, "/"),
			.label = has_suffix(label, " ") ? label_of_line(paths, label, glob) : label,
			.source = "built-in",
		};

		add_rule(paths, &rule, pattern);
	}
}

static void add_moved(struct paths *paths, const json_t *policy)
{
	const json_t *pairs = policy_list(policy, "moved");

	for (size_t i = 0; i + 1 < json_array_size(pairs); i += 2) {
		auto_free char *pattern = json_exact_value(json_array_get(pairs, i + 1));
		struct path_rule rule = { ROLE_LISTED,
					  .usual = keep(paths, json_exact_value(json_array_get(pairs, i))) };

		if (pattern && rule.usual)
			add_rule(paths, &rule, pattern);
	}
}

static int add_home(struct paths *paths, const json_t *policy)
{
	auto_strings struct strings profiles = { 0 };

	paths->project_is_home = streq(paths->project, paths->home);
	add_moved(paths, policy);
	/* The policy of a session that last ran before there was a list. It saw every dot entry. */
	if (paths->home_mode == HOME_DOTFILES && !policy_list(policy, "moved")) {
		auto_free char *home = glob_quote(paths->home);
		auto_free char *pattern = path_join(home, paths->project_is_home ? "*" : ".*");

		add_rule(paths, &(struct path_rule){ ROLE_VISIBLE }, pattern);
	}
	array_foreach(name, policy_list(policy, "profiles"))
		strings_add(&profiles, json_string_value(name) ?: "");
	return home_list_load(&profiles, &paths->home_list);
}

static void add_folded(struct paths *paths, const json_t *policy)
{
	auto_free char *home = glob_quote(paths->home);
	const json_t *lines = policy_list(policy, "folded");

	array_foreach(item, lines) {
		auto_free char *line = json_exact_value(item) ?: xstrdup("");
		auto_free char *pattern = pattern_of_line(home, line);

		globset_add(paths->folded, pattern, !is_floating(line), 0);
	}
	entries_foreach(entry, policy, "routine")
		array_foreach(item, json_object_get(entry, "patterns")) {
			auto_free char *pattern = json_exact_value(item) ?: xstrdup("");

			globset_add(paths->routine, pattern, 0, !strstr(pattern, "**"));
		}
}

static const char *add_area(struct paths *paths, const json_t *policy, const char *name)
{
	const char *path = keep(paths, entry_text(policy, name));
	if (!path)
		return NULL;

	auto_free char *pattern = glob_quote(path);
	globset_add(paths->patterns, pattern, SIZE_MAX, BELOW_PROJECT);
	return path;
}

static const struct path_rule *setting_rule(struct paths *paths, struct path_rule *rule, const json_t *entry,
					    const char *label)
{
	rule->source = keep(paths, entry_text(entry, "source"));
	rule->label = keep(paths, xstrdup(label));
	return rule;
}

static void add_settings(struct paths *paths, const json_t *policy)
{
	const char *home = policy_text(policy, "home");
	auto_free char *label = xformat(RULE_HOME "%s", home);

	paths->home_mode = streq(home, "full")       ? HOME_FULL
			   : streq(home, "dotfiles") ? HOME_DOTFILES
						     : HOME_EMPTY;
	paths->home_rule = setting_rule(paths, &paths->settings[0], policy_last(policy, "home"), label);
	paths->shares_nothing = policy_flag(policy, "throwaway");
	if (policy_flag(policy, "read-only"))
		paths->read_only = setting_rule(paths, &paths->settings[1], policy_last(policy, "read-only"),
						"read-only");
	if (policy_flag(policy, "only-listed-writes"))
		paths->only_listed_writes =
			setting_rule(paths, &paths->settings[2], policy_last(policy, "only-listed-writes"),
				     "not in allowWrite");
}

/* What is only read in a system folder is there already. */
static void add_root(const json_t *pattern, bool is_written, struct strings *out)
{
	auto_free char *text = json_exact_value(pattern);
	auto_free char *root = pattern_literal_part(text ?: "/", NULL);

	if (!streq(root, "/") && (is_written || !path_is_system(root)))
		strings_push(out, take(root));
}

void policy_roots(const json_t *policy, struct strings *out)
{
	static const char *const areas[] = { "project", "home", "git_dir", "git_common_dir" };

	for (size_t i = 0; i < countof(areas); i++)
		if (json_object_get(policy, areas[i]))
			strings_push(out, entry_text(policy, areas[i]));
	array_foreach(pattern, policy_list(policy, "visible"))
		add_root(pattern, false, out);
	array_foreach(pattern, policy_list(policy, RULE_PASTED))
		add_root(pattern, false, out);
	array_foreach(pattern, policy_list(policy, "programs"))
		add_root(pattern, false, out);
	for (size_t i = 1; i < json_array_size(policy_list(policy, "moved")); i += 2)
		add_root(json_array_get(policy_list(policy, "moved"), i), false, out);
	for (size_t i = 0; i < countof(keyed_roles); i++) {
		enum role role = keyed_roles[i].role;

		/* The jail mounts a socket itself. */
		entries_foreach(entry, policy, keyed_roles[i].key)
			if (role <= ROLE_ASK && role != ROLE_SOCKET && !json_object_get(entry, "floating"))
				add_root(json_array_get(json_object_get(entry, "patterns"), 0),
					 role == ROLE_WRITE || role == ROLE_SHARE, out);
	}
	keep_topmost(out);
}

int paths_compile(const json_t *policy, struct paths **ret)
{
	auto_paths struct paths *paths = xalloc(sizeof(*paths));

	paths->patterns = globset_new();
	paths->substituted = globset_new();
	paths->folded = globset_new();
	paths->routine = globset_new();
	paths->project = add_area(paths, policy, "project");
	paths->home = add_area(paths, policy, "home");
	paths->git_dir = add_area(paths, policy, "git_dir");
	paths->git_common_dir = add_area(paths, policy, "git_common_dir");
	paths->tracked = tracked_new(paths->project, paths->home);
	paths->secret_links = secret_links_new();
	paths->stashes = stashes_new();
	paths->subfolder_ignores = subfolder_ignores_new();
	add_settings(paths, policy);
	add_listed(paths, policy, "visible", ROLE_VISIBLE, "needed by a program or a dotfile");
	add_listed(paths, policy, RULE_PASTED, ROLE_VISIBLE, RULE_PASTED);
	add_listed(paths, policy, RULE_PASTED, ROLE_PROTECT, RULE_PASTED);
	add_listed(paths, policy, "programs", ROLE_READ, "read a folder on PATH");
	add_listed(paths, policy, "secrets", ROLE_SECRET, RULE_SECRET);
	add_listed(paths, policy, "mixed", ROLE_MIXED, "mixed ");
	add_listed(paths, policy, "store", ROLE_STORE, RULE_STORE);
	for (size_t i = 0; i < countof(keyed_roles); i++)
		add_keyed(paths, policy, keyed_roles[i].key, keyed_roles[i].role);
	add_folded(paths, policy);
	policy_roots(policy, &paths->roots);
	policy_values(policy, "share", &paths->shared);
	policy_values(policy, "conversations", &paths->shared);

	int r = add_home(paths, policy);
	if (r == 0)
		*ret = take(paths);
	return r;
}

void paths_free(struct paths **paths)
{
	if (!*paths)
		return;
	globset_free(&(*paths)->patterns);
	globset_free(&(*paths)->substituted);
	globset_free(&(*paths)->folded);
	globset_free(&(*paths)->routine);
	home_list_free(&(*paths)->home_list);
	tracked_free((*paths)->tracked);
	secret_links_free((*paths)->secret_links);
	stashes_free((*paths)->stashes);
	subfolder_ignores_free((*paths)->subfolder_ignores);
	strings_free(&(*paths)->roots);
	strings_free(&(*paths)->shared);
	strings_free(&(*paths)->texts);
	free((*paths)->rules);
	free(take(*paths));
}

const struct strings *paths_shared(const struct paths *paths)
{
	return &paths->shared;
}

const struct strings *paths_roots(const struct paths *paths)
{
	return &paths->roots;
}
