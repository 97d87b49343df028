/* Writes a session as an export. It writes rows and the bytes that they need, and not the store's files:
 * packs also hold bytes that must stay here, and a host file's identity means nothing on another machine. */
#include <sys/param.h>

#include "lib/base/error.h"
#include "lib/base/hash.h"
#include "lib/base/io.h"
#include "lib/base/json_values.h"
#include "lib/base/path.h"
#include "lib/base/sorted.h"
#include "lib/edit/edit.h"
#include "lib/policy/mask.h"
#include "lib/store/content.h"
#include "lib/store/hostfile.h"
#include "lib/store/image.h"
#include "lib/store/notes.h"
#include "lib/store/retained.h"
#include "tools/archive/rows.h"

#define DATA_STEP (INT64_C(1) << 20)
#define SHORTEST_OBJECT_NAME 38

/* What was found out about a node, over all of its versions. */
struct note {
	int64_t id;
	/* A folder's origin. */
	char *folder;
	/* Its bytes stay here. */
	bool secret;
	/* A git object of the host. The other machine has a clone of its own. */
	bool pinned;
	UT_hash_handle hh;
};

struct export
{
	struct store *store;
	struct archive *archive;
	const struct paths *rules[2];
	struct note *notes;
	/* Sorted once all nodes have been seen. */
	struct strings *withheld;
	/* The stored bytes that the rows so far refer to. */
	struct retained *contents;
	int pin_fd;
};

static void export_free(struct export *export)
{
	hash_drain(note, export->notes) {
		free(note->folder);
		free(note);
	}
	retained_free(&export->contents);
	close_fd(&export->pin_fd);
	archive_close(&export->archive);
	store_close(&export->store);
}

static const struct note *find_note(const struct export *export, int64_t id)
{
	static const struct note nothing;
	const struct note *note;

	HASH_FIND(hh, export->notes, &id, sizeof(id), note);
	return note ? note : &nothing;
}

static struct note *add_note(struct export *export, int64_t id)
{
	struct note *note;

	HASH_FIND(hh, export->notes, &id, sizeof(id), note);
	if (!note) {
		note = xalloc(sizeof(*note));
		note->id = id;
		HASH_ADD(hh, export->notes, id, sizeof(id), note);
	}
	return note;
}

static int each_node(struct export *export, int (*visit)(struct export *export, struct archive_row *row))
{
	auto_rows sqlite3_stmt *rows = NULL;
	int r = db_query(export->store, &rows,
			 "SELECT " NODE_COLUMNS ", 0 FROM nodes UNION ALL SELECT " NODE_COLUMNS
			 ", seq FROM node_history",
			 "");

	while (r == 0 && (r = db_step(export->store, rows)) > 0) {
		auto_with(record_free) struct record record = rows_read_record(export->store, rows);
		struct archive_row row = { ROW_NODE, .record = record };

		row.seq = sqlite3_column_int64(rows, sqlite3_column_count(rows) - 1);
		r = visit(export, &row);
	}
	return r;
}

static int each_entry(struct export *export, int (*visit)(struct export *export, struct archive_row *row))
{
	auto_rows sqlite3_stmt *rows = NULL;
	int r = db_query(export->store, &rows,
			 "SELECT 0, parent, name, node, covers FROM entries UNION ALL "
			 "SELECT seq, parent, name, ifnull(node, -1), covers FROM entry_history",
			 "");

	while (r == 0 && (r = db_step(export->store, rows)) > 0) {
		const int64_t parent = sqlite3_column_int64(rows, 1);
		auto_free char *path = parent ? NULL : db_decode_path(export->store, db_text(rows, 2));
		struct archive_row row = {
			.kind = parent == NODE_BASES ? ROW_BASE : ROW_ENTRY,
			.seq = sqlite3_column_int64(rows, 0),
			.parent = parent,
			.name = parent == NODE_BASES ? path : db_text(rows, 2),
			.binding = { sqlite3_column_int64(rows, 3), sqlite3_column_int(rows, 4) },
		};

		r = row.name ? visit(export, &row) : 0;
	}
	return r;
}

