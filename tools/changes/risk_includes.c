#include "tools/changes/risk_includes.h"

#include "lib/base/dead_mounts.h"
#include "lib/base/error.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/policy/includes.h"

#define SCRIPTS_PER_FOLDER 64
#define FOLDERS_SEARCHED 1000
#define SCRIPT_LIMIT (256UL * 1024)

void list_scripts(const char *folder, struct strings *files)
{
	auto_strings struct strings names = { 0 };

	list_folder(AT_FDCWD, folder, &names);
	for (size_t i = 0, count = 0; i < names.count && count < SCRIPTS_PER_FOLDER; i++)
		if (!has_suffix(names.items[i], ".sample")) {
			strings_push(files, path_join(folder, names.items[i]));
			count++;
		}
}

static void list_subfolders(const struct paths *paths, const char *folder, struct strings *out)
{
	auto_closedir DIR *dir = opendir(folder);

	for (struct dirent *entry; dir && out->count < FOLDERS_SEARCHED && (entry = readdir(dir));) {
		auto_free char *path = entry->d_type == DT_DIR && *entry->d_name != '.'
					       ? path_join(folder, entry->d_name)
					       : NULL;

		if (path && !paths_folded(paths, path, S_IFDIR) && !mount_is_dead(path))
			strings_push(out, take(path));
	}
}

/* Adds the folders above @path that are not also above @earlier. */
static void list_above(const char *path, const char *earlier, struct strings *out)
{
	for (const char *slash = path; (slash = strchr(slash + 1, '/'));)
		if (strncmp(path, earlier, slash - path + 1) != 0)
			strings_push(out, xstrndup(path, slash - path));
}

void list_nested(const struct changes *changes, const char *name, struct strings *files)
{
	const struct workspace *workspace = changes->workspace;
	auto_strings struct strings folders = { 0 };
	const char *earlier = workspace->project.root;

	list_subfolders(workspace->paths, workspace->project.root, &folders);
	for (size_t i = 0, count = folders.count; i < count; i++)
		list_subfolders(workspace->paths, folders.items[i], &folders);
	list_above(earlier, "", &folders);
	changes_foreach(change, changes)
		if (!change->folded && !change->routine && change->area != AREA_GIT) {
			list_above(change->path, earlier, &folders);
			earlier = change->path;
		}
	strings_foreach(folder, &folders) {
		auto_free char *path = path_join(*folder, name);

		if (access(path, F_OK) == 0)
			strings_push(files, take(path));
	}
}

static void add_sessions_text(const char *path, struct buf *text, void *context)
{
	const struct changes *changes = context;
	const struct change *change = changes_find(changes, path);

	buf_putc(text, '\n');
	if (change && S_ISREG(change->after->mode) &&
	    record_read(changes->workspace->store, change->after, SCRIPT_LIMIT, text) < 0)
		error_clear();
}

void follow_includes(const struct changes *changes, const struct risk_rule *rule, struct strings *patterns)
{
	const struct project *project = &changes->workspace->project;
	auto_includes struct includes includes = { &rule->includes, .context = (void *)changes,
						   .add_text = add_sessions_text,
						   .scope.home = project->home };

	strings_foreach(file, &rule->includers) {
		auto_free char *folder = path_parent(*file);

		includes.scope.folder = rule->runs == RUNS_IN_PROJECT ? project->root
					: rule->runs == RUNS_IN_PLACE ? folder
								      : NULL;
		includes_read(&includes, *file);
	}
	strings_foreach(pattern, &includes.patterns)
		strings_add(patterns, *pattern);
}
