/* The writer's half of content.h: where a write goes so that it touches no sealed byte. */
#include <inttypes.h>
#include <sys/param.h>

#include "lib/base/io.h"
#include "lib/store/content.h"
#include "lib/store/layer.h"

/* Packed content never starts at 0, which is how it is told from content with a file of its own. */
#define PACK_HEADER "cowlpack"
#define PACK_FULL (64L * 1024 * 1024)
/* A first write this large is likely to be followed by more. */
#define PACK_FIRST_WRITE (32 * 1024L)
/* Content that grows while others are packed behind it is moved within the pack only while it is tiny. */
#define PACK_REGROW 1024

static void note_unsynced(struct store *store, int64_t number)
{
	struct unsynced *unsynced = &store->unsynced;

	if (unsynced->count == countof(unsynced->files))
		return;
	for (size_t i = unsynced->count; i-- > 0;)
		if (unsynced->files[i] == number)
			return;
	unsynced->files[unsynced->count++] = number;
}

void content_delete(struct store *store, int64_t number)
{
	auto_free char *name = xformat("%" PRId64, number);

	files_drop(&store->files, number);
	unlinkat(store->content_fd, name, 0);
}

int content_create(struct store *store, struct open_file **ret)
{
	const int flags = O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC;
	int64_t number = store->counters.file;
	auto_free char *name = xformat("%" PRId64, number);
	int fd = openat(store->content_fd, name, flags, 0600);

	/* A number that was never committed may be left from before a kill. */
	if (fd < 0 && errno == EEXIST) {
		content_delete(store, number);
		fd = openat(store->content_fd, name, flags, 0600);
	}
	if (fd < 0)
		return last_error();
	store->counters.file++;
	note_unsynced(store, 0);
	*ret = files_add(&store->files, number, fd, false);
	(*ret)->exclusive = true;
	return 0;
}

int content_filled(struct store *store, struct open_file *file, int64_t length, struct content *ret)
{
	if (ftruncate(file->fd, length) < 0)
		return last_error();
	file->size = length;
	note_unsynced(store, file->number);
	*ret = (struct content){ file->number, 0, length };
	store->bytes_added += content_blocks(store, ret) * 512;
	return 0;
}

static int put(struct store *store, struct open_file *file, const void *bytes, size_t length, off_t offset)
{
	int r = pwrite_all(file->fd, bytes, length, offset);

	/* Bytes left past the end would show in a later hole. */
	if (r < 0 && ftruncate(file->fd, file->size) < 0)
		file->exclusive = false;
	if (r < 0)
		return r;
	note_unsynced(store, file->number);
	file->size = MAX(file->size, offset + (off_t)length);
	store->bytes_added += (int64_t)length;
	return 0;
}

static int open_pack(struct store *store, struct open_file **ret)
{
	auto_release struct open_file *pack = NULL;

	if (!store->counters.pack || content_open(store, store->counters.pack, &pack) < 0 ||
	    !pack->exclusive || pack->size == 0 || pack->size >= PACK_FULL) {
		files_release(&pack);
		int r = content_create(store, &pack);
		if (r == 0)
			r = put(store, pack, PACK_HEADER, strlen(PACK_HEADER), 0);
		if (r < 0)
			return r;
		store->counters.pack = pack->number;
	}
	*ret = take(pack);
	return 0;
}

/* Starts @ret at the end of the pack with @bytes, which may be none. */
static int add_to_pack(struct store *store, const void *bytes, int64_t length, struct content *ret)
{
	auto_release struct open_file *pack = NULL;
	int r = open_pack(store, &pack);
	if (r < 0)
		return r;

	const struct content content = { pack->number, pack->size, length };
	r = put(store, pack, bytes, length, content.offset);
	if (r == 0)
		*ret = content;
	return r;
}

static int move_to_pack(struct store *store, struct content *content)
{
	auto_free char *bytes = xresize(NULL, content->length, 1);
	int r = content_read(store, content, bytes, content->length, 0);

	return r < 0 ? r : add_to_pack(store, bytes, content->length, content);
}

static int move_to_new_file(struct store *store, struct content *content, bool as_layer)
{
	auto_release struct open_file *file = NULL;
	struct content moved;
	struct content_layer *layer;

	int r = content_create(store, &file);
	if (r < 0)
		return r;
	if (!as_layer)
		r = content_copy_to(store, content, file->fd);
	if (r == 0 && content->length)
		r = content_filled(store, file, content->length, &moved);
	if (r == 0 && as_layer)
		r = layer_create(store, file->number, content, &layer);
	if (r < 0) {
		content_delete(store, file->number);
		return r;
	}
	*content = (struct content){ file->number, as_layer ? CONTENT_LAYER : 0, content->length };
	return 0;
}

/* A chain is copied out whole once that costs each of its versions no more than a small file does. */
static bool wants_layer(struct store *store, const struct content *content)
{
	struct content_layer *layer;

	if (content->offset != CONTENT_LAYER)
		return content->length > CONTENT_SMALL;
	return layer_get(store, content->file, &layer) == 0 && layer->depth < content->length / CONTENT_SMALL;
}

static bool fits_in_place(const struct open_file *file, struct draft draft, off_t offset, off_t end)
{
	const struct content *content = draft.content;

	if (!file->exclusive || offset < *draft.sealed)
		return false;
	if (end <= content->length)
		return true;
	/* Growing in place is for the one content that ends where its file does. */
	return file->size == MAX(content->offset, 0) + content->length &&
	       (content->offset <= 0 || end <= CONTENT_SMALL);
}

