/* Names, states and small steps on the host's files, shared by the files that implement swaps.h. These
 * describe nothing. */
#pragma once

#include "tools/transaction/swaps.h"

/* Keeps open the folder that was last worked in. Start it as CURSOR. */
struct cursor {
	char *folder;
	int fd;
};

#define CURSOR                                                                                               \
	{                                                                                                    \
		NULL, -EBADF                                                                                 \
	}
#define auto_cursor auto_with(cursor_close)

/* Returns a descriptor, which the cursor owns, for the folder that holds @path. */
int cursor_beside(struct cursor *cursor, const char *path);
void cursor_close(struct cursor *cursor);

struct staged_name {
	char text[64];
};

struct staged_name staged_name(const struct swaps *swaps, size_t top);
/* Where @swap lies while it is in its staged file. */
never_null char *staged_path(const struct swaps *swaps, const struct swap *swap);
/* The number of the first swap after @first that does not lie below it. */
size_t swaps_end_of(const struct swaps *swaps, size_t first);

struct file_state state_of(const struct record *record);
/* The same inode. Any folder will do for a folder, since a folder is never exchanged with another. */
bool state_is_file(const struct file_state *state, const struct stat *st);
/* That, and not written to. */
bool state_matches(const struct file_state *state, const struct stat *st);
uint64_t digest_of(int folder_fd, const char *name, const struct stat *st);

/* Makes the new file, link or folder @path from @source, with the owner and attributes of the host's @model
 * unless that is NULL. A folder is left writable. */
int make_from(struct cursor *cursor, const char *path, const struct version *source, const char *model,
	      bool touch);
/* Moves the entries of the folder @from into @to, which is made if need be, and removes @from. After a
 * failure each entry is in one of the two, and moving the other way brings them together again. */
int move_folder(const char *from, const char *to);
int set_mode(const char *path, uint32_t mode);
/* @mode is the one that @path has. */
int set_xattrs(const char *path, const json_t *changes, uint32_t mode);
/* Lets the user write in the folders that stay. */
int open_folders(const struct swaps *swaps);
/* The first thing in the host's folder @at, standing for @swap's, that is not among @swaps; or NULL. */
int find_unlisted(const struct swaps *swaps, const struct swap *swap, const char *at, char **ret);

bool is_mount_point(const char *path);
/* Fails, saying that the mount point @path cannot be removed. */
int mounted_refuse(const char *path);

/* The steps for a file that is written in place. Only the first describes its failure, and it sets
 * @in_place. Staging follows that of the new file. -EEXIST means that the user has changed the file. */
int mounted_plan(struct swap *swap);
int mounted_stage(const struct swaps *swaps, const struct swap *swap, struct cursor *cursor);
int mounted_write(const struct swaps *swaps, const struct swap *swap, int folder);
int mounted_reverse(const struct swaps *swaps, const struct swap *swap, int folder, const char *keep);
void mounted_clear(const struct swaps *swaps, const struct swap *swap, int folder);
