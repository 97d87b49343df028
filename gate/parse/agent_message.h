/* Parses messages of the ssh agent protocol for ssh_agent.c. They come without their length in front. */
#pragma once

#include "gate/parse/reader.h"
#include "lib/base/alloc.h"

#define AGENT_LONGEST_MESSAGE (256 * 1024)

enum agent_type {
	AGENT_FAILURE = 5,
	AGENT_LIST = 11,
	AGENT_KEYS = 12,
	AGENT_SIGN = 13,
};

/* Returns AGENT_LIST, or AGENT_SIGN with the key in @ret_key. All else is -EPERM: it could add, remove or
 * lock keys, or load a library into the agent. */
int agent_parse_request(const void *message, size_t length, struct reader *ret_key);
/* The comment that an AGENT_KEYS message gives for @key, or NULL if the agent does not hold that key. */
char *agent_find_comment(const void *message, size_t length, struct reader key);
/* As `ssh-add -l` prints it. */
never_null char *agent_fingerprint(struct reader key);
