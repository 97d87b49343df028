#include "tools/apply/sync_folders.h"

#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/base/sorted.h"
#include "lib/store/hostfile.h"
#include "tools/changes/ignore.h"

static bool may_cover_host(const struct workspace *workspace, const struct difference *item)
{
	const struct record *after = item->after;
	bool is_hosts = after->flags & RECORD_ON_HOST && streq(after->origin, item->path);

	return (after->mode ? S_ISDIR(after->mode) && !is_hosts : S_ISDIR(item->before->mode)) &&
	       project_area(&workspace->project, item->path) != AREA_GIT &&
	       !(workspace->tie.branch && path_below(item->path, workspace->project.root));
}

/* A dependency folder stays as the session has it, since a mixture of two would not work. */
static bool is_wanted(struct ignores *ignores, const char *path)
{
	const struct workspace *workspace = ignores->workspace;
	auto_with(record_free) struct record host = { 0 };

	if (host_describe(workspace->paths, path, &host) < 0 || !host.mode)
		return false;
	return !paths_folded(workspace->paths, path, host.mode) ||
	       (path_below(path, workspace->project.root) &&
		ignores_check(ignores, path, S_ISDIR(host.mode), true) == 0);
}

void find_unseen(const struct changes *changes, const struct differences *held, struct strings *out)
{
	struct workspace *workspace = changes->workspace;
	auto_ignores struct ignores ignores = { workspace, changes->view, changes->git_summary };

	for (size_t i = 0; i < held->count; i++) {
		const struct difference *item = &held->items[i];
		auto_strings struct strings names = { 0 };
		auto_close int fd = may_cover_host(workspace, item)
					    ? open_without_links(item->path, O_PATH | O_DIRECTORY)
					    : -EBADF;

		if (fd >= 0)
			list_folder(fd, ".", &names);
		strings_foreach(name, &names) {
			auto_free char *path = path_join(item->path, *name);

			if (!differences_find(held, path) && is_wanted(&ignores, path))
				strings_push(out, take(path));
		}
	}
}
