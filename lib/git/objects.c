#include "lib/git/objects.h"

#include <endian.h>
#include <limits.h>
#include <zlib.h>

#include "lib/base/io.h"
#include "lib/base/path.h"

#define OBJECT_LIMIT (16UL * 1024 * 1024)
/* Git makes no longer chain of deltas, and follows no more alternates. */
#define DELTA_DEPTH_LIMIT 4095
#define ALTERNATE_DEPTH_LIMIT 5
#define FANOUT_AT 8
#define NAMES_AT (FANOUT_AT + 256 * 4)

enum {
	PACKED_OFFSET_DELTA = 6,
	PACKED_ID_DELTA = 7
};

struct pack_files {
	int index_fd;
	int data_fd;
	size_t id_bytes;
};

const char *object_id_parse(const char *text, struct object_id *ret)
{
	const size_t length = strspn(text, "0123456789abcdef");

	if (length != 40 && length != 64)
		return NULL;
	*ret = (struct object_id){ 0 };
	memcpy(ret->hex, text, length);
	return text + length;
}

void object_id_spell(const unsigned char *bytes, size_t length, char *ret)
{
	for (size_t i = 0; i < 2 * length; i++)
		ret[i] = "0123456789abcdef"[(bytes[i / 2] >> (i % 2 ? 0 : 4)) & 15];
}

static int inflate_at(int fd, off_t offset, struct buf *out)
{
	unsigned char input[8192];
	z_stream stream = { 0 };
	int status = inflateInit(&stream);

	while (status == Z_OK && out->length <= OBJECT_LIMIT) {
		if (!stream.avail_in) {
			const ssize_t got = pread_all(fd, input, sizeof(input), offset);

			if (got <= 0)
				break;
			offset += got;
			stream.next_in = input;
			stream.avail_in = got;
		}
		stream.next_out = (unsigned char *)buf_reserve(out, sizeof(input));
		stream.avail_out = sizeof(input);
		status = inflate(&stream, Z_NO_FLUSH);
		buf_resize(out, out->length + sizeof(input) - stream.avail_out);
	}
	inflateEnd(&stream);
	return status == Z_STREAM_END ? 0 : out->length > OBJECT_LIMIT ? -EFBIG : -EBADMSG;
}

static int read_loose(const char *objects, const struct object_id *id, struct buf *out)
{
	auto_free char *path = xformat("%s/%.2s/%s", objects, id->hex, id->hex + 2);
	auto_close int fd = or_errno(open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC));
	auto_buf struct buf raw = { 0 };
	int r = fd < 0 ? fd : inflate_at(fd, 0, &raw);
	const size_t header = strlen(buf_text(&raw)) + 1;

	if (r == 0 && header <= raw.length)
		buf_add(out, raw.data + header, raw.length - header);
	return r == 0 && header > raw.length ? -EBADMSG : r;
}

/* 0 where the file ends. */
static uint32_t number_at(int fd, off_t offset)
{
	uint32_t number = 0;

	return pread_all(fd, &number, sizeof(number), offset) == sizeof(number) ? be32toh(number) : 0;
}

/* Where the object starts in the pack, by version 2 of its index; or 0. */
static off_t find_in_pack(const struct pack_files *pack, const unsigned char *id)
{
	const off_t count = number_at(pack->index_fd, NAMES_AT - 4);
	const off_t offsets_at = NAMES_AT + count * (off_t)(pack->id_bytes + 4);
	off_t low = *id ? number_at(pack->index_fd, FANOUT_AT + 4 * (*id - 1)) : 0;
	unsigned char name[32];

	for (off_t high = number_at(pack->index_fd, FANOUT_AT + 4 * *id); low < high;) {
		const off_t middle = low + (high - low) / 2;

		if (pread_all(pack->index_fd, name, pack->id_bytes,
			      NAMES_AT + middle * (off_t)pack->id_bytes) != (ssize_t)pack->id_bytes)
			return 0;

		const int order = memcmp(name, id, pack->id_bytes);
		if (order) {
			*(order < 0 ? &low : &high) = middle + (order < 0);
			continue;
		}

		const uint32_t small = number_at(pack->index_fd, offsets_at + 4 * middle);
		const off_t large_at = offsets_at + 4 * count + 8 * (off_t)(small & INT32_MAX);
		if (small <= INT32_MAX)
			return small;
		return (off_t)(number_at(pack->index_fd, large_at) & INT32_MAX) << 32 |
		       number_at(pack->index_fd, large_at + 4);
	}
	return 0;
}

/* Takes a number from *@at whose bytes are there only where the low @bytes bits of @present are set. */
static size_t take_sparse_number(const unsigned char **at, const unsigned char *end, unsigned present,
				 int bytes)
{
	size_t number = 0;

	for (int i = 0; i < bytes && *at < end; i++)
		if (present >> i & 1)
			number |= (size_t) * (*at)++ << 8 * i;
	return number;
}

