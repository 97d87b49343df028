#include "tools/transaction/staged_files.h"

#include <sys/param.h>

#include "lib/base/clock.h"
#include "lib/base/error.h"
#include "lib/base/io.h"
#include "lib/base/path.h"

/* A larger file is known by its inode, size and time alone. */
#define DIGEST_LIMIT (16L * 1024 * 1024)

int cursor_beside(struct cursor *cursor, const char *path)
{
	auto_free char *folder = path_parent(path);

	if (cursor->fd < 0 || !streq(cursor->folder, folder)) {
		cursor_close(cursor);
		cursor->fd = open_without_links(folder, O_PATH | O_DIRECTORY);
		cursor->folder = take(folder);
	}
	return cursor->fd;
}

void cursor_close(struct cursor *cursor)
{
	free_pointer(&cursor->folder);
	close_fd(&cursor->fd);
}

struct staged_name staged_name(const struct swaps *swaps, size_t top)
{
	struct staged_name name;

	snprintf(name.text, sizeof(name.text), ".cowl-%.30s-%zu", swaps->id, top);
	return name;
}

char *staged_path(const struct swaps *swaps, const struct swap *swap)
{
	const char *top = swaps->items[swap->top].path;

	return xformat("%.*s%s%s", (int)(path_name(top) - top), top, staged_name(swaps, swap->top).text,
		       swap->path + strlen(top));
}

char *swap_kept_path(const struct swaps *swaps, const struct swap *swap, const char *keep)
{
	return xformat("%s/%zu%s", keep, swap->top, swap->path + strlen(swaps->items[swap->top].path));
}

size_t swaps_end_of(const struct swaps *swaps, size_t first)
{
	size_t end = first + 1;

	while (end < swaps->count && path_below(swaps->items[end].path, swaps->items[first].path))
		end++;
	return end;
}

struct file_state state_of(const struct record *record)
{
	return (struct file_state){ record->mode, record->host.ino, record->host.size, record->host.mtime,
				    .dev = record->id ? 0 : record->host.dev };
}

bool state_is_file(const struct file_state *state, const struct stat *st)
{
	if (S_ISDIR(st->st_mode) || S_ISDIR(state->mode))
		return S_ISDIR(st->st_mode) && S_ISDIR(state->mode);
	return state->mode && state->ino == (int64_t)st->st_ino &&
	       (!state->dev || state->dev == (int64_t)st->st_dev);
}

bool state_matches(const struct file_state *state, const struct stat *st)
{
	if (S_ISDIR(st->st_mode))
		return S_ISDIR(state->mode);
	return state->mode == st->st_mode && state_is_file(state, st) && state->size == st->st_size &&
	       state->mtime == time_to_ns(st->st_mtim);
}

/* It tells a user's edit from no edit, and need not stand up to an attack. */
static uint64_t digest_bytes(uint64_t digest, const char *bytes, size_t length)
{
	for (size_t at = 0; at < length; at += sizeof(uint64_t)) {
		uint64_t word = 0;

		memcpy(&word, bytes + at, MIN(sizeof(word), length - at));
		digest = (digest ^ word) * UINT64_C(0x9e3779b97f4a7c15);
		digest ^= digest >> 32;
	}
	return digest;
}

uint64_t digest_of(int folder_fd, const char *name, const struct stat *st)
{
	auto_free char *target = NULL;
	uint64_t digest = st->st_size + 1;
	char chunk[32 * 1024];

	if (S_ISLNK(st->st_mode))
		return read_link(folder_fd, name, &target) < 0
			       ? 0
			       : digest_bytes(digest, target, strlen(target)) | 1;
	if (!S_ISREG(st->st_mode) || st->st_size > DIGEST_LIMIT)
		return 0;

	auto_close int fd = open_beneath(folder_fd, name, O_RDONLY | O_NONBLOCK, 0);
	for (off_t at = 0; at < st->st_size; at += sizeof(chunk)) {
		ssize_t length = pread_all(fd, chunk, MIN((off_t)sizeof(chunk), st->st_size - at), at);

		if (length < 0)
			return 0;
		digest = digest_bytes(digest, chunk, length);
	}
	return digest | 1;
}

int file_is_as(const char *path, const struct file_state *state)
{
	auto_cursor struct cursor cursor = CURSOR;
	int folder = cursor_beside(&cursor, path);
	struct stat st;
	int r = folder < 0 ? folder : or_errno(fstatat(folder, path_name(path), &st, AT_SYMLINK_NOFOLLOW));

	if (r == -ENOENT || r == -ENOTDIR || r == -ELOOP)
		return !state->mode;
	if (r < 0)
		return fail_errno(r, "cannot look at '%s'", path);
	if (!state->digest || S_ISDIR(st.st_mode))
		return state_matches(state, &st);
	return st.st_mode == state->mode && digest_of(folder, path_name(path), &st) == state->digest;
}

int set_mode(const char *path, uint32_t mode)
{
	auto_cursor struct cursor cursor = CURSOR;
	int folder = cursor_beside(&cursor, path);

	return folder < 0 ? folder
			  : or_errno(fchmodat(folder, path_name(path), mode & 07777, AT_SYMLINK_NOFOLLOW));
}

int open_folders(const struct swaps *swaps)
{
	for (size_t i = 0; i < swaps->count; i++) {
		const struct swap *swap = &swaps->items[i];
		bool is_closed = (swap->old.mode & swap->new.mode &S_IRWXU) != S_IRWXU;
		int r = swap->kind == SWAP_FOLDER_MODE && is_closed
				? set_mode(swap->path, swap->old.mode | S_IRWXU)
				: 0;

		if (r < 0 && r != -ENOENT)
			return fail_errno(r, "cannot write in '%s'", swap->path);
	}
	return 0;
}

int find_unlisted(const struct swaps *swaps, const struct swap *swap, const char *at, char **ret)
{
	auto_close int fd = open_without_links(at, O_PATH | O_DIRECTORY);
	auto_strings struct strings names = { 0 };
	int r = fd < 0 ? fd : list_folder(fd, ".", &names);

	*ret = NULL;
	for (size_t i = 0; r == 0 && i < names.count; i++) {
		auto_free char *path = path_join(swap->path, names.items[i]);

		if (!swaps_find(swaps, path)) {
			*ret = take(path);
			break;
		}
	}
	return r;
}
