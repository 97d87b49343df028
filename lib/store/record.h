/* A record describes one version of a file, folder or link, whether the session or the host has it. The
 * daemon's nodes, the store's rows and the verbs' changes all hold records. */
#pragma once

#include <sys/stat.h>

#include "lib/base/cleanup.h"
#include "lib/base/host_id.h"

/* Nodes that every session has. Entries under NODE_BASES are named by host path and point to its base. */
enum {
	NODE_BASES = 0,
	NODE_ROOT = 1,
	NODE_HOME = 2,
	NODE_PROJECT = 3,
	NODE_FIRST_FREE = 4,
};

/* The first @length bytes of a file; the rest, up to its size, are zeros. Stored bytes never change once a
 * point has passed, so a reference can be kept and copied freely. */
struct content {
	/* The number of a file in content/ or of a layer; 0 only if @length is. */
	int64_t file;
	/* Where the bytes start in it, or CONTENT_LAYER. */
	int64_t offset;
	int64_t length;
};

#define CONTENT_LAYER (-1)

enum record_flags {
	/* The bytes, or a folder's other entries, are not in the store but on the host, at the origin. */
	RECORD_ON_HOST = 1 << 0,
	/* A folder whose mode is the session's own; without this it follows the host's. */
	RECORD_OWN_MODE = 1 << 1,
	/* The jail saw a mixed file without its tokens, if it had any; or another file in its place. */
	RECORD_SCRUBBED = 1 << 2,
	RECORD_SUBSTITUTED = 1 << 3,
	/* Kept as it was because its repository was frozen, not because the session changed it. */
	RECORD_FROZEN = 1 << 4,
	/* The bytes were dropped to keep history within its budget. */
	RECORD_PRUNED = 1 << 5,
	/* Began as a host file with several names, all of which now lead to this node. */
	RECORD_LINKED = 1 << 6,
	/* A host file that a rule hides though git tracks it. Its bytes cannot be had. */
	RECORD_UNREADABLE = 1 << 7,
	/* A git index that stages what the host's does. It is no change, and lasts until the host's changes.
	 */
	RECORD_REFRESHED = 1 << 8,
	/* With RECORD_SCRUBBED: the agent's own login stayed in; or the jail saw the committed content. */
	RECORD_WITH_LOGIN = 1 << 12,
	RECORD_AS_COMMITTED = 1 << 13,
};

#define RECORD_SCRUB_FLAGS (RECORD_SCRUBBED | RECORD_WITH_LOGIN | RECORD_AS_COMMITTED)

struct record {
	/* The node, the same for all names of one file. 0 for a file that only the host has. */
	int64_t id;
	/* Type and permissions; 0 means that nothing is there. */
	uint32_t mode;
	uint32_t flags;
	uint32_t nlink;
	/* The true owner on the host. */
	uint32_t uid;
	uint32_t gid;
	int64_t size;
	int64_t blocks;
	int64_t atime;
	int64_t mtime;
	int64_t ctime;
	struct content content;
	/* The extended attributes that the session has set or removed, as xattrs.h stores them. */
	struct content xattrs;
	/* The host file that this one began as, and its path; NULL if the session made it. */
	struct host_id host;
	char *origin;
	/* A link's target; for a substituted file that is still on the host, the file shown in its place. */
	char *target;
	/* Where the content is, if not in the store that the record is read through. Else NULL. */
	struct store *store;
};

/* Stands for nothing at a path: its mode is 0. */
extern const struct record no_record;

/* Describes a host file, with RECORD_ON_HOST, leaving origin and target NULL. */
struct record record_from_stat(const struct stat *st);

/* Describes the host's @path as it is now, following no link. If nothing is there, the mode is 0.
 * Release it with record_free(). */
int record_from_host(const char *path, struct record *ret);
/* Whether it is a regular file or a link. */
bool record_has_bytes(const struct record *record);
bool content_equal(const struct content *a, const struct content *b);
/* Whether the session shows the same in both. */
bool record_is_same_version(const struct record *a, const struct record *b);
struct record record_copy(const struct record *record);
void record_free(struct record *record);
