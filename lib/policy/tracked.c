#include "lib/policy/tracked.h"

#include <pthread.h>

#include "lib/base/clock.h"
#include "lib/base/hash.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/git/committed.h"
#include "lib/git/index_file.h"

#define COPY_LIMIT (1024UL * 1024)

struct tracked_file {
	/* Where its path starts in the repository's names. */
	uint32_t name;
	uint32_t size;
	int64_t mtime;
};

struct tracked_repository {
	char *top;
	struct host_id index;
	bool needs_check;
	struct buf names;
	/* Sorted by name. */
	struct tracked_file *files;
	size_t count;
	struct tracked_repository *next;
};

struct tracked {
	char *project;
	char *home;
	unsigned users;
	pthread_mutex_t lock;
	/* The one that was read last comes first. */
	struct tracked_repository *repositories;
	struct tracked_repository *own;
	/* The latest folder that had no repository above it, which spares its other files the search for a
	 * while. */
	char *without_repository;
	int64_t without_until;
};

/* Each view has rules of its own, and reading a large index for each would take most of a verb's time. */
static struct tracked *latest;
static pthread_mutex_t users_lock = PTHREAD_MUTEX_INITIALIZER;

struct tracked *tracked_new(const char *project, const char *home)
{
	pthread_mutex_lock(&users_lock);
	if (!latest || !streq(latest->project, project) || !streq(latest->home, home)) {
		latest = xalloc(sizeof(*latest));
		*latest = (struct tracked){ xstrdup(project), xstrdup(home),
					    .lock = PTHREAD_MUTEX_INITIALIZER };
	}

	struct tracked *tracked = latest;
	tracked->users++;
	pthread_mutex_unlock(&users_lock);

	/* The new user must not get an index that is older than its rules. */
	pthread_mutex_lock(&tracked->lock);
	for (struct tracked_repository *known = tracked->repositories; known; known = known->next)
		known->needs_check = true;
	tracked->own = NULL;
	tracked->without_until = 0;
	pthread_mutex_unlock(&tracked->lock);
	return tracked;
}

static void forget_files(struct tracked_repository *repository)
{
	buf_free(&repository->names);
	free(take(repository->files));
	repository->count = 0;
}

void tracked_free(struct tracked *tracked)
{
	pthread_mutex_lock(&users_lock);
	const bool is_used = --tracked->users;
	if (!is_used && tracked == latest)
		latest = NULL;
	pthread_mutex_unlock(&users_lock);
	if (is_used)
		return;
	while (tracked->repositories) {
		auto_free struct tracked_repository *repository = tracked->repositories;

		tracked->repositories = repository->next;
		forget_files(repository);
		free(repository->top);
	}
	pthread_mutex_destroy(&tracked->lock);
	free(tracked->project);
	free(tracked->home);
	free(tracked->without_repository);
	free(tracked);
}

static void add_file(const char *path, uint32_t size, int64_t mtime, void *context)
{
	struct tracked_repository *repository = context;

	if (!path) {
		forget_files(repository);
		return;
	}
	*array_push(repository->files, repository->count) =
		(struct tracked_file){ repository->names.length, size, mtime };
	buf_add(&repository->names, path, strlen(path) + 1);
}

/* With the lock. @git_dir is NULL if @top has no repository. */
static struct tracked_repository *read_repository(struct tracked *tracked, const char *top,
						  const char *git_dir)
{
	auto_free char *path = git_dir ? path_join(git_dir, "index") : NULL;
	struct tracked_repository *repository = tracked->repositories;
	struct host_id now = { 0 };
	struct stat st;

	while (repository && !streq(repository->top, top))
		repository = repository->next;
	if (repository) {
		LL_DELETE(tracked->repositories, repository);
	} else {
		repository = xalloc(sizeof(*repository));
		repository->top = xstrdup(top);
	}
	LL_PREPEND(tracked->repositories, repository);
	repository->needs_check = false;
	if (path && stat(path, &st) == 0)
		now = host_id_from_stat(&st);
	if (!host_id_untouched(&now, &repository->index)) {
		repository->index = now;
		forget_files(repository);
		/* An index that cannot be read tracks nothing, which hides more and never less. */
		if (git_dir && git_index_each(git_dir, add_file, repository) < 0)
			forget_files(repository);
	}
	return repository;
}

