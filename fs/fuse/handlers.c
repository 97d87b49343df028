/* FUSE requests, turned into calls on the tree. OPEN, OPENDIR, CREATE and FLUSH are answered
 * with ENOSYS, after which the kernel stops sending them and serves what it has cached by itself. */
#include "fs/fuse/consent.h"
#include "fs/fuse/pool.h"
#include "fs/fuse/request.h"

fuse_ino_t node_to_fuse(const struct tree *tree, const struct node *node)
{
	return node == tree_root(tree) ? FUSE_ROOT_ID : (uintptr_t)node;
}

/* Counts as a lookup, which only a FORGET takes back. */
static struct fuse_entry_param describe_entry(struct node *parent, struct node *node)
{
	struct fuse_entry_param entry = {
		.ino = (uintptr_t)node,
		.attr_timeout = node_timeout(node),
		.entry_timeout = folder_timeout(parent),
	};

	node_stat(node, &entry.attr);
	node_count_lookup(node);
	return entry;
}

static void reply_entry(fuse_req_t request, int result, const struct fuse_entry_param *entry)
{
	struct tree *tree = tree_of(request);
	struct node *node = result == 0 && entry->ino ? node_of(request, entry->ino) : NULL;

	if (result < 0) {
		reply_status(request, result);
	} else if (fuse_reply_entry(request, entry) < 0 && node) {
		with_lock(tree);

		node_forget(node, 1);
	}
}

/* handshake.c has answered INIT, and the kernel ignores libfuse's second answer. Should a kernel ever heed
 * it, it must not turn on more than the first did. */
static void on_init(void *server, struct fuse_conn_info *connection)
{
	connection->want = connection->capable & FUSE_CAP_READDIRPLUS;
}

static int look_up(fuse_req_t request, struct node *parent, const char *name, bool just_listed,
		   struct fuse_entry_param *ret, const char **ret_rule)
{
	with_lock(tree_of(request));
	struct node *faked;

	/* With no time to live, so that nobody else is given it. */
	if (is_for_watchers(request) && watchers_fake_lookup(parent, name, &faked)) {
		*ret = faked ? describe_entry(parent, faked) : (struct fuse_entry_param){ 0 };
		ret->entry_timeout = 0;
		return 0;
	}

	/* A moment later, the kernel would have answered from the listing itself. */
	auto_node struct node *node = just_listed ? tree_cached_child(parent, name) : NULL;
	int r = node ? 0 : tree_lookup(parent, name, &node, ret_rule);
	if (r == 0 && is_own(request) && !is_for_watchers(request) && node_may_get_event(node))
		return -EAGAIN;
	if (r == 0)
		*ret = describe_entry(parent, node);
	else if (r == -ENOENT)
		*ret = (struct fuse_entry_param){ .entry_timeout = folder_timeout(parent) };
	return r == -ENOENT ? 0 : r;
}

void answer_lookup(fuse_req_t request, struct node *parent, const char *name, bool just_listed)
{
	struct fuse_entry_param entry = { 0 };
	const char *rule = NULL;
	int r = look_up(request, parent, name, just_listed, &entry, &rule);

	if (S_ISREG(entry.attr.st_mode) && !is_own(request))
		scan_note_file(tree_of(request), parent);
	if (rule && !is_own(request)) {
		int64_t command = author(request, ACTIVITY_OPENING);
		with_lock(tree_of(request));

		tree_journal_denial(parent, name, rule, "read", command);
	}
	reply_entry(request, r, &entry);
}

static void on_lookup(fuse_req_t request, fuse_ino_t parent, const char *name)
{
	if (is_own(request) || !scan_puts_off(request, node_of(request, parent), name))
		answer_lookup(request, node_of(request, parent), name, false);
}

static void on_forget_many(fuse_req_t request, size_t count, struct fuse_forget_data *forgotten)
{
	with_lock(tree_of(request));

	for (size_t i = 0; i < count; i++)
		node_forget(node_of(request, forgotten[i].ino), forgotten[i].nlookup);
	fuse_reply_none(request);
}

