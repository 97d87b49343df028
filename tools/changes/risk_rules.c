#include "tools/changes/risk_rules.h"

#include <fnmatch.h>

#include "lib/base/dead_mounts.h"
#include "lib/base/error.h"
#include "lib/base/install.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/policy/needed.h"
#include "tools/changes/risk_includes.h"
#include "tools/git/summary.h"

#define RULES_LIMIT (1024UL * 1024)
/* How far below a rule's folder the host's links are looked for, and how many entries that may read. */
#define LINK_SEARCH_DEPTH 2
#define LINK_SEARCH_ENTRIES 4000
#define LINK_HOPS 8

enum coverage {
	COVERS_ITSELF,
	COVERS_BELOW,
	/* A folder on the way, which counts only if the session made it a link. */
	COVERS_IF_LINK,
};

struct cover {
	size_t rule;
	enum coverage coverage;
};

struct risk_rules_builder {
	const struct changes *changes;
	const struct project *project;
	const char *hooks;
	struct risk_rules *rules;
	size_t rule;
	size_t entries_left;
};

/* ---- Reading the file */

static void split_phrases(const char *list, struct strings *out)
{
	auto_free char *spaced = xstrdup(list);

	for (char *at = spaced; (at = strchr(at, '+'));)
		*at = ' ';
	strings_split(out, spaced, ",");
}

static bool set_modifier(struct risk_rule *rule, const char *word)
{
	const char *value;

	if (streq(word, "everywhere"))
		rule->everywhere = true;
	else if (streq(word, "program"))
		rule->program = true;
	else if (streq(word, "text"))
		rule->text = true;
	else if ((value = after_prefix(word, "beside=")) && !rule->beside)
		rule->beside = xstrdup(value);
	else if ((value = after_prefix(word, "keys=")))
		strings_split(&rule->keys, value, ",");
	else if ((value = after_prefix(word, "hosts=")))
		strings_split(&rule->hosts, value, ",");
	else if ((value = after_prefix(word, "lines=")))
		split_phrases(value, &rule->lines);
	else if (streq(word, "runs=project"))
		rule->runs = RUNS_IN_PROJECT;
	else if (streq(word, "runs=in-place"))
		rule->runs = RUNS_IN_PLACE;
	else if ((value = after_prefix(word, "includes=")))
		strings_split(&rule->includes, value, ",");
	else
		return false;
	return true;
}

static bool start_rule(struct risk_rules *rules, char *line)
{
	auto_strings struct strings words = { 0 };
	char *end = strstr(line, "] ");

	if (!end)
		return false;
	*end = '\0';
	strings_split(&words, line + 1, " ");

	struct risk_rule *rule = array_push(rules->items, rules->count);
	const char *level = words.count ? words.items[0] : "";
	rule->reason = xstrdup(end + 2);
	rule->risk = streq(level, "held") ? RISK_HELD : streq(level, "flagged") ? RISK_FLAGGED : RISK_NONE;
	if (!rule->risk && !streq(level, "list"))
		return false;
	for (size_t i = 1; i < words.count; i++)
		if (!set_modifier(rule, words.items[i]))
			return false;
	return true;
}

static int read_rules(struct risk_rules *rules)
{
	auto_free char *file = install_data("risks");
	auto_buf struct buf text = { 0 };

	int r = read_file(AT_FDCWD, file, RULES_LIMIT, &text);
	if (r < 0)
		return fail_errno(r, "cannot read the risk rules in '%s'", file);

	char *rest = text.data;
	size_t number = 1;
	for (char *line; (line = strsep(&rest, "\n")); number++) {
		if (!*line || *line == '#')
			continue;
		if (*line == '[' ? !start_rule(rules, line) : !rules->count)
			return fail(-EBADMSG, "line %zu of '%s' is no rule", number, file);
		if (*line != '[')
			strings_split(&rules->items[rules->count - 1].words, line, " \t");
	}
	return 0;
}

/* ---- Finding what each rule covers */

static void add_cover(struct risk_rules_builder *builder, const char *pattern, enum coverage coverage,
		      bool in_dependencies)
{
	struct risk_rules *rules = builder->rules;

	globset_add_folded(rules->all, pattern, rules->cover_count, 0);
	if (in_dependencies)
		globset_add_folded(rules->in_dependencies, pattern, rules->cover_count, 0);
	*array_push(rules->covers, rules->cover_count) = (struct cover){ builder->rule, coverage };
}

