#include "fs/tree/attributes.h"

/* How long the kernel may cache what no inotify watch covers, and what lies on a file system that can change
 * without an event. */
#define UNWATCHED_SECONDS 0.1
#define FOREIGN_SECONDS 1.0

int64_t node_inode(const struct node *node)
{
	const struct record *record = &node->record;
	const struct host_id *host = &record->host;

	if (!host->ino)
		return INODE_OF_SESSION | (record->id ? record->id : node->birth);
	if (host->dev == node->tree->project_dev)
		return host->ino;

	uint64_t device = (uint64_t)host->dev * UINT64_C(0x9e3779b97f4a7c15) >> 48 << 35;
	return INODE_OF_OTHER_DEVICE | (int64_t)((device ^ (uint64_t)host->ino) % INODE_OF_OTHER_DEVICE);
}

bool node_is_writable(const struct node *node)
{
	return node->access == ACCESS_STAGED || node->access == ACCESS_SHARED;
}

void node_count_blocks(struct node *node)
{
	if (!node->writes || !node->writes->blocks_stale)
		return;
	node->record.blocks = content_blocks(node->tree->store, &node->record.content);
	node->writes->blocks_stale = false;
}

void node_stat(struct node *node, struct stat *ret)
{
	const struct record *record = &node->record;
	mode_t mode = record->mode;

	if (node->access == ACCESS_UNREADABLE && !S_ISLNK(mode))
		mode &= S_IFMT | (S_ISDIR(mode) ? 0555 : 0111);
	else if (!node_is_writable(node) && !S_ISLNK(mode))
		mode &= ~0222U;
	node_count_blocks(node);
	*ret = (struct stat){
		.st_ino = node_inode(node),
		.st_mode = mode,
		.st_nlink = node->gone ? 0 : record->nlink,
		.st_uid = node->tree->uid,
		.st_gid = node->tree->gid,
		.st_size = record->size,
		.st_blocks = record->blocks,
		.st_blksize = node->folder ? 4096 : 128 * 1024,
		.st_atim = time_from_ns(record->atime),
		.st_mtim = time_from_ns(record->mtime),
		.st_ctim = time_from_ns(record->ctime),
	};
}

const char *node_link_target(const struct node *node)
{
	return S_ISLNK(node->record.mode) ? node->record.target : NULL;
}

bool node_needs_consent(const struct node *node)
{
	return node->ask && !node->asked;
}

void node_give_consent(struct node *node)
{
	node->asked = true;
}

double folder_timeout(const struct node *folder)
{
	if (folder->folder->made_up ||
	    !(folder->record.flags & RECORD_ON_HOST || folder->folder->has_rules_below))
		return FOREVER;
	if (folder->folder->watch <= 0)
		return UNWATCHED_SECONDS;
	return node_is_foreign(folder) ? FOREIGN_SECONDS : FOREVER;
}

double node_timeout(const struct node *node)
{
	if (node->folder)
		return folder_timeout(node);
	if (!node->entries || (node->record.id && !(node->record.flags & RECORD_REFRESHED)))
		return FOREVER;
	/* A single file that a rule makes visible lies in a made-up folder, so nothing watches it. */
	if (node->entries->parent->folder->made_up && node->record.host.ino)
		return UNWATCHED_SECONDS;
	return folder_timeout(node->entries->parent);
}
