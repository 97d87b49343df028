/* What the threads of cowl-fs share. */
#pragma once

#include <fuse_lowlevel.h>
#include <pthread.h>
#include <stdatomic.h>

#include "fs/procs/commands.h"
#include "fs/procs/unconfined_worker.h"
#include "fs/tree/tree.h"

/* One more than the highest FUSE opcode that is counted. */
#define OPCODE_LIMIT 64

struct server {
	struct session *session;
	struct tree *tree;
	struct command_tracker *commands;
	/* For jobs that Landlock would stop: linking host files into the store, and reading the jail's
	 * mappings. They are two threads because the second may wait for a request that needs the first. */
	struct worker *linker;
	struct worker *mapping_scanner;
	struct fuse_session *fuse;
	/* The jail's first process, once it is known. */
	atomic_int init_pid;
	/* How many bytes of the project may be read ahead of the jail. */
	int64_t read_ahead_budget;
	/* Readable once the daemon is stopping. */
	int stop_fd;
	/* The jail's requests, and those of the thread that works ahead of it. */
	atomic_uint_fast64_t requests[OPCODE_LIMIT];
	atomic_uint_fast64_t requests_ahead;
};

/* handlers.c */
extern const struct fuse_lowlevel_ops server_operations;
fuse_ino_t node_to_fuse(const struct tree *tree, const struct node *node);
void answer_lookup(fuse_req_t request, struct node *parent, const char *name, bool just_listed);

/* stats.c: {"requests": {NAME: COUNT...}, "ahead": N, "nodes": N, "pid": N} */
json_t *server_stats(struct server *server);
/* Adds "lost" and "lost_writes" to @reply if there were any, and returns it. */
json_t *add_lost_writes(json_t *reply, const struct tree *tree);
/* How many requests the jail has sent. */
uint64_t server_request_count(struct server *server);

/* caches.c: two threads' start functions, which take the server. */
void *follow_host_thread(void *argument);
void *notify_thread(void *argument);

/* mappings.c: makes the kernel hand over what the jail has written through shared mappings. No lock held. */
void flush_mappings(struct server *server);
