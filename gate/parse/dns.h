/* Parses a DNS query and writes its answer, for names.c: one question in, and at most one address out. */
#pragma once

#include "lib/policy/hosts.h"

#define DNS_TYPE_A 1
#define DNS_TYPE_PTR 12
#define DNS_LONGEST_QUESTION (12 + 255 + 4)
#define DNS_LONGEST_REPLY (DNS_LONGEST_QUESTION + 16)

enum dns_result {
	DNS_FOUND = 0,
	DNS_NO_SUCH_NAME = 3,
};

struct dns_query {
	/* Normalized if @is_host_name. Otherwise "?" stands for each byte that a host name cannot hold. */
	char name[HOST_NAME_SIZE + 1];
	bool is_host_name;
	int type;
	/* The header and the question, which a reply repeats. */
	uint8_t question[DNS_LONGEST_QUESTION];
	size_t length;
};

/* -EBADMSG for anything but a standard query with one question. */
int dns_parse(const void *packet, size_t length, struct dns_query *ret);
/* Returns the reply's length. It holds @address, in host byte order, if that is not 0 and was asked for. */
size_t dns_reply(const struct dns_query *query, enum dns_result result, uint32_t address,
		 uint8_t ret[DNS_LONGEST_REPLY]);
