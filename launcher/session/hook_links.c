#include "launcher/session/hook_links.h"

#include "lib/base/error.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/edit/edit.h"
#include "lib/policy/places.h"
#include "lib/policy/policy.h"

/* These are changes like the agent's own, since what it later writes into them needs them on the host. */
static int make_folders_above(struct edit *edit, const char *path)
{
	auto_free char *folder = path_parent(path);
	const struct record *present;
	struct view *view;
	int r = edit_view(edit, &view) ?: view_stat(view, folder, &present);

	if (r != 0 || present->mode)
		return r;
	return make_folders_above(edit, folder)
		       ?: edit_put(edit, folder, &(struct record){ .mode = S_IFDIR | 0755 });
}

/* A variable may have moved the agent's folder, and a manager of dotfiles may have made it a link. */
static char *find_place(const struct project *project, const char *path)
{
	auto_places struct places places = { 0 };
	auto_strings struct strings found = { 0 };

	if (places_init(&places, project) == 0)
		places_of(&places, path, &found);
	return resolve_links(found.count ? found.items[found.count - 1] : path);
}

static int add_link(struct session *session, const char *text)
{
	const char *name = after_prefix(text, "~/");
	const char *equals = name ? strchr(name, '=') : NULL;
	if (!equals)
		return fail(-EINVAL, "'hook-links' takes ~/PATH=TARGET, not '%s'", text);

	auto_free char *typed = xformat("%s/%.*s", session->project->home, (int)(equals - name), name);
	auto_free char *path = find_place(session->project, typed);
	auto_store struct store *store = NULL;
	auto_edit struct edit *edit = NULL;
	const struct record link = { .mode = S_IFLNK | 0777,
				     .nlink = 1,
				     .size = (int64_t)strlen(equals + 1),
				     .target = (char *)equals + 1 };
	const struct record *present;
	struct view *view;

	int r = store_open(session, &store) ?: edit_begin(store, &edit) ?: edit_view(edit, &view) ?:
		view_stat(view, path, &present);
	if (r != 0 || present->mode)
		return r;
	edit_unlisted(edit);
	return make_folders_above(edit, path) ?: edit_pin(edit, path, &link) ?: edit_commit(edit);
}

void hook_links_add(struct session *session, const json_t *policy)
{
	auto_strings struct strings links = { 0 };

	if (policy_flag(policy, "turn-hooks"))
		policy_values(policy, "hook-links", &links);
	strings_foreach(link, &links) {
		int r = add_link(session, *link);

		if (r < 0)
			notice("warning: the agent runs without cowl's hooks: %s", error_message(r));
		error_clear();
	}
}
