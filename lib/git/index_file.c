#include "lib/git/index_file.h"

#include <sys/mman.h>

#include "lib/base/clock.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/base/sorted.h"
#include "lib/git/objects.h"

enum {
	HEADER_BYTES = 12,
	MTIME_AT = 8,
	MODE_AT = 24,
	SIZE_AT = 36,
	ID_AT = 40,
	FLAG_ASSUME_UNCHANGED = 0x8000,
	FLAG_EXTENDED = 0x4000,
	EXTENDED_SKIP_WORKTREE = 0x4000,
	STAGE_SHIFT = 12,
	NAME_LENGTH_MASK = 0xfff,
};

struct index_file {
	/* Each entry's mode, object id, flags and name; then what says how a split index is joined. */
	struct buf staging;
	struct index_entries entries;
};

struct index_reader {
	const unsigned char *at;
	const unsigned char *end;
	uint32_t version;
	size_t id_bytes;
	bool with_entries;
	/* If set, it gets the entries and nothing is collected. */
	index_visitor *visit;
	void *context;
	struct buf name;
};

void index_entries_free(struct index_entries *entries)
{
	for (size_t i = 0; i < entries->count; i++)
		free(entries->items[i].path);
	free(entries->items);
	buf_free(&entries->bitmaps);
	*entries = (struct index_entries){ 0 };
}

static void index_free(struct index_file *index)
{
	buf_free(&index->staging);
	index_entries_free(&index->entries);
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

static int64_t read_time(const unsigned char *bytes)
{
	return time_to_ns((struct timespec){ big_endian(bytes, 4), big_endian(bytes + 4, 4) });
}

static void add_entry(const struct index_reader *reader, const unsigned char *start,
		      struct index_entries *out)
{
	const unsigned char *flags_at = start + ID_AT + reader->id_bytes;
	uint32_t flags = big_endian(flags_at, 2);
	uint32_t extended = flags & FLAG_EXTENDED ? big_endian(flags_at + 2, 2) : 0;
	struct index_entry *entry = array_push(out->items, out->count);

	*entry = (struct index_entry){
		.path = xstrdup(buf_text(&reader->name)),
		.mode = big_endian(start + MODE_AT, 4),
		.stage = (flags >> STAGE_SHIFT) & 3,
		.skipped = flags & FLAG_ASSUME_UNCHANGED || extended & EXTENDED_SKIP_WORKTREE,
		.size = big_endian(start + SIZE_AT, 4),
		.mtime = read_time(start + MTIME_AT),
		.ctime = read_time(start),
	};
	object_id_spell(start + ID_AT, reader->id_bytes, entry->id);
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

	if (reader->visit) {
		reader->visit(buf_text(&reader->name), big_endian(start + SIZE_AT, 4),
			      read_time(start + MTIME_AT), reader->context);
		return true;
	}
	buf_add(&index->staging, start + MODE_AT, 4);
	buf_add(&index->staging, start + ID_AT, fixed - ID_AT);
	buf_add(&index->staging, reader->name.data, reader->name.length + 1);
	if (reader->with_entries)
		add_entry(reader, start, &index->entries);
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
			object_id_spell(reader->at, reader->id_bytes, index->entries.shared);
			buf_add(&index->entries.bitmaps, reader->at + reader->id_bytes,
				length - reader->id_bytes);
		}
		reader->at += length;
	}
	return reader->at == reader->end;
}

/* @reader says what is wanted, and how long the ids are. */
static bool parse_with(const struct buf *file, struct index_reader reader, struct index_file *index)
{
	const unsigned char *bytes = (const unsigned char *)file->data;

	if (file->length < HEADER_BYTES + reader.id_bytes || memcmp(bytes, "DIRC", 4) != 0)
		return false;
	reader.at = bytes + HEADER_BYTES;
	reader.end = bytes + file->length - reader.id_bytes;
	reader.version = big_endian(bytes + 4, 4);

	bool ok = reader.version >= 2 && reader.version <= 4;
	for (uint32_t left = big_endian(bytes + 8, 4); ok && left; left--)
		ok = read_entry(&reader, index);
	buf_free(&reader.name);
	return ok && read_extensions(&reader, index);
}

/* The file does not say which hash it uses, but only one makes all its lengths agree. */
static bool parse(const struct buf *file, bool with_entries, struct index_file *index)
{
	if (parse_with(file, (struct index_reader){ .id_bytes = 20, with_entries }, index))
		return true;
	index_free(index);
	return parse_with(file, (struct index_reader){ .id_bytes = 32, with_entries }, index);
}

bool git_index_same_staging(const struct buf *a, const struct buf *b)
{
	auto_with(index_free) struct index_file first = { 0 };
	auto_with(index_free) struct index_file second = { 0 };

	return parse(a, false, &first) && parse(b, false, &second) &&
	       buf_equal(&first.staging, &second.staging);
}

