#include "lib/store/hostfile.h"

#include "lib/base/clock.h"
#include "lib/base/error.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/git/committed.h"
#include "lib/policy/stashes.h"
#include "lib/store/overlay.h"

/* A mixed file is a few lines of settings. One too large to check stays hidden. */
#define SCRUB_LIMIT (16UL * 1024 * 1024)

int host_load_rules(const struct session *session, struct paths **ret)
{
	auto_buf struct buf text = { 0 };
	json_error_t error;
	int r = read_file(session->dir_fd, SESSION_POLICY, 64UL * 1024 * 1024, &text);

	if (r == -ENOENT) {
		*ret = NULL;
		return 0;
	}
	if (r < 0)
		return fail_errno(r, "cannot read '%s/%s'", session->path, SESSION_POLICY);

	auto_json json_t *policy = json_loadb(buf_text(&text), text.length, 0, &error);
	if (!policy) {
		r = fail(-EUCLEAN, "cannot read '%s/%s': %s", session->path, SESSION_POLICY, error.text);
		hint("'cowl run -s %s true' writes it again", session->name);
		return r;
	}
	return paths_compile(policy, ret);
}

bool verdict_shows(const struct verdict *verdict)
{
	return verdict->access != ACCESS_OUTSIDE && verdict->access != ACCESS_HIDDEN;
}

bool host_stand_in(const struct paths *paths, const char *path, struct record *ret)
{
	if (!paths_substitute(paths, path))
		return false;
	*ret = (struct record){ .mode = S_IFREG | 0600, .flags = RECORD_ON_HOST, .nlink = 1 };
	return true;
}

bool is_git_object(const char *path, mode_t mode)
{
	const char *git_dir = strstr(path, ".git/");

	return S_ISREG(mode) && !(mode & 0222) && git_dir && path_has_part(git_dir, "objects");
}

static bool existed_at(const char *path, int64_t time)
{
	struct statx st;

	return statx(AT_FDCWD, path, AT_SYMLINK_NOFOLLOW, STATX_BTIME, &st) == 0 &&
	       st.stx_mask & STATX_BTIME &&
	       time_to_ns((struct timespec){ st.stx_btime.tv_sec, st.stx_btime.tv_nsec }) <= time;
}

bool host_still_holds(const char *path, const struct record *record, const struct stat *st)
{
	struct host_id now = host_id_from_stat(st);

	if (path && is_git_object(path, st->st_mode))
		now.mtime = record->host.mtime;
	/* The device has another number since a boot, and the file has got another mode or name. */
	if (path && now.dev != record->host.dev && now.ctime > record->host.ctime &&
	    existed_at(path, record->host.ctime))
		now.dev = record->host.dev;
	return host_id_same_content(&now, &record->host);
}

