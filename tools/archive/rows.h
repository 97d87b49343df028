/* The lines of an exported session: each is a JSON object, and some are followed by raw bytes. One table
 * says which keys a kind of line has and what they may hold, for writing and for reading. */
#pragma once

#include <openssl/evp.h>

#include "lib/store/rows.h"
#include "lib/store/turns.h"
#include "tools/archive/archive.h"
#include "tools/archive/worktree.h"

#define ARCHIVE_MAX_FILE_SIZE (INT64_C(1) << 40)
/* The most raw bytes after one line. */
#define ARCHIVE_MAX_BYTES (INT64_C(64) << 20)

enum archive_row_kind {
	ROW_HEADER,
	ROW_GIT,
	ROW_COMMAND,
	ROW_JOURNAL,
	ROW_TURN,
	ROW_TOOL_CALL,
	ROW_NODE,
	ROW_ENTRY,
	ROW_BASE,
	ROW_LAYER,
	ROW_EXTENT,
	ROW_DATA,
	ROW_END,
};

/* Paths are absolute, as on the machine that holds the row. */
struct archive_row {
	enum archive_row_kind kind;
	int64_t format;
	/* Of a node, entry or base: 0 for the present one, else the journal entry that replaced it. */
	int64_t seq;
	struct record record;
	struct journal_entry journal;
	struct command command;
	struct turn turn;
	struct tool_call call;
	/* The session's, an entry's, an operation's or that of a turn's kind; for a base, its path. */
	const char *name;
	int64_t parent;
	struct binding binding;
	/* A command's words, as a JSON array. */
	const char *argv;
	/* SHA-256 in hexadecimal: of a node's bytes that stay on the host, or at the end of all before. */
	const char *digest;
	/* The content file of a layer or of data. What lies below a layer is in record.content. */
	int64_t file;
	int64_t offset;
	/* Where an extent lies in its layer, which is @file. Its bytes are record.content. */
	int64_t start;
	int64_t byte_count;
	const char *bytes;
	struct outer_git git;
};

struct archive {
	FILE *file;
	/* Says where "./" and "~/" are. Not needed for the header. */
	const struct store *store;
	EVP_MD_CTX *checksum;
	int64_t row_number;
	int64_t format;
	char *name;
	/* What the latest row that was read points into. */
	struct buf line;
	struct strings texts;
};

never_null struct archive *archive_new(FILE *file);
/* Both see to the digest of ROW_END. A row that is read has passed the table's checks. */
int archive_write(struct archive *archive, const struct archive_row *row);
int archive_read(struct archive *archive, struct archive_row *ret);
/* Describes a fault of the file, and gives -EBADMSG. */
int archive_refuse(const struct archive *archive, const char *format, ...) printf_like(2);

/* The digest of a regular file that is on the host; NULL if it cannot be read. */
char *digest_host_file(const struct record *record);

/* Checks what no single row shows, and cuts folders off from host folders that they must not show. */
int archive_check_tree(struct store *store);
/* The last of those checks: at no point does a base put a file from outside the project into a diff. */
int archive_check_bases(struct store *store);