/* Covers @rest, a pattern, below the pattern @start, and links in place of the folders between them. */
static void cover_below(struct risk_rules_builder *builder, const char *start, const char *rest,
			enum coverage coverage, bool in_dependencies)
{
	auto_free char *pattern = path_join(start, rest);

	add_cover(builder, pattern, coverage, in_dependencies);
	for (const char *slash = rest; (slash = strchr(slash, '/')); slash++) {
		auto_free char *way = xformat("%s/%.*s", start, (int)(slash - rest), rest);

		if (!has_suffix(way, "**"))
			add_cover(builder, way, COVERS_IF_LINK, false);
	}
}

static void cover_path(struct risk_rules_builder *builder, const char *path, const char *rest,
		       enum coverage coverage)
{
	auto_free char *quoted = glob_quote(path);
	auto_free char *pattern = path_join(quoted, rest);

	add_cover(builder, pattern, coverage, true);
}

/* Covers every step from the host's @path to the file that it means, which need not exist. */
static void cover_links_from(struct risk_rules_builder *builder, const char *path, const char *rest,
			     enum coverage coverage)
{
	auto_free char *step = xstrdup(path);

	for (int hop = 0; hop < LINK_HOPS; hop++) {
		auto_free char *parent = path_parent(step);
		if (path_meets_dead_mount(parent, builder->project->root))
			return;

		auto_free char *folder = resolve_links(parent);
		auto_free char *here = path_join(folder, path_name(step));
		auto_free char *target = NULL;

		if (!streq(here, path))
			cover_path(builder, here, rest, coverage);
		if (read_link(AT_FDCWD, here, &target) < 0)
			return;
		free(step);
		step = path_absolute(folder, target);
	}
}

/* Tools that manage dotfiles and hooks link single files into such folders. */
static void cover_links_in(struct risk_rules_builder *builder, const char *folder, int depth,
			   enum coverage coverage)
{
	auto_closedir DIR *dir =
		path_meets_dead_mount(folder, builder->project->root) ? NULL : opendir(folder);

	for (struct dirent *entry; dir && builder->entries_left && (entry = readdir(dir));) {
		builder->entries_left--;
		if (!name_is_valid(entry->d_name) || entry->d_type == DT_REG)
			continue;

		auto_free char *path = path_join(folder, entry->d_name);
		if (entry->d_type != DT_DIR)
			cover_links_from(builder, path, "", coverage);
		else if (depth > 1)
			cover_links_in(builder, path, depth - 1, coverage);
	}
}

static void cover_host_links(struct risk_rules_builder *builder, const char *folder, const char *rest,
			     enum coverage coverage)
{
	struct risk_rule *rule = &builder->rules->items[builder->rule];
	size_t literal = strcspn(rest, "*?[");

	if (rest[literal])
		while (literal && rest[literal - 1] != '/')
			literal--;

	auto_free char *start = xstrndup(rest, literal);
	auto_free char *path = path_absolute(folder, start);
	struct stat st;

	if (path_meets_dead_mount(path, builder->project->root)) {
		cover_links_from(builder, path, rest + literal, coverage);
		return;
	}

	int r = stat_without_links(path, &st);
	if (r == -ENOENT)
		return;
	if (r < 0 || S_ISLNK(st.st_mode))
		cover_links_from(builder, path, rest + literal, coverage);
	if (rule->includes.count && coverage == COVERS_ITSELF && !rest[literal])
		strings_add(&rule->includers, path);
	else if (strings_has(&rule->includes, "source") && !rest[literal])
		list_scripts(path, &rule->includers);
	builder->entries_left = LINK_SEARCH_ENTRIES;
	if (coverage == COVERS_BELOW && !rest[literal])
		cover_links_in(builder, path, LINK_SEARCH_DEPTH, coverage);
	else if (streq(rest + literal, "*") && path_below(path, builder->project->home))
		cover_links_in(builder, path, 1, coverage);
}

static void cover_in(struct risk_rules_builder *builder, const char *folder, const char *rest,
		     enum coverage coverage)
{
	if (!folder || folder[0] != '/')
		return;

	auto_free char *clean = path_absolute("/", folder);
	auto_free char *quoted = glob_quote(clean);
	cover_below(builder, quoted, rest, coverage, true);
	cover_host_links(builder, clean, rest, coverage);
}

