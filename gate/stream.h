/* Reads and writes one side of a connection for relay.c: a non-blocking socket, with or without TLS, and
 * the bytes that wait to be written to it. */
#pragma once

#include <openssl/ssl.h>

#include "lib/base/buf.h"

struct stream {
	int fd;
	SSL *tls;
	struct buf unsent;
	size_t unsent_from;
	int64_t written;
	/* Nothing more will come from it; if @broken, because of an error. */
	bool ended;
	bool broken;
	/* Nothing more can go to it. */
	bool shut;
};

/* Returns how many bytes it read. With 0, either none has come yet or the stream has ended. */
size_t stream_read(struct stream *stream, char *bytes, size_t size);
/* Keeps what the socket does not take now. Call it only when stream_flush() has returned true. */
void stream_write(struct stream *stream, const char *bytes, size_t length);
/* Returns whether nothing waits any more. */
bool stream_flush(struct stream *stream);
void stream_shut(struct stream *stream);
/* With @reset the peer gets an error, so that it cannot take a part for the whole. */
void stream_close(struct stream *stream, bool reset);

/* Takes over @tls, which goes inside any TLS that the stream has, as to a proxy. @received, which may be
 * NULL, was read from the socket earlier and belongs to it. */
int stream_start_tls(struct stream *stream, SSL *tls, const struct buf *received);
/* Returns 0 once it is complete, -EAGAIN, or -EPROTO. */
int stream_handshake(struct stream *stream);

/* The bytes that all streams keep for slow receivers. */
size_t streams_backlog(void);
