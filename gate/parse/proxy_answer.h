/* What the user's proxy answers when tunnel.c asks it for a connection. Each call takes all that has come so
 * far, and gives -EAGAIN until that is whole, or -EBADMSG. */
#pragma once

#include "lib/base/buf.h"

enum {
	SOCKS_VERSION = 5,
	SOCKS_NO_LOGIN = 0,
	SOCKS_PASSWORD = 2,
	SOCKS_IPV4 = 1,
	SOCKS_NAME = 3,
	SOCKS_IPV6 = 4,
};

/* The status of an answer to CONNECT. */
int connect_answer_parse(const struct buf *answer);
/* The second byte of a SOCKS answer: the chosen way to log in, or else 0 for success. */
int socks_answer_parse(const struct buf *answer, bool has_address);
