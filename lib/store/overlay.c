#include "lib/store/overlay.h"

#include <unistd.h>

#include "lib/base/clock.h"
#include "lib/store/hostfile.h"

#define BASE_COPY_LIMIT (4L * 1024 * 1024)

const char *fixed_node_path(const struct project *project, int64_t id)
{
	if (id == NODE_PROJECT)
		return project->root;
	return id == NODE_HOME ? project->home : "/";
}

int64_t fixed_node_at(const struct project *project, const char *path)
{
	int64_t id = NODE_PROJECT;

	while (id >= NODE_ROOT && !streq(fixed_node_path(project, id), path))
		id--;
	return id;
}

bool record_is_open_folder(const struct record *record)
{
	return S_ISDIR(record->mode) && record->flags & RECORD_ON_HOST;
}

bool record_is_anchor(const struct record *record)
{
	return record_is_open_folder(record) && !(record->flags & RECORD_OWN_MODE);
}

bool record_has_moved(const struct record *record, const char *path)
{
	return record->flags & RECORD_ON_HOST && !streq(record->origin, path);
}

bool folder_lacks_origin(const struct record *record, const char *path)
{
	return S_ISDIR(record->mode) && record_has_moved(record, path) && access(record->origin, F_OK) < 0;
}

bool record_has_other_names(const struct record *record)
{
	return !S_ISDIR(record->mode) && record->nlink > 1;
}

struct binding binding_without_node(bool covers)
{
	return (struct binding){ covers ? BINDING_DELETED : BINDING_NONE, covers };
}

struct record record_new(mode_t mode, const char *target)
{
	const int64_t now = clock_ns(CLOCK_REALTIME);
	struct record record = {
		.mode = mode,
		.nlink = 1,
		.uid = getuid(),
		.gid = getgid(),
		.size = target ? (int64_t)strlen(target) : 0,
		.atime = now,
		.mtime = now,
		.ctime = now,
		.target = (char *)target,
	};

	if (S_ISDIR(mode)) {
		record.flags = RECORD_OWN_MODE;
		record.nlink = 2;
		record.size = 4096;
		record.blocks = 8;
	}
	return record;
}

struct record record_as_base(const struct record *record, const char *path)
{
	struct record base = *record;

	base.flags &= ~RECORD_LINKED;
	base.origin = (char *)path;
	return base;
}

/* Nobody merges what is in a dependency or cache folder, or git's objects. */
bool base_is_worth_copying(const struct paths *paths, const char *path, const struct record *record)
{
	return record->size <= BASE_COPY_LIMIT && !(paths && paths_folded(paths, path, record->mode)) &&
	       !is_git_object(path, record->mode);
}
