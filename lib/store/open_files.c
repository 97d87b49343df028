#include "lib/store/open_files.h"

#include <sys/param.h>
#include <sys/resource.h>

static size_t capacity(void)
{
	struct rlimit limit = { .rlim_cur = 256 };

	getrlimit(RLIMIT_NOFILE, &limit);
	return MIN(limit.rlim_cur / 4 + 4, FILES_CACHED_LIMIT);
}

static void close_if_unused(struct open_file *file)
{
	if (file->holders || file->cached)
		return;
	close(file->fd);
	free(file->source);
	free(file);
}

static void drop(struct file_cache *cache, struct open_file *file)
{
	HASH_DEL(cache->by_number, file);
	// NOLINTNEXTLINE(clang-analyzer-core.NullDereference): it cannot see that the file is in this list.
	DL_DELETE(cache->by_age[file->close_last], file);
	file->cached = false;
	close_if_unused(file);
}

static struct open_file *find(const struct file_cache *cache, int64_t number)
{
	struct open_file *file;

	HASH_FIND(hh, cache->by_number, &number, sizeof(number), file);
	return file;
}

struct open_file *files_find(struct file_cache *cache, int64_t number)
{
	struct open_file *file = find(cache, number);

	if (!file)
		return NULL;
	DL_DELETE(cache->by_age[file->close_last], file);
	DL_APPEND(cache->by_age[file->close_last], file);
	file->holders++;
	return file;
}

struct open_file *files_add(struct file_cache *cache, int64_t number, int fd, bool close_last)
{
	struct open_file *file = xalloc(sizeof(*file));

	files_drop(cache, number);
	if (!cache->capacity)
		cache->capacity = capacity();
	if (HASH_COUNT(cache->by_number) >= cache->capacity) {
		/* The newest ordinary file is the one being worked on, so it stays longer than even those to
		 * close last. */
		bool spare = cache->by_age[0] && (cache->by_age[0]->next || !cache->by_age[1]);

		drop(cache, cache->by_age[spare ? 0 : 1]);
	}
	*file = (struct open_file){ number, fd, .holders = 1, .close_last = close_last, .cached = true };
	HASH_ADD(hh, cache->by_number, number, sizeof(number), file);
	DL_APPEND(cache->by_age[close_last], file);
	return file;
}

struct open_file *files_wrap(int fd)
{
	struct open_file *file = xalloc(sizeof(*file));

	*file = (struct open_file){ .fd = fd, .holders = 1 };
	return file;
}

void files_release(struct open_file **file)
{
	if (!*file)
		return;
	(*file)->holders--;
	close_if_unused(take(*file));
}

void files_drop(struct file_cache *cache, int64_t number)
{
	struct open_file *file = find(cache, number);

	if (file)
		drop(cache, file);
}

void files_drop_from(struct file_cache *cache, int64_t lowest)
{
	struct open_file *file;
	struct open_file *next;

	HASH_ITER(hh, cache->by_number, file, next)
		if (file->number >= lowest)
			drop(cache, file);
}
