#include "gate/parse/tls_hello.h"

#include "gate/parse/reader.h"
#include "lib/base/buf.h"

#define CLIENT_HELLO 1
#define SERVER_NAME 0
#define VERSION_AND_RANDOM 34

/* A server might pick any of several names, so there must be exactly one. */
static int read_server_name(struct reader extension, char ret_name[HOST_NAME_SIZE])
{
	struct reader list = read_counted(&extension, 2);
	uint32_t kind = read_number(&list, 1);
	struct reader name = read_counted(&list, 2);

	if (name.failed || kind != 0 || list.left || extension.left || *ret_name)
		return -EBADMSG;
	return host_normalize((const char *)name.at, name.left, ret_name) ? 0 : -EBADMSG;
}

static int read_hello(struct reader hello, char ret_name[HOST_NAME_SIZE])
{
	*ret_name = '\0';
	read_bytes(&hello, VERSION_AND_RANDOM);
	/* The session, the ciphers and the compressions. */
	read_counted(&hello, 1);
	read_counted(&hello, 2);
	read_counted(&hello, 1);
	if (!hello.left)
		return hello.failed ? -EBADMSG : 0;

	struct reader extensions = read_counted(&hello, 2);
	while (extensions.left) {
		uint32_t type = read_number(&extensions, 2);
		struct reader extension = read_counted(&extensions, 2);

		if (type == SERVER_NAME && read_server_name(extension, ret_name) < 0)
			return -EBADMSG;
	}
	return extensions.failed || hello.left ? -EBADMSG : 0;
}

int hello_parse(const void *bytes, size_t length, char ret_name[HOST_NAME_SIZE])
{
	struct reader records = { bytes, length };
	auto_buf struct buf joined = { 0 };

	/* The message may be spread over any number of records. */
	while (records.left) {
		if (read_number(&records, 1) != TLS_HANDSHAKE)
			return -EBADMSG;
		read_bytes(&records, 2);

		struct reader record = read_counted(&records, 2);
		if (record.failed)
			break;
		if (!record.left)
			return -EBADMSG;
		buf_add(&joined, record.at, record.left);

		struct reader message = { (const uint8_t *)joined.data, joined.length };
		if (read_number(&message, 1) != CLIENT_HELLO)
			return -EBADMSG;

		struct reader hello = read_counted(&message, 3);
		if (!hello.failed)
			return message.left ? -EBADMSG : read_hello(hello, ret_name);
	}
	return length < HELLO_LONGEST ? -EAGAIN : -EBADMSG;
}