/* The usual rules count too, since --read lets a secret into the store. */
static bool is_secret(const struct export *export, const struct record *record)
{
	for (size_t i = 0; i < countof(export->rules); i++) {
		if (!export->rules[i])
			continue;

		const struct verdict verdict = paths_decide(export->rules[i], record->origin, record->mode);
		if (verdict.access == ACCESS_HIDDEN || verdict.access == ACCESS_UNREADABLE ||
		    verdict.access == ACCESS_SHARED || verdict.ask || record->flags & RECORD_WITH_LOGIN ||
		    (verdict.scrub && !(record->flags & RECORD_SCRUBBED)))
			return true;
	}
	return false;
}

/* Pinned by a freeze, or given a new time by git, which does that instead of writing an object again. */
static bool is_hosts_git_object(const struct project *project, const struct record *record)
{
	return record->flags & (RECORD_FROZEN | RECORD_ON_HOST) &&
	       project_area(project, record->origin) == AREA_GIT && strstr(record->origin, "/objects/") &&
	       !strstr(record->origin, "/refs/") && strlen(path_name(record->origin)) >= SHORTEST_OBJECT_NAME;
}

static int study_node(struct export *export, struct archive_row *row)
{
	const struct record *record = &row->record;

	if (!record->origin)
		return 0;
	if (S_ISDIR(record->mode) && !find_note(export, record->id)->folder)
		add_note(export, record->id)->folder = xstrdup(record->origin);
	if (!S_ISREG(record->mode))
		return 0;
	if (is_hosts_git_object(export->store->session->project, record)) {
		add_note(export, record->id)->pinned = true;
	} else if (!(record->flags & RECORD_SUBSTITUTED) && is_secret(export, record)) {
		add_note(export, record->id)->secret = true;
		strings_add(export->withheld, record->origin);
	}
	return 0;
}

/* Editors save by renaming a new file over the old, so what took a secret's place is one too. */
static int study_entry(struct export *export, struct archive_row *row)
{
	const char *folder = find_note(export, row->parent)->folder;

	if (row->parent < NODE_FIRST_FREE)
		folder = fixed_node_path(export->store->session->project, row->parent);
	if (row->kind == ROW_BASE || !folder || row->binding.node <= 0)
		return 0;

	auto_free char *path = path_join(folder, row->name);
	if (find_by_text(export->withheld->items, export->withheld->count, path))
		add_note(export, row->binding.node)->secret = true;
	return 0;
}

static int write_node(struct export *export, struct archive_row *row)
{
	const struct note *note = find_note(export, row->record.id);
	struct record *record = &row->record;
	auto_free char *digest = NULL;

	if (note->pinned)
		return 0;
	record->flags &= ~RECORD_LINKED;
	if (S_ISREG(record->mode) && (note->secret || record_is_lost(export->store, record)))
		record->flags = (record->flags & ~RECORD_ON_HOST) | RECORD_PRUNED;
	else if (S_ISREG(record->mode) && record->flags & RECORD_ON_HOST)
		row->digest = digest = digest_host_file(record);
	if (!S_ISREG(record->mode) || record->flags & (RECORD_PRUNED | RECORD_ON_HOST) ||
	    !record->content.length)
		record->content = (struct content){ 0 };
	if (!S_ISLNK(record->mode))
		record->target = NULL;
	if (note->secret)
		record->xattrs = (struct content){ 0 };
	retained_add(export->contents, &record->content);
	retained_add(export->contents, &record->xattrs);
	return archive_write(export->archive, row);
}

static int write_entry(struct export *export, struct archive_row *row)
{
	if (find_note(export, row->binding.node)->pinned)
		row->binding = NO_BINDING;
	return row->binding.node == BINDING_NONE && !row->seq ? 0 : archive_write(export->archive, row);
}

/* A note quotes the lines that it is about. */
static char *note_without_lines(const struct journal_entry *entry)
{
	auto_note struct user_note note = note_decode(entry);

	free(take(note.lines));
	return note_encode(&note);
}

