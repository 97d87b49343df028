#include "lib/store/store.h"

#include <sys/param.h>

#include "lib/base/error.h"
#include "lib/base/io.h"
#include "lib/session/daemon.h"
#include "lib/store/content.h"
#include "lib/store/hostfile.h"
#include "lib/store/layer.h"
#include "lib/store/overwrite_log.h"

#define COMPARE_CHUNK (256 * 1024L)

static bool has_database(const struct store *store)
{
	return store->db || faccessat(store->session->dir_fd, STORE_DATABASE, F_OK, 0) == 0;
}

int store_open_unconnected(struct session *session, struct store **ret)
{
	int r = make_folders(session->dir_fd, STORE_CONTENT, 0700);
	int fd = r < 0 ? r : open_beneath(session->dir_fd, STORE_CONTENT, O_RDONLY | O_DIRECTORY, 0);

	if (fd < 0)
		return fail_errno(fd, "cannot open '%s/%s'", session->path, STORE_CONTENT);
	*ret = xalloc(sizeof(**ret));
	**ret = (struct store){ session, .content_fd = fd };
	return 0;
}

static int open_store(struct session *session, bool create, struct store **ret)
{
	auto_store struct store *store = NULL;
	int r = store_open_unconnected(session, &store);

	if (r == 0 && (create || has_database(store)))
		r = db_connect(store);
	if (r == 0)
		*ret = take(store);
	return r;
}

int store_open_lazily(struct session *session, struct store **ret)
{
	return open_store(session, false, ret);
}

int store_open(struct session *session, struct store **ret)
{
	return open_store(session, true, ret);
}

void store_close(struct store **store)
{
	if (!*store)
		return;
	db_disconnect(*store);
	layers_forget(*store);
	overwrite_log_close(*store);
	files_drop_from(&(*store)->files, INT64_MIN);
	close_fd(&(*store)->content_fd);
	free(take(*store));
}

struct session *store_session(const struct store *store)
{
	return store->session;
}

static void forget_content(struct store *store)
{
	layers_forget(store);
	files_drop_from(&store->files, 1);
}

int store_become_writer(struct store *store)
{
	auto_rows sqlite3_stmt *row = NULL;

	forget_content(store);
	store->counters = (struct counters){ POINT_START, NODE_FIRST_FREE, 1, 1, 0 };
	if (!has_database(store))
		return 0;

	int r = db_query(store, &row, "SELECT seq, node, command, file, pack, batch, outdated FROM counters",
			 "");
	if (r == 0)
		r = db_step(store, row);
	if (r <= 0)
		return r ? r : db_fail(store, SQLITE_CORRUPT);
	store->counters = (struct counters){ sqlite3_column_int64(row, 0), sqlite3_column_int64(row, 1),
					     sqlite3_column_int64(row, 2), sqlite3_column_int64(row, 3),
					     sqlite3_column_int64(row, 4), sqlite3_column_int64(row, 5),
					     sqlite3_column_int64(row, 6) };
	return overwrite_log_undo(store);
}

/* For a reader that is the first to come after a kill. */
static int recover_if_killed(struct store *store)
{
	const bool had_lock = store->session->lock_fd >= 0;

	if (!overwrite_log_exists(store))
		return 0;

	int r = session_lock(store->session);
	/* A run has started meanwhile, and has seen to it. */
	if (r == -EBUSY) {
		error_clear();
		return 0;
	}
	if (r == 0)
		r = store_become_writer(store);
	if (!had_lock)
		session_unlock(store->session);
	return r;
}

int store_now(struct store *store, int64_t *ret_point)
{
	auto_json json_t *reply = NULL;

	/* Inside an edit the daemon is waiting for this very process. */
	if (store->editing) {
		*ret_point = store->counters.seq;
		return 0;
	}

	int r = daemon_call(store->session, json_pack("{ss}", "op", "now"), &reply);
	/* A layer that was read earlier may have grown since. */
	forget_content(store);
	if (r == -ETIMEDOUT) {
		notice("%s, so this is the last state that it saved", error_message(r));
		error_clear();
	}
	if (r == -ESRCH || r == -ETIMEDOUT)
		return (r == -ESRCH ? recover_if_killed(store) : 0)
			       ?: db_integer(store, ret_point, "SELECT seq FROM counters", "");
	if (r == 0)
		*ret_point = json_get_integer(reply, "point");
	return r;
}

