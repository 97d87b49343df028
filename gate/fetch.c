#include "gate/fetch.h"

#include <poll.h>

#include "gate/parse/http.h"
#include "lib/base/clock.h"

#define TIMEOUT_NS (30 * NS_PER_SECOND)
#define LARGEST_ANSWER (32UL * 1024)

struct answer_reader {
	struct buf *head_text;
	int status;
	struct http_body body;
};

static int await_socket(const struct stream *stream, int64_t deadline)
{
	struct pollfd ready = { stream->fd, SSL_want_write(stream->tls) ? POLLOUT : POLLIN };
	int64_t left = deadline - clock_ns(CLOCK_MONOTONIC);

	return left > 0 && poll(&ready, 1, (int)(left / NS_PER_MS)) != 0 ? 0 : -ETIMEDOUT;
}

static int take_bytes(struct answer_reader *reader, const char *bytes, size_t length, struct buf *out)
{
	for (ssize_t used; length && (!reader->status || http_in_body(&reader->body));
	     bytes += used, length -= used) {
		bool complete = false;
		struct http_head head;

		used = reader->status ? http_skip_body(&reader->body, bytes, length, out)
				      : http_gather_head(reader->head_text, bytes, length, &complete);
		if (used < 0 || out->length > LARGEST_ANSWER)
			return -EBADMSG;
		if (complete && (http_parse_head(reader->head_text, &head) < 0 ||
				 (reader->status = http_status(&head)) < 0 ||
				 http_start_body(&head, BODY_UNTIL_CLOSE, &reader->body) < 0))
			return -EBADMSG;
	}
	return 0;
}

int fetch_answer(struct stream *stream, const struct buf *request, struct buf *out)
{
	auto_buf struct buf head_text = { 0 };
	struct answer_reader reader = { &head_text };
	const int64_t deadline = clock_ns(CLOCK_MONOTONIC) + TIMEOUT_NS;
	int r;

	while ((r = stream_handshake(stream)) == -EAGAIN && (r = await_socket(stream, deadline)) == 0)
		;
	if (r == 0)
		stream_write(stream, request->data, request->length);
	while (r == 0 && !stream->ended && (!reader.status || http_in_body(&reader.body))) {
		char bytes[4096];
		size_t length = stream_flush(stream) ? stream_read(stream, bytes, sizeof(bytes)) : 0;

		r = length          ? take_bytes(&reader, bytes, length, out)
		    : stream->ended ? 0
				    : await_socket(stream, deadline);
	}
	return r ?: reader.status ?: -ECONNRESET;
}
