/* The input is a pack and then its index, after two bytes that give the pack's length. Every object that the
 * index names is read, and walked as a commit and as a tree. */
#include "lib/base/io.h"
#include "lib/git/committed.h"
#include "tests/fuzz/fuzz.h"

#define NAMES_AT (8 + 256 * 4)
#define ID_BYTES 20
#define OBJECTS_READ 16

static char folder[] = "/tmp/cowl-fuzz-objects.XXXXXX";

static void remove_folder(void)
{
	remove_tree(AT_FDCWD, folder);
}

static int count_file(const char *path, const struct object_id *before, const struct object_id *after,
		      void *count)
{
	return ++*(int *)count > 100;
}

static int open_folder(void)
{
	int fd = mkdtemp(folder) ? open(folder, O_PATH | O_CLOEXEC) : -1;

	if (fd < 0 || atexit(remove_folder) != 0 || make_folders(fd, "objects/pack", 0700) < 0)
		abort();
	return fd;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static int fd;
	const size_t index_at = size < 2 ? SIZE_MAX : 2 + (size_t)(data[0] << 8 | data[1]);

	if (index_at > size)
		return 0;
	fd = fd ?: open_folder();
	if (write_file(fd, "objects/pack/a.pack", data + 2, index_at - 2, false) < 0 ||
	    write_file(fd, "objects/pack/a.idx", data + index_at, size - index_at, false) < 0)
		abort();
	for (size_t i = 0, at = index_at + NAMES_AT; i < OBJECTS_READ && at + ID_BYTES <= size;
	     i++, at += ID_BYTES) {
		struct object_id id = { 0 };
		struct commit_links commit;

		for (size_t byte = 0; byte < ID_BYTES; byte++)
			snprintf(id.hex + 2 * byte, 3, "%02x", data[at + byte]);
		if (git_commit_read(folder, &id, &commit) < 0)
			commit.tree = id;
		git_each_changed_file(folder, "/", i % 2 ? &id : NULL, &commit.tree, count_file, &(int){ 0 });
	}
	return 0;
}