static int write_journal_entry(const struct journal_entry *entry, void *context)
{
	struct export *export = context;
	struct archive_row row = { ROW_JOURNAL, .journal = *entry, .name = op_name(entry->op) };
	auto_free char *detail = NULL;

	if (entry->op == OP_NOTE && entry->path &&
	    is_secret(export, &(struct record){ .mode = S_IFREG, .origin = (char *)entry->path }))
		row.journal.detail = detail = note_without_lines(entry);
	return archive_write(export->archive, &row);
}

static int write_commands(struct export *export)
{
	auto_commands struct commands commands = { 0 };
	int r = commands_load(export->store, &commands);

	for (size_t i = 0; r == 0 && i < commands.count; i++) {
		struct command command = commands.items[i];
		auto_free char *cwd = command.cwd = path_absolute("/", command.cwd);

		mask_words(&command.argv);

		auto_json json_t *words = json_list(&command.argv, json_exact);
		auto_free char *argv = json_dumps(words, JSON_COMPACT);
		r = archive_write(export->archive,
				  &(struct archive_row){ ROW_COMMAND, .command = command, .argv = argv });
	}
	return r;
}

/* An open turn ends here, since nothing goes on in the copy. */
static int write_turns(struct export *export)
{
	auto_turns struct turns turns = { 0 };
	auto_tool_calls struct tool_calls calls = { 0 };
	int r = turns_load(export->store, &turns) ?: tool_calls_load(export->store, &calls);

	for (const struct turn *turn = turns.items; r == 0 && turn < turns.items + turns.count; turn++)
		r = archive_write(
			export->archive,
			&(struct archive_row){ ROW_TURN, .turn = *turn, .name = turn_kind_name(turn->kind) });
	for (size_t i = 0; r == 0 && i < calls.count; i++) {
		struct tool_call call = calls.items[i];

		call.to = call.to == INT64_MAX ? 0 : call.to;
		r = archive_write(export->archive, &(struct archive_row){ ROW_TOOL_CALL, .call = call });
	}
	return r;
}

/* Writes the bytes of [start, end) but for holes, and then a row without bytes that marks the end. */
static int write_data(struct export *export, int64_t number, int64_t start, int64_t end)
{
	auto_release struct open_file *file = NULL;
	auto_free char *bytes = xresize(NULL, MIN(DATA_STEP, end - start), 1);
	struct archive_row row = { ROW_DATA, .file = number, .bytes = bytes };
	int r = content_open(export->store, number, &file);

	while (r == 0 && (row.offset = lseek(file->fd, start, SEEK_DATA)) >= 0 && row.offset < end) {
		const off_t hole = lseek(file->fd, row.offset, SEEK_HOLE);
		const int64_t wanted = MIN(MIN(hole > row.offset ? hole : end, end) - row.offset, DATA_STEP);

		row.byte_count = pread_all(file->fd, bytes, wanted, row.offset);
		if (row.byte_count != wanted)
			return fail_errno(row.byte_count < 0 ? (int)row.byte_count : -EIO,
					  "cannot read the session's content");
		if (content_check_read(file) < 0)
			return fail(-ESTALE, "a file changed on the host while it was being exported");
		r = archive_write(export->archive, &row);
		start = row.offset + wanted;
	}
	if (r == 0 && row.offset < 0 && errno != ENXIO)
		return fail_errno(last_error(), "cannot read the session's content");
	if (r < 0 || start == end)
		return r;
	return archive_write(export->archive,
			     &(struct archive_row){ ROW_DATA, .file = number, .offset = end });
}

static int write_layer(int64_t number, const struct layer_rows *rows, bool changed, void *context)
{
	struct export *export = context;

	if (!rows)
		return 0;

	int r = archive_write(export->archive, &(struct archive_row){ ROW_LAYER, .file = number,
								      .record.content = rows->below });
	for (size_t i = 0; r == 0 && i < rows->count; i++) {
		const struct extent *extent = &rows->extents[i];
		const struct content bytes = { extent->file, extent->file ? extent->start + extent->shift : 0,
					       extent->end - extent->start };

		r = archive_write(export->archive,
				  &(struct archive_row){ ROW_EXTENT, .file = number, .start = extent->start,
							 .record.content = bytes });
	}
	return r;
}

