/* Reads big-endian fields from hostile bytes. A read past the end gives zeros and sets @failed for good, so a
 * parser checks once, before it uses what it has read. */
#pragma once

#include "lib/base/cleanup.h"

struct reader {
	const uint8_t *at;
	size_t left;
	bool failed;
};

static inline struct reader read_bytes(struct reader *reader, size_t length)
{
	struct reader part = { reader->at, length };

	if (reader->failed || length > reader->left) {
		*reader = (struct reader){ reader->at, 0, true };
		return *reader;
	}
	reader->at += length;
	reader->left -= length;
	return part;
}

/* @width is 1 to 4 bytes. */
static inline uint32_t read_number(struct reader *reader, size_t width)
{
	struct reader field = read_bytes(reader, width);
	uint32_t number = 0;

	for (size_t i = 0; i < field.left; i++)
		number = number << 8 | field.at[i];
	return number;
}

/* A length of @width bytes, and that many bytes. */
static inline struct reader read_counted(struct reader *reader, size_t width)
{
	size_t length = read_number(reader, width);

	return read_bytes(reader, length);
}
