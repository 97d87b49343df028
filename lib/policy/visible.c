/* Works out, at the start of a run, what the jail needs besides the places of data/home: where links and
 * variables have moved those, what they include, and what variables name. Only the few folders in
 * which people put such links are listed; nothing is walked. */
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/policy/glob.h"
#include "lib/policy/reveal.h"

#define MAX_LISTINGS 400
#define MAX_SEARCH_DEPTH 8
#define MAX_SMALL_FILE_BYTES 65536

/* Shows at @real what data/home lists at the place @usual. */
static void add_moved(struct revealer *revealer, const char *usual, const char *real)
{
	auto_free char *pattern = glob_quote(real);

	policy_list_add(revealer->builder->policy, "moved", usual);
	policy_list_add(revealer->builder->policy, "moved", pattern);
}

/* A place of which only parts are shown may be moved onto a wide folder, as by GOPATH=~. */
static bool may_move(const struct revealer *revealer, enum home_place place, const char *real)
{
	const char *home = revealer->project->home;

	if (place != PLACE_ON_THE_WAY || revealer->home_is_full)
		return may_reveal(revealer, real);
	return path_below(real, home) ||
	       (!path_below(home, real) && path_may_be_root(real) && access(real, F_OK) == 0);
}

static enum home_place place_to_search(const struct revealer *revealer, const char *usual)
{
	const enum home_place place = home_list_find(revealer->list, usual);

	return !place && revealer->home_is_full && *usual == '.' ? PLACE_SETTINGS : place;
}

static void search_links(struct revealer *revealer, const char *folder, const char *usual, int depth);

/* The listed place @usual is a link, or a variable has moved it, to @path. */
static void follow_move(struct revealer *revealer, const char *usual, const char *path, int depth)
{
	const enum home_place place = place_to_search(revealer, usual);
	auto_free char *real = place ? reveal_links_to(revealer, path) : NULL;

	if (!real || is_shown_anyway(revealer, real) || !may_move(revealer, place, real))
		return;
	add_moved(revealer, usual, real);
	strings_add(&revealer->moved, usual);
	strings_add(&revealer->moved, real);
	search_links(revealer, real, usual, depth);
}

/* Managers of dotfiles link single files at any depth of a tool's settings, but not among its plugins. */
static bool is_worth_searching(const struct revealer *revealer, const char *usual)
{
	const enum home_place place = home_list_find(revealer->list, usual);
	const char *below_top = after_prefix(usual, ".config/") ?: usual;

	return place == PLACE_ON_THE_WAY || !strchr(below_top, '/') || streq(path_name(usual), "bin") ||
	       (place == PLACE_SETTINGS && !strings_has(&revealer->needed.not_searched, path_name(usual)));
}

static void search_links(struct revealer *revealer, const char *folder, const char *usual, int depth)
{
	struct home_listing **listings = &revealer->builder->listings;

	if (depth > MAX_SEARCH_DEPTH || HASH_COUNT(*listings) >= MAX_LISTINGS)
		return;
	if (streq(path_name(usual), "bin")) {
		strings_add(&revealer->to_search, folder);
		return;
	}

	const struct home_listing *listing = listing_of(listings, folder, !*usual || streq(usual, ".config"));
	for (size_t i = 0; i < listing->names.count; i++) {
		const char *name = listing->names.items[i];
		unsigned char type = listing->types[i];
		if (type != DT_DIR && type != DT_LNK && type != DT_UNKNOWN)
			continue;

		auto_free char *child = *usual ? path_join(usual, name) : xstrdup(name);
		const enum home_place place = place_to_search(revealer, child);
		auto_free char *path = place ? path_join(folder, name) : NULL;
		struct stat st;
		if (path && type == DT_UNKNOWN && lstat(path, &st) == 0)
			type = IFTODT(st.st_mode);
		if (path && type == DT_LNK)
			follow_move(revealer, child, path, depth + 1);
		else if (path && type == DT_DIR && is_worth_searching(revealer, child))
			search_links(revealer, path, child, depth + 1);
	}
}

static void reveal_listed(struct revealer *revealer)
{
	const struct strings *moved = &revealer->builder->places.moved;
	const char *home = revealer->project->home;

	add_moved(revealer, "", home);
	search_links(revealer, home, "", 0);
	for (size_t i = 0; i < moved->count; i += 2) {
		auto_free char *usual = pattern_literal_part(moved->items[i], NULL);
		auto_free char *path = pattern_literal_part(moved->items[i + 1], NULL);

		follow_move(revealer, path_below(usual, home), path, 1);
	}
	strings_foreach(folder, &revealer->to_search)
		reveal_linked_programs(revealer, *folder);
}

/* ---- Variables */

static bool matches_any(const struct strings *globs, const char *name, size_t length)
{
	strings_foreach(glob, globs)
		if ((**glob == *name || **glob == '*') && glob_match_text(*glob, name, length))
			return true;
	return false;
}

