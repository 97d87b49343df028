#include "lib/store/deferred_copy.h"

#include <inttypes.h>
#include <sys/file.h>
#include <sys/param.h>

#include "lib/base/io.h"

/* Between two steps a copy notices that it was cancelled, or that the host has changed the file. */
#define STEP_BYTES (16L * 1024 * 1024)

/* The link's target is these numbers and then the path. */
enum {
	DEV,
	INO,
	SIZE,
	MTIME,
	CTIME,
	NLINK,
	MODE,
	BYTES,
	FIELD_COUNT
};

static char *name_of(int64_t number, const char *ending)
{
	return xformat(STORE_COPYING "/%" PRId64 "%s", number, ending);
}

static struct copy_source *source_new(int64_t number, const int64_t *n, const char *path)
{
	const size_t size = strlen(path) + 1;
	struct copy_source *source = xalloc(sizeof(*source) + size);

	*source = (struct copy_source){
		number, { n[DEV], n[INO], n[SIZE], n[MTIME], n[CTIME] }, n[NLINK], n[MODE], n[BYTES]
	};
	memcpy(source->path, path, size);
	return source;
}

static int add_link(const struct session *session, int64_t number, const char *target)
{
	auto_free char *name = name_of(number, "");

	return make_folders(session->dir_fd, STORE_COPYING, 0700)
		       ?: or_errno(symlinkat(target, session->dir_fd, name));
}

int deferred_copy_begin(const struct store *store, int64_t number, int fd, const char *path,
			struct copy_source **ret)
{
	auto_free char *stored = db_encode_path(store, path);
	auto_buf struct buf target = { 0 };
	struct stat st;

	if (fstat(fd, &st) < 0)
		return last_error();

	const struct host_id id = host_id_from_stat(&st);
	const int64_t fields[FIELD_COUNT] = { id.dev,     id.ino,
					      id.size,    id.mtime,
					      id.ctime,   (int64_t)st.st_nlink,
					      st.st_mode, MIN(st.st_blocks * 512, id.size) };
	for (size_t i = 0; i < countof(fields); i++)
		buf_printf(&target, "%" PRId64 " ", fields[i]);
	buf_puts(&target, stored);

	int r = add_link(store->session, number, target.data);
	if (r == 0)
		*ret = source_new(number, fields, path);
	return r;
}

static int read_source(const struct store *store, int64_t number, struct copy_source **ret)
{
	auto_free char *name = name_of(number, "");
	auto_free char *target = NULL;
	int64_t fields[FIELD_COUNT];

	int r = read_link(store->session->dir_fd, name, &target);
	if (r < 0)
		return r;

	char *at = target;
	for (size_t i = 0; i < countof(fields); i++)
		fields[i] = strtoll(at, &at, 10);

	auto_free char *path = *at ? db_decode_path(store, at + 1) : NULL;
	if (!path)
		return -EUCLEAN;
	*ret = source_new(number, fields, path);
	return 0;
}

/* A program can write and then put the modification time back, so the change time counts too, unless a new
 * mode or name explains it. */
int deferred_copy_check(const struct copy_source *source, int fd)
{
	struct stat named;
	struct stat st;

	if (fstat(fd, &st) < 0)
		return last_error();

	const struct host_id now = host_id_from_stat(&st);
	if (!host_id_same_content(&source->id, &now))
		return -ESTALE;
	if (now.ctime == source->id.ctime || (int64_t)st.st_nlink != source->nlink ||
	    st.st_mode != source->mode)
		return 0;
	return stat_without_links(source->path, &named) < 0 || named.st_ino != st.st_ino ? 0 : -ESTALE;
}