static int write_contents(struct export *export)
{
	auto_with(byte_ranges_free) struct byte_ranges used = { 0 };
	int r = retained_resolve(export->contents, write_layer, export, &used);

	for (size_t i = 0; r == 0 && i < used.count; i++)
		r = write_data(export, used.items[i].file, used.items[i].offset,
			       used.items[i].offset + used.items[i].length);
	return r;
}

/* Starts a transaction that sees a moment at which all bytes were sealed. A running jail waits only for that.
 */
static int take_snapshot(struct session *session, struct export *export)
{
	auto_store struct store *writer = NULL;
	auto_edit struct edit *still = NULL;

	int r = store_open(session, &writer);
	if (r == 0)
		r = store_open(session, &export->store);
	if (r == 0 && (export->pin_fd = store_pin(export->store, POINT_START, INT64_MAX)) < 0)
		r = export->pin_fd;
	if (r == 0)
		r = edit_begin(writer, &still);
	if (r == 0)
		r = db_begin(export->store, false);
	return r != 0 ? r : retained_open(export->store, &export->contents);
}

/* The node of the folder @path, or 0. */
static int64_t find_folder(struct store *store, const char *path)
{
	auto_free char *stored = db_encode_path(store, path);
	auto_strings struct strings names = { 0 };
	int64_t node = *stored == '/' ? NODE_ROOT : *stored == '~' ? NODE_HOME : NODE_PROJECT;

	strings_split(&names, stored + 1, "/");
	for (size_t i = 0; node > 0 && i < names.count; i++) {
		int r = db_integer(store, &node,
				   "SELECT max(node) FROM entries WHERE parent = ? AND name = ?", "is", node,
				   names.items[i]);
		if (r < 0)
			return r;
	}
	return MAX(node, 0);
}

static int write_outer_git(struct export *export)
{
	const struct project *project = export->store->session->project;

	if (!project->git_dir || path_below(project->git_dir, project->root))
		return 0;

	const struct outer_git git = { project->git_dir, project->git_common_dir,
				       find_folder(export->store, project->git_dir),
				       find_folder(export->store, project->git_common_dir) };
	const int64_t least = MIN(git.own_node, git.shared_node);
	if (least < NODE_FIRST_FREE)
		return (int)MIN(least, 0);
	return archive_write(export->archive, &(struct archive_row){ ROW_GIT, .git = git });
}

static int write_rows(struct export *export)
{
	const struct archive_row header = { ROW_HEADER, ARCHIVE_FORMAT,
					    .name = export->store->session->name };
	int r = archive_write(export->archive, &header);

	if (r == 0)
		r = write_outer_git(export);
	if (r == 0)
		r = write_commands(export);
	if (r == 0)
		r = journal_each(export->store, &(struct journal_query){ 0 }, write_journal_entry, export);
	if (r == 0)
		r = write_turns(export);
	if (r == 0)
		r = each_node(export, write_node);
	if (r == 0)
		r = each_entry(export, write_entry);
	if (r == 0)
		r = write_contents(export);
	return r < 0 ? r : archive_write(export->archive, &(struct archive_row){ ROW_END });
}

int archive_export(struct session *session, const struct paths *usual_rules, FILE *out,
		   struct strings *withheld)
{
	auto_with(export_free) struct export export = { .archive = archive_new(out),
							.withheld = withheld,
							.pin_fd = -EBADF };
	auto_paths struct paths *own_rules = NULL;

	int r = host_load_rules(session, &own_rules);
	export.rules[0] = own_rules;
	export.rules[1] = usual_rules;
	if (r == 0)
		r = take_snapshot(session, &export);
	export.archive->store = export.store;
	if (r == 0)
		r = each_node(&export, study_node);

	strings_sort_unique(withheld);
	if (r == 0 && withheld->count)
		r = each_entry(&export, study_entry);
	return r != 0 ? r : write_rows(&export);
}
