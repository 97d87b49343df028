/* Import builds a new store from checked rows. Nothing in the file chooses a host path to read: bytes come
 * from the host only where the jail could see them, and the file has shown by their digest that it knows
 * them.
 */
#include <endian.h>
#include <inttypes.h>
#include <sys/param.h>

#include "lib/base/error.h"
#include "lib/base/hash.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/edit/marks.h"
#include "lib/store/hostfile.h"
#include "lib/store/image.h"
#include "lib/store/layer.h"
#include "lib/store/turn_rows.h"
#include "tools/archive/rows.h"

#define KNOWN_FLAGS                                                                                          \
	(RECORD_ON_HOST | RECORD_OWN_MODE | RECORD_SCRUB_FLAGS | RECORD_SUBSTITUTED | RECORD_FROZEN |        \
	 RECORD_PRUNED | RECORD_UNREADABLE | RECORD_REFRESHED)

struct import {
	struct archive *archive;
	struct store *store;
	struct paths *rules;
	/* Digests of host files by path, so that many rows cannot have one file read many times. */
	json_t *digests;
	/* Data comes in the order of the files' numbers. */
	int64_t file;
	int file_fd;
	int64_t file_size;
	int64_t highest_layer;
	/* The latest, without its prompt. */
	struct turn turn;
	/* Set if a git directory is to be brought into the project. Its paths are in @texts. */
	struct outer_git git;
	struct strings texts;
};

static void import_free(struct import *import)
{
	close_fd(&import->file_fd);
	json_decref(import->digests);
	strings_free(&import->texts);
	if (import->rules)
		paths_free(&import->rules);
	if (import->store)
		db_abort(import->store);
	store_close(&import->store);
	import->archive->store = NULL;
}

int archive_open(FILE *in, struct archive **ret)
{
	auto_archive struct archive *archive = archive_new(in);
	struct archive_row header;

	int r = archive_read(archive, &header);
	if (r < 0)
		return r;
	if (header.format > ARCHIVE_FORMAT)
		return fail(-EPROTONOSUPPORT,
			    "it has format %" PRId64 ", and this cowl reads up to %d; upgrade cowl",
			    header.format, ARCHIVE_FORMAT);
	archive->format = header.format;
	archive->name = xstrdup(header.name);
	*ret = take(archive);
	return 0;
}

const char *archive_name(const struct archive *archive)
{
	return archive->name;
}

static bool host_has(struct import *import, const struct record *host, const char *digest)
{
	if (paths_decide(import->rules, host->origin, host->mode).ask)
		return false;
	if (!json_object_get(import->digests, host->origin)) {
		auto_free char *found = digest_host_file(host);

		json_object_set_new_nocheck(import->digests, host->origin, json_string(found ? found : ""));
	}

	const char *known = json_get_string(import->digests, host->origin);
	return *digest && known && streq(known, digest);
}

/* Gives a record that is on the host this host's identity, or one that no file has. */
static void find_on_host(struct import *import, struct record *record, const char *digest)
{
	const uint32_t disguises = RECORD_SCRUB_FLAGS | RECORD_UNREADABLE;
	auto_with(record_free) struct record host = { 0 };

	if (!S_ISDIR(record->mode))
		record->host.mtime = -(int64_t)(hash_text(record->origin) >> 1);
	if (host_describe(import->rules, record->origin, &host) < 0 || (host.mode ^ record->mode) & S_IFMT ||
	    host.flags & RECORD_SUBSTITUTED)
		return;
	if (S_ISDIR(host.mode)) {
		record->host = host.host;
	} else if (digest && host.size == record->size && host_has(import, &host, digest)) {
		record->host = host.host;
		record->flags =
			(record->flags & ~(disguises | RECORD_SUBSTITUTED)) | (host.flags & disguises);
	}
}

static bool content_is_sound(const struct content *content)
{
	return content->file ? content->length > 0 : !content->length && !content->offset;
}

