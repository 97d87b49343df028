/* The writing half of content.h. It chooses where a write goes so that no byte of an earlier version changes.
 */
#include <inttypes.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/param.h>

#include "lib/base/io.h"
#include "lib/store/content.h"
#include "lib/store/deferred_copy.h"
#include "lib/store/layer.h"
#include "lib/store/overwrite_log.h"

/* Packed content never starts at 0, which is how it is told from content with a file of its own. */
#define PACK_HEADER "cowlpack"
#define PACK_FULL (64L * 1024 * 1024)
/* A first write this large is likely to be followed by more. */
#define PACK_FIRST_WRITE (32 * 1024L)
/* Content that grows while others are packed behind it is moved within the pack only while it is tiny. */
#define PACK_REGROW 1024
/* A layer overwrites at least this much at a time. Tiny scattered writes would otherwise make extents without
 * bound, each of which keeps a block of a pack in use. */
#define SECTOR 256
/* A later version of content up to this size is a copy; of anything larger, a layer. */
#define COPY_LIMIT (2 * CONTENT_BLOCK)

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
	deferred_copy_cancel(store, number);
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

/* Starts @ret at the end of the pack with @bytes, which may be none. Whole blocks stay whole, so that each
 * can be freed by itself. */
static int add_to_pack(struct store *store, const void *bytes, int64_t length, struct content *ret)
{
	auto_release struct open_file *pack = NULL;
	int r = open_pack(store, &pack);
	if (r < 0)
		return r;

	const bool aligned = length && length % CONTENT_BLOCK == 0;
	const struct content content = { pack->number,
					 aligned ? roundup(pack->size, CONTENT_BLOCK) : pack->size, length };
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

static int move_to_new_file(struct store *store, struct content *content)
{
	auto_release struct open_file *file = NULL;

	int r = content_create(store, &file);
	if (r < 0)
		return r;
	r = content_copy_to(store, content, file->fd);
	if (r == 0 && content->length)
		r = content_filled(store, file, content->length, content);
	else if (r == 0)
		*content = (struct content){ file->number };
	if (r < 0)
		content_delete(store, file->number);
	return r;
}

/* Where a draft can be written: one of the two, or neither. */
struct write_target {
	struct open_file *file;
	struct content_layer *layer;
};

static void write_target_release(struct write_target *target)
{
	files_release(&target->file);
}

#define auto_target auto_with(write_target_release)

/* Growing in place is for the one content that ends where its file or layer does. */
static int find_in_place(struct store *store, struct draft draft, off_t offset, off_t end,
			 struct write_target *ret)
{
	const struct content *content = draft.content;
	const bool grows = end > content->length;
	auto_release struct open_file *file = NULL;
	struct content_layer *layer;

	if (!content->file || offset < *draft.sealed)
		return 0;
	if (content->offset == CONTENT_LAYER) {
		int r = layer_get(store, content->file, &layer);

		if (r == 0 && layer->writable && (!grows || layer->length == content->length))
			ret->layer = layer;
		return r;
	}

	int r = content_open(store, content->file, &file);
	if (r == 0 && file->exclusive &&
	    (!grows ||
	     (file->size == content->offset + content->length && (!content->offset || end <= CONTENT_SMALL))))
		ret->file = take(file);
	return r;
}

static bool wants_layer(struct draft draft, off_t offset)
{
	const int64_t length = draft.content->length;

	return length > (offset < MIN(*draft.sealed, length) ? COPY_LIMIT : CONTENT_SMALL);
}

static bool belongs_in_pack(struct draft draft, off_t offset, off_t end)
{
	if (offset > draft.content->length)
		return false;
	if (!draft.content->length)
		return end < PACK_FIRST_WRITE;
	return end <= (offset < *draft.sealed ? CONTENT_SMALL : PACK_REGROW);
}

/* Moves the draft, if it must, to where [offset, end) may be written. */
static int make_room(struct store *store, struct draft draft, off_t offset, off_t end, bool may_pack,
		     struct write_target *ret)
{
	struct content *content = draft.content;
	int r = may_pack || content->offset <= 0 ? find_in_place(store, draft, offset, end, ret) : 0;

	if (r < 0 || ret->file || ret->layer)
		return r;
	if (wants_layer(draft, offset)) {
		r = layer_create(store, content, &ret->layer);
		/* Its rows take room too. */
		store->counters.outdated += SECTOR;
		if (r == 0)
			*content = (struct content){ ret->layer->number, CONTENT_LAYER, content->length };
	} else {
		r = may_pack && belongs_in_pack(draft, offset, end) ? move_to_pack(store, content)
								    : move_to_new_file(store, content);
		store->counters.outdated += content->length;
	}
	if (r < 0)
		return r;
	*draft.sealed = 0;
	return ret->layer ? 0 : content_open(store, content->file, &ret->file);
}

/* The range from @offset on that is all the layer's own bytes, or all not; then its file is 0. */
static struct extent own_extent_at(struct content_layer *layer, off_t offset, off_t end)
{
	struct extent run = { offset, offset };

	while (run.end < end) {
		const struct extent next = extent_map_at(&layer->map, run.end);

		if (next.file && next.layer == layer->number)
			return run.end > offset
				       ? run
				       : (struct extent){ offset, MIN(next.end, end), next.file, next.shift };
		run.end = MIN(next.end, end);
	}
	return run;
}

int64_t content_overwritten(struct store *store, struct draft draft, off_t offset, off_t length)
{
	const off_t end = MIN(offset + length, draft.content->length);
	auto_target struct write_target target = { 0 };
	int64_t total = 0;

	if (offset >= end || find_in_place(store, draft, offset, offset + length, &target) < 0)
		return 0;
	while (target.layer && offset < end) {
		const struct extent run = own_extent_at(target.layer, offset, end);

		total += run.file ? run.end - offset : 0;
		offset = run.end;
	}
	return target.file ? end - offset : total;
}

static int write_in_place(struct store *store, struct draft draft, int64_t number, const void *bytes,
			  int64_t length, off_t offset)
{
	auto_release struct open_file *file = NULL;
	int r = content_open(store, number, &file);

	if (r == 0 && draft.logged && offset < file->size)
		r = overwrite_log_add(store, file, offset, MIN(length, file->size - offset));
	return r < 0 ? r : put(store, file, bytes, length, offset);
}

/* Adds the new @bytes of [start, end) with the old ones around them, if those can be read. */
static int add_to_layer(struct store *store, struct draft draft, struct content_layer *layer,
			const char *bytes, off_t start, off_t end)
{
	const struct content *content = draft.content;
	const off_t first = start < content->length ? MAX(start - start % SECTOR, *draft.sealed) : start;
	const off_t last = MAX(MIN(roundup(end, SECTOR), content->length), end);
	auto_free char *wide = first < start || last > end ? xresize(NULL, last - first, 1) : NULL;
	struct content added;

	if (wide && content_read(store, content, wide, start - first, first) == 0 &&
	    content_read(store, content, wide + (end - first), last - end, end) == 0) {
		memcpy(wide + (start - first), bytes, end - start);
		bytes = wide;
		start = first;
		end = last;
	}

	int r = add_to_pack(store, bytes, end - start, &added);
	if (r < 0)
		return r;
	layer_cover(store, layer, start, end, added.file, added.offset);
	store->counters.outdated += MAX(MIN(end, content->length) - start, 0);
	return 0;
}

static int write_to_layer(struct store *store, struct draft draft, struct content_layer *layer,
			  const char *bytes, off_t offset, off_t end)
{
	int r = 0;

	while (r == 0 && offset < end) {
		const struct extent run = own_extent_at(layer, offset, end);

		r = run.file ? write_in_place(store, draft, run.file, bytes, run.end - offset,
					      offset + run.shift)
			     : add_to_layer(store, draft, layer, bytes, offset, run.end);
		bytes += run.end - offset;
		offset = run.end;
	}
	return r;
}

int content_write(struct store *store, struct draft draft, const void *bytes, size_t length, off_t offset)
{
	auto_target struct write_target target = { 0 };
	struct content *content = draft.content;
	const off_t end = offset + (off_t)length;

	if (!length)
		return 0;

	int r = make_room(store, draft, offset, end, true, &target);
	if (r == 0)
		r = target.layer ? write_to_layer(store, draft, target.layer, bytes, offset, end)
				 : write_in_place(store, draft, content->file, bytes, (int64_t)length,
						  content->offset + offset);
	if (r == 0)
		content->length = MAX(content->length, end);
	else if (!content->length)
		content_cut(draft, 0);
	return r;
}

int content_punch(struct store *store, struct draft draft, off_t offset, off_t length)
{
	auto_target struct write_target target = { 0 };
	const off_t end = MIN(offset + length, draft.content->length);

	if (offset >= end)
		return 0;

	int r = make_room(store, draft, offset, end, false, &target);
	if (r < 0)
		return r;
	if (target.layer) {
		layer_cover(store, target.layer, offset, end, 0, 0);
		store->counters.outdated += end - offset;
		return 0;
	}
	note_unsynced(store, target.file->number);
	return or_errno(
		fallocate(target.file->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, offset, end - offset));
}

int content_reserve(struct store *store, struct draft draft, off_t offset, off_t length)
{
	auto_target struct write_target target = { 0 };
	const off_t stored = draft.content->length;
	const off_t end = offset + length;

	if (end <= stored)
		return 0;

	int r = make_room(store, draft, stored, end, false, &target);
	if (r < 0 || !target.file)
		return r;
	offset = MAX(offset, stored);
	r = or_errno(fallocate(target.file->fd, FALLOC_FL_KEEP_SIZE, offset, end - offset));
	/* A refused request can keep all it got, which would leave the disk full. */
	if (r == -ENOSPC && ftruncate(target.file->fd, target.file->size) < 0)
		return last_error();
	if (r == 0)
		store->bytes_added += end - offset;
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

int content_add_at_once(struct store *store, int fd, const char *path, int64_t length, struct content *ret,
			struct copy_source **ret_source)
{
	auto_release struct open_file *file = NULL;

	*ret_source = NULL;
	int r = content_create(store, &file);
	if (r < 0)
		return r;
	if (ioctl(file->fd, FICLONE, fd) == 0 && content_filled(store, file, length, ret) == 0)
		return 0;
	content_delete(store, file->number);
	r = deferred_copy_begin(store, file->number, fd, path, ret_source);
	if (r < 0)
		return r;
	note_unsynced(store, -1);
	store->bytes_added += (*ret_source)->bytes;
	*ret = (struct content){ file->number, 0, length };
	return 0;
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
