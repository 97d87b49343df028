/* The FUSE requests for extended attributes. */
#include "fs/fuse/request.h"

/* With a @size of 0 the caller asks only how much there is. */
static void reply_bytes(fuse_req_t request, int result, const struct buf *bytes, size_t size)
{
	if (result < 0 || (size && bytes->length > size))
		reply_status(request, result ?: -ERANGE);
	else if (size)
		fuse_reply_buf(request, bytes->data, bytes->length);
	else
		fuse_reply_xattr(request, bytes->length);
}

void on_getxattr(fuse_req_t request, fuse_ino_t number, const char *name, size_t size)
{
	auto_buf struct buf value = { 0 };
	struct tree *tree = tree_lock(tree_of(request));
	int r = tree_get_xattr(node_of(request, number), name, &value);

	tree_unlock(&tree);
	reply_bytes(request, r, &value, size);
}

void on_listxattr(fuse_req_t request, fuse_ino_t number, size_t size)
{
	auto_buf struct buf names = { 0 };
	struct tree *tree = tree_lock(tree_of(request));
	int r = tree_list_xattrs(node_of(request, number), &names);

	tree_unlock(&tree);
	reply_bytes(request, r, &names, size);
}

void on_setxattr(fuse_req_t request, fuse_ino_t number, const char *name, const char *value, size_t size,
		 int flags)
{
	int64_t command = author(request, ACTIVITY_WORKING);
	struct tree *tree = tree_lock(tree_of(request));
	int r = tree_set_xattr(node_of(request, number), name, value, size, flags, command);

	tree_unlock(&tree);
	reply_status(request, r);
}

void on_removexattr(fuse_req_t request, fuse_ino_t number, const char *name)
{
	on_setxattr(request, number, name, NULL, 0, 0);
}
