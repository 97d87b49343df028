#include "tools/text/words.h"

#include <ctype.h>

/* Below this share of bytes in common, in percent, two lines count as unrelated. */
#define LEAST_LIKENESS 30

/* The part of a line between what it shares with the other at both ends. */
struct middle {
	const char *text;
	size_t from;
	size_t to;
	/* Where each word starts, and then where the last one ends. */
	size_t starts[WORD_LIMIT + 1];
	size_t count;
};

bool is_word_byte(char byte)
{
	return !isascii(byte) || isalnum(byte) || byte == '_';
}

static bool splits_word(const struct diff_line *line, size_t offset)
{
	return offset && offset < line->length && is_word_byte(line->text[offset - 1]) &&
	       is_word_byte(line->text[offset]);
}

static void trim_common(const struct diff_line *a, const struct diff_line *b, struct middle *mine,
			struct middle *theirs)
{
	size_t shorter = a->length < b->length ? a->length : b->length;
	size_t head = 0;
	size_t tail = 0;

	while (head < shorter && a->text[head] == b->text[head])
		head++;
	while (splits_word(a, head) || splits_word(b, head))
		head--;
	while (head + tail < shorter && a->text[a->length - 1 - tail] == b->text[b->length - 1 - tail])
		tail++;
	while (tail && (splits_word(a, a->length - tail) || splits_word(b, b->length - tail)))
		tail--;
	*mine = (struct middle){ a->text, head, a->length - tail };
	*theirs = (struct middle){ b->text, head, b->length - tail };
}

static bool split_words(struct middle *middle)
{
	for (size_t at = middle->from; at < middle->to;) {
		if (middle->count == WORD_LIMIT)
			return false;
		middle->starts[middle->count++] = at;
		if (is_word_byte(middle->text[at++]))
			while (at < middle->to && is_word_byte(middle->text[at]))
				at++;
	}
	middle->starts[middle->count] = middle->to;
	return true;
}

static bool same_word(const struct middle *a, size_t i, const struct middle *b, size_t j)
{
	size_t length = a->starts[i + 1] - a->starts[i];

	return length == b->starts[j + 1] - b->starts[j] &&
	       memcmp(a->text + a->starts[i], b->text + b->starts[j], length) == 0;
}

/* A lone space between two changed words reads better as part of them. */
static void add_range(struct changed_words *words, const char *text, size_t from, size_t to)
{
	size_t last_end = words->count ? words->items[words->count - 1].to : 0;

	if (!words->count || (last_end != from && (last_end + 1 != from || text[last_end] != ' ')))
		words->items[words->count++].from = from;
	words->items[words->count - 1].to = to;
}

/* Adds the words of @a that are not in the longest sequence that it shares with @b. */
static void add_unshared(const struct middle *a, const struct middle *b, struct changed_words *words)
{
	uint8_t shared[WORD_LIMIT + 1][WORD_LIMIT + 1] = { 0 };

	for (size_t i = a->count; i--;)
		for (size_t j = b->count; j--;)
			if (same_word(a, i, b, j))
				shared[i][j] = shared[i + 1][j + 1] + 1;
			else
				shared[i][j] = shared[i + 1][j] > shared[i][j + 1] ? shared[i + 1][j]
										   : shared[i][j + 1];

	for (size_t i = 0, j = 0; i < a->count;)
		if (j < b->count && same_word(a, i, b, j)) {
			i++;
			j++;
		} else if (j < b->count && shared[i][j + 1] > shared[i + 1][j]) {
			j++;
		} else {
			add_range(words, a->text, a->starts[i], a->starts[i + 1]);
			i++;
		}
}

void words_compare(const struct diff_line *line, const struct diff_line *other, struct changed_words *ret)
{
	struct middle mine;
	struct middle theirs;
	size_t changed = 0;

	ret->count = 0;
	if (!other)
		return;
	trim_common(line, other, &mine, &theirs);
	if (split_words(&mine) && split_words(&theirs))
		add_unshared(&mine, &theirs, ret);
	else if (mine.from < mine.to)
		add_range(ret, mine.text, mine.from, mine.to);

	for (size_t i = 0; i < ret->count; i++)
		changed += ret->items[i].to - ret->items[i].from;
	size_t longer = line->length > other->length ? line->length : other->length;
	if ((line->length - changed) * 100 < longer * LEAST_LIKENESS)
		ret->count = 0;
}

bool words_cover(const struct changed_words *words, size_t offset)
{
	for (size_t i = 0; i < words->count && words->items[i].from <= offset; i++)
		if (offset < words->items[i].to)
			return true;
	return false;
}
