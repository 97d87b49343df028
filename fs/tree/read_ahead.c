/* Decides which files fs/fuse/warmer.c reads ahead of the jail, and keeps track of the attributes that reads
 * have made the kernel distrust. */
#include "fs/tree/node.h"
#include "fs/tree/space.h"

#define FILE_BYTES_LIMIT (1024 * 1024L)
#define PAGE_BYTES 4096
/* So many files of one folder, if they are half of it or more than the second figure, mean a search. */
#define FILES_OF_SEARCH 4
#define FILES_OF_ANY_SEARCH 512

/* A write through another name of a file might go unnoticed. */
static bool may_be_read_ahead(const struct node *node)
{
	return node && node->as_committed && !node->record.id && S_ISREG(node->record.mode) &&
	       node->record.nlink == 1 && node->record.size > 0 && node->record.size <= FILE_BYTES_LIMIT;
}

struct node *tree_known_folder(struct tree *tree, const char *path)
{
	auto_free char *names = xstrdup(path);
	struct node *node = tree->root;

	for (char *rest = names, *name; node && (name = strtok_r(rest, "/", &rest));) {
		const struct entry *entry = entry_find(node, name);

		node = entry && entry->node && entry->node->folder ? entry->node : NULL;
	}
	return node;
}

size_t folder_claim_reads(struct node *folder, int64_t *budget, struct file_to_read **ret)
{
	struct tree *tree = folder->tree;
	size_t count = 0;

	/* Without a watch the kernel does not keep them. */
	if (folder_timeout(folder) < FOREVER || tree->space->full || tree->space->refused_by_limit)
		return 0;
	for (const struct entry *entry = folder->folder->entries; entry && *budget > 0; entry = entry->next) {
		struct node *node = entry->node;

		if (!may_be_read_ahead(node) || node->read_noted || node->read_ahead)
			continue;
		node->read_ahead = true;
		*budget -= (node->record.size + PAGE_BYTES - 1) / PAGE_BYTES * PAGE_BYTES;
		*array_push(*ret, count) = (struct file_to_read){ xstrdup(entry->name), node->record.size };
	}

	auto_free char *path = count ? node_path(folder, "") : NULL;
	if (path)
		tree_journal(tree,
			     &(struct journal_entry){ .op = OP_READ, .path = path, .detail = "read ahead" });
	return count;
}

bool node_is_read_ahead(const struct node *node)
{
	return node->read_ahead && may_be_read_ahead(node);
}

char *folder_if_searched(struct node *file)
{
	struct node *parent = file->entries && may_be_read_ahead(file) ? file->entries->parent : NULL;
	const uint32_t read = parent && parent->folder->listed ? ++parent->folder->files_read : 0;
	uint32_t count = 0;

	/* Counting at each power of two is enough. */
	if (read < FILES_OF_SEARCH || read & (read - 1))
		return NULL;
	for (const struct entry *entry = parent->folder->entries; entry && count <= 2 * read;
	     entry = entry->next)
		count += may_be_read_ahead(entry->node);
	return count <= 2 * read || read >= FILES_OF_ANY_SEARCH ? node_path(parent, "") : NULL;
}

void node_set_distrusted(struct node *node, bool distrusted)
{
	if (distrusted && !node->distrusted && node->entries)
		node->entries->parent->folder->distrusted++;
	node->distrusted = distrusted;
}

uint32_t folder_distrusted_count(const struct node *folder)
{
	return folder->folder->distrusted;
}

void tree_list_distrusted(struct node *folder, entry_taker *add, void *context)
{
	for (const struct entry *entry = folder->folder->entries; entry; entry = entry->next) {
		struct node *node = entry->node;

		if (!node || !node->distrusted || node_timeout(node) < FOREVER)
			continue;
		if (!add(entry->name, node, COOKIE_OF_DISTRUSTED, context))
			return;
		node->distrusted = false;
	}
	folder->folder->distrusted = 0;
}
