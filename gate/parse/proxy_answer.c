#include "gate/parse/proxy_answer.h"

#include "gate/parse/http.h"

/* Version, code, a reserved byte and the kind of address. */
#define SOCKS_HEAD 4

int connect_answer_parse(const struct buf *answer)
{
	auto_buf struct buf text = { 0 };
	struct http_head head;
	bool complete;

	if (answer->length > HTTP_LONGEST_HEAD)
		return -EBADMSG;
	if (!answer->length || answer->data[answer->length - 1] != '\n')
		return -EAGAIN;
	if (http_gather_head(&text, answer->data, answer->length, &complete) < 0)
		return -EBADMSG;
	return complete ? http_parse_head(&text, &head) ?: http_status(&head) : -EAGAIN;
}

int socks_answer_parse(const struct buf *answer, bool has_address)
{
	const uint8_t *bytes = (const uint8_t *)answer->data;

	if (answer->length < 2)
		return -EAGAIN;
	if (!has_address || bytes[1])
		return bytes[1];
	if (answer->length <= SOCKS_HEAD)
		return -EAGAIN;

	size_t address = bytes[3] == SOCKS_IPV4   ? 4
			 : bytes[3] == SOCKS_IPV6 ? 16
			 : bytes[3] == SOCKS_NAME ? 1 + bytes[SOCKS_HEAD]
						  : 0;
	if (bytes[0] != SOCKS_VERSION || !address)
		return -EBADMSG;
	return answer->length < SOCKS_HEAD + address + sizeof(uint16_t) ? -EAGAIN : 0;
}
