/* Lists and reads the session's files in git directories, and finds their repositories; see
 * session_repo.h. */
#include "lib/base/error.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/store/tie.h"
#include "tools/git/session_repo.h"
#include "tools/git/version.h"

#define TEXT_FILE_LIMIT (256UL * 1024 * 1024)

int git_files_load(struct store *store, struct view *view, struct git_files *ret)
{
	struct git_files files = { store, view, store_session(store)->project };
	size_t kept = 0;
	int r = view_differences(view, DIFFERENCES_WITH_UNCHANGED, &files.list);
	if (r < 0)
		return r;

	for (size_t i = 0; i < files.list.count; i++)
		if (project_area(files.project, files.list.items[i].path) == AREA_GIT)
			files.list.items[kept++] = files.list.items[i];
		else
			*array_push(files.others.items, files.others.count) = files.list.items[i];
	files.list.count = kept;
	*ret = files;
	return 0;
}

void git_files_free(struct git_files *files)
{
	differences_free(&files->list);
	differences_free(&files->others);
}

struct differences git_files_below(const struct git_files *files, const char *path)
{
	size_t first = differences_place(&files->list, path);
	size_t end = first;

	while (end < files->list.count && path_below(files->list.items[end].path, path))
		end++;
	return end > first ? (struct differences){ files->list.items + first, end - first }
			   : (struct differences){ 0 };
}

const struct record *git_file(const struct git_files *files, enum repo_side side, const char *folder,
			      const char *name)
{
	auto_free char *path = path_join(folder, name);
	const struct difference *held = differences_find(&files->list, path);
	const struct record *record = &no_record;

	if (held)
		return side == SIDE_BASE ? held->before : held->after;
	if (view_stat(files->view, path, &record) < 0)
		error_clear();
	return record;
}

void git_file_read(const struct git_files *files, enum repo_side side, const char *folder, const char *name,
		   struct buf *out)
{
	const struct record *record = git_file(files, side, folder, name);
	size_t length = out->length;

	if (S_ISREG(record->mode) && record_read(files->store, record, TEXT_FILE_LIMIT, out) < 0)
		buf_resize(out, length);
}

int git_file_copy(const struct git_files *files, const struct record *record, const char *path)
{
	int r = version_write_file(&(struct version){ record->mode, files->store, record }, path);

	return r < 0 ? fail_errno(r, "cannot write '%s'", path) : 0;
}

/* The length of the path of the git directory in which @path is HEAD or a ref, or 0. */
static size_t ref_folder_length(const char *path)
{
	const char *inside = strstr(path, "/.git/") ?: path;
	const char *refs = strstr(inside, "/refs/") ?: strstr(inside, "/reftable/");

	if (refs)
		return refs - path;
	if (streq(path_name(path), "HEAD") || streq(path_name(path), "packed-refs") ||
	    streq(path_name(path), TIE_FILE))
		return path_name(path) - 1 - path;
	return 0;
}

char *git_dir_root(const struct project *project, const char *git_dir)
{
	if (project->git_dir && (streq(git_dir, project->git_dir) || streq(git_dir, project->git_common_dir)))
		return xstrdup(project->root);
	if (streq(path_name(git_dir), ".git"))
		return path_parent(git_dir);
	if (!path_below(git_dir, project->root) && is_bare_repository(git_dir))
		return xstrdup(git_dir);

	auto_free char *config = path_join(git_dir, "config");
	struct stat st;
	if (!path_has_part(git_dir, "modules") || stat_without_links(config, &st) < 0)
		return NULL;
	return repo_submodule_root(project, git_dir);
}

void git_files_roots(const struct git_files *files, struct strings *out)
{
	auto_strings struct strings git_dirs = { 0 };

	for (size_t i = 0; i < files->list.count; i++) {
		const struct difference *item = &files->list.items[i];
		bool is_pointer = streq(path_name(item->path), ".git") && S_ISREG(item->after->mode);
		size_t length = is_pointer ? strlen(item->path) : ref_folder_length(item->path);

		if (length)
			strings_push(&git_dirs, xstrndup(item->path, length));
	}
	strings_sort_unique(&git_dirs);
	strings_foreach(git_dir, &git_dirs) {
		char *root = git_dir_root(files->project, *git_dir);

		if (root)
			strings_push(out, root);
	}
	strings_sort_unique(out);
}