ssize_t record_pread(struct store *store, const struct record *record, void *bytes, size_t length,
		     off_t offset)
{
	int64_t size = S_ISLNK(record->mode) ? (int64_t)strlen(record->target) : record->size;

	if (!record_has_bytes(record) || offset >= size)
		return 0;
	length = MIN(length, (size_t)(size - offset));
	if (S_ISLNK(record->mode)) {
		memcpy(bytes, record->target + offset, length);
		return (ssize_t)length;
	}
	if (record->flags & RECORD_PRUNED)
		return -ENODATA;
	if (record->flags & RECORD_ON_HOST) {
		auto_close int fd = host_open(record->origin, record, true);

		return fd < 0 ? fd : pread_all(fd, bytes, length, offset);
	}

	int r = content_read(record->store ?: store, &record->content, bytes, length, offset);
	return r < 0 ? r : (ssize_t)length;
}

int record_read(struct store *store, const struct record *record, size_t limit, struct buf *out)
{
	size_t size = S_ISLNK(record->mode) ? strlen(record->target) : (size_t)record->size;

	if (!record_has_bytes(record))
		return 0;
	if (size > limit)
		return -EFBIG;

	ssize_t got = record_pread(store, record, buf_reserve(out, size), size, 0);
	buf_resize(out, out->length + MAX(got, 0));
	return got < 0 ? (int)got : 0;
}

static int copy_from_host(const struct record *record, int to_fd)
{
	auto_close int fd = host_open(record->origin, record, true);
	int r = fd < 0 ? fd : copy_range(fd, 0, to_fd, 0, record->size);

	/* It may have been written to during the copy. */
	auto_close int again = r < 0 ? r : host_open(record->origin, record, true);
	return MIN(again, 0);
}

int record_write_to(struct store *store, const struct record *record, int fd)
{
	if (S_ISLNK(record->mode))
		return write_all(fd, record->target, strlen(record->target));
	if (!S_ISREG(record->mode) || record->size == 0)
		return 0;
	if (record->flags & RECORD_PRUNED)
		return -ENODATA;

	int r = record->flags & RECORD_ON_HOST
			? copy_from_host(record, fd)
			: content_copy_to(record->store ?: store, &record->content, fd);
	if (r < 0 || lseek(fd, 0, SEEK_END) == record->size)
		return r;
	return or_errno(ftruncate(fd, record->size));
}

bool record_is_lost(struct store *store, const struct record *record)
{
	return record->origin && record->content.file && record->content.offset <= 0 &&
	       content_is_lost(record->store ?: store, &record->content);
}

static int compare_bytes(struct store *store, const struct record *a, const struct record *b)
{
	const size_t chunk = MIN(a->size, COMPARE_CHUNK);
	auto_free char *first = xresize(NULL, chunk, 2);
	char *second = first + chunk;

	for (off_t at = 0; at < a->size; at += (off_t)chunk) {
		if (a->content.file && b->content.file && !a->store && !b->store)
			at += MIN(content_shared(store, &a->content, &b->content, at), a->size - at);

		ssize_t got = record_pread(store, a, first, chunk, at);
		ssize_t other = got < 0 ? got : record_pread(store, b, second, chunk, at);

		if (other < 0)
			return other == -ESTALE || other == -ENODATA || other == -EACCES ? 0 : (int)other;
		if (got != other || memcmp(first, second, got) != 0)
			return 0;
	}
	return 1;
}

int record_same_content(struct store *store, const struct record *a, const struct record *b)
{
	const uint32_t elsewhere = RECORD_ON_HOST | RECORD_PRUNED;

	if ((a->mode & S_IFMT) != (b->mode & S_IFMT))
		return 0;
	if (!S_ISREG(a->mode))
		return !S_ISLNK(a->mode) || streq(a->target, b->target);
	if (a->size != b->size)
		return 0;
	if (a->flags & b->flags & RECORD_ON_HOST && host_id_same_content(&a->host, &b->host))
		return 1;
	if (!((a->flags | b->flags) & elsewhere) && a->store == b->store &&
	    content_equal(&a->content, &b->content))
		return 1;
	return compare_bytes(store, a, b);
}
