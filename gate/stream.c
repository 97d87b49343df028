#include "gate/stream.h"

#include <openssl/err.h>
#include <sys/socket.h>

static _Atomic size_t backlog;

size_t streams_backlog(void)
{
	return backlog;
}

/* Turns OpenSSL's failure into 0 for the end, -EAGAIN, -EPROTO, or -EINTR for "call again". */
static int tls_failure(struct stream *stream, int result)
{
	int error = SSL_get_error(stream->tls, result);

	ERR_clear_error();
	if (error == SSL_ERROR_WANT_READ && SSL_get_rbio(stream->tls) != SSL_get_wbio(stream->tls)) {
		/* What was read earlier is used up, and the socket takes over. */
		BIO_up_ref(SSL_get_wbio(stream->tls));
		SSL_set0_rbio(stream->tls, SSL_get_wbio(stream->tls));
		return -EINTR;
	}
	if (error == SSL_ERROR_WANT_READ || error == SSL_ERROR_WANT_WRITE)
		return -EAGAIN;
	return error == SSL_ERROR_ZERO_RETURN ? 0 : -EPROTO;
}

static int receive_once(struct stream *stream, char *bytes, size_t size)
{
	if (!stream->tls)
		return or_errno(recv(stream->fd, bytes, size, 0));

	int length = SSL_read(stream->tls, bytes, size);
	if (length <= 0)
		length = tls_failure(stream, length);
	/* A session ticket leaves OpenSSL's write buffer allocated until the next write, even an empty one.
	 */
	if (length == -EAGAIN && !stream->unsent.length && !stream->shut &&
	    SSL_is_init_finished(stream->tls) && !SSL_write_ex(stream->tls, "", 0, &(size_t){ 0 }))
		ERR_clear_error();
	return length;
}

size_t stream_read(struct stream *stream, char *bytes, size_t size)
{
	int length = -EINTR;

	while (!stream->ended && length == -EINTR)
		length = receive_once(stream, bytes, size);
	if (length > 0)
		return length;
	if (length != -EAGAIN && !stream->ended) {
		stream->ended = true;
		stream->broken = length < 0;
	}
	return 0;
}

static int send_once(struct stream *stream, const char *bytes, size_t length)
{
	if (!stream->tls)
		return or_errno(send(stream->fd, bytes, length, MSG_NOSIGNAL));

	int sent = SSL_write(stream->tls, bytes, length);
	return sent > 0 ? sent : tls_failure(stream, sent) ?: -EPIPE;
}

/* Returns how many bytes are dealt with. A peer that takes no more may still have an answer to be read. */
static size_t send_some(struct stream *stream, const char *bytes, size_t length)
{
	size_t done = 0;

	while (done < length && !stream->shut) {
		int sent = send_once(stream, bytes + done, length - done);

		if (sent == -EAGAIN)
			return done;
		stream->shut = sent < 0 && sent != -EINTR;
		done += sent > 0 ? sent : 0;
		stream->written += sent > 0 ? sent : 0;
	}
	return length;
}

void stream_write(struct stream *stream, const char *bytes, size_t length)
{
	size_t done = send_some(stream, bytes, length);

	if (done == length)
		return;
	buf_add(&stream->unsent, bytes + done, length - done);
	backlog += length - done;
}

static void drop_unsent(struct stream *stream)
{
	backlog -= stream->unsent.length;
	buf_free(&stream->unsent);
	stream->unsent_from = 0;
}

bool stream_flush(struct stream *stream)
{
	if (!stream->unsent.length)
		return true;

	stream->unsent_from += send_some(stream, stream->unsent.data + stream->unsent_from,
					 stream->unsent.length - stream->unsent_from);
	if (stream->unsent_from < stream->unsent.length)
		return false;
	drop_unsent(stream);
	return true;
}

void stream_shut(struct stream *stream)
{
	if (stream->shut)
		return;

	int result = stream->tls ? SSL_shutdown(stream->tls) : 0;
	if (result < 0 && tls_failure(stream, result) == -EAGAIN)
		return;
	shutdown(stream->fd, SHUT_WR);
	stream->shut = true;
}

void stream_close(struct stream *stream, bool reset)
{
	if (reset && stream->fd >= 0)
		setsockopt(stream->fd, SOL_SOCKET, SO_LINGER, &(struct linger){ 1, 0 },
			   sizeof(struct linger));
	SSL_free(take(stream->tls));
	drop_unsent(stream);
	close_fd(&stream->fd);
}

int stream_start_tls(struct stream *stream, SSL *tls, const struct buf *received)
{
	BIO *below = !tls          ? NULL
		     : stream->tls ? BIO_new(BIO_f_ssl())
				   : BIO_new_socket(stream->fd, BIO_NOCLOSE);

	if (!below) {
		SSL_free(tls);
		return -ENOMEM;
	}
	if (stream->tls)
		BIO_set_ssl(below, stream->tls, BIO_CLOSE);
	SSL_set_bio(tls, below, below);
	stream->tls = tls;
	if (!received)
		return 0;

	BIO *earlier = BIO_new(BIO_s_mem());
	if (!earlier)
		return -ENOMEM;
	SSL_set0_rbio(tls, earlier);
	return BIO_write(earlier, received->data, received->length) > 0 ? 0 : -ENOMEM;
}

int stream_handshake(struct stream *stream)
{
	int r = -EINTR;

	ERR_clear_error();
	while (r == -EINTR) {
		int result = SSL_do_handshake(stream->tls);

		r = result == 1 ? 0 : tls_failure(stream, result) ?: -EPROTO;
	}
	return r;
}