/* The first file whose name is not before @key, and in @ret_name that name; NULL and "" if there is none. */
static const struct tracked_file *first_from(const struct tracked_repository *repository, const char *key,
					     const char **ret_name)
{
	size_t low = 0;

	for (size_t high = repository->count; low < high;) {
		size_t middle = low + (high - low) / 2;

		if (strcmp(repository->names.data + repository->files[middle].name, key) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	*ret_name = low < repository->count ? repository->names.data + repository->files[low].name : "";
	return low < repository->count ? &repository->files[low] : NULL;
}

static enum tracking state_in(const struct tracked_repository *repository, const char *path,
			      const struct host_id *file)
{
	const char *relative = path_below(path, repository->top);
	const char *name = "";
	const struct tracked_file *found = relative ? first_from(repository, relative, &name) : NULL;

	if (!found || !streq(name, relative))
		return TRACKING_UNTRACKED;
	return found->size == (uint32_t)file->size && found->mtime == file->mtime ? TRACKING_CLEAN
										  : TRACKING_EDITED;
}

static bool lists(const struct tracked_repository *repository, const char *path)
{
	auto_free char *as_folder = xformat("%s/", path_below(path, repository->top) ?: "");
	const char *name;

	first_from(repository, as_folder, &name);
	return after_prefix(name, as_folder) ||
	       state_in(repository, path, &(struct host_id){ 0 }) != TRACKING_UNTRACKED;
}

/* Takes the lock and gives the nearest repository above @path, as it is now; or NULL. The search ends with
 * the project, and for other paths before the home. */
static struct tracked_repository *lock_repository_of(struct tracked *tracked, const char *path)
{
	auto_free char *folder = xstrdup(path);
	auto_free char *git_dir = NULL;

	while (!git_dir && strlen(folder) > 1 && !streq(folder, tracked->project)) {
		auto_free char *child = folder;

		folder = path_parent(child);
		if (streq(folder, tracked->home) && !path_below(folder, tracked->project))
			break;
		git_dir = git_dir_of(folder);
	}
	pthread_mutex_lock(&tracked->lock);
	return git_dir ? read_repository(tracked, folder, git_dir) : NULL;
}

bool tracked_was_clean(struct tracked *tracked, const char *path, const struct host_id *file)
{
	const struct tracked_repository *repository;

	pthread_mutex_lock(&tracked->lock);
	for (repository = tracked->repositories; repository; repository = repository->next)
		if (!repository->needs_check && state_in(repository, path, file) == TRACKING_CLEAN)
			break;
	pthread_mutex_unlock(&tracked->lock);
	return repository;
}

enum tracking tracked_state(struct tracked *tracked, const char *path, const struct host_id *file)
{
	pthread_mutex_lock(&tracked->lock);
	const char *rest = tracked->without_repository ? path_below(path, tracked->without_repository) : NULL;
	const bool has_none =
		rest && !strchr(rest, '/') && clock_ns(CLOCK_MONOTONIC_COARSE) < tracked->without_until;
	pthread_mutex_unlock(&tracked->lock);
	if (has_none)
		return TRACKING_NO_REPOSITORY;

	const struct tracked_repository *repository = lock_repository_of(tracked, path);
	const enum tracking state = repository ? state_in(repository, path, file) : TRACKING_NO_REPOSITORY;
	if (!repository) {
		free(tracked->without_repository);
		tracked->without_repository = path_parent(path);
		tracked->without_until = clock_ns(CLOCK_MONOTONIC_COARSE) + NS_PER_SECOND;
	}
	pthread_mutex_unlock(&tracked->lock);
	return state;
}

bool tracked_has(struct tracked *tracked, const char *path)
{
	const struct tracked_repository *repository = lock_repository_of(tracked, path);
	const bool found = repository && lists(repository, path);

	pthread_mutex_unlock(&tracked->lock);
	return found;
}

static const struct tracked_repository *lock_own_repository(struct tracked *tracked)
{
	pthread_mutex_lock(&tracked->lock);
	if (!tracked->own) {
		auto_free char *git_dir = git_dir_of(tracked->project);

		tracked->own = read_repository(tracked, tracked->project, git_dir);
	}
	return tracked->own;
}

bool tracked_lately_had(struct tracked *tracked, const char *path)
{
	const bool found = lists(lock_own_repository(tracked), path);

	pthread_mutex_unlock(&tracked->lock);
	return found;
}

static bool is_clean_copy(struct tracked *tracked, const char *original, const struct buf *bytes)
{
	auto_buf struct buf own = { 0 };
	struct stat st;

	if (stat_without_links(original, &st) < 0 || read_file(AT_FDCWD, original, COPY_LIMIT, &own) < 0)
		return false;

	const struct host_id file = host_id_from_stat(&st);
	return buf_equal(&own, bytes) && tracked_state(tracked, original, &file) == TRACKING_CLEAN;
}

bool tracked_has_original(struct tracked *tracked, const char *path)
{
	auto_strings struct strings candidates = { 0 };
	auto_buf struct buf bytes = { 0 };

	if (read_file(AT_FDCWD, path, COPY_LIMIT, &bytes) < 0)
		return false;

	const struct tracked_repository *own = lock_own_repository(tracked);
	for (size_t i = 0; i < own->count; i++) {
		const char *name = own->names.data + own->files[i].name;

		if (own->files[i].size == bytes.length && streq(path_name(name), path_name(path)))
			strings_push(&candidates, path_join(own->top, name));
	}
	pthread_mutex_unlock(&tracked->lock);
	strings_foreach(candidate, &candidates)
		if (is_clean_copy(tracked, *candidate, &bytes))
			return true;
	return false;
}
