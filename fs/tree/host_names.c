#include "fs/tree/host_names.h"

#include <ctype.h>
#include <limits.h>

#include "lib/base/search.h"

/* A large folder takes more misses before its listing pays. Its size tells roughly how many entries it has.
 */
#define MISSES_BEFORE_LISTING 1024
#define BYTES_PER_MISS 32
/* A change within the same tick of the file system's clock would leave the folder's times as they are. Some
 * file systems count only whole seconds, and FAT only even ones. */
#define FINE_TICK_NS (20 * NS_PER_MS)
#define COARSE_TICK_NS (2 * NS_PER_SECOND)

struct host_names {
	/* The folder as it was before it was listed. */
	struct host_id folder;
	size_t count;
	/* Sorted. */
	int64_t hashes[];
};

/* Some file systems ignore case and the form of accents. So does this, or it gives 0 for "cannot tell". */
static int64_t hash_of(const char *name)
{
	char lower[NAME_MAX + 1] = "";

	for (size_t i = 0; name[i] && i < NAME_MAX; i++) {
		if (!isascii(name[i]))
			return 0;
		lower[i] = (char)tolower(name[i]);
	}
	return (int64_t)hash_text(lower);
}

static struct host_names *list_host(const char *path)
{
	auto_close int fd = open_without_links(path, O_PATH | O_DIRECTORY);
	auto_strings struct strings found = { 0 };
	struct stat st;

	if (fstat(fd, &st) < 0 ||
	    clock_ns(CLOCK_REALTIME) - time_to_ns(st.st_ctim) <
		    (st.st_ctim.tv_nsec ? FINE_TICK_NS : COARSE_TICK_NS) ||
	    list_folder(fd, ".", &found) < 0)
		return NULL;

	struct host_names *names = xalloc(sizeof(*names) + found.count * sizeof(*names->hashes));
	names->folder = host_id_from_stat(&st);
	strings_foreach(name, &found)
		names->hashes[names->count++] = hash_of(*name);
	qsort(names->hashes, names->count, sizeof(*names->hashes), compare_numbers);
	return names;
}

void host_folder_note_miss(struct node *folder, const char *path)
{
	if (folder->folder->host_names || node_is_foreign(folder) ||
	    ++folder->folder->host_misses < MISSES_BEFORE_LISTING + folder->record.size / BYTES_PER_MISS)
		return;
	folder->folder->host_misses = 0;
	tree_unlock_for_io(folder->tree, NULL);
	struct host_names *names = list_host(path);
	tree_lock(folder->tree);
	free(folder->folder->host_names);
	folder->folder->host_names = names;
}

bool host_folder_lacks(struct node *folder, const char *path, const char *name)
{
	const struct host_names *names = folder->folder->host_names;
	const int64_t hash = names ? hash_of(name) : 0;
	struct stat st;

	if (!hash || bsearch(&hash, names->hashes, names->count, sizeof(hash), compare_numbers))
		return false;

	/* The folder's own times are asked for, since an inotify event may not have been read yet. */
	const struct host_id listed = names->folder;
	tree_unlock_for_io(folder->tree, folder);
	const struct host_id now =
		stat_without_links(path, &st) == 0 ? host_id_from_stat(&st) : (struct host_id){ 0 };
	tree_lock(folder->tree);
	if (host_id_untouched(&listed, &now))
		return true;
	free(take(folder->folder->host_names));
	return false;
}
