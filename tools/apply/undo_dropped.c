#include "tools/apply/undo_dropped.h"

#include "lib/base/error.h"
#include "lib/base/path.h"
#include "lib/base/search.h"
#include "tools/apply/plan.h"
#include "tools/changes/edit_steps.h"
#include "tools/changes/join.h"
#include "tools/ui/terminal.h"

struct restoring {
	struct edit *edit;
	const struct session_undo *undo;
	struct store *store;
	/* The session before the step that is taken back, and with the undo so far. */
	struct view *was;
	struct view *view;
	struct git_summary *git_summary;
	/* The nodes of the files that the session has now, sorted. */
	int64_t *nodes;
	size_t node_count;
	/* As users see them. */
	struct strings conflicts;
};

static void restoring_free(struct restoring *restoring)
{
	git_summary_close(&restoring->git_summary);
	view_close(&restoring->was);
	free(restoring->nodes);
	strings_free(&restoring->conflicts);
}

static bool are_alike(struct store *store, const struct record *a, const struct record *b)
{
	return record_is_same_version(a, b) || records_match(store, a, b) == 1;
}

static int list_nodes(struct restoring *restoring)
{
	auto_differences struct differences now = { 0 };
	int r = view_differences(restoring->view, 0, &now);

	restoring->nodes = xalloc((now.count + 1) * sizeof(int64_t));
	for (size_t i = 0; i < now.count; i++)
		if (record_has_bytes(now.items[i].after) && now.items[i].after->id)
			restoring->nodes[restoring->node_count++] = now.items[i].after->id;
	qsort(restoring->nodes, restoring->node_count, sizeof(int64_t), compare_numbers);
	return r;
}

/* Whether the file is back already, in a folder that the session has renamed since: 1, 0 or -errno. */
static int is_back_elsewhere(struct restoring *restoring, const struct record *dropped)
{
	int r = restoring->nodes ? 0 : list_nodes(restoring);

	return r
		       ?: dropped->nlink < 2 && bsearch(&dropped->id, restoring->nodes, restoring->node_count,
							sizeof(int64_t), compare_numbers);
}

/* Git's index and logs describe the refs, which decide. */
static bool matters_in_git(const char *path)
{
	const char *name = path_name(path);

	return !path_has_part(path, "logs") &&
	       (path_has_part(path, "refs") || path_has_part(path, "hooks") || streq(name, "HEAD") ||
		streq(name, "packed-refs") || streq(name, "tables.list") || streq(name, "config"));
}

static int conflict(struct restoring *restoring, const char *path)
{
	const struct project *project = restoring->undo->done->project;

	if (project_area(project, path) != AREA_GIT || matters_in_git(path))
		strings_push(&restoring->conflicts, project_show_path(project, path));
	return 0;
}

static bool way_is_open(struct view *view, const char *path)
{
	auto_free char *folder = path_parent(path);
	const struct record *record;

	return view_stat(view, folder, &record) == 0 &&
	       (record->mode ? S_ISDIR(record->mode) : way_is_open(view, folder));
}

static int put(struct restoring *restoring, const char *path, const struct version *version)
{
	if (version->mode && !way_is_open(restoring->view, path))
		return conflict(restoring, path);

	int r = edit_put_version(restoring->edit, path, version);
	return r == -ESTALE || r == -ENODATA ? conflict(restoring, path) : r;
}

/* A folder that was deleted, or replaced with a file, goes again only if nothing is left in it. */
static int replace_folder(struct restoring *restoring, const char *path, const struct version *dropped)
{
	auto_strings struct strings names = { 0 };
	int r = view_list(restoring->view, path, &names);

	if (r < 0 || !names.count)
		return r ?: put(restoring, path, dropped);
	return dropped->mode ? conflict(restoring, path) : 0;
}

/* @item has the dropped version before, and what the step left in its place after. */
static int restore(struct restoring *restoring, const struct difference *item)
{
	struct store *store = restoring->store;
	const struct record *base = view_base(restoring->was, item->path) ?: item->after;
	const struct version dropped = version_of(store, item->before);
	const struct record *restored = NULL;
	const struct record *later = NULL;
	int r = view_stat(restoring->view, item->path, &restored)
			?: view_stat(restoring->undo->now, item->path, &later);

	if (r < 0 || are_alike(store, restored, item->before) ||
	    (S_ISDIR(restored->mode) && S_ISDIR(dropped.mode)))
		return r;
	if (S_ISDIR(later->mode))
		return replace_folder(restoring, item->path, &dropped);
	if (!later->mode && record_has_bytes(item->before) &&
	    (r = is_back_elsewhere(restoring, item->before)) != 0)
		return r < 0 ? r : 0;
	if (are_alike(store, later, base) || are_alike(store, later, item->before))
		return put(restoring, item->path, &dropped);
	if (project_area(restoring->undo->done->project, item->path) == AREA_GIT)
		return conflict(restoring, item->path);

	const struct join join = { version_of(store, base), version_of(store, later), dropped,
				   restoring->git_summary, item->path };
	auto_buf struct buf text = { 0 };
	struct version joined;
	r = join_edits(&join, MERGE_MARKERS, &text, &joined);
	if (r < 0)
		return r;
	return r == MERGE_CLEAN ? put(restoring, item->path, &joined) : conflict(restoring, item->path);
}

/* What an apply has put on the host is in the session's later work too. */
static bool was_dropped(const struct session_undo *undo, const char *path)
{
	return undo->done->op != OP_APPLY ||
	       (!swaps_find(&undo->done->files, path) && project_area(undo->done->project, path) != AREA_GIT);
}

static int refuse(const struct strings *conflicts)
{
	int r;

	print_obstacles(conflicts);
	if (conflicts->count == 1)
		r = fail(-EDECISION,
			 "cannot undo: the session has changed '%s' since, and the two versions do not merge",
			 conflicts->items[0]);
	else
		r = fail(-EDECISION,
			 "cannot undo: the session has changed %s since, and the versions do not merge",
			 counted(conflicts->count, "file").text);
	hint("nothing was changed; 'cowl rollback POINT PATH' brings back an earlier version, and 'cowl log' "
	     "lists the points");
	return r;
}

int restore_dropped(struct edit *edit, const struct session_undo *undo)
{
	const struct journal_query later = { undo->done->seq + 1, undo->back->seq, .ops = ~OP_BIT(OP_READ) };
	auto_with(restoring_free) struct restoring restoring = { edit, undo, undo->store };
	auto_differences struct differences step = { 0 };
	int r = journal_first(undo->store, &later, NULL);

	if (r <= 0)
		return r;
	r = view_open(undo->store, undo->done->seq, &restoring.was) ?: edit_view(edit, &restoring.view) ?: view_between(restoring.was, undo->then, &step);
	restoring.git_summary = git_summary_open(undo->store, undo->now);
	/* What is in a folder goes before the folder does, and comes after. */
	for (size_t i = step.count; r == 0 && i-- > 0;)
		if ((!step.items[i].before->mode || S_ISDIR(step.items[i].after->mode)) &&
		    was_dropped(undo, step.items[i].path))
			r = restore(&restoring, &step.items[i]);
	for (size_t i = 0; r == 0 && i < step.count; i++)
		if (step.items[i].before->mode && !S_ISDIR(step.items[i].after->mode) &&
		    was_dropped(undo, step.items[i].path))
			r = restore(&restoring, &step.items[i]);
	return r == 0 && restoring.conflicts.count ? refuse(&restoring.conflicts) : r;
}
