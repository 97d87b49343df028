#include "lib/store/image.h"

#include <sys/param.h>

#define BLOCK_BYTES (256 * 1024UL)
#define PAGE_SLOTS 256
/* Only a damaged store has an id beyond this; such a slot is searched for. */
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
	for (struct slot *slot = image->slots; slot; slot = slot->next)
		HASH_CLEAR(hh, slot->links);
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

struct slot *image_find(const struct image *image, int64_t id)
{
	const size_t page = (uint64_t)id / PAGE_SLOTS;
	struct slot *slot = image->slots;

	if ((uint64_t)id < PAGED_IDS)
		return page < image->page_count && image->pages[page] ? image->pages[page][id % PAGE_SLOTS]
								      : NULL;
	while (slot && slot->id != id)
		slot = slot->next;
	return slot;
}

static void add_to_page(struct image *image, struct slot *slot)
{
	const size_t page = slot->id / PAGE_SLOTS;

	while (page >= image->page_count)
		*array_push(image->pages, image->page_count) = NULL;
	if (!image->pages[page])
		image->pages[page] = keep_bytes(image, PAGE_SLOTS * sizeof(slot));
	image->pages[page][slot->id % PAGE_SLOTS] = slot;
}

struct slot *image_slot(struct image *image, int64_t id)
{
	struct slot *slot = image_find(image, id);

	if (slot)
		return slot;
	slot = keep_bytes(image, sizeof(*slot));
	slot->id = id;
	if ((uint64_t)id < PAGED_IDS)
		add_to_page(image, slot);
	*(image->last ? &image->last->next : &image->slots) = slot;
	image->last = slot;
	image->slot_count++;
	return slot;
}

static struct link *find_link(const struct slot *folder, const char *name)
{
	struct link *link = NULL;

	if (folder)
		HASH_FIND_STR(folder->links, name, link);
	return link;
}

struct binding image_binding(const struct image *image, int64_t parent, const char *name)
{
	const struct link *link = find_link(image_find(image, parent), name);

	return link ? link->binding : NO_BINDING;
}

const struct record *image_record(const struct image *image, struct binding binding)
{
	const struct slot *slot = binding.node > 0 ? image_find(image, binding.node) : NULL;

	return slot ? slot->record : NULL;
}

struct slot *image_find_linked(const struct image *image, const struct host_id *host)
{
	struct slot *slot;

	HASH_FIND(by_host_ino, image->linked, &host->ino, sizeof(host->ino), slot);
	/* Those of other devices that have the same inode number follow in the bucket. */
	while (slot && !host_id_same_file(&slot->record->host, slot->record->origin, host))
		slot = slot->by_host_ino.hh_next
			       ? ELMT_FROM_HH(slot->by_host_ino.tbl, slot->by_host_ino.hh_next)
			       : NULL;
	return slot;
}

void image_set_node(const struct record *record, void *context)
{
	struct image *image = context;
	struct slot *slot = image_slot(image, record->id);

	if (slot->record && slot->record->flags & RECORD_LINKED)
		HASH_DELETE(by_host_ino, image->linked, slot);
	slot->record = record->mode ? image_keep(image, record) : NULL;
	slot->shown_at = 0;
	if (slot->record && record->flags & RECORD_LINKED)
		HASH_ADD_KEYPTR(by_host_ino, image->linked, &slot->record->host.ino, sizeof(int64_t), slot);
}

void image_set_entry(int64_t parent, const char *name, struct binding binding, void *context)
{
	struct image *image = context;
	struct slot *folder = image_slot(image, parent);
	struct link *link = find_link(folder, name);

	if (!link) {
		size_t length = strlen(name);

		link = keep_bytes(image, sizeof(*link) + length + 1);
		memcpy(link->name, name, length + 1);
		HASH_ADD_KEYPTR(hh, folder->links, link->name, length, link);
	}
	if (link->binding.node > 0)
		image_slot(image, link->binding.node)->references--;
	link->binding = binding;
	if (binding.node > 0)
		image_slot(image, binding.node)->references++;
}

static void set_past_node(const struct record *record, void *image)
{
	image_set_node(record, image);
	image_slot(image, record->id)->in_history = true;
}

int image_load_history(struct store *store, int64_t since, int64_t until, struct image *ret)
{
	return rows_each_history(store, since, until, set_past_node, image_set_entry, ret);
}
