#include "lib/session/shared_versions.h"

#include <inttypes.h>
#include <sys/file.h>
#include <sys/param.h>

#include "lib/base/clock.h"
#include "lib/base/glob_quote.h"
#include "lib/base/hash.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/base/search.h"
#include "lib/base/sorted.h"

/* In it a folder for each path holds files named "TIME-LENGTH", or "TIME" for one that is taken whole. */
#define VERSIONS_FOLDER "previous"
#define COMPARED_BYTES (64 * 1024L)

static char *folder_for(const char *owner, const char *path)
{
	return xformat("%s/" VERSIONS_FOLDER "/%016" PRIx64, owner, hash_text(path));
}

void shared_versions_free(struct shared_versions *versions)
{
	while (versions->count)
		free(versions->items[--versions->count].file);
	free(take(versions->items));
}

static void add_version(struct shared_versions *versions, const char *file, bool before_run)
{
	char *rest;
	const int64_t time = strtoll(path_name(file), &rest, 10);
	struct stat st;

	for (size_t i = 0; i < versions->count; i++)
		if (versions->items[i].time == time)
			return;
	/* The names of unfinished files have a dot. */
	if (!strchr(rest, '.') && stat(file, &st) == 0)
		*array_push(versions->items, versions->count) = (struct shared_version){
			xstrdup(file), *rest ? strtoll(rest + 1, NULL, 10) : st.st_size, time, before_run
		};
}

static int newest_first(const void *a, const void *b)
{
	return compare_numbers(&((const struct shared_version *)b)->time,
			       &((const struct shared_version *)a)->time);
}

/* Adds those of the folders that the glob @owners matches below @top. */
static void find_in(const char *top, const char *owners, const char *path, bool before_run,
		    struct shared_versions *out)
{
	auto_free char *below = folder_for(owners, path);
	auto_free char *pattern = path_join(below, "*");
	auto_strings struct strings found = { 0 };

	glob_below(top, pattern, &found);
	strings_foreach(file, &found)
		add_version(out, *file, before_run);
	sort_in_order(out->items, out->count, newest_first);
}

void shared_versions_find(const struct project *project, const char *path, struct shared_versions *out)
{
	find_in(project->state_root, "/projects/*/{sessions,discarded}/*", path, true, out);
	find_in(project->state_root, "/projects/*", path, false, out);
}

static bool is_start_of(const struct shared_version *version, int fd)
{
	auto_close int kept_fd = open(version->file, O_RDONLY | O_CLOEXEC);
	auto_free char *kept = xresize(NULL, 2, COMPARED_BYTES);
	char *now = kept + COMPARED_BYTES;

	for (int64_t at = 0; at < version->length; at += COMPARED_BYTES) {
		const ssize_t length = MIN(COMPARED_BYTES, version->length - at);

		if (pread_all(kept_fd, kept, length, at) != length ||
		    pread_all(fd, now, length, at) != length || memcmp(kept, now, length) != 0)
			return false;
	}
	return true;
}

/* Copies @fd from @start to @length into @file, and puts that on disk before the original is changed. */
static int fill(const char *file, int flags, int fd, int64_t start, int64_t length)
{
	auto_close int to = or_errno(open(file, O_WRONLY | O_CLOEXEC | flags, 0600));
	int r = to < 0 ? to : or_errno(flock(to, LOCK_EX));
	struct stat st;

	if (r == 0 && (fstat(to, &st) < 0 || st.st_size != start))
		return -ESTALE;
	if (r == 0)
		r = copy_range(fd, start, to, start, length - start);
	if (r == 0)
		r = or_errno(ftruncate(to, length));
	return r < 0 ? r : or_errno(fsync(to));
}

/* A transcript only grows, so its versions share one file. @latest may be NULL. */
static int link_or_copy(int fd, int64_t length, const struct shared_version *latest, const char *file)
{
	auto_free char *unfinished = xformat("%s.new", file);

	if (latest && (latest->length == length || fill(latest->file, 0, fd, latest->length, length) == 0) &&
	    (link(latest->file, file) == 0 || errno == EEXIST))
		return 0;

	int r = fill(unfinished, O_CREAT | O_TRUNC, fd, 0, length);
	if (r == 0)
		r = or_errno(rename(unfinished, file));
	if (r < 0)
		unlink(unfinished);
	return r;
}

static int keep(const char *owner, const char *path, int64_t limit, const struct shared_versions *known)
{
	auto_close int fd = open_without_links(path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
	struct stat st;

	if (fd < 0 || fstat(fd, &st) < 0)
		return fd == -ENOENT || fd == -ELOOP || fd == -ENOTDIR ? 0 : MIN(fd, -1);
	if (!S_ISREG(st.st_mode) || !st.st_size || st.st_size > limit)
		return 0;

	const struct shared_version *latest =
		known->count && is_start_of(known->items, fd) ? known->items : NULL;
	const int64_t time = latest && latest->length == st.st_size ? latest->time : clock_ns(CLOCK_REALTIME);
	auto_free char *folder = folder_for(owner, path);
	auto_free char *file = xformat("%s/%" PRId64 "-%" PRId64, folder, time, (int64_t)st.st_size);
	int r = make_folders(AT_FDCWD, folder, 0700);

	/* A file without a length in its name must keep the size that it has. */
	if (latest && latest->length != st.st_size && !strchr(path_name(latest->file), '-'))
		latest = NULL;
	if (r == 0)
		r = link_or_copy(fd, st.st_size, latest, file);
	return r < 0 ? r : sync_path(AT_FDCWD, folder);
}

static void find_in_project(const struct project *project, const char *path, struct shared_versions *out)
{
	find_in(project->state_dir, "/{sessions,discarded}/*", path, true, out);
	find_in(project->state_dir, "", path, false, out);
}

int shared_keep_latest(const struct project *project, const char *path, int64_t limit)
{
	auto_shared_versions struct shared_versions known = { 0 };
	auto_shared_versions struct shared_versions own = { 0 };

	find_in_project(project, path, &known);

	int r = keep(project->state_dir, path, limit, &known);
	find_in(project->state_dir, "", path, false, &own);
	for (size_t i = SHARED_VERSIONS_KEPT; r == 0 && i < own.count; i++)
		unlink(own.items[i].file);
	return r;
}

int shared_keep_before_run(const struct session *session, const char *path)
{
	auto_shared_versions struct shared_versions known = { 0 };

	find_in_project(session->project, path, &known);
	return keep(session->path, path, INT64_MAX, &known)
		       ?: shared_keep_latest(session->project, path, SHARED_SIZE_LIMIT);
}

bool session_keeps_shared_versions(const struct session *session)
{
	return faccessat(session->dir_fd, VERSIONS_FOLDER, F_OK, 0) == 0;
}