int deferred_copy_open(const struct store *store, int64_t number, struct copy_source **ret)
{
	auto_free struct copy_source *source = NULL;
	int r = read_source(store, number, &source);
	if (r < 0)
		return r;

	auto_close int fd = open_without_links(source->path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
	if (fd == -EMFILE || fd == -ENFILE)
		return fd;
	if (fd < 0 || deferred_copy_check(source, fd) < 0)
		return -ESTALE;
	*ret = take(source);
	return take_fd(&fd);
}

static int copy_in_steps(int dir_fd, const struct copy_source *source, int from, int to)
{
	auto_free char *link = name_of(source->number, "");
	const int64_t size = source->id.size;
	int r = or_errno(ftruncate(to, 0)) ?: or_errno(ftruncate(to, size));

	/* A write through a mapping moves the file's times only if the page was clean. */
	sync_file_range(from, 0, 0, SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE);
	for (off_t at = 0; r == 0 && at < size; at += STEP_BYTES) {
		const off_t data = lseek(from, at, SEEK_DATA);

		if (faccessat(dir_fd, link, F_OK, AT_SYMLINK_NOFOLLOW) < 0)
			return -ECANCELED;
		at = data < 0 && errno == ENXIO ? size : MIN(MAX(data, at), size);
		r = copy_range(from, at, to, at, MIN(STEP_BYTES, size - at))
			    ?: deferred_copy_check(source, from);
		sync_file_range(to, at, STEP_BYTES, SYNC_FILE_RANGE_WRITE);
	}
	return r ?: or_errno(fdatasync(to));
}

int deferred_copy_finish(const struct store *store, const struct copy_source *source, int fd)
{
	const int dir_fd = store->session->dir_fd;
	auto_free char *part = name_of(source->number, ".part");
	auto_free char *name = xformat("%" PRId64, source->number);
	auto_close int to = open_beneath(dir_fd, part, O_WRONLY | O_CREAT, 0600);

	int r = to < 0 ? to : or_errno(TEMP_FAILURE_RETRY(flock(to, LOCK_EX)));
	if (r == 0 && faccessat(store->content_fd, name, F_OK, 0) < 0)
		r = copy_in_steps(dir_fd, source, fd, to)
			    ?: or_errno(renameat(dir_fd, part, store->content_fd, name))
			    ?: or_errno(fsync(store->content_fd));
	unlinkat(dir_fd, part, 0);
	if (r == 0)
		deferred_copy_cancel(store, source->number);
	return r;
}

void deferred_copy_drop_part(const struct store *store, int64_t number)
{
	auto_free char *part = name_of(number, ".part");

	unlinkat(store->session->dir_fd, part, 0);
}

void deferred_copy_cancel(const struct store *store, int64_t number)
{
	auto_free char *link = name_of(number, "");

	if (unlinkat(store->session->dir_fd, link, 0) == 0)
		deferred_copy_drop_part(store, number);
}

struct copy_numbers deferred_copies_list(const struct store *store)
{
	auto_strings struct strings names = { 0 };
	struct copy_numbers numbers = { 0 };

	list_folder(store->session->dir_fd, STORE_COPYING, &names);
	strings_foreach(name, &names)
		if (!strchr(*name, '.'))
			*array_push(numbers.items, numbers.count) = strtoll(*name, NULL, 10);
	return numbers;
}

void copy_numbers_free(struct copy_numbers *numbers)
{
	free(take(numbers->items));
}

void deferred_copies_finish(const struct store *store)
{
	auto_copy_numbers struct copy_numbers numbers = deferred_copies_list(store);

	for (size_t i = 0; i < numbers.count; i++) {
		auto_free struct copy_source *source = NULL;
		auto_close int fd = deferred_copy_open(store, numbers.items[i], &source);

		if (source)
			deferred_copy_finish(store, source, fd);
	}
}

int deferred_copies_share(const struct store *store, const struct session *fork)
{
	auto_copy_numbers struct copy_numbers numbers = deferred_copies_list(store);
	int r = 0;

	for (size_t i = 0; r == 0 && i < numbers.count; i++) {
		auto_free char *name = name_of(numbers.items[i], "");
		auto_free char *target = NULL;

		if (read_link(store->session->dir_fd, name, &target) == 0)
			r = add_link(fork, numbers.items[i], target);
	}
	return r;
}
