#include "lib/store/extent_map.h"

#include <search.h>

#include "lib/base/alloc.h"

/* The extents of a map never overlap and leave no gap, so any offset finds exactly one. */
static int compare_extents(const void *first, const void *second)
{
	const struct extent *a = first;
	const struct extent *b = second;

	return (a->start >= b->end) - (a->end <= b->start);
}

static void insert(struct extent_map *map, struct extent extent)
{
	struct extent *kept = xalloc(sizeof(*kept));

	*kept = extent;
	if (!tsearch(kept, &map->root, compare_extents))
		out_of_memory();
	map->count++;
}

static struct extent *find(struct extent_map *map, int64_t offset)
{
	const struct extent key = { offset, offset + 1 };

	/* A write looks at its place several times. */
	if (map->latest && compare_extents(&key, map->latest) == 0)
		return map->latest;
	if (!map->root)
		insert(map, (struct extent){ 0, INT64_MAX });
	return map->latest = *(struct extent **)tfind(&key, &map->root, compare_extents);
}

void extent_map_free(struct extent_map *map)
{
	tdestroy(map->root, free);
	*map = (struct extent_map){ 0 };
}

struct extent extent_map_at(struct extent_map *map, int64_t offset)
{
	return *find(map, offset);
}

bool extent_continues(const struct extent *first, const struct extent *next)
{
	return first->end == next->start && first->file == next->file && first->shift == next->shift &&
	       first->layer == next->layer;
}

static void split_at(struct extent_map *map, int64_t offset)
{
	struct extent *head = offset < INT64_MAX ? find(map, offset) : NULL;

	if (!head || head->start == offset)
		return;

	struct extent tail = *head;
	head->end = tail.start = offset;
	insert(map, tail);
}

void extent_map_cover(struct extent_map *map, struct extent extent)
{
	if (extent.start < 0 || extent.start >= extent.end)
		return;
	split_at(map, extent.start);
	split_at(map, extent.end);

	struct extent *grown = find(map, extent.start > 0 ? extent.start - 1 : 0);
	if (!extent_continues(grown, &extent)) {
		grown = find(map, extent.start);
		*grown = (struct extent){ extent.start, grown->end, extent.file, extent.shift, extent.layer };
	}
	while (grown->end < extent.end) {
		auto_free struct extent *covered = find(map, grown->end);

		tdelete(covered, &map->root, compare_extents);
		map->count--;
		map->latest = grown;
		grown->end = covered->end;
	}
}
