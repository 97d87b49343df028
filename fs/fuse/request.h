/* What the handlers of FUSE requests share. */
#pragma once

#include "fs/fuse/scans.h"
#include "fs/fuse/server.h"
#include "fs/fuse/warmer.h"
#include "fs/fuse/watchers.h"

static inline struct server *server_of(fuse_req_t request)
{
	return fuse_req_userdata(request);
}

static inline struct tree *tree_of(fuse_req_t request)
{
	return server_of(request)->tree;
}

static inline struct node *node_of(fuse_req_t request, fuse_ino_t number)
{
	return number == FUSE_ROOT_ID ? tree_root(tree_of(request))
				      : (struct node *)(uintptr_t)number; // NOLINT(performance-no-int-to-ptr)
}

static inline bool is_for_watchers(fuse_req_t request)
{
	return watchers_is_thread(fuse_req_ctx(request)->pid);
}

/* Whether the daemon itself has sent it. */
static inline bool is_own(fuse_req_t request)
{
	return warmer_is_thread(fuse_req_ctx(request)->pid);
}

static inline int64_t author(fuse_req_t request, enum activity activity)
{
	scan_note_other_work();
	return command_of(server_of(request)->commands, fuse_req_ctx(request)->pid, activity);
}

static inline void reply_status(fuse_req_t request, int result)
{
	/* The kernel takes ENOSYS to mean "never", and knows none of cowl's own codes. */
	fuse_reply_err(request, result == -ENOSYS || result < -EHWPOISON ? EIO : -result);
}

/* data_handlers.c */
void on_read(fuse_req_t request, fuse_ino_t number, size_t length, off_t offset, struct fuse_file_info *file);
void on_write(fuse_req_t request, fuse_ino_t number, const char *bytes, size_t length, off_t offset,
	      struct fuse_file_info *file);
void on_fallocate(fuse_req_t request, fuse_ino_t number, int mode, off_t offset, off_t length,
		  struct fuse_file_info *file);
void on_lseek(fuse_req_t request, fuse_ino_t number, off_t offset, int whence, struct fuse_file_info *file);
void on_fsync(fuse_req_t request, fuse_ino_t number, int data_only, struct fuse_file_info *file);

/* xattr_handlers.c */
void on_getxattr(fuse_req_t request, fuse_ino_t number, const char *name, size_t size);
void on_listxattr(fuse_req_t request, fuse_ino_t number, size_t size);
void on_setxattr(fuse_req_t request, fuse_ino_t number, const char *name, const char *value, size_t size,
		 int flags);
void on_removexattr(fuse_req_t request, fuse_ino_t number, const char *name);
