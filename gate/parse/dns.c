#include "gate/parse/dns.h"

#include <ctype.h>

#include "gate/parse/reader.h"

#define HEADER_LENGTH 12
#define REPLY_AND_OPCODE 0xf800
#define LONGEST_LABEL 63
#define CLASS_INTERNET 1
#define SECONDS_TO_KEEP 60

static int read_name(struct reader *reader, struct dns_query *query)
{
	char text[sizeof(query->name)];
	size_t length = 0;

	for (struct reader label; (label = read_counted(reader, 1)).left;) {
		/* A longer one would be a pointer, which a lone question has no use for. */
		if (label.left > LONGEST_LABEL || length + label.left + 1 >= sizeof(text))
			return -EBADMSG;
		for (size_t i = 0; i < label.left; i++) {
			uint8_t c = label.at[i];

			text[length++] = c < 0x80 && (isalnum(c) || c == '-' || c == '_') ? c : '?';
		}
		text[length++] = '.';
	}

	query->is_host_name = host_normalize(text, length, query->name);
	if (!query->is_host_name)
		snprintf(query->name, sizeof(query->name), "%.*s", (int)(length ? length - 1 : 1),
			 length ? text : ".");
	return 0;
}

int dns_parse(const void *packet, size_t length, struct dns_query *ret)
{
	struct reader reader = { packet, length };
	struct dns_query query = { 0 };

	read_bytes(&reader, 2);
	uint32_t flags = read_number(&reader, 2);
	uint32_t questions = read_number(&reader, 2);
	read_bytes(&reader, 6);
	if (flags & REPLY_AND_OPCODE || questions != 1 || read_name(&reader, &query) < 0)
		return -EBADMSG;

	query.type = read_number(&reader, 2);
	if (read_number(&reader, 2) != CLASS_INTERNET)
		query.type = 0;
	if (reader.failed)
		return -EBADMSG;

	query.length = length - reader.left;
	memcpy(query.question, packet, query.length);
	*ret = query;
	return 0;
}

size_t dns_reply(const struct dns_query *query, enum dns_result result, uint32_t address,
		 uint8_t ret[DNS_LONGEST_REPLY])
{
	enum {
		IS_REPLY = 0x80,
		RECURSION_WANTED = 0x01,
		RECURSION_OFFERED = 0x80,
		POINTER = 0xc0
	};
	bool answered = address && query->type == DNS_TYPE_A;
	const uint8_t record[] = {
		POINTER,
		HEADER_LENGTH,
		0,
		DNS_TYPE_A,
		0,
		CLASS_INTERNET,
		0,
		0,
		0,
		SECONDS_TO_KEEP,
		0,
		4,
		address >> 24,
		address >> 16,
		address >> 8,
		address,
	};

	memcpy(ret, query->question, query->length);
	ret[2] = IS_REPLY | (ret[2] & RECURSION_WANTED);
	ret[3] = RECURSION_OFFERED | result;
	memcpy(ret + 6, (uint8_t[6]){ 0, answered }, 6);
	memcpy(ret + query->length, record, sizeof(record));
	return query->length + (answered ? sizeof(record) : 0);
}
