#include "lib/session/shared_versions.h"

#include <inttypes.h>

#include "lib/base/clock.h"
#include "lib/base/hash.h"
#include "lib/base/io.h"
#include "lib/base/path.h"

static char *folder_for(const struct project *project, const char *path)
{
	return xformat("%s/previous/%016" PRIx64, project->state_dir, hash_text(path));
}

int shared_versions(const struct project *project, const char *path, struct strings *out)
{
	auto_free char *folder = folder_for(project, path);
	auto_strings struct strings names = { 0 };
	int r = list_folder(AT_FDCWD, folder, &names);

	strings_sort_unique(&names);
	for (size_t i = names.count; i-- > 0;)
		if (!strchr(names.items[i], '.'))
			strings_push(out, path_join(folder, names.items[i]));
	return r == -ENOENT ? 0 : r;
}

static bool holds(const char *path, const struct buf *bytes)
{
	auto_buf struct buf kept = { 0 };

	return read_file(AT_FDCWD, path, SHARED_SIZE_LIMIT, &kept) == 0 && kept.length == bytes->length &&
	       memcmp(kept.data, bytes->data, kept.length) == 0;
}

int shared_keep(const struct project *project, const char *path)
{
	auto_close int fd = open_without_links(path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
	auto_strings struct strings versions = { 0 };
	auto_buf struct buf bytes = { 0 };

	if (fd < 0 || read_all(fd, SHARED_SIZE_LIMIT, &bytes) < 0 || !bytes.length)
		return 0;

	int r = shared_versions(project, path, &versions);
	if (r < 0 || (versions.count && holds(versions.items[0], &bytes)))
		return r;

	auto_free char *folder = folder_for(project, path);
	auto_free char *name = xformat("%s/%" PRId64, folder, clock_ns(CLOCK_REALTIME));
	r = make_folders(AT_FDCWD, folder, 0700);
	if (r == 0)
		r = write_file(AT_FDCWD, name, bytes.data, bytes.length, false);
	for (size_t i = SHARED_VERSIONS_KEPT - 1; r == 0 && i < versions.count; i++)
		unlink(versions.items[i]);
	return r;
}
