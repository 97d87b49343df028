/* The operations on extended attributes. Only the "user." namespace exists. */
#include <sys/param.h>
#include <sys/xattr.h>

#include "fs/tree/batch.h"
#include "fs/tree/copy_up.h"
#include "fs/tree/quota.h"
#include "fs/tree/rules.h"
#include "fs/tree/share.h"
#include "fs/tree/space.h"
#include "lib/store/xattrs.h"

/* What ext4 has room for, so that apply can store all that the jail could set. */
#define BYTES_PER_FILE 4060
#define BYTES_PER_NAME 16

/* What the jail may not read as it is on the host does not show its attributes either. */
static json_t *read_host(struct node *node)
{
	const bool shows = node->access != ACCESS_UNREADABLE && !node_needs_consent(node) &&
			   !(node->record.flags & (RECORD_SCRUBBED | RECORD_SUBSTITUTED)) &&
			   (node->folder ? !node->folder->made_up : S_ISREG(node->record.mode)) &&
			   (node->record.origin || node->record.flags & RECORD_ON_HOST);
	auto_free char *path = shows ? node_origin(node) : NULL;

	if (!path)
		return xattrs_on_host(NULL);
	tree_unlock_for_io(node->tree, node);
	json_t *set = xattrs_on_host(path);
	tree_lock(node->tree);
	return set;
}

static int read_shown(struct node *node, json_t **ret)
{
	auto_json json_t *set = read_host(node);
	auto_json json_t *changes = NULL;

	if (xattrs_read(node->tree->store, &node->record, &changes) < 0)
		return -EIO;
	xattrs_overlay(set, changes);
	*ret = take(set);
	return 0;
}

int tree_get_xattr(struct node *node, const char *name, struct buf *out)
{
	/* With this answer, programs such as ls stop asking about the next file. */
	if (!after_prefix(name, XATTR_NAMESPACE))
		return -EOPNOTSUPP;

	auto_free char *key = xattr_encode(name, strlen(name));
	auto_json json_t *set = NULL;
	int r = read_shown(node, &set);
	if (r < 0 || !json_get_string(set, key))
		return r < 0 ? r : -ENODATA;
	xattr_decode(json_get_string(set, key), out);
	return 0;
}

int tree_list_xattrs(struct node *node, struct buf *out)
{
	auto_json json_t *set = NULL;
	const char *key;
	const json_t *value;
	int r = read_shown(node, &set);

	json_object_foreach(set, key, value) {
		xattr_decode(key, out);
		buf_putc(out, '\0');
	}
	return r;
}

static size_t room_taken(json_t *set)
{
	size_t total = 0;
	const char *key;
	const json_t *value;

	json_object_foreach(set, key, value) {
		auto_buf struct buf name = { 0 };
		auto_buf struct buf bytes = { 0 };

		xattr_decode(key + strlen(XATTR_NAMESPACE), &name);
		xattr_decode(json_string_value(value), &bytes);
		total += BYTES_PER_NAME + roundup(name.length, 4) + roundup(bytes.length, 4);
	}
	return total;
}

/* @change has one key. Gives all of the session's changes with it, after the checks of setxattr(). */
static int add_change(struct node *node, json_t *host, json_t *change, int flags, json_t **ret)
{
	const char *key = json_object_iter_key(json_object_iter(change));
	const bool removes = json_is_null(json_object_get(change, key));
	auto_json json_t *shown = json_copy(host);
	auto_json json_t *changes = NULL;

	if (xattrs_read(node->tree->store, &node->record, &changes) < 0)
		return -EIO;
	xattrs_overlay(shown, changes);
	if (json_object_get(shown, key) ? flags & XATTR_CREATE : flags & XATTR_REPLACE || removes)
		return json_object_get(shown, key) ? -EEXIST : -ENODATA;
	xattrs_overlay(shown, change);
	if (!removes && room_taken(shown) > BYTES_PER_FILE)
		return -ENOSPC;
	if (removes && !json_object_get(host, key))
		json_object_del(changes, key);
	else
		json_object_update(changes, change);
	*ret = take(changes);
	return 0;
}

static int store_changes(struct node *node, const char *name, const json_t *changes, struct host_copy *copy,
			 int64_t command)
{
	auto_free char *path = node->gone ? NULL : node_path(node, "");
	struct content stored;

	int r = space_check(node->tree, xattrs_store(node->tree->store, changes, &stored));
	if (r < 0)
		return r;
	if (!node->gone)
		tree_journal(node->tree,
			     &(struct journal_entry){
				     .op = OP_ATTR, .command = command, .path = path, .detail = name });
	if (node->folder)
		folder_take_over(node);
	else
		node_begin_change(node, copy);
	if (path)
		journal_set_node(node);
	node->record.xattrs = stored;
	node->record.ctime = clock_ns(CLOCK_REALTIME);
	return 0;
}

int tree_set_xattr(struct node *node, const char *name, const void *value, size_t size, int flags,
		   int64_t command)
{
	auto_host_copy struct host_copy copy = { 0 };
	auto_json json_t *changes = NULL;

	if (!after_prefix(name, XATTR_NAMESPACE))
		return -EOPNOTSUPP;
	if (streq(name, XATTR_NAMESPACE))
		return -EINVAL;
	if (node->access == ACCESS_SHARED)
		return share_set_xattr(node, name, value, size, flags, command);

	int r = check_node_writable(node, command) ?: quota_admit(node->tree, (int64_t)size);
	if (r < 0)
		return r;

	auto_free char *key = xattr_encode(name, strlen(name));
	auto_free char *text = value ? xattr_encode(value, size) : NULL;
	auto_json json_t *change = json_pack("{ss?}", key, text);
	auto_json json_t *host = read_host(node);
	node_copy_up(node, false, &copy);
	return add_change(node, host, change, flags, &changes)
		       ?: store_changes(node, name, changes, &copy, command);
}