bool git_index_entries(const struct buf *file, struct index_entries *out)
{
	auto_with(index_free) struct index_file index = { 0 };

	if (!parse(file, true, &index))
		return false;
	*out = index.entries;
	index.entries = (struct index_entries){ 0 };
	return true;
}

/* Reads up to @count bits of an EWAH bitmap. Its 64-bit words are markers, each of which stands for a run of
 * words that are all 0 or all 1, and says how many literal words follow it. */
static bool *read_bitmap(struct index_reader *reader, size_t count)
{
	bool *bits = xalloc(count + 1);
	size_t words = has_left(reader, 8) ? big_endian(reader->at + 4, 4) : 0;
	size_t literals = 0;
	size_t at = 0;

	if (!has_left(reader, 12 + 8 * words))
		return bits;
	for (size_t i = 1; i <= words; i++) {
		uint64_t word = (uint64_t)big_endian(reader->at + 8 * i, 4) << 32 |
				big_endian(reader->at + 8 * i + 4, 4);
		uint64_t length = literals ? 64 : 64 * (uint64_t)(uint32_t)(word >> 1);

		for (uint64_t bit = 0; bit < length && at < count; bit++)
			bits[at++] = (word >> (literals ? bit : 0)) & 1;
		literals = literals ? literals - 1 : word >> 33;
	}
	reader->at += 12 + 8 * words;
	return bits;
}

static int compare_entries(const void *a, const void *b)
{
	const struct index_entry *left = a;
	const struct index_entry *right = b;

	return strcmp(left->path, right->path) ?: (int)left->stage - (int)right->stage;
}

/* The split index begins with the entries that replace shared ones, in order and without their names. */
void git_index_join(struct index_entries *split, struct index_entries *shared)
{
	const unsigned char *bitmaps = (const unsigned char *)buf_text(&split->bitmaps);
	struct index_reader reader = { bitmaps, bitmaps + split->bitmaps.length };
	auto_free bool *deleted = read_bitmap(&reader, shared->count);
	auto_free bool *replaced = read_bitmap(&reader, shared->count);

	for (size_t i = 0, next = 0, own = split->count; i < shared->count; i++) {
		struct index_entry *entry = &shared->items[i];

		if (replaced[i] && next < own) {
			free(split->items[next].path);
			split->items[next++].path = take(entry->path);
		} else if (!deleted[i]) {
			*array_push(split->items, split->count) = *entry;
			entry->path = NULL;
		}
	}
	sort_in_order(split->items, split->count, compare_entries);
}

static int read_entries(const char *git_dir, const char *name, struct index_entries *out)
{
	auto_free char *path = path_join(git_dir, name);
	auto_buf struct buf file = { 0 };

	return read_file(AT_FDCWD, path, GIT_INDEX_LIMIT, &file)
		       ?: git_index_entries(&file, out) ? 0
							: -EBADMSG;
}

static void unmap_index(struct buf *file)
{
	if (file->length)
		munmap(file->data, file->length);
}

/* A copy would take as long as the parsing. Git replaces the file, and never shortens it. */
static int map_index(const char *path, struct buf *ret)
{
	auto_close int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	struct stat st;

	if (fd < 0 || fstat(fd, &st) < 0)
		return last_error();
	if ((size_t)st.st_size > GIT_INDEX_LIMIT)
		return -EFBIG;

	void *bytes = mmap(NULL, st.st_size, PROT_READ, MAP_PRIVATE | MAP_POPULATE, fd, 0);
	if (bytes == MAP_FAILED)
		return last_error();
	*ret = (struct buf){ bytes, st.st_size };
	return 0;
}

int git_index_each(const char *git_dir, index_visitor *visit, void *context)
{
	auto_with(index_entries_free) struct index_entries entries = { 0 };
	auto_with(index_entries_free) struct index_entries shared = { 0 };
	auto_free char *path = path_join(git_dir, "index");
	auto_with(unmap_index) struct buf file = { 0 };
	auto_with(index_free) struct index_file rest = { 0 };
	const struct index_reader plain = { .id_bytes = 20, .visit = visit, context };

	int r = map_index(path, &file);
	/* Most indexes are whole and use SHA-1, and one of a million files is then read without an allocation
	 * for each. */
	if (r < 0 || (parse_with(&file, plain, &rest) && !*rest.entries.shared))
		return r;
	visit(NULL, 0, 0, context);
	if (!git_index_entries(&file, &entries))
		return -EBADMSG;
	if (strspn(entries.shared, "0") < strlen(entries.shared)) {
		auto_free char *name = xformat("sharedindex.%s", entries.shared);

		r = read_entries(git_dir, name, &shared);
		git_index_join(&entries, &shared);
	}
	for (size_t i = 0; r == 0 && i < entries.count; i++)
		visit(entries.items[i].path, entries.items[i].size, entries.items[i].mtime, context);
	return r;
}
