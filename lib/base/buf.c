#include "lib/base/buf.h"

void buf_free(struct buf *buf)
{
	free(buf->data);
	*buf = (struct buf){ 0 };
}

char *buf_reserve(struct buf *buf, size_t more)
{
	if (more > SIZE_MAX / 4 - buf->length)
		out_of_memory();
	if (!buf->data || buf->length + more >= buf->capacity) {
		buf->capacity = buf->length * 2 + more + 64;
		buf->data = xresize(buf->data, buf->capacity, 1);
		buf->data[buf->length] = '\0';
	}
	return buf->data + buf->length;
}

void buf_resize(struct buf *buf, size_t length)
{
	buf_reserve(buf, length > buf->length && length >= buf->capacity ? length - buf->length : 0);
	buf->length = length;
	buf->data[length] = '\0';
}

void buf_add(struct buf *buf, const void *bytes, size_t length)
{
	char *end = buf_reserve(buf, length);

	if (length)
		memcpy(end, bytes, length);
	buf_resize(buf, buf->length + length);
}

void buf_puts(struct buf *buf, const char *text)
{
	buf_add(buf, text, strlen(text));
}

void buf_putc(struct buf *buf, char byte)
{
	buf_add(buf, &byte, 1);
}

void buf_printf(struct buf *buf, const char *format, ...)
{
	auto_free char *text = xformat_rest(format, format);

	buf_puts(buf, text);
}

const char *buf_text(const struct buf *buf)
{
	return buf->data ? buf->data : "";
}

char *buf_take(struct buf *buf)
{
	char *text = buf->data ? buf->data : xstrdup("");

	*buf = (struct buf){ 0 };
	return text;
}

bool buf_equal(const struct buf *a, const struct buf *b)
{
	return a->length == b->length && memcmp(buf_text(a), buf_text(b), a->length) == 0;
}
