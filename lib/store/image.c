#include "lib/store/image.h"

#include <sys/param.h>

#define BLOCK_BYTES (256 * 1024UL)
#define PAGE_NODES 256
/* Only a damaged store has an id beyond this; such a node is searched for. */
#define PAGED_IDS (UINT64_C(1) << 31)

/* An image holds very many small things that are all freed together, so they come from large blocks. */
static void *keep_bytes(struct image *image, size_t size)
{
	size = (size + 7) & ~7UL;
	if (size > image->block_left || !image->blocks) {
		image->block_left = MAX(size, BLOCK_BYTES);
		*array_push(image->blocks, image->block_count) = xalloc(image->block_left);
	}
	image->block_left -= size;
	return image->blocks[image->block_count - 1] + image->block_left;
}

void image_free(struct image *image)
{
	for (struct image_node *node = image->nodes; node; node = node->next)
		HASH_CLEAR(hh, node->entries);
	HASH_CLEAR(by_host_ino, image->linked);
	free(take(image->pages));
	while (image->block_count)
		free(image->blocks[--image->block_count]);
	free(take(image->blocks));
}

char *image_keep_text(struct image *image, const char *text)
{
	size_t size = strlen(text) + 1;

	return memcpy(keep_bytes(image, size), text, size);
}

struct record *image_keep(struct image *image, const struct record *record)
{
	struct record *kept = keep_bytes(image, sizeof(*kept));

	*kept = *record;
	kept->origin = record->origin ? image_keep_text(image, record->origin) : NULL;
	kept->target = record->target ? image_keep_text(image, record->target) : NULL;
	return kept;
}

struct image_node *image_find(const struct image *image, int64_t id)
{
	const size_t page = (uint64_t)id / PAGE_NODES;
	struct image_node *node = image->nodes;

	if ((uint64_t)id < PAGED_IDS)
		return page < image->page_count && image->pages[page] ? image->pages[page][id % PAGE_NODES]
								      : NULL;
	while (node && node->id != id)
		node = node->next;
	return node;
}

static void add_to_page(struct image *image, struct image_node *node)
{
	const size_t page = node->id / PAGE_NODES;

	while (page >= image->page_count)
		*array_push(image->pages, image->page_count) = NULL;
	if (!image->pages[page])
		image->pages[page] = keep_bytes(image, PAGE_NODES * sizeof(node));
	image->pages[page][node->id % PAGE_NODES] = node;
}

struct image_node *image_get(struct image *image, int64_t id)
{
	struct image_node *node = image_find(image, id);

	if (node)
		return node;
	node = keep_bytes(image, sizeof(*node));
	node->id = id;
	if ((uint64_t)id < PAGED_IDS)
		add_to_page(image, node);
	*(image->last ? &image->last->next : &image->nodes) = node;
	image->last = node;
	image->node_count++;
	return node;
}

static struct image_entry *find_entry(const struct image_node *folder, const char *name)
{
	struct image_entry *entry = NULL;

	if (folder)
		HASH_FIND_STR(folder->entries, name, entry);
	return entry;
}

struct binding image_binding(const struct image *image, int64_t parent, const char *name)
{
	const struct image_entry *entry = find_entry(image_find(image, parent), name);

	return entry ? entry->binding : NO_BINDING;
}

const struct record *image_record(const struct image *image, struct binding binding)
{
	const struct image_node *node = binding.node > 0 ? image_find(image, binding.node) : NULL;

	return node ? node->record : NULL;
}

struct image_node *image_find_linked(const struct image *image, const struct host_id *host)
{
	struct image_node *node;

	HASH_FIND(by_host_ino, image->linked, &host->ino, sizeof(host->ino), node);
	/* Those of other devices that have the same inode number follow in the bucket. */
	while (node && !host_id_same_file(&node->record->host, node->record->origin, host))
		node = node->by_host_ino.hh_next
			       ? ELMT_FROM_HH(node->by_host_ino.tbl, node->by_host_ino.hh_next)
			       : NULL;
	return node;
}

void image_set_node(const struct record *record, void *context)
{
	struct image *image = context;
	struct image_node *node = image_get(image, record->id);

	if (node->record && node->record->flags & RECORD_LINKED)
		HASH_DELETE(by_host_ino, image->linked, node);
	node->record = record->mode ? image_keep(image, record) : NULL;
	node->shown_at = 0;
	if (node->record && record->flags & RECORD_LINKED)
		HASH_ADD_KEYPTR(by_host_ino, image->linked, &node->record->host.ino, sizeof(int64_t), node);
}

void image_set_entry(int64_t parent, const char *name, struct binding binding, void *context)
{
	struct image *image = context;
	struct image_node *folder = image_get(image, parent);
	struct image_entry *entry = find_entry(folder, name);

	if (!entry) {
		size_t length = strlen(name);

		entry = keep_bytes(image, sizeof(*entry) + length + 1);
		memcpy(entry->name, name, length + 1);
		HASH_ADD_KEYPTR(hh, folder->entries, entry->name, length, entry);
	}
	if (entry->binding.node > 0)
		image_get(image, entry->binding.node)->references--;
	entry->binding = binding;
	if (binding.node > 0)
		image_get(image, binding.node)->references++;
}

static void set_past_node(const struct record *record, void *image)
{
	image_set_node(record, image);
	image_get(image, record->id)->in_history = true;
}

int image_load_history(struct store *store, int64_t since, int64_t until, struct image *ret)
{
	return rows_each_history(store, since, until, set_past_node, image_set_entry, ret);
}