static void cover_xdg(struct risk_rules_builder *builder, const char *variable, const char *usual,
		      const char *rest, enum coverage coverage)
{
	auto_free char *in_home = path_join(usual, rest);

	cover_in(builder, builder->project->home, in_home, coverage);
	cover_in(builder, getenv(variable), rest, coverage);
}

static void cover_search_path(struct risk_rules_builder *builder, const char *rest, enum coverage coverage)
{
	auto_strings struct strings folders = { 0 };
	const char *path = getenv("PATH");

	strings_split(&folders, path ? path : "", ":");
	strings_foreach(folder, &folders) {
		auto_free char *absolute = path_absolute(builder->project->root, *folder);

		cover_in(builder, absolute, rest, coverage);
	}
}

/* From version 2.54 on, git also runs commands that its settings name. It starts them at the project's top.
 */
static void cover_configured_hooks(struct risk_rules_builder *builder)
{
	const struct project *project = builder->project;
	auto_strings struct strings commands = { 0 };
	auto_strings struct strings words = { 0 };

	git_summary_hook_commands(builder->changes->git_summary, &commands);
	strings_foreach(command, &commands)
		strings_split(&words, *command, " \t\n;&|\"'()");
	strings_foreach(word, &words) {
		const char *in_home = after_prefix(*word, "~/") ?: after_prefix(*word, "$HOME/");
		auto_free char *path =
			path_absolute(in_home ? project->home : project->root, in_home ?: *word);
		auto_free char *folder = path_parent(path);
		auto_free char *name = glob_quote(path_name(path));
		struct stat st;

		/* A folder is what the hook looks at, and not what it runs. */
		if (stat(path, &st) == 0 ? S_ISREG(st.st_mode) : strchr(*word, '/') != NULL)
			cover_in(builder, folder, name, COVERS_ITSELF);
	}
}

static void cover_word(struct risk_rules_builder *builder, const char *word)
{
	const struct project *project = builder->project;
	struct risk_rule *rule = &builder->rules->items[builder->rule];
	enum coverage coverage = has_suffix(word, "/") ? COVERS_BELOW : COVERS_ITSELF;
	auto_free char *pattern = xstrndup(word, strlen(word) - (coverage == COVERS_BELOW));
	const char *rest;

	if ((rest = path_below(pattern, "~"))) {
		cover_in(builder, project->home, rest, coverage);
	} else if ((rest = path_below(pattern, "$CONFIG"))) {
		cover_xdg(builder, "XDG_CONFIG_HOME", ".config", rest, coverage);
	} else if ((rest = path_below(pattern, "$DATA"))) {
		cover_xdg(builder, "XDG_DATA_HOME", ".local/share", rest, coverage);
	} else if ((rest = path_below(pattern, "$GIT"))) {
		cover_in(builder, project->git_common_dir, rest, coverage);
	} else if ((rest = path_below(pattern, "$HOOKS"))) {
		cover_in(builder, builder->hooks, rest, coverage);
		cover_configured_hooks(builder);
	} else if ((rest = path_below(pattern, "$PATH"))) {
		cover_search_path(builder, rest, coverage);
	} else {
		cover_below(builder, "/**", pattern, coverage, rule->everywhere);
		if (rule->runs == RUNS_IN_PLACE)
			list_nested(builder->changes, pattern, &rule->includers);
		cover_host_links(builder, project->root, pattern, coverage);
		if (pattern[0] == '.')
			cover_host_links(builder, project->home, pattern, coverage);
	}
}

static void cover_pattern(struct risk_rules_builder *builder, const char *pattern)
{
	const char *rest;
	auto_free char *literal = pattern_literal_part(pattern, &rest);
	auto_free char *folder = *rest ? xstrdup(literal) : path_parent(literal);

	cover_in(builder, folder, *rest ? rest : path_name(pattern), COVERS_ITSELF);
}

static void cover_included(struct risk_rules_builder *builder, const struct risk_rule *rule)
{
	auto_strings struct strings patterns = { 0 };

	follow_includes(builder->changes, rule, &patterns);
	strings_foreach(pattern, &patterns)
		cover_pattern(builder, *pattern);
}

