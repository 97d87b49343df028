#include "lib/policy/reveal.h"

#include "lib/base/dead_mounts.h"
#include "lib/base/path.h"
#include "lib/policy/glob.h"

enum home_place place_of(const struct revealer *revealer, const char *path)
{
	const char *in_home = path_below(path, revealer->project->home);
	enum home_place place = in_home ? home_list_find(revealer->list, in_home) : PLACE_UNLISTED;

	for (size_t i = 0; place < PLACE_SETTINGS && i < revealer->moved.count; i += 2) {
		const char *rest = path_below(path, revealer->moved.items[i + 1]);
		auto_free char *usual = rest ? path_join(revealer->moved.items[i], rest) : NULL;

		if (usual)
			place = home_list_find(revealer->list, usual) ?: place;
	}
	return place;
}

bool is_shown_anyway(const struct revealer *revealer, const char *path)
{
	const struct project *project = revealer->project;
	const bool in_home = path_below(path, project->home);

	if (path_below(path, project->root) && (!in_home || project_untrusted_folder(project)))
		return true;
	if (!in_home && path_is_system(path))
		return true;
	return !revealer->home_is_empty && place_of(revealer, path) >= PLACE_SETTINGS;
}

bool may_reveal(const struct revealer *revealer, const char *path)
{
	const struct project *project = revealer->project;

	if (path_below(project->home, path) || path_below(project->root, path))
		return false;
	if (!path_below(path, project->home) && !path_may_be_root(path))
		return false;
	return place_of(revealer, path) != PLACE_ON_THE_WAY && access(path, F_OK) == 0;
}

void reveal_exactly(struct revealer *revealer, const char *path)
{
	auto_free char *pattern = glob_quote(path);

	if (!is_shown_anyway(revealer, path) && may_reveal(revealer, path))
		policy_list_add(revealer->builder->policy, "visible", pattern);
}

char *reveal_links_to(struct revealer *revealer, const char *path)
{
	auto_strings struct strings links = { 0 };
	auto_free char *real = path_resolve(revealer->project, path, &links);

	if (links_touch_project(revealer->project, &links) || path_in_dead_mount(real))
		return NULL;
	strings_foreach(link, &links) {
		auto_free char *link_path = pattern_literal_part(*link, NULL);

		if (path_below(link_path, revealer->project->home) &&
		    (revealer->home_is_empty || place_of(revealer, link_path) == PLACE_UNLISTED))
			policy_list_add(revealer->builder->policy, "visible", *link);
		else if (!path_below(link_path, revealer->project->home) && !path_is_system(link_path))
			policy_list_add(revealer->builder->policy, "links", link_path);
	}
	return take(real);
}

char *reveal(struct revealer *revealer, const char *path)
{
	char *real = reveal_links_to(revealer, path);

	if (real)
		reveal_exactly(revealer, real);
	return real;
}
