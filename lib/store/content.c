#include "lib/store/content.h"

#include <inttypes.h>
#include <sys/param.h>

#include "lib/base/error.h"
#include "lib/base/io.h"
#include "lib/store/deferred_copy.h"
#include "lib/store/layer.h"

void piece_release(struct piece *piece)
{
	files_release(&piece->file);
}

/* Gives the host file that has the bytes of @number, or -ENOENT if they are not waiting to be copied. */
static int open_source(struct store *store, int64_t number, struct open_file **ret)
{
	struct copy_source *source = NULL;
	int fd = deferred_copy_open(store, number, &source);

	if (fd < 0)
		return fd;
	*ret = files_add(&store->files, number, fd, true);
	(*ret)->source = source;
	(*ret)->size = source->id.size;
	return 0;
}

int content_open(struct store *store, int64_t number, struct open_file **ret)
{
	char name[24];
	struct stat st;

	if ((*ret = files_find(&store->files, number)) && !(*ret)->source)
		return 0;
	snprintf(name, sizeof(name), "%" PRId64, number);

	/* A pinned git object is the host's own file: it is read-only, and may have no other name left. */
	auto_close int fd = openat(store->content_fd, name, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
	if (fd < 0 && errno == ENOENT) {
		int r = *ret ? 0 : open_source(store, number, ret);

		/* The copy may have been finished just now. */
		if (r == 0 ||
		    ((fd = openat(store->content_fd, name, O_RDONLY | O_NOFOLLOW | O_CLOEXEC)) < 0 &&
		     r != -ENOENT))
			return r;
	}
	files_release(ret);
	if (fd < 0 || fstat(fd, &st) < 0)
		return fail_errno(errno == ENOENT ? -EIO : last_error(),
				  "cannot open the content file %s of the session '%s'", name,
				  store->session->name);

	int writable = st.st_nlink == 1 && (st.st_mode & 0777) == 0600
			       ? openat(store->content_fd, name, O_RDWR | O_NOFOLLOW | O_CLOEXEC)
			       : -1;
	*ret = files_add(&store->files, number, writable >= 0 ? writable : take_fd(&fd), false);
	(*ret)->exclusive = writable >= 0;
	(*ret)->size = st.st_size;
	return 0;
}

static int find_extent(struct store *store, const struct content *content, int64_t offset, struct extent *ret)
{
	struct extent found = { 0, content->length, content->file, content->offset };
	struct content_layer *layer;

	if (offset >= content->length) {
		found = (struct extent){ offset, INT64_MAX };
	} else if (content->offset == CONTENT_LAYER) {
		int r = layer_get(store, content->file, &layer);
		if (r < 0)
			return r;
		found = extent_map_at(&layer->map, offset);
		found.end = MIN(found.end, content->length);
	}
	*ret = found;
	return 0;
}

int content_piece(struct store *store, const struct content *content, int64_t offset, int64_t length,
		  struct piece *ret)
{
	struct extent extent;
	int r = find_extent(store, content, offset, &extent);

	if (r < 0)
		return r;
	*ret = (struct piece){ NULL, offset + extent.shift, MIN(length, extent.end - offset) };
	return extent.file ? content_open(store, extent.file, &ret->file) : 0;
}

int content_check_read(const struct open_file *file)
{
	return file && file->source ? deferred_copy_check(file->source, file->fd) : 0;
}

int piece_read(const struct piece *piece, void *bytes)
{
	ssize_t got = piece->file ? pread_all(piece->file->fd, bytes, piece->length, piece->offset) : 0;

	if (got < 0)
		return (int)got;
	memset((char *)bytes + got, 0, piece->length - got);
	return content_check_read(piece->file);
}

int content_read(struct store *store, const struct content *content, void *bytes, size_t length, off_t offset)
{
	for (int64_t done = 0; done < (int64_t)length;) {
		auto_piece struct piece piece = { 0 };
		int r = content_piece(store, content, offset + done, (int64_t)length - done, &piece);

		if (r == 0)
			r = piece_read(&piece, (char *)bytes + done);
		if (r < 0)
			return r;
		done += piece.length;
	}
	return 0;
}

int content_copy_to(struct store *store, const struct content *content, int fd)
{
	for (int64_t done = 0; done < content->length;) {
		auto_piece struct piece piece = { 0 };
		int r = content_piece(store, content, done, content->length - done, &piece);

		if (r == 0 && piece.file)
			r = copy_range(piece.file->fd, piece.offset, fd, done, piece.length)
				    ?: content_check_read(piece.file);
		if (r < 0)
			return r;
		done += piece.length;
	}
	return 0;
}

int64_t content_shared(struct store *store, const struct content *a, const struct content *b, int64_t offset)
{
	struct extent first;
	struct extent second;

	if (find_extent(store, a, offset, &first) < 0 || find_extent(store, b, offset, &second) < 0 ||
	    first.file != second.file || (first.file && first.shift != second.shift))
		return 0;
	return MIN(first.end, second.end) - offset;
}

bool content_is_lost(struct store *store, const struct content *content)
{
	auto_copy_numbers struct copy_numbers unfinished = deferred_copies_list(store);
	int r = 0;

	for (int64_t done = 0; unfinished.count && r == 0 && done < content->length;) {
		auto_piece struct piece piece = { 0 };

		r = content_piece(store, content, done, content->length - done, &piece)
			    ?: content_check_read(piece.file);
		done += piece.length;
	}
	return r == -ESTALE;
}

/* How far into @piece its first data or hole is; its length if it has none. */
static int64_t piece_seek(const struct piece *piece, int whence)
{
	/* Calling it data is always allowed, and asking costs more than it tells. */
	if (piece->file && piece->length < CONTENT_BLOCK)
		return whence == SEEK_DATA ? 0 : piece->length;

	off_t found = piece->file ? lseek(piece->file->fd, piece->offset, whence) : -1;

	if (found >= 0)
		return MIN(found - piece->offset, piece->length);

	bool all_hole = !piece->file || errno == ENXIO;
	return all_hole == (whence == SEEK_HOLE) ? 0 : piece->length;
}

off_t content_seek(struct store *store, const struct content *content, off_t size, off_t offset, int whence)
{
	if (offset < 0 || offset >= size)
		return -ENXIO;
	while (offset < size) {
		auto_piece struct piece piece = { 0 };
		int r = content_piece(store, content, offset, size - offset, &piece);
		if (r < 0)
			return r;

		int64_t skipped = piece_seek(&piece, whence);
		offset += skipped;
		if (skipped < piece.length)
			return offset;
	}
	return whence == SEEK_HOLE ? size : -ENXIO;
}

static int64_t blocks_for(int64_t bytes)
{
	return (bytes + 4095) / 4096 * 8;
}

/* Looks at the first few runs of data and holes, and takes the rest to be data. */
static int64_t count_layered_blocks(struct store *store, const struct content *content)
{
	int64_t holes = 0;
	int64_t at = 0;

	for (int runs = 0; runs < 16 && at < content->length; runs++) {
		auto_piece struct piece piece = { 0 };

		if (content_piece(store, content, at, content->length - at, &piece) < 0)
			break;

		int64_t hole = piece_seek(&piece, SEEK_DATA);
		holes += hole;
		at += hole ? hole : MAX(piece_seek(&piece, SEEK_HOLE), 1);
	}
	return blocks_for(content->length - holes);
}

int64_t content_blocks(struct store *store, const struct content *content)
{
	auto_release struct open_file *file = NULL;
	struct stat st;

	if (content->offset == CONTENT_LAYER)
		return count_layered_blocks(store, content);
	if (!content->file || content->offset > 0 || content_open(store, content->file, &file) < 0 ||
	    fstat(file->fd, &st) < 0)
		return blocks_for(content->length);
	return st.st_size == content->length ? st.st_blocks : MIN(st.st_blocks, blocks_for(content->length));
}

int content_sync(int content_fd, const struct unsynced *unsynced)
{
	if (unsynced->count == countof(unsynced->files))
		return or_errno(syncfs(content_fd));
	for (size_t i = 0; i < unsynced->count; i++) {
		char name[24];

		snprintf(name, sizeof(name), "%" PRId64, unsynced->files[i]);
		int r = sync_path(content_fd, unsynced->files[i] > 0 ? name : ".");
		if (r == 0 && unsynced->files[i] < 0)
			r = sync_path(content_fd, "../" STORE_COPYING) ?: sync_path(content_fd, "..");
		if (r < 0)
			return r;
	}
	return 0;
}

int64_t content_disk_use(const struct store *store)
{
	auto_strings struct strings names = { 0 };
	int64_t total = 0;
	struct stat st;

	list_folder(store->content_fd, ".", &names);
	strings_foreach(name, &names)
		if (fstatat(store->content_fd, *name, &st, AT_SYMLINK_NOFOLLOW) == 0 && st.st_mode & S_IWUSR)
			total += st.st_blocks * 512;

	auto_copy_numbers struct copy_numbers unfinished = deferred_copies_list(store);
	for (size_t i = 0; i < unfinished.count; i++) {
		auto_free struct copy_source *source = NULL;
		auto_close int fd = deferred_copy_open(store, unfinished.items[i], &source);

		total += source ? source->bytes : 0;
	}
	return total;
}
