#include "launcher/tty/backlog.h"

#define KEPT_BYTES (64UL * 1024)

/* Seldom, so that a flood is not moved once for every read. What stays starts with a whole line. */
static void forget_oldest(struct buf *kept)
{
	if (kept->length < 2 * KEPT_BYTES)
		return;

	const char *end = kept->data + kept->length;
	const char *line_break = memchr(end - KEPT_BYTES, '\n', KEPT_BYTES);
	const char *start = line_break ? line_break + 1 : end - KEPT_BYTES;
	memmove(kept->data, start, end - start);
	buf_resize(kept, end - start);
}

void backlog_add(struct backlog *backlog, const char *bytes, size_t length)
{
	/* A sequence at a time, since any may switch the screen. */
	for (const char *end = bytes + length, *next; bytes < end; bytes = next) {
		const size_t before = backlog->kept.length;

		next = memchr(bytes + 1, '\033', end - bytes - 1) ?: end;
		modes_follow(&backlog->screen, bytes, next - bytes);
		escape_filter_feed(&backlog->filter, bytes, next - bytes, &backlog->kept);
		if (modes_on_alternate_screen(&backlog->screen) && backlog->kept.length)
			buf_resize(&backlog->kept, before);
	}
	forget_oldest(&backlog->kept);
}

void backlog_replay(const struct backlog *backlog, struct buf *out)
{
	buf_add(out, buf_text(&backlog->kept), backlog->kept.length);
	modes_redo(&backlog->screen, out);
}

void backlog_free(struct backlog *backlog)
{
	escape_filter_free(&backlog->filter);
	buf_free(&backlog->kept);
}
