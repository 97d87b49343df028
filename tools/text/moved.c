#include "tools/text/moved.h"

#include <ctype.h>
#include <sys/auxv.h>

#include "lib/base/sorted.h"

/* Less than this is alike by chance, such as closing braces. */
#define LEAST_LINES 3
#define LEAST_LETTERS 20
/* How many removed lines of the same text are tried as the start of a block. */
#define TRIES 16

struct changed_line {
	uint64_t hash;
	uint32_t number;
	/* Letters and digits, counted no further than it matters. */
	uint8_t letters;
	char sign;
};

/* A line among those of all files. */
struct pooled_line {
	const struct changed_line *line;
	uint32_t file;
	/* The next removed line in the same bucket, from 1. */
	uint32_t next;
	bool taken;
};

struct line_pool {
	const struct changed_lines *files;
	struct pooled_line *lines;
	size_t count;
	uint32_t *buckets;
	size_t mask;
};

/* Keyed at random, or a line could be made to pass for a moved one. */
static uint64_t hash_line(const char *text, size_t length, const uint64_t key[2])
{
	uint64_t hash = key[0] + length;

	for (size_t at = 0; at < length; at += sizeof(uint32_t)) {
		uint32_t word = 0;

		memcpy(&word, text + at, length - at < sizeof(word) ? length - at : sizeof(word));
		hash = (hash ^ word) * (key[1] | 1);
		hash = (hash ^ (hash >> 32)) * UINT64_C(0x9e3779b97f4a7c15);
	}
	return hash ^ (hash >> 29);
}

void changed_lines_take(const struct file_diff *diff, struct changed_lines *lines)
{
	uint64_t key[2];

	memcpy(key, (const void *)getauxval(AT_RANDOM), sizeof(key)); // NOLINT(performance-no-int-to-ptr)
	lines->count = diff->added + diff->removed;
	lines->items = xalloc((lines->count + 1) * sizeof(*lines->items));
	for (size_t i = 0; i < diff->line_count; i++) {
		const struct diff_line *line = &diff->lines[i];
		size_t length = line->length - (line->text[line->length - 1] == '\n');
		uint8_t letters = 0;
		if (line->sign == ' ')
			continue;

		for (size_t at = 0; at < length && letters < LEAST_LETTERS; at++)
			letters += !isascii(line->text[at]) || isalnum(line->text[at]);
		lines->items[line->ordinal] =
			(struct changed_line){ hash_line(line->text, length, key),
					       line->old_number + line->new_number, letters, line->sign };
	}
}

static void pool_fill(struct line_pool *pool, size_t file_count)
{
	size_t total = 0;

	for (size_t file = 0; file < file_count; file++)
		total += pool->files[file].count;
	while (pool->mask < total)
		pool->mask = pool->mask * 2 + 1;
	pool->lines = xalloc((total + 1) * sizeof(*pool->lines));
	pool->buckets = xalloc((pool->mask + 1) * sizeof(*pool->buckets));
	for (size_t file = 0; file < file_count; file++)
		for (size_t i = 0; i < pool->files[file].count; i++)
			pool->lines[pool->count++] =
				(struct pooled_line){ &pool->files[file].items[i], file };
	for (size_t i = pool->count; i--;) {
		uint32_t *bucket = &pool->buckets[pool->lines[i].line->hash & pool->mask];

		if (pool->lines[i].line->sign == '-') {
			pool->lines[i].next = *bucket;
			*bucket = i + 1;
		}
	}
}

/* Whether the line @offset places after @first continues it in its file, and is in no block yet. */
static bool continues(const struct line_pool *pool, const struct pooled_line *first, size_t offset)
{
	const struct pooled_line *at = first + offset;

	return at < pool->lines + pool->count && !at->taken && at->file == first->file &&
	       at->line->sign == first->line->sign && at->line->number == first->line->number + offset;
}

/* The length of the block that starts at both, or 0 if it is too slight. */
static size_t match(const struct line_pool *pool, const struct pooled_line *added,
		    const struct pooled_line *removed)
{
	size_t count = 0;
	size_t filled = 0;
	size_t letters = 0;

	for (; continues(pool, added, count) && continues(pool, removed, count) &&
	       added[count].line->hash == removed[count].line->hash;
	     count++) {
		letters += added[count].line->letters;
		filled += added[count].line->letters > 0;
	}
	return count >= LEAST_LINES && filled > 1 && letters >= LEAST_LETTERS ? count : 0;
}

static void add_block(const struct line_pool *pool, struct pooled_line *first,
		      const struct pooled_line *other, size_t count, struct moved_blocks *all)
{
	struct moved_blocks *blocks = &all[first->file];

	*array_push(blocks->items, blocks->count) =
		(struct moved_block){ first->line - pool->files[first->file].items, count,
				      other->line->number,
				      other->file == first->file ? NULL : pool->files[other->file].name };
	for (size_t i = 0; i < count; i++)
		first[i].taken = true;
}

static void find_source(struct line_pool *pool, struct pooled_line *added, struct moved_blocks *all)
{
	uint32_t *bucket = &pool->buckets[added->line->hash & pool->mask];
	struct pooled_line *best = NULL;
	size_t longest = 0;

	while (*bucket && pool->lines[*bucket - 1].taken)
		*bucket = pool->lines[*bucket - 1].next;
	for (size_t tries = 0, next = *bucket; next && tries < TRIES;
	     tries++, next = pool->lines[next - 1].next) {
		size_t count = match(pool, added, &pool->lines[next - 1]);

		if (count > longest) {
			longest = count;
			best = &pool->lines[next - 1];
		}
	}
	if (best) {
		add_block(pool, added, best, longest, all);
		add_block(pool, best, added, longest, all);
	}
}

static int compare_blocks(const void *left, const void *right)
{
	return (int)((const struct moved_block *)left)->ordinal -
	       (int)((const struct moved_block *)right)->ordinal;
}

void moved_find(const struct changed_lines *files, size_t count, struct moved_blocks *ret)
{
	struct line_pool pool = { files };

	pool_fill(&pool, count);
	for (struct pooled_line *at = pool.lines; at < pool.lines + pool.count; at++)
		if (at->line->sign == '+' && at->line->letters && !at->taken)
			find_source(&pool, at, ret);
	for (size_t i = 0; i < count; i++)
		sort_in_order(ret[i].items, ret[i].count, compare_blocks);
	free(pool.lines);
	free(pool.buckets);
}

static int compare_to_block(const void *key, const void *element)
{
	const struct diff_line *line = key;
	const struct moved_block *block = element;

	return line->ordinal < block->ordinal ? -1 : line->ordinal >= block->ordinal + block->count;
}

const struct moved_block *moved_at(const struct moved_blocks *blocks, const struct diff_line *line)
{
	if (!blocks->count || line->sign == ' ')
		return NULL;
	return bsearch(line, blocks->items, blocks->count, sizeof(*blocks->items), compare_to_block);
}

char *moved_describe(const struct moved_block *block, const struct diff_line *line)
{
	return xformat("%u lines moved %s %s%s%u", block->count, line->sign == '+' ? "from" : "to",
		       block->other_name ?: "line ", block->other_name ? ":" : "", block->other_number);
}