static void on_forget(fuse_req_t request, fuse_ino_t number, uint64_t lookups)
{
	on_forget_many(request, 1, &(struct fuse_forget_data){ number, lookups });
}

static void on_getattr(fuse_req_t request, fuse_ino_t number, struct fuse_file_info *file)
{
	struct node *node = node_of(request, number);
	struct tree *tree = tree_lock(tree_of(request));
	bool listing_outdated = tree_revalidate(node);
	double timeout = node_timeout(node);
	struct stat st;

	node_stat(node, &st);
	node_set_distrusted(node, false);
	tree_unlock(&tree);
	/* The listing is invalidated before the reply, or a readdir() that follows at once would come from
	 * the cache. */
	if (listing_outdated) {
		pool_about_to_wait();
		fuse_lowlevel_notify_inval_inode(server_of(request)->fuse, number, 0, 0);
	}
	fuse_reply_attr(request, &st, timeout);
}

static struct timespec time_wanted(int changes, int set, int set_to_now, struct timespec time)
{
	if (changes & set_to_now)
		return (struct timespec){ .tv_nsec = UTIME_NOW };
	return changes & set ? time : (struct timespec){ .tv_nsec = UTIME_OMIT };
}

static int change_attributes(struct node *node, const struct stat *wanted, int changes, int64_t command)
{
	struct attributes attributes = {
		changes & FUSE_SET_ATTR_MODE ? (int)(wanted->st_mode & 07777) : -1,
		time_wanted(changes, FUSE_SET_ATTR_ATIME, FUSE_SET_ATTR_ATIME_NOW, wanted->st_atim),
		time_wanted(changes, FUSE_SET_ATTR_MTIME, FUSE_SET_ATTR_MTIME_NOW, wanted->st_mtim),
		/* Before a write to a setuid file the kernel sends a request that sets nothing. */
		!changes || changes & (FUSE_SET_ATTR_UID | FUSE_SET_ATTR_GID),
	};

	if ((changes & FUSE_SET_ATTR_UID && wanted->st_uid != getuid()) ||
	    (changes & FUSE_SET_ATTR_GID && wanted->st_gid != getgid()))
		return -EPERM;
	if (!(changes & FUSE_SET_ATTR_SIZE))
		return tree_set_attributes(node, &attributes, command);

	/* Truncating moves the times by itself, and drops a setuid bit. */
	return tree_truncate(node, wanted->st_size, command);
}

static void on_setattr(fuse_req_t request, fuse_ino_t number, struct stat *wanted, int changes,
		       struct fuse_file_info *file)
{
	if (is_for_watchers(request)) {
		on_getattr(request, number, file);
		return;
	}

	const bool resizes = changes & FUSE_SET_ATTR_SIZE;
	int64_t command = author(request, resizes && !wanted->st_size ? ACTIVITY_OPENING : ACTIVITY_WORKING);
	struct node *node = node_of(request, number);
	struct tree *tree = tree_lock(tree_of(request));
	struct stat st;

	int r = resizes && wanted->st_size
			? obtain_consent(server_of(request), node, fuse_req_ctx(request)->pid)
			: 0;
	if (r == 0)
		r = change_attributes(node, wanted, changes, command);

	double timeout = node_timeout(node);
	node_stat(node, &st);
	tree_unlock(&tree);
	if (r < 0)
		reply_status(request, r);
	else
		fuse_reply_attr(request, &st, timeout);
}

/* The kernel does not say whether it reads a link in order to follow it. */
static void journal_link_out(fuse_req_t request, struct node *link)
{
	struct tree *tree = tree_lock(tree_of(request));
	auto_free char *rule = link_denial_rule(link);

	tree_unlock(&tree);
	if (rule) {
		int64_t command = author(request, ACTIVITY_OPENING);
		with_lock(tree_of(request));

		tree_journal_denial(link, "", rule, "read", command);
	}
}