static int open_original(const char *path, const struct record *expected, bool exact)
{
	auto_close int fd = open_without_links(path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
	struct stat st;

	if (fd == -ENOENT || fd == -ENOTDIR || fd == -ELOOP || fd == -ENXIO)
		return -ESTALE;
	if (fd < 0 || fstat(fd, &st) < 0)
		return fd < 0 ? fd : last_error();
	if (!S_ISREG(st.st_mode) || (int64_t)st.st_ino != expected->host.ino ||
	    (exact && !host_still_holds(path, expected, &st)))
		return -ESTALE;
	return take_fd(&fd);
}

enum scrub record_scrub(const struct record *record)
{
	if (!(record->flags & RECORD_SCRUBBED))
		return SCRUB_NOTHING;
	if (record->flags & RECORD_AS_COMMITTED)
		return SCRUB_LOCAL_EDIT;
	return record->flags & RECORD_WITH_LOGIN ? SCRUB_ALL_BUT_LOGIN : SCRUB_ALL;
}

/* A substitute is a path, and anything else in its place a filter for the list of stashes. */
static bool has_stash_filter(const struct record *record)
{
	return record->flags & RECORD_SUBSTITUTED && record->target && *record->target != '/';
}

static int read_scrubbed(const char *path, const struct record *record, bool exact, struct buf *out)
{
	auto_close int fd = open_original(path, record, exact);
	auto_buf struct buf text = { 0 };
	int r = fd < 0 ? fd : read_all(fd, has_stash_filter(record) ? PACKED_REFS_LIMIT : SCRUB_LIMIT, &text);

	if (r >= 0 && has_stash_filter(record))
		stashes_filter(path, record->target, &text, out);
	else if (r >= 0)
		scrub_tokens(path, record_scrub(record), &text, out);
	return r;
}

static void resize(struct record *record, int64_t size, enum record_flags why)
{
	record->size = size;
	record->blocks = (size + 4095) / 4096 * 8;
	record->nlink = 1;
	record->flags |= why;
}

int host_apply_verdict(const char *path, const struct verdict *verdict, struct record *record)
{
	static const uint32_t flags_for[] = {
		[SCRUB_ALL] = RECORD_SCRUBBED,
		[SCRUB_ALL_BUT_LOGIN] = RECORD_SCRUBBED | RECORD_WITH_LOGIN,
		[SCRUB_LOCAL_EDIT] = RECORD_SCRUBBED | RECORD_AS_COMMITTED,
	};
	auto_buf struct buf text = { 0 };
	struct stat st;

	/* Like a scrubbed one it is a file of its own, or a write to it would show under its other names. */
	if (verdict->ask && record_has_other_names(record))
		record->nlink = 1;
	if (!verdict_shows(verdict) || S_ISCHR(record->mode) || S_ISBLK(record->mode)) {
		record->mode = 0;
	} else if (verdict->access == ACCESS_UNREADABLE) {
		record->flags |= RECORD_UNREADABLE;
	} else if (verdict->substitute && S_ISREG(record->mode)) {
		if (stat(verdict->substitute, &st) < 0)
			return last_error();
		resize(record, st.st_size, RECORD_SUBSTITUTED);
		record->target = xstrdup(verdict->substitute);
	} else if ((verdict->scrub || verdict->stash_filter) && S_ISREG(record->mode)) {
		/* A mixed file is flagged even if it has no token, since one may arrive before it is read. */
		record->flags |= verdict->stash_filter ? RECORD_SUBSTITUTED : flags_for[verdict->scrub];
		record->target = xstrdup_or_null(verdict->stash_filter);

		int r = read_scrubbed(path, record, false, &text);
		if (r < 0)
			record->mode = 0;
		else
			resize(record, (int64_t)text.length, 0);
	}
	return 0;
}

int host_apply_rules(const struct paths *paths, const char *path, struct record *record, struct verdict *ret)
{
	*ret = paths_decide_by_name(paths, path, record->mode);
	if (!paths_check_content(paths, path, &record->host, ret))
		ret->check = CHECK_NOTHING;
	return host_apply_verdict(path, ret, record);
}

bool host_name_joins_others(const struct record *record, const struct verdict *verdict)
{
	return record_has_other_names(record) && verdict->access == ACCESS_STAGED && !verdict->protected;
}

int host_describe_with_verdict(const struct paths *paths, const char *path, struct record *ret,
			       struct verdict *ret_verdict)
{
	struct record record;
	int r = record_from_host(path, &record);

	*ret_verdict = (struct verdict){ ACCESS_STAGED };
	if (r == 0 && !record.mode && paths && host_stand_in(paths, path, &record))
		record.origin = xstrdup(path);
	if (r == 0 && record.mode && paths) {
		r = host_apply_rules(paths, path, &record, ret_verdict);
		if (r < 0 || !record.mode) {
			record_free(&record);
			record = (struct record){ 0 };
		}
	}
	if (r == 0)
		*ret = record;
	return r;
}

static int open_scrubbed(const char *path, const struct record *record, bool exact)
{
	auto_buf struct buf text = { 0 };
	int r = read_scrubbed(path, record, exact, &text);
	return r < 0 ? r : memory_file(text.data, text.length);
}

int host_open(const char *path, const struct record *record, bool exact)
{
	if (record->flags & RECORD_UNREADABLE)
		return -EACCES;
	if (record->flags & RECORD_SCRUBBED || has_stash_filter(record))
		return open_scrubbed(path, record, exact);
	if (record->flags & RECORD_SUBSTITUTED)
		return record->target ? or_errno(open(record->target, O_RDONLY | O_NONBLOCK | O_CLOEXEC))
				      : -ESTALE;
	return open_original(path, record, exact);
}
