/* The built-in lists, placed on this machine: where variables have moved things, and where links lead. */
#include "lib/base/datafile.h"
#include "lib/base/dead_mounts.h"
#include "lib/base/error.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/policy/builder.h"
#include "lib/policy/glob.h"

/* A link to a folder above the home or the project cannot make all of that a secret. */
static void add_target(struct builder *builder, const char *list, const char *pattern)
{
	const struct project *project = builder->project;
	auto_free char *path = pattern_literal_part(pattern, NULL);

	if (!path_below(project->home, path) && !path_below(project->root, path))
		policy_list_add(builder->policy, list, pattern);
}

/* Stow and its kin link each file of ~/.aws to a folder that is visible under another name. */
static void add_targets_of_links(struct builder *builder, const char *list, const char *folder)
{
	const struct home_listing *listing = listing_of(&builder->listings, folder, false);

	for (size_t i = 0; i < listing->names.count; i++) {
		if (listing->types[i] != DT_LNK && listing->types[i] != DT_UNKNOWN)
			continue;

		auto_free char *link = path_join(folder, listing->names.items[i]);
		auto_free char *target = path_resolve(builder->project, link, NULL);
		auto_free char *quoted = glob_quote(target);
		if (!path_below(target, folder))
			add_target(builder, list, quoted);
	}
}

enum placing {
	AS_WRITTEN,
	/* Also where its links lead. */
	WITH_TARGET,
	/* And where the links in it lead. */
	WITH_TARGETS_INSIDE,
	/* As a path, only where it really is. */
	AS_REAL_PATH,
};

static void add_placed(struct builder *builder, const char *list, const char *pattern, enum placing placing)
{
	const char *rest;
	auto_free char *path = pattern_literal_part(pattern, &rest);
	unsigned char type = placing == AS_WRITTEN
				     ? DT_WHT
				     : listed_type(&builder->listings, builder->project->home, path);
	auto_free char *real =
		type == DT_UNKNOWN ? path_resolve(builder->project, path, NULL) : xstrdup(path);

	if (placing != AS_REAL_PATH || !path_in_dead_mount(real))
		policy_list_add(builder->policy, list, placing == AS_REAL_PATH ? real : pattern);
	if (placing != AS_REAL_PATH && !streq(real, path)) {
		auto_free char *quoted = glob_quote(real);
		auto_free char *target = path_join(quoted, rest);

		add_target(builder, list, target);
	}
	if (placing == WITH_TARGETS_INSIDE && !*rest && (type == DT_DIR || type == DT_UNKNOWN))
		add_targets_of_links(builder, list, real);
}

/* A line that starts with "~/" is a place in the home. Any other matches at any depth and stays as it is. */
static int add_list(struct builder *builder, const char *list, enum placing placing)
{
	auto_free char *home = glob_quote(builder->project->home);
	auto_strings struct strings lines = { 0 };
	int r = datafile_lines(list, &lines);

	strings_foreach(line, &lines) {
		auto_strings struct strings patterns = { 0 };
		const bool is_exception = **line == '!';
		const char *in_home = after_prefix(*line + is_exception, "~/");

		if (!in_home) {
			policy_list_add(builder->policy, list, *line);
			continue;
		}

		auto_free char *usual = path_join(home, in_home);
		places_of(&builder->places, usual, &patterns);
		strings_foreach(pattern, &patterns) {
			auto_free char *exception = is_exception ? xformat("!%s", *pattern) : NULL;

			if (exception)
				policy_list_add(builder->policy, list, exception);
			else
				add_placed(builder, list, *pattern, placing);
		}
	}
	return r;
}

/* KUBECONFIG and its kin move one file out of a folder that is secret as a whole. */
static void add_moved_secrets(struct builder *builder)
{
	const struct strings *moved = &builder->places.moved;
	auto_globset struct globset *secrets = globset_new();

	array_foreach(item, moved->count ? policy_list(builder->policy, "secrets") : NULL) {
		auto_free char *pattern = json_exact_value(item);

		if (*pattern == '/')
			globset_add(secrets, pattern, 0, 0);
	}
	for (size_t i = 0; i < moved->count; i += 2) {
		auto_free char *usual = pattern_literal_part(moved->items[i], NULL);
		auto_free char *actual = pattern_literal_part(moved->items[i + 1], NULL);

		if (globset_covers(secrets, usual, false, NULL) &&
		    !globset_covers(secrets, actual, false, NULL))
			add_placed(builder, "secrets", moved->items[i + 1], WITH_TARGETS_INSIDE);
	}
}

static void add_stores(struct builder *builder)
{
	const struct project *project = builder->project;
	auto_free char *usual = path_join(project->home, ".local/state/cowl");
	auto_free char *real = path_resolve(project, usual, NULL);
	auto_free char *in_use = glob_quote(project->state_root);
	auto_free char *other = glob_quote(real);

	policy_list_add(builder->policy, "store", in_use);
	if (!streq(in_use, other))
		policy_list_add(builder->policy, "store", other);
}

int add_lists(struct builder *builder)
{
	static const struct {
		const char *name;
		enum placing placing;
	} lists[] = {
		{ "secrets", WITH_TARGETS_INSIDE },
		{ "mixed", WITH_TARGET },
		{ "folded", AS_WRITTEN },
		{ "caches", AS_REAL_PATH },
	};
	int r = 0;

	add_stores(builder);
	for (size_t i = 0; r == 0 && i < countof(lists); i++)
		r = add_list(builder, lists[i].name, lists[i].placing);
	add_moved_secrets(builder);
	return r;
}