static const char *find_fault(const struct project *project, const struct record *record)
{
	const uint32_t type = record->mode & S_IFMT;
	const bool has_bytes = type == S_IFREG && !(record->flags & (RECORD_ON_HOST | RECORD_PRUNED));

	if (type != S_IFREG && type != S_IFDIR && type != S_IFLNK && type != S_IFIFO && type != S_IFSOCK)
		return "is of a type that a session cannot hold";
	if (record->flags & ~KNOWN_FLAGS)
		return "has an unknown flag";
	if ((type == S_IFLNK) != (record->target && *record->target) || (type != S_IFLNK && record->target))
		return "has a target but is no link, or the reverse";
	if (record->flags & RECORD_ON_HOST && !record->origin)
		return "is on the host, but does not say where";
	if (!content_is_sound(&record->content) || (record->content.file && !has_bytes) ||
	    record->content.length > record->size)
		return "has content that does not fit it";
	if (!content_is_sound(&record->xattrs) || (record->xattrs.file && type != S_IFREG && type != S_IFDIR))
		return "has extended attributes that do not fit it";
	if (record->id < NODE_FIRST_FREE && (type != S_IFDIR || !record->origin ||
					     !streq(record->origin, fixed_node_path(project, record->id))))
		return "must be the root, the home or the project";
	return NULL;
}

static int import_node(struct import *import, struct archive_row *row)
{
	struct record *record = &row->record;
	const char *fault = record->mode ? find_fault(import->store->session->project, record) : NULL;

	if (fault)
		return archive_refuse(import->archive, "the node %s", fault);
	record->uid = getuid();
	record->gid = getgid();
	if (S_ISLNK(record->mode) && record->target)
		record->size = (int64_t)strlen(record->target);
	if (!S_ISREG(record->mode) && !S_ISDIR(record->mode))
		record->flags &= ~RECORD_ON_HOST;
	if (record->flags & RECORD_ON_HOST)
		find_on_host(import, record, row->digest);
	return row->seq ? rows_put_node_history(import->store, row->seq, record)
			: rows_put_node(import->store, record);
}

static int import_entry(struct import *import, struct archive_row *row)
{
	if (row->kind == ROW_ENTRY && !name_is_valid(row->name))
		return archive_refuse(import->archive, "a file cannot be called '%s'", row->name);
	if (row->binding.node > 0 && row->binding.node < NODE_FIRST_FREE)
		return archive_refuse(import->archive, "an entry leads to the root, the home or the project");
	return row->seq
		       ? rows_put_entry_history(import->store, row->seq, row->parent, row->name, row->binding)
		       : rows_put_entry(import->store, row->parent, row->name, row->binding);
}

static int import_journal(struct import *import, struct archive_row *row)
{
	row->journal.op = op_from_name(row->name);
	if (row->journal.op == OP_UNKNOWN)
		return 0;
	if (OP_BIT(row->journal.op) & (OPS_THAT_CHANGE_FILES | OP_BIT(OP_READ)) && !row->journal.path)
		return archive_refuse(import->archive, "the journal entry has no path");

	int r = rows_put_journal(import->store, &row->journal);
	return r == -EUCLEAN ? archive_refuse(import->archive, "the journal has that number twice") : r;
}

static int import_command(struct import *import, struct archive_row *row)
{
	const struct command *command = &row->command;

	if (command->parent >= command->id)
		return archive_refuse(import->archive, "a command comes before its parent");
	return db_run(import->store, "REPLACE INTO commands VALUES (?, ?, ?, ?, ?)", "inips", command->id,
		      command->parent, command->time, command->cwd, row->argv);
}

static int import_turn(struct import *import, struct archive_row *row)
{
	const struct turn *turn = &row->turn;

	if (turn->number <= import->turn.number || turn->from < import->turn.to || turn->to < turn->from)
		return archive_refuse(import->archive, "the turn is not in order");
	import->turn = (struct turn){ turn->number, turn->from, turn->to };

	auto_free char *prompt = mark_text(turn->prompt ?: "");
	return db_run(
		import->store,
		"INSERT INTO turns (number, since, until, time, kind, prompt) VALUES (?, ?, ?, ?, ?, ?)",
		"iiiiss", turn->number, turn->from, turn->to, turn->time, row->name, prompt);
}

