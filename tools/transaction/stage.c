/* Planning the swaps and filling their staged files. Nothing that the user has is changed yet. */
#include <sys/xattr.h>

#include "lib/base/clock.h"
#include "lib/base/error.h"
#include "lib/base/hash.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/base/sorted.h"
#include "tools/transaction/staged_files.h"
#include "tools/ui/terminal.h"

#define XATTR_LIMIT 65536
#define COPY_LIMIT (64L * 1024 * 1024)
#define ACCESS_LIST "system.posix_acl_access"

volatile int swaps_interrupted;

struct swap *swaps_add(struct swaps *swaps, const char *path, const struct record *old,
		       const struct version *source)
{
	struct swap *swap = array_push(swaps->items, swaps->count);

	*swap = (struct swap){ xstrdup(path), state_of(old), { source->mode }, .source = *source };
	return swap;
}

struct swap *swaps_find(const struct swaps *swaps, const char *path)
{
	return find_by_path(swaps->items, swaps->count, path);
}

void swaps_free(struct swaps *swaps)
{
	for (size_t i = 0; i < swaps->count; i++) {
		free(swaps->items[i].path);
		json_decref(swaps->items[i].xattrs);
		json_decref(swaps->items[i].old_xattrs);
	}
	free(swaps->items);
	*swaps = (struct swaps){ 0 };
}

/* Lists the read-only folders in which something changes, so that they are opened and closed again. */
static void add_closed_folders(struct swaps *swaps)
{
	auto_strings struct strings folders = { 0 };
	struct stat st;

	for (size_t i = 0; i < swaps->count; i++) {
		auto_free char *folder = path_parent(swaps->items[i].path);

		if (!swaps_find(swaps, folder))
			strings_push(&folders, take(folder));
	}
	strings_sort_unique(&folders);
	strings_foreach(folder, &folders)
		if (stat_without_links(*folder, &st) == 0 && S_ISDIR(st.st_mode) && st.st_uid == geteuid() &&
		    (st.st_mode & S_IRWXU) != S_IRWXU) {
			const struct record record = record_from_stat(&st);

			swaps_add(swaps, *folder, &record, &(struct version){ record.mode });
		}
	sort_by_path(swaps->items, swaps->count);
}

static int find_unlisted_below(const struct swaps *swaps, size_t first, char **ret)
{
	int r = 0;

	*ret = NULL;
	for (size_t i = first, end = swaps_end_of(swaps, first); r == 0 && !*ret && i < end; i++)
		if (S_ISDIR(swaps->items[i].old.mode))
			r = find_unlisted(swaps, &swaps->items[i], swaps->items[i].path, ret);
	return r < 0 ? fail_errno(r, "cannot list all of '%s'", swaps->items[first].path) : 0;
}

/* A mount would move away with the folder that holds it. */
static const char *find_mount(const struct swaps *swaps, size_t first)
{
	for (size_t i = first, end = swaps_end_of(swaps, first); i < end; i++)
		if (swaps->items[i].old.mode && is_mount_point(swaps->items[i].path))
			return swaps->items[i].path;
	return NULL;
}

static int choose_kind(struct swaps *swaps, size_t at)
{
	struct swap *swap = &swaps->items[at];
	auto_free char *unlisted = NULL;

	if (S_ISDIR(swap->old.mode) && !S_ISDIR(swap->new.mode)) {
		int r = find_unlisted_below(swaps, at, &unlisted);
		if (r < 0)
			return r;

		/* Half a git directory is of no use to anyone. */
		if (unlisted && (swap->new.mode || streq(path_name(swap->path), ".git"))) {
			r = fail(-EDECISION,
				 "cannot replace the folder '%s': it holds '%s', which is not the session's",
				 swap->path, path_below(unlisted, swap->path));
			hint("move that away first");
			return r;
		}
		const char *mount = unlisted ? NULL : find_mount(swaps, at);
		if (mount && swap->new.mode)
			return mounted_refuse(mount);
		if (unlisted || mount)
			swap->new = swap->old;
	}
	if (S_ISDIR(swap->old.mode) && S_ISDIR(swap->new.mode))
		swap->kind = SWAP_FOLDER_MODE;
	else if (swap->mode_only)
		swap->kind = SWAP_FILE_MODE;
	else if (swap->old.mode || swap->new.mode)
		swap->kind = SWAP_EXCHANGE;
	return swap->kind == SWAP_EXCHANGE ? mounted_plan(swap) : 0;
}

int swaps_plan(struct swaps *swaps)
{
	sort_by_path(swaps->items, swaps->count);
	add_closed_folders(swaps);
	for (size_t i = 0; i < swaps->count;) {
		size_t top = i++;
		int r = choose_kind(swaps, top);

		if (r < 0)
			return r;
		swaps->items[top].top = top;
		for (size_t end = swaps->items[top].kind == SWAP_EXCHANGE ? swaps_end_of(swaps, top) : 0;
		     i < end; i++) {
			swaps->items[i].kind = SWAP_INSIDE;
			swaps->items[i].top = top;
		}
	}
	return 0;
}