static void on_readlink(fuse_req_t request, fuse_ino_t number)
{
	journal_link_out(request, node_of(request, number));

	with_lock(tree_of(request));
	const char *target = node_link_target(node_of(request, number));

	if (target)
		fuse_reply_readlink(request, target);
	else
		fuse_reply_err(request, EINVAL);
}

static void make(fuse_req_t request, fuse_ino_t parent, const char *name, mode_t mode, const char *target)
{
	const bool exists = is_for_watchers(request);
	int64_t command = exists ? 0 : author(request, S_ISREG(mode) ? ACTIVITY_OPENING : ACTIVITY_WORKING);
	struct tree *tree = tree_lock(tree_of(request));
	struct fuse_entry_param entry = { 0 };
	struct node *node = NULL;
	const char *rule;

	int r = exists ? tree_lookup(node_of(request, parent), name, &node, &rule)
		       : tree_make(node_of(request, parent), name, mode, target, command, &node);
	if (r == 0)
		entry = describe_entry(node_of(request, parent), node);
	node_unpin(&node);
	tree_unlock(&tree);
	/* EEXIST here means that the host has made a name that the kernel has cached as absent. ESTALE makes
	 * the kernel look it up again and repeat the call. */
	reply_entry(request, r == -EEXIST ? -ESTALE : r, &entry);
}

static void on_mknod(fuse_req_t request, fuse_ino_t parent, const char *name, mode_t mode, dev_t device)
{
	make(request, parent, name, mode, NULL);
}

static void on_mkdir(fuse_req_t request, fuse_ino_t parent, const char *name, mode_t mode)
{
	make(request, parent, name, S_IFDIR | (mode & 07777), NULL);
}

static void on_symlink(fuse_req_t request, const char *target, fuse_ino_t parent, const char *name)
{
	make(request, parent, name, S_IFLNK | 0777, target);
}

/* pool.c passes TMPFILE off as a CREATE, which has the same form, since libfuse 3.14 does not know it. */
static void on_create(fuse_req_t request, fuse_ino_t parent, const char *name, mode_t mode,
		      struct fuse_file_info *file)
{
	if ((file->flags & O_TMPFILE) != O_TMPFILE) {
		fuse_reply_err(request, ENOSYS);
		return;
	}

	int64_t command = author(request, ACTIVITY_OPENING);
	with_lock(tree_of(request));
	auto_node struct node *node = NULL;

	int r = tree_make_unnamed(node_of(request, parent), mode, command, &node);
	if (r < 0) {
		reply_status(request, r);
		return;
	}

	const struct fuse_entry_param entry = describe_entry(node_of(request, parent), node);
	if (fuse_reply_create(request, &entry, &(struct fuse_file_info){ .keep_cache = 1 }) < 0)
		node_forget(node, 1);
}

static void on_link(fuse_req_t request, fuse_ino_t number, fuse_ino_t parent, const char *name)
{
	int64_t command = author(request, ACTIVITY_WORKING);
	struct tree *tree = tree_lock(tree_of(request));
	struct fuse_entry_param entry = { 0 };

	int r = tree_link(node_of(request, number), node_of(request, parent), name, command);
	if (r == 0)
		entry = describe_entry(node_of(request, parent), node_of(request, number));
	tree_unlock(&tree);
	reply_entry(request, r, &entry);
}

static bool answer_for_watchers(fuse_req_t request, bool is_rename)
{
	if (!is_for_watchers(request))
		return false;

	with_lock(tree_of(request));
	reply_status(request, watchers_removal_result(is_rename));
	return true;
}

static void remove_name(fuse_req_t request, fuse_ino_t parent, const char *name, bool folder)
{
	if (answer_for_watchers(request, false))
		return;

	int64_t command = author(request, ACTIVITY_WORKING);
	struct tree *tree = tree_lock(tree_of(request));
	int r = tree_remove(node_of(request, parent), name, folder, command);

	tree_unlock(&tree);
	reply_status(request, r);
}

