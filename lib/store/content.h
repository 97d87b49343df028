/* Reads and writes the bytes of the session's files, for the daemon, the editor and export. A file in
 * content/ is either one content from its first byte on, or a pack, to which small files and the writes of
 * layers are appended. Bytes that history refers to are sealed, and are never written again. */
#pragma once

#include "lib/store/db.h"

/* Content up to this size may lie in a pack. */
#define CONTENT_SMALL (64 * 1024L)
/* The unit in which a disk gives space and takes it back. */
#define CONTENT_BLOCK 4096L

/* A run of bytes that lie together. */
struct piece {
	/* Held; NULL for zeros. What lies past its end is zeros too. */
	struct open_file *file;
	int64_t offset;
	int64_t length;
};

void piece_release(struct piece *piece);
#define auto_piece auto_with(piece_release)

/* Opens and holds the content file @number. Here and below, -ESTALE means that the host changed a file before
 * its deferred copy was made. */
int content_open(struct store *store, int64_t number, struct open_file **ret);
/* Whether what was just read through the descriptor of @file, which may be NULL, is right. */
int content_check_read(const struct open_file *file);
/* The piece of @content that starts at @offset, cut to at most @length bytes. */
int content_piece(struct store *store, const struct content *content, int64_t offset, int64_t length,
		  struct piece *ret);
/* Needs no lock while the piece is held. */
int piece_read(const struct piece *piece, void *bytes);
int content_read(struct store *store, const struct content *content, void *bytes, size_t length,
		 off_t offset);
/* Writes @content into the empty file @fd, which may end up shorter if the content ends in a hole. */
int content_copy_to(struct store *store, const struct content *content, int fd);
/* For how many bytes from @offset on both are stored in the same place, and so need no comparing. */
int64_t content_shared(struct store *store, const struct content *a, const struct content *b, int64_t offset);
bool content_is_lost(struct store *store, const struct content *content);
/* lseek() with SEEK_DATA or SEEK_HOLE in a file of @size. */
off_t content_seek(struct store *store, const struct content *content, off_t size, off_t offset, int whence);
/* For st_blocks. */
int64_t content_blocks(struct store *store, const struct content *content);

/* All that follow are for the session's writer. */

/* Content that is being written. Bytes are sealed once a version in history has them. It may move to another
 * file, or become a layer, at any write. */
struct draft {
	struct content *content;
	/* How many of its first bytes are sealed. */
	int64_t *sealed;
	/* Bytes that are changed where they lie go to the overwrite log first. */
	bool logged;
};

/* How many bytes of a range a write would change where they lie now, as opposed to adding them anew. */
int64_t content_overwritten(struct store *store, struct draft draft, off_t offset, off_t length);
int content_write(struct store *store, struct draft draft, const void *bytes, size_t length, off_t offset);
/* Makes a range zeros, and a hole where it can. */
int content_punch(struct store *store, struct draft draft, off_t offset, off_t length);
/* Claims disk space for a range past the end, if that is where it will be written. Changes no byte. */
int content_reserve(struct store *store, struct draft draft, off_t offset, off_t length);
void content_cut(struct draft draft, off_t length);

/* A new, empty content file, held. Fill it through its descriptor, then call content_filled(). */
int content_create(struct store *store, struct open_file **ret);
int content_filled(struct store *store, struct open_file *file, int64_t length, struct content *ret);
/* Deletes a content file that no row refers to. */
void content_delete(struct store *store, int64_t number);
/* Packs @bytes, of which there are at most CONTENT_SMALL. */
int content_add_bytes(struct store *store, const void *bytes, int64_t length, struct content *ret);
/* Stores the first @length bytes of @fd. */
int content_add_file(struct store *store, int fd, int64_t length, struct content *ret);
/* Stores the host's @path, open as @fd, without reading it: as a clone if the disk can, else as a deferred
 * copy, which the caller has to get finished. Only then is @ret_source not NULL. */
int content_add_at_once(struct store *store, int fd, const char *path, int64_t length, struct content *ret,
			struct copy_source **ret_source);
/* Stores the host file @fd, which never changes, by giving it one more name. */
int content_add_link(struct store *store, int fd, int64_t length, struct content *ret);

/* Syncs what a store's @unsynced named. Safe to call beside other calls on the store. */
int content_sync(int content_fd, const struct unsynced *unsynced);
/* The disk space that content/ takes. */
int64_t content_disk_use(const struct store *store);