/* Attributes that only root may set, such as capabilities, go as they do when a file is written. */
static int copy_attributes(int from, int to)
{
	auto_free char *names = xresize(NULL, XATTR_LIMIT, 2);
	char *value = names + XATTR_LIMIT;
	ssize_t length = flistxattr(from, names, XATTR_LIMIT);

	if (length < 0)
		return errno == ENOTSUP ? 0 : last_error();
	/* The folder's default list may have given the new file one that the old did not have. */
	if (!memmem(names, length, ACCESS_LIST, sizeof(ACCESS_LIST)))
		fremovexattr(to, ACCESS_LIST);
	for (const char *name = names; name < names + length; name += strlen(name) + 1) {
		ssize_t size = fgetxattr(from, name, value, XATTR_LIMIT);
		bool matters = after_prefix(name, "user.") || after_prefix(name, "system.");

		if ((size < 0 || fsetxattr(to, name, value, size, 0) < 0) && matters && errno != ENOTSUP)
			return last_error();
	}
	return 0;
}

static int take_after(int fd, const char *model)
{
	auto_close int from = model ? open_without_links(model, O_RDONLY | O_NONBLOCK | O_NOCTTY) : -ENOENT;
	struct stat st;

	if (!model || stat_without_links(model, &st) < 0)
		return 0;
	/* Whoever cannot keep the owner has been asked about that. The group may still be theirs to set. */
	if (fchown(fd, st.st_uid, st.st_gid) < 0 && fchown(fd, -1, st.st_gid) < 0 && errno != EPERM &&
	    errno != EINVAL)
		return last_error();
	return from < 0 ? 0 : copy_attributes(from, fd);
}

static int make_file(int folder, const char *name, const struct version *source, const char *model)
{
	auto_close int fd = open_beneath(folder, name, O_WRONLY | O_CREAT | O_EXCL, 0600);
	int r = fd < 0 ? fd : version_write_to(source, fd);

	if (r == 0)
		r = take_after(fd, model);
	if (r == 0)
		r = or_errno(fchmod(fd, source->mode & 07777));
	return r < 0 ? r : or_errno(close(take_fd(&fd)));
}

static int make_folder(int folder, const char *name, const char *model)
{
	int r = or_errno(mkdirat(folder, name, 0700));

	if (r < 0 || !model)
		return r;
	auto_close int fd = open_beneath(folder, name, O_RDONLY | O_DIRECTORY, 0);
	return fd < 0 ? fd : take_after(fd, model);
}

static int set_times(int folder, const char *name, const struct record *record)
{
	const struct timespec times[] = { { .tv_nsec = UTIME_OMIT }, time_from_ns(record->mtime) };

	return or_errno(utimensat(folder, name, times, AT_SYMLINK_NOFOLLOW));
}

int make_from(struct cursor *cursor, const char *path, const struct version *source, const char *model,
	      bool touch)
{
	const char *name = path_name(path);
	int folder = cursor_beside(cursor, path);
	int r = -ENOTSUP;

	if (folder < 0)
		return folder;
	if (S_ISDIR(source->mode))
		return make_folder(folder, name, model);
	if (S_ISREG(source->mode))
		r = make_file(folder, name, source, model);
	else if (S_ISLNK(source->mode))
		r = or_errno(symlinkat(source->record->target ?: "", folder, name));
	else if ((S_ISFIFO(source->mode) || S_ISSOCK(source->mode)) &&
		 (r = or_errno(mknodat(folder, name, source->mode, 0))) == 0)
		r = set_mode(path, source->mode);
	return r < 0 || touch || source->bytes ? r : set_times(folder, name, source->record);
}

/* The first of a file's names to be staged, to which the others are linked. */
struct first_name {
	int64_t node;
	const struct swap *swap;
	UT_hash_handle hh;
};

struct staging {
	const struct swaps *swaps;
	struct cursor cursor;
	struct cursor link_cursor;
	/* A hash table, whose entries come from an array with room for every swap. */
	struct first_name *first_names;
	struct first_name *room;
};

static void staging_free(struct staging *staging)
{
	HASH_CLEAR(hh, staging->first_names);
	free(staging->room);
	cursor_close(&staging->cursor);
	cursor_close(&staging->link_cursor);
}

/* Whether the host has @source itself, at another path, so that a link to it will do. */
static bool is_on_host(const struct version *source)
{
	const struct record *record = source->record;
	struct stat st;

	if (source->bytes || !(record->flags & RECORD_ON_HOST) || record->flags & RECORD_DISGUISED)
		return false;

	struct file_state state = state_of(record);
	state.mode = source->mode;
	return stat_without_links(record->origin, &st) == 0 && state_matches(&state, &st);
}

/* Whether @source is a new name of a host file. The session took a copy when it made the link. */
static bool is_link_to_host(const struct version *source)
{
	const struct record *record = source->record;
	auto_with(record_free) struct record host = { 0 };

	return source->store && record->nlink > 1 && record->origin &&
	       !(record->flags & (RECORD_SCRUBBED | RECORD_SUBSTITUTED)) &&
	       record_from_host(record->origin, &host) == 0 && host.host.ino == record->host.ino &&
	       host.mode == source->mode && record_same_content(source->store, record, &host) == 1;
}

