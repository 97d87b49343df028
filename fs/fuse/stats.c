/* Reports how many requests of each kind the kernel has sent. Tests and benchmarks use that as a measure of
 * speed that does not depend on the machine. */
#include <linux/fuse.h>

#include "fs/fuse/server.h"

#define NAMED(opcode) [FUSE_##opcode] = #opcode

static const char *const opcode_names[OPCODE_LIMIT] = {
	NAMED(LOOKUP),
	NAMED(FORGET),
	NAMED(GETATTR),
	NAMED(SETATTR),
	NAMED(READLINK),
	NAMED(SYMLINK),
	NAMED(MKNOD),
	NAMED(MKDIR),
	NAMED(UNLINK),
	NAMED(RMDIR),
	NAMED(RENAME),
	NAMED(LINK),
	NAMED(OPEN),
	NAMED(READ),
	NAMED(WRITE),
	NAMED(STATFS),
	NAMED(RELEASE),
	NAMED(FSYNC),
	NAMED(SETXATTR),
	NAMED(GETXATTR),
	NAMED(LISTXATTR),
	NAMED(REMOVEXATTR),
	NAMED(FLUSH),
	NAMED(INIT),
	NAMED(OPENDIR),
	NAMED(READDIR),
	NAMED(FSYNCDIR),
	NAMED(CREATE),
	NAMED(INTERRUPT),
	NAMED(IOCTL),
	NAMED(POLL),
	NAMED(FALLOCATE),
	NAMED(RENAME2),
	NAMED(BATCH_FORGET),
	NAMED(LSEEK),
	NAMED(READDIRPLUS),
	NAMED(COPY_FILE_RANGE),
	NAMED(TMPFILE),
};

uint64_t server_request_count(struct server *server)
{
	uint64_t total = 0;

	for (size_t opcode = 0; opcode < OPCODE_LIMIT; opcode++)
		total += server->requests[opcode];
	return total;
}

json_t *add_lost_writes(json_t *reply, const struct tree *tree)
{
	int64_t count;
	const char *latest = tree_lost_writes(tree, &count);

	if (latest)
		json_object_update_new(reply, json_pack("{so sI}", "lost", json_exact(latest), "lost_writes",
							(json_int_t)count));
	return reply;
}

json_t *server_stats(struct server *server)
{
	json_t *requests = json_object();
	uint64_t others = 0;

	for (size_t opcode = 0; opcode < OPCODE_LIMIT; opcode++) {
		uint64_t count = server->requests[opcode];

		if (count && opcode_names[opcode])
			json_object_set_new(requests, opcode_names[opcode], json_integer((json_int_t)count));
		else
			others += count;
	}
	if (others)
		json_object_set_new(requests, "OTHER", json_integer((json_int_t)others));

	with_lock(server->tree);
	return add_lost_writes(json_pack("{so sI sI si}", "requests", requests, "ahead",
					 (json_int_t)server->requests_ahead, "nodes",
					 (json_int_t)tree_node_count(server->tree), "pid", getpid()),
			       server->tree);
}
