#include "gate/tunnel.h"

#include "gate/authority.h"
#include "gate/parse/proxy_answer.h"

#define SOCKS_CONNECT 1
#define SOCKS_LOGIN_VERSION 1

static int give_up(struct tunnel *tunnel, char *why)
{
	tunnel->failure = why;
	return -EPROTO;
}

static int send_step(struct tunnel *tunnel, int step, const struct buf *message)
{
	tunnel->step = step;
	buf_resize(&tunnel->answer, 0);
	stream_write(&tunnel->stream, message->data, message->length);
	return 1;
}

static void add_counted(struct buf *message, const char *text, size_t length)
{
	buf_putc(message, (char)length);
	buf_add(message, text, (uint8_t)length);
}

/* The proxy gets the name, so it looks that up itself. */
static int send_socks_step(struct tunnel *tunnel, int step)
{
	const char *login = tunnel->proxy->login;
	const char *colon = strchrnul(login, ':');
	auto_buf struct buf message = { 0 };

	if (step == TUNNEL_SOCKS_GREETING) {
		buf_add(&message, (char[]){ SOCKS_VERSION, *login ? 2 : 1, SOCKS_NO_LOGIN, SOCKS_PASSWORD },
			*login ? 4 : 3);
	} else if (step == TUNNEL_SOCKS_LOGIN) {
		buf_putc(&message, SOCKS_LOGIN_VERSION);
		add_counted(&message, login, colon - login);
		add_counted(&message, colon + !!*colon, strlen(colon + !!*colon));
	} else {
		buf_add(&message, (char[]){ SOCKS_VERSION, SOCKS_CONNECT, 0, SOCKS_NAME }, 4);
		add_counted(&message, tunnel->host, strlen(tunnel->host));
		buf_add(&message, (uint8_t[]){ tunnel->port >> 8, tunnel->port }, 2);
	}
	return send_step(tunnel, step, &message);
}

static int send_connect(struct tunnel *tunnel)
{
	auto_buf struct buf message = { 0 };

	if (proxy_takes_requests(tunnel->proxy, tunnel->is_http))
		return 0;
	buf_printf(&message, "CONNECT %s:%d HTTP/1.1\r\nHost: %s:%d\r\n", tunnel->host, tunnel->port,
		   tunnel->host, tunnel->port);
	if (*tunnel->proxy->authorization)
		buf_printf(&message, "Proxy-Authorization: %s\r\n", tunnel->proxy->authorization);
	buf_puts(&message, "\r\n");
	return send_step(tunnel, TUNNEL_CONNECTING, &message);
}

static int begin(struct tunnel *tunnel)
{
	if (tunnel->proxy->kind == PROXY_SOCKS)
		return send_socks_step(tunnel, TUNNEL_SOCKS_GREETING);
	if (tunnel->proxy->kind == PROXY_HTTP)
		return send_connect(tunnel);
	tunnel->step = TUNNEL_SECURING;
	return stream_start_tls(&tunnel->stream, authority_connect(tunnel->proxy->host), NULL) < 0
		       ? give_up(tunnel, xstrdup("cannot start TLS"))
		       : 1;
}

static int secure(struct tunnel *tunnel)
{
	int r = stream_handshake(&tunnel->stream);
	long verdict = SSL_get_verify_result(tunnel->stream.tls);

	if (r == -EPROTO)
		return give_up(tunnel,
			       verdict == X509_V_OK
				       ? xstrdup("no TLS")
				       : xformat("certificate: %s", X509_verify_cert_error_string(verdict)));
	return r ?: send_connect(tunnel);
}

static int take_answer(struct tunnel *tunnel)
{
	int code = tunnel->step == TUNNEL_CONNECTING
			   ? connect_answer_parse(&tunnel->answer)
			   : socks_answer_parse(&tunnel->answer, tunnel->step == TUNNEL_SOCKS_CONNECTING);

	if (code < 0)
		return code == -EAGAIN ? 1 : give_up(tunnel, xstrdup("malformed answer"));
	if (tunnel->step == TUNNEL_CONNECTING)
		return code / 100 == 2 ? 0 : give_up(tunnel, xformat("status %d", code));
	if (tunnel->step == TUNNEL_SOCKS_CONNECTING)
		return code ? give_up(tunnel, xformat("SOCKS error %d", code)) : 0;
	if (tunnel->step == TUNNEL_SOCKS_GREETING && code == SOCKS_PASSWORD)
		return send_socks_step(tunnel, TUNNEL_SOCKS_LOGIN);
	return code ? give_up(tunnel, xstrdup("it refused the login"))
		    : send_socks_step(tunnel, TUNNEL_SOCKS_CONNECTING);
}

/* A byte at a time: what follows the answer is the server's. */
static int read_answer(struct tunnel *tunnel)
{
	char byte;

	if (stream_flush(&tunnel->stream) && stream_read(&tunnel->stream, &byte, 1)) {
		buf_putc(&tunnel->answer, byte);
		return take_answer(tunnel);
	}
	return tunnel->stream.ended ? give_up(tunnel, xstrdup("no answer")) : -EAGAIN;
}

int tunnel_advance(struct tunnel *tunnel)
{
	int r = 1;

	while (r > 0)
		r = tunnel->step == TUNNEL_NEW        ? begin(tunnel)
		    : tunnel->step == TUNNEL_SECURING ? secure(tunnel)
						      : read_answer(tunnel);
	return r;
}

void tunnel_free(struct tunnel *tunnel)
{
	stream_close(&tunnel->stream, false);
	buf_free(&tunnel->answer);
	free(take(tunnel->failure));
}
