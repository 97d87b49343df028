#include "lib/edit/fork.h"
#include "lib/edit/cache_sources.h"

#include "lib/base/error.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/edit/edit.h"
#include "lib/store/deferred_copy.h"

#define UNFINISHED STORE_DATABASE ".new"

static int copy_file(int from_dir, int to_dir, const char *name)
{
	auto_close int from = open_beneath(from_dir, name, O_RDONLY, 0);
	auto_close int to = from < 0 ? from : open_beneath(to_dir, name, O_WRONLY | O_CREAT | O_EXCL, 0600);
	struct stat st;

	if (to < 0)
		return to;
	if (fstat(from, &st) < 0)
		return last_error();
	return copy_whole(from, to, st.st_size) ?: or_errno(fdatasync(to));
}

int store_share_content(const struct store *from, int to_content_fd, const char *name)
{
	if (linkat(from->content_fd, name, to_content_fd, name, 0) == 0 || errno == EEXIST)
		return 0;

	/* The file system has no hard links, or this file has too many or belongs to someone else. */
	int r = copy_file(from->content_fd, to_content_fd, name);
	return r < 0 ? fail_errno(r, "cannot share the content file %s of '%s'", name, from->session->name)
		     : 0;
}

static int share_all_content(const struct store *parent, const struct session *fork)
{
	auto_strings struct strings names = { 0 };
	/* In this order, a copy that ends meanwhile is found at least once. */
	int r = deferred_copies_share(parent, fork) ?: list_folder(parent->content_fd, ".", &names);

	if (r == 0)
		r = make_folders(fork->dir_fd, STORE_CONTENT, 0700);
	auto_close int content_fd = r < 0 ? r : open_beneath(fork->dir_fd, STORE_CONTENT, O_DIRECTORY, 0);
	if (content_fd < 0)
		return fail_errno(content_fd, "cannot give '%s' its content", fork->name);

	for (size_t i = 0; r == 0 && i < names.count; i++)
		r = store_share_content(parent, content_fd, names.items[i]);
	if (r == 0 && fsync(content_fd) < 0)
		return fail_errno(last_error(), "cannot give '%s' its content", fork->name);
	return r;
}

/* Through a connection of its own, since SQLite copies nothing from one that is in the middle of an edit. */
static int copy_database(struct session *parent, const struct session *fork)
{
	auto_free char *path = path_join(fork->path, UNFINISHED);
	auto_store struct store *reader = NULL;
	sqlite3 *copy = NULL;
	int r = store_open(parent, &reader);
	if (r < 0)
		return r;

	int result = sqlite3_open_v2(path, &copy, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, NULL);
	if (result == SQLITE_OK)
		result = sqlite3_exec(copy, "PRAGMA journal_mode = OFF", NULL, NULL, NULL);

	sqlite3_backup *backup =
		result == SQLITE_OK ? sqlite3_backup_init(copy, "main", reader->db, "main") : NULL;
	result = backup ? sqlite3_backup_step(backup, -1) : sqlite3_errcode(copy);
	sqlite3_backup_finish(backup);
	sqlite3_close(copy);
	if (result != SQLITE_DONE)
		return fail(result == SQLITE_FULL ? -ENOSPC : -EIO, "cannot copy the journal of '%s': %s",
			    parent->name, sqlite3_errstr(result));
	return 0;
}

int store_fork(struct store *parent, struct session *fork)
{
	/* The edit changes nothing. It keeps the rows and the files they name as they are. */
	auto_edit struct edit *still = NULL;
	int r = edit_begin(parent, &still);

	if (r == 0)
		r = share_all_content(parent, fork);
	if (r == 0)
		r = copy_database(parent->session, fork);
	if (r < 0)
		return r;

	r = copy_file(parent->session->dir_fd, fork->dir_fd, SESSION_POLICY);
	if (r == 0 || r == -ENOENT)
		r = copy_file(parent->session->dir_fd, fork->dir_fd, SESSION_SEEN);
	if (r == 0 || r == -ENOENT)
		r = cache_sources_add(fork, parent->session);
	/* Last, so that a fork that was cut short is an empty session. */
	if (r == 0)
		r = or_errno(renameat(fork->dir_fd, UNFINISHED, fork->dir_fd, STORE_DATABASE));
	if (r == 0)
		r = or_errno(fsync(fork->dir_fd));
	return r < 0 ? fail_errno(r, "cannot finish the fork '%s'", fork->name) : 0;
}
