/* Finds the server's name in the first message of a TLS client, for inspect.c. */
#pragma once

#include "lib/policy/hosts.h"

#define TLS_HANDSHAKE 22
#define TLS_MAJOR_VERSION 3
#define HELLO_LONGEST (32 * 1024)

/* @bytes is all that the client has sent. Gives the normalized name, or "" if the hello has none.
 * Returns 0, -EAGAIN if more must come, or -EBADMSG. */
int hello_parse(const void *bytes, size_t length, char ret_name[HOST_NAME_SIZE]);
