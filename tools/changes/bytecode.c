#include "tools/changes/bytecode.h"

#include <endian.h>

#include "lib/base/error.h"
#include "lib/base/io.h"
#include "lib/base/path.h"

#define BYTECODE_LIMIT (64UL * 1024 * 1024)
#define CACHE_FOLDER "/__pycache__/"

/* As in PEP 552, little-endian. With any flag, a hash that the writer chose stands in place of the last two.
 */
struct bytecode_header {
	uint32_t magic;
	uint32_t flags;
	uint32_t source_time;
	uint32_t source_size;
};

static bool is_in_cache(const char *path)
{
	const size_t folder = path_name(path) - path;

	return folder >= strlen(CACHE_FOLDER) &&
	       after_prefix(path + folder - strlen(CACHE_FOLDER), CACHE_FOLDER);
}

/* "d/util.py" for "d/util.pyc" and for "d/__pycache__/util.cpython-311.pyc". */
static char *source_of(const char *path)
{
	const char *name = path_name(path);
	const size_t folder = name - path - (is_in_cache(path) ? strlen(CACHE_FOLDER) - 1 : 0);

	return xformat("%.*s%.*s.py", (int)folder, path, (int)strcspn(name, "."), name);
}

static bool is_in_dependency(const struct change *change, const char *source)
{
	return change_is_dependency(change) && strncmp(source, change->path, change->folded + 1) == 0;
}

static const char *why_held(const struct change *change, const char *source, const struct buf *bytes)
{
	struct bytecode_header header = { 0 };

	if (bytes->length < sizeof(header))
		return NULL;
	memcpy(&header, bytes->data, sizeof(header));
	if (header.flags)
		return "is compiled Python that runs in place of its source, whatever the source's date";
	if (!is_in_dependency(change, source) &&
	    !memmem(bytes->data, bytes->length, path_name(source), strlen(path_name(source))))
		return "is compiled Python that runs in place of its source, and was made from another file";
	return NULL;
}

void check_bytecode(struct changes *changes, struct change *change, const struct buf *bytes)
{
	const bool is_extension = has_suffix(change->path, ".so");

	if (!change->after->mode || !(is_extension || has_suffix(change->path, ".pyc")))
		return;

	auto_free char *source = source_of(change->path);
	auto_buf struct buf read = { 0 };
	const struct record *record;
	/* A package that the session installed is its own to compile. */
	if (is_in_dependency(change, source) && (is_extension || changes_find(changes, source)))
		return;
	if (is_extension) {
		if (view_stat(changes->view, source, &record) == 0 && record->mode)
			change_add_risk(changes, change, RISK_FLAGGED, "is loaded by Python in place of '%s'",
					path_name(source));
	} else if (!is_in_cache(change->path) || !S_ISREG(change->after->mode) ||
		   (!bytes &&
		    record_read(changes->workspace->store, change->after, BYTECODE_LIMIT, &read) < 0)) {
		change_add_risk(changes, change, is_in_dependency(change, source) ? RISK_FLAGGED : RISK_HELD,
				"is compiled Python, which runs without any source");
	} else if (why_held(change, source, bytes ?: &read)) {
		change_add_risk(changes, change, RISK_HELD, "%s", why_held(change, source, bytes ?: &read));
	}
	error_clear();
}

void outdate_bytecode(const struct change *change)
{
	if (!has_suffix(change->path, ".pyc") || !is_in_cache(change->path))
		return;

	auto_free char *source = source_of(change->path);
	auto_close int compiled = is_in_dependency(change, source)
					  ? -EBADF
					  : open_without_links(change->path, O_RDONLY | O_NONBLOCK);
	auto_close int fd = compiled < 0 ? -EBADF : open_without_links(source, O_RDONLY | O_NONBLOCK);
	struct bytecode_header header;
	struct stat st;

	if (fd < 0 || fstat(fd, &st) < 0 ||
	    pread_all(compiled, &header, sizeof(header), 0) != sizeof(header) ||
	    le32toh(header.source_time) != (uint32_t)st.st_mtim.tv_sec)
		return;
	st.st_mtim.tv_sec--;
	if (futimens(fd, (struct timespec[]){ { .tv_nsec = UTIME_OMIT }, st.st_mtim }) < 0)
		notice("cannot make Python compile '%s' again; delete '%s'", source, change->path);
}