/* The path of a file that @swap can be another name of, or NULL. */
static char *find_link(struct staging *staging, const struct swap *swap)
{
	const struct version *source = &swap->source;
	struct first_name *first = NULL;

	if (S_ISDIR(source->mode) || source->bytes)
		return NULL;
	if (source->record->nlink > 1 && source->record->id && source->mode == source->record->mode) {
		HASH_FIND(hh, staging->first_names, &source->record->id, sizeof(int64_t), first);
		if (first)
			return staged_path(staging->swaps, first->swap);
		first = &staging->room[HASH_COUNT(staging->first_names)];
		*first = (struct first_name){ source->record->id, swap };
		HASH_ADD(hh, staging->first_names, node, sizeof(int64_t), first);
	}

	if (swap->xattrs)
		return NULL;

	/* A link leaves the file with a second name, among those kept for undo. */
	const bool prefers_link =
		!source->store || source->record->nlink > 1 || source->record->size > COPY_LIMIT;
	return (prefers_link && is_on_host(source)) || is_link_to_host(source)
		       ? xstrdup(source->record->origin)
		       : NULL;
}

/* The host's file whose owner and attributes the new one takes: the one it replaces, or the one it was. */
static const char *find_model(const struct swap *swap)
{
	const struct record *record = swap->source.record;

	if (swap->source.store && S_ISREG(swap->old.mode) && S_ISREG(swap->new.mode))
		return swap->path;
	return record && record->origin && !streq(record->origin, swap->path) ? record->origin : NULL;
}

static int stage(struct staging *staging, struct swap *swap, const char *staged_file)
{
	auto_free char *other = find_link(staging, swap);
	int folder = cursor_beside(&staging->cursor, staged_file);
	struct stat st = { 0 };
	int r = 0;

	if (folder < 0)
		return folder;
	if (!other || linkat(cursor_beside(&staging->link_cursor, other), path_name(other), folder,
			     path_name(staged_file), 0) < 0)
		r = make_from(&staging->cursor, staged_file, &swap->source, find_model(swap), swap->touch)
			    ?: set_xattrs(staged_file, swap->xattrs,
					  S_ISDIR(swap->new.mode) ? S_IRWXU : swap->new.mode);
	if (r == 0)
		r = or_errno(fstatat(folder, path_name(staged_file), &st, AT_SYMLINK_NOFOLLOW));
	if (r < 0)
		return r;
	/* Some file systems have modes of their own. */
	swap->new = (struct file_state){ S_ISDIR(st.st_mode) ? swap->new.mode : st.st_mode,
					 (int64_t)st.st_ino,
					 st.st_size,
					 time_to_ns(st.st_mtim),
					 digest_of(folder, path_name(staged_file), &st),
					 (int64_t)st.st_dev };
	return swap->in_place ? mounted_stage(staging->swaps, swap, &staging->cursor) : 0;
}

static bool needs_staging(const struct swap *swap)
{
	return swap->new.mode && (swap->kind == SWAP_EXCHANGE || swap->kind == SWAP_INSIDE);
}

static int close_new_folder(struct staging *staging, const struct swap *swap, const char *staged_file)
{
	int folder = cursor_beside(&staging->cursor, staged_file);
	int r = folder < 0 ? folder : set_times(folder, path_name(staged_file), swap->source.record);

	return r < 0 ? r : set_mode(staged_file, swap->new.mode);
}

static int cannot_stage(int error, const struct swap *swap)
{
	if (error != -ESTALE)
		return fail_errno(error, "cannot write '%s'", swap->path);

	int r = fail(-EDECISION,
		     "cannot write '%s': the session has no copy of '%s', which you have changed since",
		     swap->path, swap->source.record->origin);
	hint("leave it out with --exclude, or drop the change with 'cowl discard'");
	return r;
}

int swaps_stage(struct swaps *swaps)
{
	auto_with(staging_free) struct staging staging = {
		swaps, CURSOR, CURSOR, .room = xresize(NULL, swaps->count + 1, sizeof(struct first_name))
	};
	auto_progress struct progress progress = { "Writing files", swaps->count };
	int r = open_folders(swaps);

	for (size_t i = 0; r == 0 && i < swaps->count; i++) {
		struct swap *swap = &swaps->items[i];
		auto_free char *staged_file = staged_path(swaps, swap);

		if (swaps_interrupted)
			return fail(-EINTR, "interrupted");
		if (needs_staging(swap) && (r = stage(&staging, swap, staged_file)) < 0)
			return cannot_stage(r, swap);
		if (swap->kind == SWAP_FILE_MODE) {
			swap->new = swap->old;
			swap->new.mode = swap->source.mode;
		}
		progress_advance(&progress, 1);
	}
	for (size_t i = swaps->count; r == 0 && i-- > 0;) {
		const struct swap *swap = &swaps->items[i];
		auto_free char *staged_file = staged_path(swaps, swap);

		if (needs_staging(swap) && S_ISDIR(swap->new.mode) &&
		    (r = close_new_folder(&staging, swap, staged_file)) < 0)
			return cannot_stage(r, swap);
	}
	return r;
}
