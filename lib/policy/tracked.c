#include "lib/policy/tracked.h"

#include <limits.h>
#include <pthread.h>

#include "lib/base/error.h"
#include "lib/base/hash.h"
#include "lib/base/host_id.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/git/index_file.h"

struct repository {
	char *git_dir;
	struct host_id index;
	struct strings paths;
	UT_hash_handle hh;
};

struct tracked {
	char *project;
	pthread_mutex_t lock;
	struct repository *repositories;
};

struct tracked *tracked_new(const char *project)
{
	struct tracked *tracked = xalloc(sizeof(*tracked));

	tracked->project = xstrdup(project);
	pthread_mutex_init(&tracked->lock, NULL);
	return tracked;
}

void tracked_free(struct tracked *tracked)
{
	struct repository *repository = tracked->repositories;

	HASH_CLEAR(hh, tracked->repositories);
	for (struct repository *next; repository; repository = next) {
		next = repository->hh.next;
		strings_free(&repository->paths);
		free(repository->git_dir);
		free(repository);
	}
	pthread_mutex_destroy(&tracked->lock);
	free(tracked->project);
	free(tracked);
}

/* NULL if @folder is no work tree. */
static char *git_dir_of(const char *folder)
{
	auto_free char *dot_git = path_join(folder, ".git");
	auto_buf struct buf pointer = { 0 };
	int r = read_file(AT_FDCWD, dot_git, PATH_MAX, &pointer);
	const char *target = after_prefix(buf_text(&pointer), "gitdir: ");

	if (r == -EISDIR)
		return take(dot_git);
	if (r < 0 || !target)
		return NULL;
	pointer.data[strcspn(pointer.data, "\r\n")] = '\0';
	return path_absolute(folder, target);
}

static const struct strings *index_of(struct tracked *tracked, const char *git_dir)
{
	auto_free char *path = path_join(git_dir, "index");
	struct repository *repository = NULL;
	struct host_id now = { 0 };
	struct stat st;

	HASH_FIND_STR(tracked->repositories, git_dir, repository);
	if (!repository) {
		repository = xalloc(sizeof(*repository));
		repository->git_dir = xstrdup(git_dir);
		HASH_ADD_KEYPTR(hh, tracked->repositories, repository->git_dir, strlen(git_dir), repository);
	}
	if (stat(path, &st) == 0)
		now = host_id_from_stat(&st);
	if (!host_id_untouched(&now, &repository->index)) {
		repository->index = now;
		strings_free(&repository->paths);
		/* An index that cannot be read tracks nothing, which hides more and never less. */
		if (git_index_paths(git_dir, &repository->paths) < 0)
			strings_free(&repository->paths);
	}
	return &repository->paths;
}

/* The first of the sorted @paths that is not before @key; "" if there is none. */
static const char *first_from(const struct strings *paths, const char *key)
{
	size_t low = 0;

	for (size_t high = paths->count; low < high;) {
		size_t middle = low + (high - low) / 2;

		if (strcmp(paths->items[middle], key) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low < paths->count ? paths->items[low] : "";
}

static bool index_has(struct tracked *tracked, const char *git_dir, const char *relative)
{
	auto_free char *as_folder = xformat("%s/", relative);

	pthread_mutex_lock(&tracked->lock);
	const struct strings *paths = index_of(tracked, git_dir);
	bool found = streq(first_from(paths, relative), relative) ||
		     after_prefix(first_from(paths, as_folder), as_folder);
	pthread_mutex_unlock(&tracked->lock);
	return found;
}

bool tracked_has(struct tracked *tracked, const char *path)
{
	auto_free char *folder = xstrdup(path);

	while (*(path_below(folder, tracked->project) ?: "")) {
		auto_free char *child = folder;

		folder = path_parent(child);
		auto_free char *git_dir = git_dir_of(folder);
		if (git_dir)
			return index_has(tracked, git_dir, path_below(path, folder));
	}
	return false;
}