static void on_unlink(fuse_req_t request, fuse_ino_t parent, const char *name)
{
	remove_name(request, parent, name, false);
}

static void on_rmdir(fuse_req_t request, fuse_ino_t parent, const char *name)
{
	remove_name(request, parent, name, true);
}

static void on_rename(fuse_req_t request, fuse_ino_t parent, const char *name, fuse_ino_t new_parent,
		      const char *new_name, unsigned flags)
{
	if (answer_for_watchers(request, true))
		return;

	int64_t command = author(request, ACTIVITY_WORKING);
	struct tree *tree = tree_lock(tree_of(request));
	int r = tree_rename(node_of(request, parent), name, node_of(request, new_parent), new_name, flags,
			    command);

	tree_unlock(&tree);
	reply_status(request, r);
}

static void on_open(fuse_req_t request, fuse_ino_t number, struct fuse_file_info *file)
{
	fuse_reply_err(request, ENOSYS);
}

struct page {
	fuse_req_t request;
	struct node *folder;
	char *bytes;
	size_t size;
	size_t used;
};

static bool add_to_page(const char *name, struct node *node, int64_t cookie, void *context)
{
	struct page *page = context;
	struct fuse_entry_param entry = { 0 };
	size_t needed = fuse_add_direntry_plus(page->request, NULL, 0, name, NULL, 0);

	if (needed > page->size - page->used)
		return false;
	/* The kernel counts no lookup for the first two, nor for an entry without a node. */
	if (streq(name, ".") || streq(name, "..") || (is_own(page->request) && node_may_get_event(node)))
		node_stat(node, &entry.attr);
	else
		entry = describe_entry(page->folder, node);
	page->used +=
		fuse_add_direntry_plus(page->request, page->bytes + page->used, needed, name, &entry, cookie);
	return true;
}

static void on_readdirplus(fuse_req_t request, fuse_ino_t number, size_t size, off_t cookie,
			   struct fuse_file_info *file)
{
	const bool for_warmer = is_own(request);
	auto_free char *bytes = xresize(NULL, size, 1);
	struct page page = { request, node_of(request, number), bytes, size };
	struct tree *tree = tree_lock(tree_of(request));
	int r = 0;

	if (cookie == COOKIE_OF_DISTRUSTED && for_warmer)
		tree_list_distrusted(page.folder, add_to_page, &page);
	else
		r = tree_list(page.folder, cookie, add_to_page, &page);
	tree_unlock(&tree);
	if (r < 0 && !page.used)
		reply_status(request, r);
	else
		fuse_reply_buf(request, bytes, page.used);
	scan_note_listing(page.folder, for_warmer);
}

static void on_statfs(fuse_req_t request, fuse_ino_t number)
{
	with_lock(tree_of(request));
	struct statvfs fs;
	int r = tree_statfs(tree_of(request), &fs);

	if (r < 0)
		reply_status(request, r);
	else
		fuse_reply_statfs(request, &fs);
}

const struct fuse_lowlevel_ops server_operations = {
	.init = on_init,
	.lookup = on_lookup,
	.forget = on_forget,
	.forget_multi = on_forget_many,
	.getattr = on_getattr,
	.setattr = on_setattr,
	.readlink = on_readlink,
	.mknod = on_mknod,
	.mkdir = on_mkdir,
	.symlink = on_symlink,
	.create = on_create,
	.link = on_link,
	.unlink = on_unlink,
	.rmdir = on_rmdir,
	.rename = on_rename,
	.open = on_open,
	.opendir = on_open,
	.read = on_read,
	.write = on_write,
	.fallocate = on_fallocate,
	.lseek = on_lseek,
	.fsync = on_fsync,
	.fsyncdir = on_fsync,
	.readdirplus = on_readdirplus,
	.statfs = on_statfs,
	.getxattr = on_getxattr,
	.listxattr = on_listxattr,
	.setxattr = on_setxattr,
	.removexattr = on_removexattr,
};
