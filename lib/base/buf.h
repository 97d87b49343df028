/* A growing run of bytes. Start it as { 0 }; once anything was added, a NUL follows the last byte. */
#pragma once

#include "lib/base/alloc.h"

struct buf {
	char *data;
	size_t length;
	size_t capacity;
};

#define auto_buf auto_with(buf_free)

void buf_free(struct buf *buf);
/* Makes room for @more bytes and returns where they go; buf_resize() then claims those written. */
char *buf_reserve(struct buf *buf, size_t more);
void buf_resize(struct buf *buf, size_t length);
void buf_add(struct buf *buf, const void *bytes, size_t length);
void buf_puts(struct buf *buf, const char *text);
void buf_putc(struct buf *buf, char byte);
void buf_printf(struct buf *buf, const char *format, ...) printf_like(2);
/* The content as a string, "" when empty. */
const char *buf_text(const struct buf *buf);
bool buf_equal(const struct buf *a, const struct buf *b);
/* Hands the string to the caller and leaves @buf empty. */
never_null char *buf_take(struct buf *buf);