static bool belongs_in_pack(struct draft draft, off_t offset, off_t end)
{
	if (draft.content->length > CONTENT_SMALL || offset > draft.content->length)
		return false;
	if (!draft.content->length)
		return end < PACK_FIRST_WRITE;
	return end <= (offset < *draft.sealed ? CONTENT_SMALL : PACK_REGROW);
}

/* Gives the file in which [offset, end) of the draft may be written. */
static int make_room(struct store *store, struct draft draft, off_t offset, off_t end, bool may_pack,
		     struct open_file **ret)
{
	struct content *content = draft.content;
	auto_release struct open_file *file = NULL;
	int r = content->file ? content_open(store, content->file, &file) : 0;

	if (r == 0 && file && fits_in_place(file, draft, offset, end) && (may_pack || content->offset <= 0)) {
		*ret = take(file);
		return 0;
	}
	if (r == 0 && may_pack && belongs_in_pack(draft, offset, end))
		r = move_to_pack(store, content);
	else if (r == 0)
		r = move_to_new_file(store, content, wants_layer(store, content));
	if (r < 0)
		return r;
	*draft.sealed = 0;
	return content_open(store, content->file, ret);
}

static int claim(struct store *store, struct content *content, off_t offset, off_t end)
{
	struct content_layer *layer;

	if (content->offset == CONTENT_LAYER) {
		int r = layer_get(store, content->file, &layer);
		if (r < 0)
			return r;
		layer_cover(layer, offset, end);
	}
	content->length = MAX(content->length, end);
	return 0;
}

int64_t content_overwritten(struct store *store, struct draft draft, off_t offset, off_t length)
{
	const struct content *content = draft.content;
	const off_t end = MIN(offset + length, content->length);
	struct content_layer *layer;
	int64_t total = 0;

	if (offset < *draft.sealed || offset >= end)
		return 0;
	if (content->offset != CONTENT_LAYER || layer_get(store, content->file, &layer) < 0)
		return end - offset;
	for (const struct extent *extent; (extent = layer_find(layer, offset)) && extent->start < end;
	     offset = extent->end)
		if (extent->file == content->file)
			total += MIN(extent->end, end) - MAX(extent->start, offset);
	return total;
}

int content_write(struct store *store, struct draft draft, const void *bytes, size_t length, off_t offset)
{
	auto_release struct open_file *file = NULL;
	const off_t end = offset + (off_t)length;

	if (!length)
		return 0;

	int r = make_room(store, draft, offset, end, true, &file);
	if (r == 0)
		r = put(store, file, bytes, length, MAX(draft.content->offset, 0) + offset);
	if (r < 0 && !draft.content->length)
		content_cut(draft, 0);
	return r < 0 ? r : claim(store, draft.content, offset, end);
}

int content_punch(struct store *store, struct draft draft, off_t offset, off_t length)
{
	auto_release struct open_file *file = NULL;
	const off_t end = MIN(offset + length, draft.content->length);

	if (offset >= end)
		return 0;

	int r = make_room(store, draft, offset, end, false, &file);
	if (r == 0)
		r = or_errno(fallocate(file->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, offset,
				       end - offset));
	if (r < 0)
		return r;
	note_unsynced(store, file->number);
	return claim(store, draft.content, offset, end);
}

int content_reserve(struct store *store, struct draft draft, off_t offset, off_t length)
{
	auto_release struct open_file *file = NULL;
	const off_t end = offset + length;
	const off_t stored = draft.content->length;

	int r = make_room(store, draft, stored, MAX(end, stored + 1), false, &file);
	if (r < 0)
		return r;
	r = or_errno(fallocate(file->fd, FALLOC_FL_KEEP_SIZE, offset, length));
	/* A refused request can keep all it got, which would leave the disk full. */
	if (r == -ENOSPC && ftruncate(file->fd, file->size) < 0)
		return last_error();
	if (r == 0)
		store->bytes_added += length;
	return r == -EOPNOTSUPP ? 0 : r;
}

void content_cut(struct draft draft, off_t length)
{
	draft.content->length = MIN(draft.content->length, length);
	if (length == 0) {
		*draft.content = (struct content){ 0 };
		*draft.sealed = 0;
	}
}

int content_add_bytes(struct store *store, const void *bytes, int64_t length, struct content *ret)
{
	*ret = (struct content){ 0 };
	return length ? add_to_pack(store, bytes, length, ret) : 0;
}

int content_add_file(struct store *store, int fd, int64_t length, struct content *ret)
{
	auto_release struct open_file *file = NULL;

	if (length <= CONTENT_SMALL) {
		auto_free char *bytes = xalloc(length);
		ssize_t got = pread_all(fd, bytes, length, 0);

		return got < 0 ? (int)got : content_add_bytes(store, bytes, length, ret);
	}

	int r = content_create(store, &file);
	if (r < 0)
		return r;
	r = copy_range(fd, 0, file->fd, 0, length);
	if (r == 0)
		r = content_filled(store, file, length, ret);
	if (r < 0)
		content_delete(store, file->number);
	return r;
}

int content_add_link(struct store *store, int fd, int64_t length, struct content *ret)
{
	auto_free char *source = xformat("/proc/self/fd/%d", fd);
	auto_free char *name = xformat("%" PRId64, store->counters.file);

	content_delete(store, store->counters.file);
	if (linkat(AT_FDCWD, source, store->content_fd, name, AT_SYMLINK_FOLLOW) < 0)
		return last_error();
	note_unsynced(store, 0);
	*ret = (struct content){ store->counters.file++, 0, length };
	return 0;
}