static void cover_includer_group(struct risk_rules_builder *builder, const struct places *places,
				 const struct includer_group *group)
{
	auto_with(listings_free) struct home_listing *listings = NULL;
	auto_strings struct strings patterns = { 0 };
	auto_strings struct strings files = { 0 };

	strings_foreach(file, &group->files) {
		needed_places_of(places, *file, &patterns);
		needed_find_files(places, &listings, *file, &files);
	}
	strings_foreach(pattern, &patterns)
		cover_pattern(builder, *pattern);
	cover_included(builder, &(struct risk_rule){ .includes = group->keywords, .includers = files });
}

static int cover_includers(struct risk_rules_builder *builder)
{
	auto_needed struct needed needed = { 0 };
	auto_places struct places places = { 0 };
	int r = needed_load(&needed) ?: places_init(&places, builder->project);

	for (size_t i = 0; r == 0 && i < needed.group_count; i++)
		cover_includer_group(builder, &places, &needed.groups[i]);
	return r;
}

static int cover_rule(struct risk_rules_builder *builder, const struct risk_rule *rule)
{
	int r = 0;

	strings_foreach(word, &rule->words)
		if (streq(*word, "$INCLUDERS"))
			r = cover_includers(builder);
		else
			cover_word(builder, *word);
	return r;
}

/* The scripts that the session has added are read too. */
static void list_changed_includers(const struct changes *changes, struct risk_rules *rules)
{
	auto_free bool *matched = xalloc(rules->count + 1);

	changes_foreach(change, changes) {
		if (change->kind != CHANGE_ADDED || !change->listed || change->folded ||
		    !risk_rules_match(rules, change->path, false, false, matched))
			continue;
		for (size_t i = 0; i < rules->count; i++) {
			if (matched[i] && strings_has(&rules->items[i].includes, "source"))
				strings_add(&rules->items[i].includers, change->path);
			matched[i] = false;
		}
	}
}

int risk_rules_load(const struct changes *changes, const char *hooks, struct risk_rules *rules)
{
	struct risk_rules_builder builder = { changes, &changes->workspace->project, hooks, rules };

	int r = read_rules(rules);
	if (r < 0)
		return r;

	rules->all = globset_new();
	rules->in_dependencies = globset_new();
	for (builder.rule = 0; r == 0 && builder.rule < rules->count; builder.rule++)
		if (rules->items[builder.rule].risk)
			r = cover_rule(&builder, &rules->items[builder.rule]);
	list_changed_includers(changes, rules);
	for (builder.rule = 0; builder.rule < rules->count; builder.rule++)
		cover_included(&builder, &rules->items[builder.rule]);
	return r;
}

void risk_rules_free(struct risk_rules *rules)
{
	for (size_t i = 0; i < rules->count; i++) {
		struct risk_rule *rule = &rules->items[i];

		free(rule->reason);
		free(rule->beside);
		strings_free(&rule->words);
		strings_free(&rule->keys);
		strings_free(&rule->hosts);
		strings_free(&rule->lines);
		strings_free(&rule->includes);
		strings_free(&rule->includers);
	}
	free(rules->items);
	free(rules->covers);
	globset_free(&rules->all);
	globset_free(&rules->in_dependencies);
	*rules = (struct risk_rules){ 0 };
}

/* ---- Matching */

struct matching {
	const struct risk_rules *rules;
	size_t path_length;
	bool is_link;
	bool *matched;
	bool any;
};

static void note_match(size_t id, size_t length, void *context)
{
	struct matching *matching = context;
	const struct cover *cover = &matching->rules->covers[id];
	bool whole = length == matching->path_length;

	if (cover->coverage == COVERS_BELOW ||
	    (whole && (cover->coverage == COVERS_ITSELF || matching->is_link)))
		matching->any = matching->matched[cover->rule] = true;
}

bool risk_rules_match(const struct risk_rules *rules, const char *path, bool is_link, bool in_dependencies,
		      bool *matched)
{
	struct matching matching = { rules, strlen(path), is_link, matched };

	globset_match(in_dependencies ? rules->in_dependencies : rules->all, path, false, note_match,
		      &matching);
	return matching.any;
}

bool risk_list_has(const struct risk_rules *rules, const char *name, const char *path)
{
	auto_strings struct strings parts = { 0 };

	strings_split(&parts, path, "/");
	for (const struct risk_rule *list = rules->items; list < rules->items + rules->count; list++)
		for (size_t i = 0; !list->risk && streq(list->reason, name) && i < list->words.count; i++)
			strings_foreach(part, &parts)
				if (fnmatch(list->words.items[i], *part, 0) == 0)
					return true;
	return false;
}
