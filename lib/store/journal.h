/* Reads the journal, the list of all that happened in a session, and the commands that did it. For the verbs
 * that show history or return to a point in it. */
#pragma once

#include "lib/store/store.h"

enum op {
	OP_CREATE,
	OP_WRITE,
	OP_TRUNCATE,
	OP_DELETE,
	OP_RENAME,
	OP_MKDIR,
	OP_RMDIR,
	OP_SYMLINK,
	OP_LINK,
	OP_ATTR,
	OP_READ,
	OP_CONNECT,
	OP_DENIED,
	OP_CHECKPOINT,
	OP_ROLLBACK,
	OP_REVERT,
	OP_SYNC,
	OP_APPLY,
	OP_DISCARD,
	OP_UNDO,
	OP_POLICY,
	/* One HTTP request that the gate read. The detail is "METHOD PATH STATUS", without a status if none
	 * came. */
	OP_REQUEST,
	/* From the user to the agent; see notes.h. */
	OP_NOTE,
	/* The agent was told the news. The detail is the point up to which. */
	OP_NEWS,
	/* Written by a later version. */
	OP_UNKNOWN,
};

#define OP_BIT(op) (UINT32_C(1) << (op))
#define OPS_THAT_CHANGE_FILES (OP_BIT(OP_READ) - 1)
/* From a rollback to an undo: what verbs do to the session's files. */
#define OPS_THAT_EDIT (OP_BIT(OP_UNDO + 1) - OP_BIT(OP_ROLLBACK))
/* A query for only these reads no other entry. */
#define OPS_INDEXED (OPS_THAT_EDIT | OP_BIT(OP_RENAME) | OP_BIT(OP_NOTE) | OP_BIT(OP_NEWS))

const char *op_name(enum op op);
enum op op_from_name(const char *name);

/* Fields that do not apply are 0 or NULL. Numbers rise but may skip. */
struct journal_entry {
	int64_t seq;
	int64_t time;
	enum op op;
	/* 0 if the user did it through a verb, or if the command is not known. */
	int64_t command;
	/* The file's node, which follows it through renames. */
	int64_t node;
	/* Absolute, as the jail saw them at the time. @from is for renames and links. */
	const char *path;
	const char *from;
	/* Written to a file, or sent on a connection. */
	int64_t bytes;
	int64_t bytes_received;
	const char *host;
	int port;
	/* Why it was denied; also set on a write that went to a shared file. */
	const char *rule;
	/* A checkpoint's name, a rollback's point, "read" or "write" for a denied path, and the like. */
	const char *detail;
	/* Where a rollback of the whole session went. */
	int64_t point;
};

/* A copy owns its strings. */
struct journal_entry journal_entry_copy(const struct journal_entry *entry);
void journal_entry_free(struct journal_entry *copy);

/* A list of such copies. */
struct journal_entries {
	struct journal_entry *items;
	size_t count;
};

void journal_entries_free(struct journal_entries *list);

struct points {
	int64_t *items;
	size_t count;
};

#define auto_points auto_with(points_free)

static inline void points_free(struct points *points)
{
	free(points->items);
}

struct journal_query {
	/* Entries from this number on, and before that one. 0 sets no limit. */
	int64_t since;
	int64_t until;
	/* OP_BIT()s; 0 means all. */
	uint32_t ops;
	bool newest_first;
};

/* Strings last for the call. It may take its time: no lock on the store is held for it. */
typedef int journal_visitor(const struct journal_entry *entry, void *context);

/* Calls @visit for each entry that there is now, until it returns non-zero, which is then returned. */
int journal_each(struct store *store, const struct journal_query *query, journal_visitor *visit,
		 void *context);
/* The same for the checkpoints, oldest first, through their index. */
int checkpoints_each(struct store *store, journal_visitor *visit, void *context);
/* Whether either of its paths lies in the project, and not in a git directory. */
bool journal_entry_in_project(const struct journal_entry *entry, const struct project *project);
/* Whether there is such an entry: 1, 0 or -errno. If so, gives the number, time and op of the first that
 * journal_each() would visit. @ret may be NULL. */
int journal_first(struct store *store, const struct journal_query *query, struct journal_entry *ret);
/* Whether a command changed a file of the project between two points: 1, 0 or -errno. */
int journal_changes_project(struct store *store, int64_t from, int64_t to);

/* A command's time may be early by this much, since the kernel counts it in ticks. */
#define CLOCK_TICK_NS 10000000

struct command {
	int64_t id;
	/* 0 for the command that cowl started. */
	int64_t parent;
	int64_t time;
	char *cwd;
	/* Empty if the process was gone before it could be read. It is loaded without its shell's wrapper. */
	struct strings argv;
	/* A program started a shell for the last of those words, which is the command that was meant. */
	bool is_script;
};

struct commands {
	/* Sorted by id; a parent comes before its children. */
	struct command *items;
	size_t count;
};

#define auto_commands auto_with(commands_free)

/* Adds the commands that @commands does not hold yet, so it can be called again on a running session. */
int commands_load(struct store *store, struct commands *commands);
/* Makes @commands hold these alone, without their ancestors. */
int commands_load_only(struct store *store, const int64_t *ids, size_t count, struct commands *commands);
const struct command *commands_find(const struct commands *commands, int64_t id);
void commands_free(struct commands *commands);

/* The point that @text names: "start", a number, the latest checkpoint of that name, or "turn-N". Describes
 * failure. */
int journal_find_point(struct store *store, const char *text, int64_t *ret_point);
