/* What the handlers of FUSE requests share. */
#pragma once

#include "fs/fuse/scans.h"
#include "fs/fuse/server.h"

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

/* xattr_handlers.c */
void on_getxattr(fuse_req_t request, fuse_ino_t number, const char *name, size_t size);
void on_listxattr(fuse_req_t request, fuse_ino_t number, size_t size);
void on_setxattr(fuse_req_t request, fuse_ino_t number, const char *name, const char *value, size_t size,
		 int flags);
void on_removexattr(fuse_req_t request, fuse_ino_t number, const char *name);
