/* Adds the lists of secrets, mixed files, folded folders and caches to a new policy, with the other places
 * that their lines mean on this machine: where variables have moved them, and where links lead. */
#include "lib/base/datafile.h"
#include "lib/base/dead_mounts.h"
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

static void add_targets(struct builder *builder, const char *list, const char *pattern, enum placing placing)
{
	const char *rest;
	auto_free char *path = pattern_literal_part(pattern, &rest);
	const unsigned char type = listed_type(&builder->listings, builder->project->home, path);
	auto_free char *real = type == DT_UNKNOWN ? path_resolve(builder->project, path, NULL) : NULL;

	if (placing == AS_REAL_PATH && !path_in_dead_mount(real ?: path))
		policy_list_add(builder->policy, list, real ?: path);
	if (placing != AS_REAL_PATH && real && !streq(real, path)) {
		auto_free char *quoted = glob_quote(real);
		auto_free char *target = path_join(quoted, rest);

		add_target(builder, list, target);
	}
	if (placing == WITH_TARGETS_INSIDE && !*rest && (type == DT_DIR || type == DT_UNKNOWN))
		add_targets_of_links(builder, list, real ?: path);
}

/* Whether the home may have the first name of @pattern. For most lines it has not. */
static bool home_may_have(struct builder *builder, const char *pattern)
{
	const struct home_listing *home = listing_of(&builder->listings, builder->project->home, true);
	const size_t length = strcspn(pattern, "/*?[\\");

	strings_foreach(name, &home->names)
		if (**name == *pattern && (*name)[1] == pattern[1] && strncmp(*name, pattern, length) == 0)
			return true;
	return !home->complete || length < 2 || (pattern[length] && pattern[length] != '/');
}

static void add_in_home(struct builder *builder, const char *list, const char *line, const char *usual,
			enum placing placing)
{
	auto_strings struct strings moved = { 0 };

	if (*line != '!' && placing != AS_WRITTEN &&
	    (placing == AS_REAL_PATH || home_may_have(builder, line + strlen("~/"))))
		add_targets(builder, list, usual, placing);
	if (builder->places.moved.count)
		places_of(&builder->places, usual, &moved);
	for (size_t i = 1; i < moved.count; i++) {
		auto_free char *placed = xformat("%s%s", *line == '!' ? "!" : "", moved.items[i]);

		if (placing != AS_REAL_PATH)
			policy_list_add(builder->policy, list, placed);
		if (*line != '!' && placing != AS_WRITTEN)
			add_targets(builder, list, placed, placing);
	}
}

/* Lines go into the policy as they are, which keeps it short. One that starts with "~/" is a place in the
 * home, and is followed by the other places that it means. */
static int add_list(struct builder *builder, const char *list, enum placing placing)
{
	auto_free char *home = glob_quote(builder->project->home);
	auto_strings struct strings lines = { 0 };
	int r = datafile_lines(list, &lines);

	strings_foreach(line, &lines) {
		const char *in_home = after_prefix(*line + (**line == '!'), "~/");
		auto_free char *usual = in_home ? path_join(home, in_home) : NULL;

		if (placing != AS_REAL_PATH)
			policy_list_add(builder->policy, list, *line);
		if (usual)
			add_in_home(builder, list, *line, usual, placing);
	}
	return r;
}

/* Whether a line of @secrets covers @usual, a path from the top of the home. */
static bool lies_in_secret(const json_t *secrets, const char *usual)
{
	array_foreach(item, secrets) {
		const char *secret = after_prefix(json_string_value(item) ?: "", "~/");

		if (secret && (path_below(usual, secret) || glob_match_text(secret, usual, strlen(usual))))
			return true;
	}
	return false;
}

/* KUBECONFIG and its kin move one file out of a folder that is secret as a whole. */
static void add_moved_secrets(struct builder *builder)
{
	const struct strings *moved = &builder->places.moved;
	auto_free char *home = glob_quote(builder->project->home);

	for (size_t i = 0; i < moved->count; i += 2) {
		const char *usual = path_below(moved->items[i], home);
		const char *actual = moved->items[i + 1];

		if (!lies_in_secret(policy_list(builder->policy, "secrets"), usual) ||
		    lies_in_secret(policy_list(builder->policy, "secrets"), path_below(actual, home) ?: ""))
			continue;
		policy_list_add(builder->policy, "secrets", actual);
		add_targets(builder, "secrets", actual, WITH_TARGETS_INSIDE);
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
