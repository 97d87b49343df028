#include "lib/git/index_file.h"

#include "lib/base/io.h"
#include "lib/base/path.h"

enum {
	HEADER_BYTES = 12,
	MODE_AT = 24,
	ID_AT = 40,
	FLAG_EXTENDED = 0x4000,
	NAME_LENGTH_MASK = 0xfff,
};

struct index_file {
	/* Each entry's mode, object id, flags and name; then what says how a split index is joined. */
	struct buf staging;
	struct strings paths;
	/* In hex, the shared part of a split index. */
	struct buf shared;
};

struct index_reader {
	const unsigned char *at;
	const unsigned char *end;
	uint32_t version;
	size_t id_bytes;
	struct buf name;
};

static void index_free(struct index_file *index)
{
	buf_free(&index->staging);
	strings_free(&index->paths);
	buf_free(&index->shared);
}

static uint32_t big_endian(const unsigned char *bytes, size_t length)
{
	uint32_t value = 0;

	while (length--)
		value = value << 8 | *bytes++;
	return value;
}

static bool has_left(const struct index_reader *reader, size_t length)
{
	return (size_t)(reader->end - reader->at) >= length;
}

/* Version 4 stores how much to cut off the previous name, and then the new ending. */
static bool cut_previous_name(struct index_reader *reader)
{
	size_t cut = 0;

	while (has_left(reader, 1) && cut <= reader->name.length) {
		unsigned char byte = *reader->at++;

		cut = cut << 7 | (byte & 0x7f);
		if (!(byte & 0x80) && cut <= reader->name.length) {
			buf_resize(&reader->name, reader->name.length - cut);
			return true;
		}
		cut++;
	}
	return false;
}

static bool read_entry(struct index_reader *reader, struct index_file *index)
{
	const unsigned char *start = reader->at;
	size_t fixed = ID_AT + reader->id_bytes + 2;

	if (!has_left(reader, fixed + 2))
		return false;

	uint32_t flags = big_endian(start + fixed - 2, 2);
	fixed += flags & FLAG_EXTENDED ? 2 : 0;
	reader->at += fixed;
	if (reader->version < 4)
		buf_resize(&reader->name, 0);
	else if (!cut_previous_name(reader))
		return false;

	const unsigned char *nul = memchr(reader->at, 0, reader->end - reader->at);
	if (!nul)
		return false;
	buf_add(&reader->name, reader->at, nul - reader->at);
	size_t length = reader->version < 4 ? (nul - start + 8) & ~7UL : (size_t)(nul + 1 - start);
	size_t stated = flags & NAME_LENGTH_MASK;
	reader->at = start;
	if (!has_left(reader, length) || (stated != reader->name.length && stated != NAME_LENGTH_MASK) ||
	    index->staging.length > GIT_INDEX_LIMIT)
		return false;
	reader->at += length;

	buf_add(&index->staging, start + MODE_AT, 4);
	buf_add(&index->staging, start + ID_AT, fixed - ID_AT);
	buf_add(&index->staging, reader->name.data, reader->name.length + 1);
	return true;
}

static bool read_extensions(struct index_reader *reader, struct index_file *index)
{
	while (has_left(reader, 8)) {
		bool is_link = memcmp(reader->at, "link", 4) == 0;
		size_t length = big_endian(reader->at + 4, 4);

		reader->at += 8;
		if (!has_left(reader, length))
			return false;
		if (is_link && length >= reader->id_bytes) {
			buf_add(&index->staging, reader->at, length);
			for (size_t i = 0; i < reader->id_bytes; i++)
				buf_printf(&index->shared, "%02x", reader->at[i]);
		}
		reader->at += length;
	}
	return reader->at == reader->end;
}

static bool parse_with(const struct buf *file, size_t id_bytes, bool with_paths, struct index_file *index)
{
	const unsigned char *bytes = (const unsigned char *)file->data;

	if (file->length < HEADER_BYTES + id_bytes || memcmp(bytes, "DIRC", 4) != 0)
		return false;

	struct index_reader reader = { bytes + HEADER_BYTES, bytes + file->length - id_bytes,
				       big_endian(bytes + 4, 4), id_bytes };
	bool ok = reader.version >= 2 && reader.version <= 4;
	for (uint32_t left = big_endian(bytes + 8, 4); ok && left; left--) {
		ok = read_entry(&reader, index);
		if (ok && with_paths && reader.name.length)
			strings_add(&index->paths, reader.name.data);
	}
	buf_free(&reader.name);
	return ok && read_extensions(&reader, index);
}

/* The file does not say which hash it uses, but only one makes all its lengths agree. */
static bool parse(const struct buf *file, bool with_paths, struct index_file *index)
{
	if (parse_with(file, 20, with_paths, index))
		return true;
	index_free(index);
	return parse_with(file, 32, with_paths, index);
}

static int add_paths(const char *git_dir, const char *name, struct strings *out, struct buf *ret_shared)
{
	auto_free char *path = path_join(git_dir, name);
	auto_buf struct buf file = { 0 };
	auto_with(index_free) struct index_file index = { 0 };

	int r = read_file(AT_FDCWD, path, GIT_INDEX_LIMIT, &file);
	if (r < 0)
		return r == -ENOENT ? 0 : r;
	if (!parse(&file, true, &index))
		return -EBADMSG;
	for (size_t i = 0; i < index.paths.count; i++)
		strings_push(out, take(index.paths.items[i]));
	buf_add(ret_shared, index.shared.data, index.shared.length);
	return 0;
}

int git_index_paths(const char *git_dir, struct strings *out)
{
	auto_buf struct buf shared = { 0 };
	int r = add_paths(git_dir, "index", out, &shared);

	if (r == 0 && shared.length) {
		auto_free char *name = xformat("sharedindex.%s", shared.data);

		r = add_paths(git_dir, name, out, &shared);
	}
	strings_sort_unique(out);
	return r;
}

bool git_index_same_staging(const struct buf *a, const struct buf *b)
{
	auto_with(index_free) struct index_file first = { 0 };
	auto_with(index_free) struct index_file second = { 0 };

	return parse(a, false, &first) && parse(b, false, &second) &&
	       first.staging.length == second.staging.length &&
	       memcmp(buf_text(&first.staging), buf_text(&second.staging), first.staging.length) == 0;
}
