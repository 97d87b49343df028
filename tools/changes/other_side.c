#include "tools/changes/other_side.h"

#include "lib/base/path.h"

bool change_is_for_branch(const struct changes *changes, const struct change *change)
{
	const struct workspace *workspace = changes->workspace;

	if (!workspace->tie.branch || !change_is_committable(change))
		return false;

	/* The files of a submodule, or of any repository inside the project, are not the branch's. */
	const struct repo *repo = git_summary_repo_of(changes->git_summary, change->path);
	return repo && streq(repo->root, workspace->project.root);
}

int other_side_of(struct changes *changes, const struct change *change, const char *path, struct record *ret)
{
	const bool is_new_name = change->from && streq(path, change->path);

	if (!change_is_for_branch(changes, change))
		return record_from_host(path, ret);
	return git_summary_head_file(changes->git_summary, path, is_new_name ? &no_record : change->before,
				     ret);
}
