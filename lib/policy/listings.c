#include "lib/policy/listings.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/syscall.h>

#include "lib/base/dead_mounts.h"
#include "lib/base/path.h"

#define MAX_ENTRIES 2048

static int open_unless_mount(const char *folder)
{
	struct open_how how = { .flags = O_RDONLY | O_DIRECTORY | O_CLOEXEC, .resolve = RESOLVE_NO_XDEV };
	auto_free char *parent = path_parent(folder);
	auto_close int parent_fd = open(parent, O_PATH | O_DIRECTORY | O_CLOEXEC);

	return (int)syscall(SYS_openat2, parent_fd, path_name(folder), &how, sizeof(how));
}

static void read_listing(struct home_listing *listing, int fd)
{
	_Alignas(struct dirent64) char records[16384];
	size_t count = 0;
	ssize_t length = -1;

	while (count < MAX_ENTRIES && (length = getdents64(fd, records, sizeof(records))) > 0)
		for (ssize_t at = 0; at < length;) {
			const struct dirent64 *entry = (const void *)&records[at];

			at += entry->d_reclen;
			if (!name_is_valid(entry->d_name))
				continue;
			strings_add(&listing->names, entry->d_name);
			*array_push(listing->types, count) = entry->d_type;
		}
	listing->complete = length == 0;
}

const struct home_listing *listing_of(struct home_listing **listings, const char *folder, bool may_be_mount)
{
	struct home_listing *listing = NULL;

	HASH_FIND_STR(*listings, folder, listing);
	if (!listing) {
		listing = xalloc(sizeof(*listing));
		listing->folder = xstrdup(folder);
		HASH_ADD_KEYPTR(hh, *listings, listing->folder, strlen(folder), listing);
	} else if (listing->complete || listing->names.count || !may_be_mount) {
		return listing;
	}
	if (path_in_dead_mount(folder))
		return listing;

	auto_close int fd =
		may_be_mount ? open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : open_unless_mount(folder);
	if (fd >= 0)
		read_listing(listing, fd);
	return listing;
}

static unsigned char type_in(const struct home_listing *listing, const char *name)
{
	/* Most names here start with a dot. */
	for (size_t i = 0; i < listing->names.count; i++)
		if (listing->names.items[i][1] == name[1] && streq(listing->names.items[i], name))
			return listing->types[i];
	return listing->complete ? DT_WHT : DT_UNKNOWN;
}

unsigned char listed_type(struct home_listing **listings, const char *home, const char *path)
{
	auto_free char *copy = xstrdup(path);
	char *name = (char *)path_below(copy, home);

	if (!name || !*name || name == copy + 1)
		return DT_UNKNOWN;
	for (bool is_home = true;; is_home = false) {
		char *end = strchrnul(name, '/');
		bool is_last = !*end;

		name[-1] = *end = '\0';
		unsigned char type = type_in(listing_of(listings, copy, is_home), name);
		if (type == DT_LNK)
			return DT_UNKNOWN;
		if (is_last || type != DT_DIR)
			return is_last || type == DT_UNKNOWN ? type : DT_WHT;
		name[-1] = '/';
		name = end + 1;
	}
}

void listings_free(struct home_listing **listings)
{
	hash_drain(listing, *listings) {
		strings_free(&listing->names);
		free(listing->types);
		free(listing->folder);
		free(listing);
	}
}