/* A delta holds two sizes, and then orders to copy from the base or to insert the bytes that follow. */
static int apply_delta(const struct buf *base, const struct buf *delta, struct buf *out)
{
	const unsigned char *at = (const unsigned char *)buf_text(delta);
	const unsigned char *end = at + delta->length;

	for (int sizes = 0; sizes < 2 && at < end;)
		sizes += !(*at++ & 0x80);
	while (at < end && out->length <= OBJECT_LIMIT) {
		const unsigned order = *at++;

		if (order & 0x80) {
			const size_t offset = take_sparse_number(&at, end, order, 4);
			const size_t length = take_sparse_number(&at, end, order >> 4, 3) ?: 0x10000;

			if (offset + length > base->length)
				return -EBADMSG;
			buf_add(out, base->data + offset, length);
		} else if (order && order <= (size_t)(end - at)) {
			buf_add(out, at, order);
			at += order;
		} else {
			return -EBADMSG;
		}
	}
	return at < end ? -EFBIG : 0;
}

/* Reads the header of the entry at @offset. Returns where its compressed bytes start, and in @ret_base where
 * the entry that it is a delta of does, or 0 if it is whole. */
static off_t read_entry_header(const struct pack_files *pack, off_t offset, off_t *ret_base)
{
	unsigned char header[64] = { 0 };
	size_t at = 0;

	if (offset <= 0 || pread_all(pack->data_fd, header, sizeof(header), offset) <= 0)
		return -EBADMSG;

	const int type = *header >> 4 & 7;
	while (header[at++] & 0x80 && at < 10)
		;
	*ret_base = 0;
	if (type == PACKED_ID_DELTA) {
		*ret_base = find_in_pack(pack, header + at) ?: -1;
		at += pack->id_bytes;
	} else if (type == PACKED_OFFSET_DELTA) {
		off_t distance = header[at] & 0x7f;

		while (header[at++] & 0x80 && distance < offset && distance < INT64_MAX >> 8)
			distance = (distance + 1) << 7 | (header[at] & 0x7f);
		*ret_base = offset - distance ?: -1;
	}
	return offset + (off_t)at;
}

static int read_packed(const struct pack_files *pack, off_t offset, struct buf *out)
{
	auto_buf struct buf object = { 0 };
	auto_free off_t *chain = NULL;
	size_t count = 0;

	do {
		const off_t start = read_entry_header(pack, offset, &offset);

		if (start < 0 || count > DELTA_DEPTH_LIMIT)
			return -EBADMSG;
		*array_push(chain, count) = start;
	} while (offset);

	int r = inflate_at(pack->data_fd, chain[--count], &object);
	while (r == 0 && count) {
		auto_buf struct buf base = object;
		auto_buf struct buf delta = { 0 };

		object = (struct buf){ 0 };
		r = inflate_at(pack->data_fd, chain[--count], &delta) ?: apply_delta(&base, &delta, &object);
	}
	if (r == 0)
		buf_add(out, buf_text(&object), object.length);
	return r;
}

static int read_from_packs(const char *objects, const struct object_id *id, struct buf *out)
{
	auto_free char *folder = path_join(objects, "pack");
	auto_strings struct strings names = { 0 };
	const size_t id_bytes = strlen(id->hex) / 2;
	unsigned char raw[32] = { 0 };

	for (size_t i = 0; i < id_bytes; i++)
		raw[i] = strtoul((char[]){ id->hex[2 * i], id->hex[2 * i + 1], '\0' }, NULL, 16);
	list_folder(AT_FDCWD, folder, &names);
	strings_foreach(name, &names) {
		if (!has_suffix(*name, ".idx"))
			continue;

		auto_free char *index_path = path_join(folder, *name);
		auto_close int index_fd = open(index_path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
		const off_t offset = find_in_pack(&(struct pack_files){ index_fd, -EBADF, id_bytes }, raw);
		if (!offset)
			continue;

		auto_free char *data_path =
			xformat("%.*spack", (int)(strlen(index_path) - strlen("idx")), index_path);
		auto_close int data_fd = open(data_path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
		return read_packed(&(struct pack_files){ index_fd, data_fd, id_bytes }, offset, out);
	}
	return -ENOENT;
}

static int read_from(const char *objects, const struct object_id *id, int depth, struct buf *out)
{
	auto_free char *list = path_join(objects, "info/alternates");
	auto_strings struct strings alternates = { 0 };
	auto_buf struct buf text = { 0 };
	int r = read_loose(objects, id, out);

	if (r == -ENOENT)
		r = read_from_packs(objects, id, out);
	if (r == -ENOENT && depth < ALTERNATE_DEPTH_LIMIT && read_file(AT_FDCWD, list, PATH_MAX, &text) == 0)
		strings_split(&alternates, buf_text(&text), "\n");
	for (size_t i = 0; r == -ENOENT && i < alternates.count; i++) {
		auto_free char *other = path_absolute(objects, alternates.items[i]);

		/* Only one list may branch, or lists that name each other would cost by a power. */
		r = read_from(other, id, alternates.count > 1 && depth ? ALTERNATE_DEPTH_LIMIT : depth + 1,
			      out);
	}
	return r;
}

int git_object_read(const char *common_dir, const struct object_id *id, struct buf *out)
{
	auto_free char *objects = path_join(common_dir, "objects");

	return read_from(objects, id, 0, out);
}
