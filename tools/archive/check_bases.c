/* A base outside the project, with nothing of the session's at its path, would put the host's file into a
 * diff. To rule that out at every point, history is played backwards through one view, and a base is looked
 * at again whenever something on the way to it changes. */
#include <inttypes.h>

#include "lib/base/error.h"
#include "lib/base/path.h"
#include "lib/store/image.h"
#include "tools/archive/rows.h"

/* A set of paths is a JSON object with those keys. */
struct backward_replay {
	struct view *view;
	/* From "NODE/" or "PARENT/NAME" to the set of bases that depend on it. */
	json_t *dependents;
	json_t *due;
};

static void replay_free(struct backward_replay *replay)
{
	view_close(&replay->view);
	json_decref(replay->dependents);
	json_decref(replay->due);
}

static char *key_of(int64_t node, const char *name)
{
	return xformat("%" PRId64 "/%s", node, name);
}

static void depend_on(struct backward_replay *replay, int64_t node, const char *name, const char *path)
{
	auto_free char *key = key_of(node, name);

	if (!json_object_get(replay->dependents, key))
		json_object_set_new_nocheck(replay->dependents, key, json_object());
	json_object_set_new_nocheck(json_object_get(replay->dependents, key), path, json_true());
}

static void make_due(struct backward_replay *replay, int64_t node, const char *name)
{
	auto_free char *key = key_of(node, name);

	json_object_update(replay->due, json_object_get(replay->dependents, key));
	json_object_del(replay->dependents, key);
}

static void depend_on_folders(struct backward_replay *replay, const char *path)
{
	const struct project *project = replay->view->store->session->project;
	const char *in_home = path_below(path, project->home);
	auto_strings struct strings names = { 0 };
	int64_t node = in_home ? NODE_HOME : NODE_ROOT;

	strings_split(&names, in_home ? in_home : path, "/");
	depend_on(replay, node, "", path);
	for (size_t i = 0; node > 0 && i < names.count; i++) {
		depend_on(replay, node, names.items[i], path);
		node = image_binding(&replay->view->image, node, names.items[i]).node;
		depend_on(replay, node, "", path);
	}
}

static int check_base(struct backward_replay *replay, const char *path)
{
	struct view *view = replay->view;
	const struct record *shown;

	depend_on(replay, image_binding(&view->image, NODE_BASES, path).node, "", path);
	if (!view_base(view, path))
		return 0;
	depend_on_folders(replay, path);

	int r = view_stat(view, path, &shown);
	if (r == 0 && shown->mode && !shown->id && !S_ISDIR(shown->mode))
		return fail(-EBADMSG,
			    "it is not a sound session: it passes off a file of this machine as its own");
	return r;
}

static int check_due(struct backward_replay *replay)
{
	const char *root = replay->view->store->session->project->root;
	int r = 0;

	replay->view->generation++;
	for (void *at = json_object_iter(replay->due); r == 0 && at;
	     at = json_object_iter_next(replay->due, at))
		if (!path_below(json_object_iter_key(at), root))
			r = check_base(replay, json_object_iter_key(at));
	json_object_clear(replay->due);
	return r;
}

static void take_node(const struct record *record, void *context)
{
	struct backward_replay *replay = context;
	const struct record *later = image_record(&replay->view->image, (struct binding){ record->id });

	if (!later || later->mode != record->mode || later->flags != record->flags ||
	    !streq(later->origin ?: "", record->origin ?: ""))
		make_due(replay, record->id, "");
	image_set_node(record, &replay->view->image);
}

static void take_entry(int64_t parent, const char *name, struct binding binding, void *context)
{
	struct backward_replay *replay = context;

	if (parent == NODE_BASES)
		json_object_set_new_nocheck(replay->due, name, json_true());
	else
		make_due(replay, parent, name);
	image_set_entry(parent, name, binding, &replay->view->image);
}

int archive_check_bases(struct store *store)
{
	auto_with(replay_free) struct backward_replay replay = { .dependents = json_object(),
								 .due = json_object() };
	auto_rows sqlite3_stmt *points = NULL;

	int r = view_open(store, INT64_MAX, &replay.view);
	if (r < 0)
		return r;
	for (const struct image_entry *entry = image_get(&replay.view->image, NODE_BASES)->entries; entry;
	     entry = entry->hh.next)
		json_object_set_new_nocheck(replay.due, entry->name, json_true());

	r = check_due(&replay)
		    ?: db_query(store, &points,
				"SELECT seq FROM node_history UNION SELECT seq FROM entry_history ORDER BY 1 "
				"DESC",
				"");
	while (r == 0 && (r = db_step(store, points)) > 0) {
		const int64_t seq = sqlite3_column_int64(points, 0);

		r = rows_each_history(store, seq, seq + 1, take_node, take_entry, &replay)
			    ?: check_due(&replay);
	}
	return r;
}