static int import_tool_call(struct import *import, struct archive_row *row)
{
	const struct tool_call *call = &row->call;

	return db_run(import->store,
		      "INSERT INTO tool_calls (since, until, time, tool, command, path, end_time) VALUES (?, "
		      "?, ?, ?, ?, ?, ?)",
		      "inisspn", call->from, call->to, call->time, call->tool, call->command, call->path,
		      call->end_time);
}

static bool ranges_are_sound(const char *ranges, size_t length)
{
	uint64_t previous = 0;
	uint64_t bound;

	for (size_t at = 0; at + sizeof(bound) <= length; at += sizeof(bound)) {
		memcpy(&bound, ranges + at, sizeof(bound));
		if (le64toh(bound) < previous)
			return false;
		previous = le64toh(bound);
	}
	return length % (2 * sizeof(bound)) == 0 && previous <= ARCHIVE_MAX_FILE_SIZE;
}

static int import_layer(struct import *import, struct archive_row *row)
{
	const struct content *below = &row->record.content;
	auto_rows sqlite3_stmt *statement = NULL;

	if (below->file >= row->file || !content_is_sound(below) ||
	    !ranges_are_sound(row->bytes, row->byte_count))
		return archive_refuse(import->archive, "the layer is not in order");
	import->highest_layer = MAX(import->highest_layer, row->file);

	/* Only format 1 has ranges. */
	int r = db_query(import->store, &statement, "REPLACE INTO layers VALUES (?, ?, ?, ?, nullif(?, x''))",
			 "iiii", row->file, below->file, below->offset, below->length);
	if (r < 0)
		return r;
	sqlite3_bind_blob64(statement, 5, row->bytes, row->byte_count, SQLITE_STATIC);
	return db_step(import->store, statement);
}

static int import_extent(struct import *import, struct archive_row *row)
{
	const struct content *bytes = &row->record.content;
	struct extent extent = { row->start, row->start + bytes->length, bytes->file,
				 bytes->offset - row->start };

	if (!bytes->length || bytes->offset < 0)
		return archive_refuse(import->archive, "the extent is empty, or lies in a layer");
	return layer_rows_put(import->store,
			      &(struct layer_rows){ row->file, .continues = true,
						    .first = import->archive->row_number, &extent, 1 });
}

static int import_data(struct import *import, struct archive_row *row)
{
	const int64_t end = row->offset + row->byte_count;
	int r = 0;

	if (row->file < import->file || (row->file == import->file && row->offset < import->file_size))
		return archive_refuse(import->archive, "the data is not in order");
	if (row->file > import->file) {
		auto_free char *name = xformat("%" PRId64, row->file);

		close_fd(&import->file_fd);
		r = import->file_fd =
			open_beneath(import->store->content_fd, name, O_WRONLY | O_CREAT | O_EXCL, 0600);
		import->file = row->file;
	}
	import->file_size = end;
	if (r >= 0)
		r = row->byte_count ? pwrite_all(import->file_fd, row->bytes, row->byte_count, row->offset)
				    : or_errno(ftruncate(import->file_fd, end));
	return r < 0 ? fail_errno(r, "its content cannot be stored") : 0;
}

static int import_git(struct import *import, struct archive_row *row)
{
	const struct project *project = import->store->session->project;

	if (import->archive->row_number != 2)
		return archive_refuse(import->archive, "the git directory is named too late");
	if (!project->git_dir || streq(row->git.own, project->git_dir))
		return 0;
	strings_add(&import->texts, row->git.own);
	strings_add(&import->texts, row->git.shared);
	import->git = row->git;
	import->git.own = import->texts.items[0];
	import->git.shared = import->texts.items[1];
	return 0;
}

/* NULL if @path stays as it is. The result lives as long as the row. */
static char *translated(struct import *import, const char *path)
{
	auto_free char *git_dir = path_join(import->store->session->project->root, ".git");
	char *result = path ? outer_git_translate(&import->git, git_dir, path) : NULL;

	if (result)
		strings_push(&import->archive->texts, result);
	return result;
}

