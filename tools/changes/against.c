#include "tools/changes/against.h"

#include "lib/base/error.h"
#include "lib/base/path.h"

void other_session_free(struct other_session *other)
{
	free(other->records);
	differences_free(&other->held[0]);
	differences_free(&other->held[1]);
	workspace_close(&other->workspace);
}

static int compare_at(struct workspace *workspace, struct view *view, const char *path,
		      struct other_session *other, struct differences *out)
{
	struct record *before = &other->records[out->count];
	const struct record *theirs, *after;
	int r = view_stat(other->workspace.view, path, &theirs);

	if (r >= 0)
		r = view_stat(view, path, &after);
	if (r < 0)
		return r;
	*before = *theirs;
	before->store = other->workspace.store;
	r = records_match(workspace->store, before, after);
	if (r == 0)
		*array_push(out->items, out->count) = (struct difference){ path, before, after };
	return r < 0 ? fail_errno(r, "cannot compare '%s'", path) : 0;
}

int differences_against(struct workspace *workspace, struct view *view, const char *name,
			struct other_session *other, struct differences *ret)
{
	int r = workspace_open_named(workspace->project.root, name, &other->workspace);
	if (r < 0)
		return r;
	if (streq(other->workspace.session->name, workspace->session->name)) {
		r = fail(-EUSAGE, "'%s' would be compared with itself", name);
		hint("name the other session, or pick this side with -s");
		return r;
	}

	/* Where neither holds a version of its own, both show the host's. */
	r = workspace_look(&other->workspace)
		    ?: view_differences(other->workspace.view, DIFFERENCES_WITH_UNCHANGED, &other->held[0])
		    ?: view_differences(view, DIFFERENCES_WITH_UNCHANGED, &other->held[1]);
	other->records = xalloc((other->held[0].count + other->held[1].count + 1) * sizeof(*other->records));

	const struct difference *sides[2];
	size_t at[2] = { 0 };
	for (const char *path;
	     r == 0 && (path = differences_next(&other->held[0], &other->held[1], at, sides));)
		if (project_area(&workspace->project, path) != AREA_GIT)
			r = compare_at(workspace, view, path, other, ret);
	return r;
}
