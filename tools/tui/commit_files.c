#include "tools/tui/commit_files.h"

#include "lib/base/error.h"
#include "lib/base/path.h"
#include "tools/git/forecast.h"
#include "tools/git/objects.h"

/* In a larger commit, a renamed file is listed as deleted and as added. */
#define MOST_PAIRED 2000

static int add_file(const struct committed_file *file, void *context)
{
	struct commit_files *files = context;

	*array_push(files->items, files->count) =
		(struct commit_file){ *file->id,
				      path_join(file->repo->root, file->edit->path),
				      NULL,
				      file->repo,
				      file->edit->before,
				      file->edit->after };
	return 0;
}

/* The deleted file that @added was renamed from gives up its path. */
static void pair_with_source(const struct changes *changes, const struct commit_files *commit,
			     struct commit_file *added)
{
	const struct change *change = changes_find(changes, added->path);

	for (struct commit_file *old = commit->items; old < commit->items + commit->count; old++)
		if (old->path && !old->after.mode && change && change->from &&
		    streq(change->from, old->path)) {
			added->from = take(old->path);
			added->before = old->before;
			return;
		}
}

int commit_files_load(struct commit_files *files, struct changes *changes)
{
	int r = forecast_files(changes->git_summary, add_file, files);
	size_t kept = 0;

	for (size_t first = 0; first < files->count;) {
		const struct commit_files rest = { files->items + first, files->count - first };
		const struct commit_files commit = commit_files_of(&rest, rest.items->commit.hex);

		for (size_t i = 0; commit.count <= MOST_PAIRED && i < commit.count; i++)
			if (!commit.items[i].before.mode)
				pair_with_source(changes, &commit, &commit.items[i]);
		first += commit.count;
	}
	for (size_t i = 0; i < files->count; i++)
		if (files->items[i].path)
			files->items[kept++] = files->items[i];
	files->count = kept;
	return r;
}

void commit_files_free(struct commit_files *files)
{
	for (size_t i = 0; i < files->count; i++) {
		free(files->items[i].path);
		free(files->items[i].from);
	}
	free(files->items);
	*files = (struct commit_files){ 0 };
}

struct commit_files commit_files_of(const struct commit_files *files, const char *id)
{
	struct commit_files found = { 0 };

	for (size_t i = 0; i < files->count; i++)
		if (streq(files->items[i].commit.hex, id))
			found.items = found.count++ ? found.items : &files->items[i];
		else if (found.count)
			break;
	return found;
}

static int read_side(struct repo *repo, const struct git_entry *entry, struct buf *out)
{
	if (entry->mode == MODE_SUBMODULE)
		buf_printf(out, "Subproject commit %s\n", entry->id.hex);
	return entry->mode == MODE_SUBMODULE ? 0 : entry_read(repo, entry, out);
}

int commit_file_read(const struct commit_file *file, struct file_diff *diff)
{
	int r = read_side(file->repo, &file->before, &diff->before)
			?: read_side(file->repo, &file->after, &diff->after);

	if (r != -EFBIG) {
		diff->same_bytes = buf_equal(&diff->before, &diff->after);
		return r;
	}
	error_clear();
	diff->form = DIFF_BINARY;
	return 0;
}