/* Returns whether the row is still wanted. */
static bool translate_row(struct import *import, struct archive_row *row)
{
	row->record.origin = translated(import, row->record.origin) ?: row->record.origin;
	row->journal.path = translated(import, row->journal.path) ?: row->journal.path;
	row->journal.from = translated(import, row->journal.from) ?: row->journal.from;
	if (row->kind == ROW_BASE && path_below(row->name, import->git.shared))
		return (row->name = translated(import, row->name)) != NULL;
	return true;
}

static int import_rows(struct import *import)
{
	static int (*const importers[ROW_END])(struct import *, struct archive_row *) = {
		[ROW_COMMAND] = import_command,     [ROW_JOURNAL] = import_journal,
		[ROW_NODE] = import_node,           [ROW_ENTRY] = import_entry,
		[ROW_BASE] = import_entry,          [ROW_LAYER] = import_layer,
		[ROW_DATA] = import_data,           [ROW_GIT] = import_git,
		[ROW_EXTENT] = import_extent,       [ROW_TURN] = import_turn,
		[ROW_TOOL_CALL] = import_tool_call,
	};
	struct archive_row row;
	int r;

	while ((r = archive_read(import->archive, &row)) == 0 && row.kind != ROW_END) {
		if (import->git.own && !translate_row(import, &row))
			continue;
		if ((r = importers[row.kind](import, &row)) < 0)
			break;
	}
	return r == 0 && import->git.own ? outer_git_bring_in(&import->git, import->store) : r;
}

static int set_counters(const struct import *import)
{
	return db_run(import->store,
		      "UPDATE counters SET file = ?, "
		      "seq = 1 + max((SELECT ifnull(max(seq), 0) FROM journal), "
		      "  (SELECT ifnull(max(until), 1) - 1 FROM turns), "
		      "  (SELECT ifnull(max(seq), 0) FROM node_history), "
		      "  (SELECT ifnull(max(seq), 0) FROM entry_history)), "
		      "node = 1 + (SELECT max(id) FROM (SELECT 3 AS id UNION ALL SELECT id FROM nodes "
		      "  UNION ALL SELECT id FROM node_history UNION ALL SELECT node FROM journal "
		      "  UNION ALL SELECT parent FROM entries UNION ALL SELECT parent FROM entry_history "
		      "  UNION ALL SELECT node FROM entry_history)), "
		      "command = 1 + max((SELECT ifnull(max(id), 0) FROM commands), "
		      "  (SELECT ifnull(max(command), 0) FROM journal))",
		      "i", MAX(import->file, import->highest_layer) + 1);
}

/* The file's notes and steps are not the user's, so the agent is told none of them. */
static int end_news(const struct import *import)
{
	return db_execute(import->store, "INSERT INTO journal (seq, time, op, rule, detail) "
					 "SELECT seq, 0, 'news', 'imported', seq + 1 FROM counters;"
					 "UPDATE counters SET seq = seq + 1");
}

int archive_import(struct archive *archive, struct session *fresh)
{
	auto_with(import_free) struct import import = { archive, .digests = json_object(),
							.file_fd = -EBADF };

	int r = host_load_rules(fresh, &import.rules);
	if (r == 0 && !import.rules)
		r = fail(-EINVAL, "the new session has no policy");
	if (r == 0)
		r = store_open(fresh, &import.store);
	archive->store = import.store;
	if (r == 0)
		r = db_begin(import.store, true);
	if (r == 0)
		r = import_rows(&import);
	if (r == 0 && archive->format == 1 && !import.turn.number)
		r = db_run(import.store, TURNS_FROM_CHECKPOINTS, "");
	if (r == 0)
		r = set_counters(&import) ?: end_news(&import);
	if (r == 0)
		r = archive_check_tree(import.store);
	if (r == 0 && import.file && syncfs(import.store->content_fd) < 0)
		r = fail_errno(last_error(), "its content cannot be stored");
	return r < 0 ? r : db_commit(import.store, true);
}
