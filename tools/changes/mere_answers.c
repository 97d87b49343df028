#include "tools/changes/mere_answers.h"

#include <fnmatch.h>

#include "lib/base/error.h"
#include "lib/base/path.h"
#include "lib/policy/answers.h"
#include "lib/policy/policy.h"

/* Bookkeeping raises no alarm as it is, and can still be applied by name. */
static bool may_be_answers(const struct change *change)
{
	return (change->area == AREA_HOME || change->area == AREA_OTHER) && !change->folded &&
	       !change->routine && S_ISREG(change->after->mode) &&
	       (!change->before->mode || S_ISREG(change->before->mode));
}

static bool is_mere_answers(const struct workspace *workspace, const struct answer_files *files,
			    const struct change *change)
{
	auto_buf struct buf before = { 0 };
	auto_buf struct buf after = { 0 };

	for (const struct answer_file *file = files->items; file < files->items + files->count; file++)
		if (streq(file->path, change->path) || fnmatch(file->path, change->path, FNM_PATHNAME) == 0)
			return (!change->before->mode || record_read(workspace->store, change->before,
								     ANSWER_FILE_LIMIT, &before) == 0) &&
			       record_read(workspace->store, change->after, ANSWER_FILE_LIMIT, &after) == 0 &&
			       answers_alone_differ(file, workspace->project.root, &before, &after);
	return false;
}

static int load_files(const struct workspace *workspace, struct answer_files *files)
{
	auto_json json_t *policy = NULL;

	if (policy_load(workspace->session->dir_fd, &policy) < 0)
		error_clear();
	return answer_files_load(&workspace->project, policy, files);
}

int drop_mere_answers(struct changes *changes)
{
	auto_answer_files struct answer_files files = { 0 };
	struct change *const end = changes->items + changes->count;
	struct change *kept = end;
	const char *dropped = NULL;

	/* Backwards, so that a folder comes after what is in it. */
	for (size_t i = changes->count; i-- > 0;) {
		const struct change *change = &changes->items[i];
		int r = may_be_answers(change) && !files.count ? load_files(changes->workspace, &files) : 0;
		if (r < 0)
			return r;

		const bool is_emptied = dropped && change->kind == CHANGE_ADDED &&
					path_below(dropped, change->path) &&
					!(kept < end && path_below(kept->path, change->path));
		if (is_emptied ||
		    (may_be_answers(change) && is_mere_answers(changes->workspace, &files, change)))
			dropped = change->path;
		else
			*--kept = *change;
	}
	changes->count = end - kept;
	memmove(changes->items, kept, changes->count * sizeof(*kept));
	error_clear();
	return 0;
}
