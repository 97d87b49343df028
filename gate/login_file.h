/* An agent's login file on the host. A child process holds the right to it, so that the gate, which parses
 * what the jail sends, can read it and store tokens in it but cannot touch the agent's settings beside it.
 * Any thread may make these calls. */
#pragma once

#include <pthread.h>

#include "lib/base/json.h"

struct login_file {
	const json_t *format;
	int wire;
	pthread_mutex_t lock;
};

/* Call it before the gate has threads or is confined. Describes failure. */
int login_file_open(const json_t *format, const char *path, struct login_file *ret);
/* The tokens that it has now, by their names in agent_login.h, and "expires_in". */
json_t *login_file_read(struct login_file *file);
/* See login_lock(). Reads wait meanwhile. */
int login_file_lock(struct login_file *file);
/* Stores the tokens of an OAuth @answer, unless that is NULL, and releases the lock. A file that @starts_anew
 * keeps its earlier version for `cowl restore`. */
int login_file_finish(struct login_file *file, const json_t *answer, bool starts_anew);