static void reveal_variable(struct revealer *revealer, const char *value, bool is_cache)
{
	auto_strings struct strings paths = { 0 };

	strings_split(&paths, value, ":");
	strings_foreach(path, &paths) {
		auto_free char *clean = path_absolute("/", *path);
		if (**path != '/' || path_is_system(clean))
			continue;

		auto_free char *real = is_cache ? reveal(revealer, clean) : NULL;
		auto_free char *pattern = real && may_reveal(revealer, real) ? glob_quote(real) : NULL;
		if (pattern)
			policy_list_add(revealer->builder->policy, "folded", pattern);
		if (!is_cache)
			reveal_program(revealer, clean);
	}
}

static void reveal_variables(struct revealer *revealer)
{
	for (char **variable = environ; *variable; variable++) {
		const size_t length = strcspn(*variable, "=");
		if (!strchr(*variable + length, '/'))
			continue;

		const bool is_cache = matches_any(&revealer->needed.cache_variables, *variable, length);
		if (is_cache || matches_any(&revealer->needed.variables, *variable, length))
			reveal_variable(revealer, *variable + length + 1, is_cache);
	}
}

/* ---- The project */

/* A repository made with --shared or --reference keeps objects in another, and git is lost without them. What
 * that one borrows in turn is not followed: its list is a file like any other, which a session may write. */
static void reveal_borrowed_objects(struct revealer *revealer)
{
	auto_free char *objects = path_join(revealer->project->git_common_dir, "objects");
	auto_free char *list = path_join(objects, "info/alternates");
	auto_strings struct strings lenders = { 0 };
	auto_buf struct buf text = { 0 };

	if (read_file(AT_FDCWD, list, MAX_SMALL_FILE_BYTES, &text) < 0)
		return;
	strings_split(&lenders, buf_text(&text), "\n");
	strings_foreach(lender, &lenders) {
		auto_free char *path = path_absolute(objects, *lender);
		auto_free char *real = realpath(path, NULL);
		auto_free char *head = real ? path_join(real, "../HEAD") : NULL;

		if (real && streq(path_name(real), "objects") && access(head, F_OK) == 0)
			free(reveal(revealer, path));
	}
}

/* Build folders and editors hold the project's path as the user typed it. */
static void reveal_way_to_project(struct revealer *revealer)
{
	const char *typed = getenv("PWD");

	if (!typed || *typed != '/' || streq(typed, revealer->project->cwd))
		return;

	auto_free char *real = realpath(typed, NULL);
	if (real && path_below(real, revealer->project->root))
		free(reveal_links_to(revealer, typed));
}

/* Of a project that is the home, the rules show what git tracks. The user also means to work where the run
 * starts. */
static void reveal_work_in_home(struct revealer *revealer)
{
	const struct project *project = revealer->project;
	auto_free char *dot_git = path_join(project->home, ".git");
	const char *const places[] = { project->cwd, dot_git, project->git_dir, project->git_common_dir };

	for (size_t i = 0; i < countof(places); i++) {
		auto_free char *pattern =
			places[i] && !streq(places[i], project->home) ? glob_quote(places[i]) : NULL;

		if (pattern)
			policy_list_add(revealer->builder->policy, "visible", pattern);
	}
}

static void revealer_free(struct revealer *revealer)
{
	home_list_free(&revealer->list);
	needed_free(&revealer->needed);
	strings_free(&revealer->on_path);
	strings_free(&revealer->moved);
	strings_free(&revealer->to_search);
	strings_free(&revealer->searched);
}

static int load_lists(struct revealer *revealer)
{
	auto_strings struct strings names = { 0 };

	strings_foreach(file, &revealer->builder->profiles) {
		const char *name = path_name(*file);

		strings_push(
			&names,
			xstrndup(name, strlen(name) - (has_suffix(name, ".json") ? strlen(".json") : 0)));
		policy_list_add(revealer->builder->policy, "profiles", names.items[names.count - 1]);
	}

	int r = home_list_load(&names, &revealer->list);
	return r < 0 ? r : needed_load(&revealer->needed);
}

int add_visible(struct builder *builder, const char *command)
{
	const struct project *project = builder->project;
	const char *mode = policy_text(builder->policy, "home");
	auto_with(revealer_free) struct revealer revealer = { builder, project,
							      .home_is_empty = streq(mode, "empty"),
							      .home_is_full = streq(mode, "full") };
	int r = load_lists(&revealer);
	if (r < 0)
		return r;

	/* First, so that the other steps know a folder such as ~/.local under any name. */
	if (!revealer.home_is_empty)
		reveal_listed(&revealer);
	if (streq(project->root, project->home))
		reveal_work_in_home(&revealer);
	if (project->git_common_dir)
		reveal_borrowed_objects(&revealer);
	reveal_way_to_project(&revealer);
	reveal_programs(&revealer, command);
	if (revealer.home_is_empty)
		return 0;
	for (size_t i = 0; i < revealer.needed.group_count; i++)
		reveal_group(&revealer, &revealer.needed.groups[i]);
	reveal_variables(&revealer);
	return 0;
}
