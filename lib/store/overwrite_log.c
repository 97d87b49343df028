#include "lib/store/overwrite_log.h"

#include "lib/base/error.h"
#include "lib/base/io.h"
#include "lib/store/content.h"

#define LOG_BYTES_LIMIT (256UL * 1024 * 1024)

/* One batch is being committed while the next is open, so they use two files in turn. */
static const char *const names[] = { "overwritten-0", "overwritten-1" };

/* The old bytes follow. */
struct overwrite {
	/* Of the rest and the bytes. The log is never synced, so a power cut can leave anything in it. */
	uint64_t checksum;
	int64_t batch;
	int64_t file;
	int64_t offset;
	int64_t length;
};

struct overwrite_log {
	int fds[countof(names)];
	int64_t batch;
	int64_t size;
	struct buf entry;
};

/* Entries are padded to whole words. */
static size_t entry_size(int64_t length)
{
	return sizeof(struct overwrite) + ((size_t)length + 7) / 8 * 8;
}

static uint64_t checksum_of(const struct overwrite *entry)
{
	uint64_t sum = 1;
	uint64_t word;

	for (size_t at = sizeof(entry->checksum); at < entry_size(entry->length); at += sizeof(word)) {
		memcpy(&word, (const char *)entry + at, sizeof(word));
		sum = (sum ^ word ^ sum >> 32) * UINT64_C(0x9e3779b97f4a7c15);
	}
	return sum;
}

int64_t overwrite_log_size(const struct store *store)
{
	const struct overwrite_log *log = store->overwrites;

	return log && log->batch > store->counters.batch ? log->size : 0;
}

static int open_log(struct store *store)
{
	if (!store->overwrites) {
		store->overwrites = xalloc(sizeof(*store->overwrites));
		*store->overwrites = (struct overwrite_log){ .fds = { -EBADF, -EBADF } };
	}

	struct overwrite_log *log = store->overwrites;
	log->size = overwrite_log_size(store);
	log->batch = store->counters.batch + 1;

	int *fd = &log->fds[log->batch & 1];
	if (*fd < 0)
		*fd = open_beneath(store->session->dir_fd, names[log->batch & 1], O_WRONLY | O_CREAT, 0600);
	return *fd;
}

int overwrite_log_add(struct store *store, const struct open_file *file, int64_t offset, int64_t length)
{
	const size_t size = entry_size(length);
	int fd = open_log(store);
	if (fd < 0)
		return fd;

	struct overwrite_log *log = store->overwrites;
	struct overwrite *entry = (void *)buf_reserve(&log->entry, size);
	ssize_t got = pread_all(file->fd, entry + 1, length, offset);
	if (got < 0)
		return (int)got;
	memset((char *)(entry + 1) + got, 0, size - sizeof(*entry) - got);
	*entry = (struct overwrite){ 0, log->batch, file->number, offset, length };
	entry->checksum = checksum_of(entry);

	int r = pwrite_all(fd, entry, size, log->size);
	if (r == 0)
		log->size += (int64_t)size;
	return r;
}

void overwrite_log_close(struct store *store)
{
	auto_free struct overwrite_log *log = take(store->overwrites);

	if (!log)
		return;
	for (size_t i = 0; i < countof(names); i++)
		close_fd(&log->fds[i]);
	buf_free(&log->entry);
}

bool overwrite_log_exists(const struct store *store)
{
	return faccessat(store->session->dir_fd, names[0], F_OK, 0) == 0 ||
	       faccessat(store->session->dir_fd, names[1], F_OK, 0) == 0;
}

void overwrite_log_delete(const struct session *session)
{
	for (size_t i = 0; i < countof(names); i++)
		unlinkat(session->dir_fd, names[i], 0);
}

/* What follows the batch's last entry is from an older one. */
static const struct overwrite *entry_at(const struct buf *log, size_t at, int64_t batch)
{
	if (log->length - at < sizeof(struct overwrite))
		return NULL;

	const struct overwrite *entry = (const void *)(log->data + at);
	if (entry->batch != batch || entry->length < 0 || entry_size(entry->length) > log->length - at)
		return NULL;
	return entry->checksum == checksum_of(entry) ? entry : NULL;
}

static int put_back(struct store *store, const struct overwrite *entry)
{
	auto_release struct open_file *file = NULL;

	/* No committed row refers to a file that is gone. */
	if (content_open(store, entry->file, &file) < 0 || !file->exclusive) {
		error_clear();
		return 0;
	}
	return pwrite_all(file->fd, entry + 1, entry->length, entry->offset);
}

static int undo_batch(struct store *store, int64_t batch)
{
	auto_buf struct buf log = { 0 };
	auto_free const struct overwrite **entries = NULL;
	const struct overwrite *entry;
	size_t count = 0;

	int r = read_file(store->session->dir_fd, names[batch & 1], LOG_BYTES_LIMIT, &log);
	if (r < 0)
		return r == -ENOENT ? 0 : r;
	for (size_t at = 0; (entry = entry_at(&log, at, batch)); at += entry_size(entry->length))
		*array_push(entries, count) = entry;
	while (r == 0 && count)
		r = put_back(store, entries[--count]);
	return r < 0 ? r : or_errno(unlinkat(store->session->dir_fd, names[batch & 1], 0));
}

int overwrite_log_undo(struct store *store)
{
	overwrite_log_close(store);

	int r = undo_batch(store, store->counters.batch + 2) ?: undo_batch(store, store->counters.batch + 1);
	return r < 0 ? fail_errno(r, "cannot recover the session '%s' from a kill", store->session->name) : 0;
}
