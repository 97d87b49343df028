/* The daemon's own reader of packs. The input is two bytes with the length of an index, that index, and its
 * pack. */
#include "lib/base/io.h"
#include "lib/git/objects.h"
#include "tests/fuzz/fuzz.h"

/* Where an index of version 2 has its first names. */
#define NAMES_AT (8 + 256 * 4)
#define NAME_BYTES 20
#define NAMES_TRIED 8

static char folder[] = "/tmp/cowl-fuzz-XXXXXX";

static void remove_folder(void)
{
	remove_tree(AT_FDCWD, folder);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static int fd = -1;
	const size_t length = size < 2 ? 0 : (size_t)data[0] << 8 | data[1];

	if (fd < 0 && (!mkdtemp(folder) || atexit(remove_folder) || (fd = open(folder, O_PATH)) < 0 ||
		       make_folders(fd, "objects/pack", 0700) < 0))
		abort();
	if (size < length + 2)
		return 0;
	data += 2;
	write_file(fd, "objects/pack/a.idx", data, length, false);
	write_file(fd, "objects/pack/a.pack", data + length, size - 2 - length, false);
	for (size_t at = NAMES_AT; at + NAME_BYTES <= length && at < NAMES_AT + NAMES_TRIED * NAME_BYTES;
	     at += NAME_BYTES) {
		auto_buf struct buf content = { 0 };
		struct object_id id;

		for (size_t i = 0; i < NAME_BYTES; i++)
			snprintf(id.hex + 2 * i, 3, "%02x", data[at + i]);
		git_object_read(folder, &id, &content);
	}
	return 0;
}
