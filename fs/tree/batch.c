#include "fs/tree/batch.h"

#include "fs/tree/attributes.h"
#include "lib/base/error.h"
#include "lib/store/layer.h"

enum row_kind {
	ROW_JOURNAL,
	ROW_BYTES,
	ROW_COMMAND,
	ROW_NODE,
	ROW_NODE_HISTORY,
	ROW_ENTRY,
	ROW_RUN,
};

/* Owns its strings. */
struct row {
	enum row_kind kind;
	int64_t seq;
	union {
		struct journal_entry entry;
		struct command command;
		struct record record;
		struct run_event run;
		struct {
			int64_t parent;
			char *name;
			struct binding before;
			struct binding after;
		};
	};
};

void committer_note_work(struct committer *committer)
{
	if (!committer->has_work)
		pthread_cond_signal(&committer->wake);
	committer->has_work = true;
}

void committer_hurry(struct committer *committer)
{
	if (!committer->hurry)
		pthread_cond_signal(&committer->wake);
	committer->hurry = true;
}

static struct row *add_row(struct tree *tree, enum row_kind kind, size_t text_bytes)
{
	struct committer *committer = tree->committer;
	struct row *row = array_push(committer->open.rows, committer->open.count);

	row->kind = kind;
	row->seq = tree->store->counters.seq - 1;
	committer->open.bytes += sizeof(*row) + text_bytes;
	tree->store->bytes_added += (int64_t)(sizeof(*row) / 3 + text_bytes);
	committer_note_work(committer);
	if (committer->open.bytes > BATCH_LARGE_BYTES)
		committer_hurry(committer);
	return row;
}

static size_t text_size(const char *text)
{
	return text ? strlen(text) : 0;
}

int64_t tree_journal(struct tree *tree, const struct journal_entry *entry)
{
	int64_t seq = tree->store->counters.seq++;
	struct journal_entry *copy = &add_row(tree, ROW_JOURNAL,
					      text_size(entry->path) + text_size(entry->from) +
						      text_size(entry->host) + text_size(entry->detail))
					      ->entry;

	tree->committer->latest_entry = tree->committer->open.count - 1;
	*copy = journal_entry_copy(entry);
	copy->seq = seq;
	copy->time = clock_ns(CLOCK_REALTIME);
	copy->command = entry->command > 0 ? entry->command : 0;
	tree->ops_seen |= OP_BIT(entry->op);

	struct run_event event;
	if (runs_note_entry(&tree->committer->runs, tree->project, copy, &event))
		add_row(tree, ROW_RUN, strlen(event.turn.prompt))->run = event;
	return seq;
}

int64_t journal_change(enum op op, struct node *node, const char *name, int64_t command)
{
	auto_free char *path = node_path(node, name);

	return tree_journal(node->tree,
			    &(struct journal_entry){ .op = op, .command = command, .path = path });
}

void journal_set_node(const struct node *node)
{
	struct committer *committer = node->tree->committer;

	committer->open.rows[committer->latest_entry].entry.node = node->record.id;
}

void tree_journal_bytes(struct tree *tree, int64_t seq, int64_t bytes, int64_t bytes_received)
{
	add_row(tree, ROW_BYTES, 0)->entry =
		(struct journal_entry){ seq, .bytes = bytes, .bytes_received = bytes_received };
}

int64_t tree_journal_command(struct tree *tree, struct command *command)
{
	size_t size = 0;

	strings_foreach(word, &command->argv)
		size += strlen(*word);
	if (!command->id) {
		command->id = tree->store->counters.command++;
		runs_note_command(&tree->committer->runs, command);
	}
	add_row(tree, ROW_COMMAND, size)->command = *command;
	*command = (struct command){ command->id };
	return command->id;
}

int64_t tree_begin_run(struct tree *tree, struct strings *words)
{
	if (tree->committer->runs.turn_holder)
		add_row(tree, ROW_RUN, 0)->run = (struct run_event){ RUN_JOINED };
	tree->versions_since = tree->store->counters.seq;
	return runs_add(&tree->committer->runs, words, tree->versions_since);
}

void tree_end_run(struct tree *tree, int64_t run)
{
	if (!runs_remove(&tree->committer->runs, (uint32_t)run))
		return;
	tree->versions_since = tree->store->counters.seq;
	add_row(tree, ROW_RUN, 0)->run = (struct run_event){ RUN_ENDED, tree->versions_since };
}

void batch_note_change(struct tree *tree)
{
	tree->committer->changed = tree->committer->number;
	committer_note_work(tree->committer);
}

void batch_node_history(struct tree *tree, const struct record *before)
{
	batch_note_change(tree);
	add_row(tree, ROW_NODE_HISTORY, text_size(before->origin))->record = record_copy(before);
}

void batch_node(struct tree *tree, const struct record *record)
{
	add_row(tree, ROW_NODE, text_size(record->origin))->record = record_copy(record);
}

void batch_entry(struct tree *tree, int64_t parent, const char *name, struct binding before,
		 struct binding after)
{
	struct row *row = add_row(tree, ROW_ENTRY, strlen(name));

	batch_note_change(tree);
	row->parent = parent;
	row->name = xstrdup(name);
	row->before = before;
	row->after = after;
}

void node_mark_dirty(struct node *node)
{
	struct committer *committer = node->tree->committer;
	struct write_state *writes = node_write_state(node);

	if (writes->dirty || node->gone)
		return;
	writes->dirty = true;
	writes->next_dirty = committer->dirty;
	committer->dirty = node_pin(node);
	committer_note_work(committer);
}

static void save_byte_count(struct node *node)
{
	struct write_state *writes = node->writes;

	if (writes->write_seq && writes->write_bytes != writes->write_bytes_saved)
		tree_journal_bytes(node->tree, writes->write_seq, writes->write_bytes, 0);
	writes->write_bytes_saved = writes->write_bytes;
}

void node_end_version(struct node *node)
{
	if (!node->writes)
		return;
	save_byte_count(node);
	node->writes->write_seq = 0;
}

static void save_node(struct node *node)
{
	struct write_state *writes = node->writes;

	writes->dirty = false;
	writes->saved_length = node->record.content.length;
	save_byte_count(node);
	if (!node->record.id)
		return;
	node_count_blocks(node);
	batch_node(node->tree, writes->deleted ? &(struct record){ node->record.id } : &node->record);
}

struct batch batch_cut(struct committer *committer)
{
	struct tree *tree = committer->tree;

	for (struct node *node = take(committer->dirty); node; node = node->writes->next_dirty) {
		save_node(node);
		*array_push(committer->open.nodes.items, committer->open.nodes.count) = node;
	}

	struct batch batch = committer->open;
	batch.layers = tree->store->unsaved_layers;
	tree->store->unsaved_layers = (struct layer_list){ 0 };
	tree->store->counters.batch++;
	batch.counters = tree->store->counters;
	committer->files_saved = batch.counters.file;
	if (batch.durable) {
		batch.unsynced = tree->store->unsynced;
		tree->store->unsynced.count = 0;
	}
	committer->open = (struct batch){ 0 };
	committer->has_work = committer->hurry = false;
	committer->number++;
	return batch;
}

static int write_row(struct store *store, const struct row *row)
{
	int r = 0;

	switch (row->kind) {
	case ROW_JOURNAL:
		return rows_put_journal(store, &row->entry);
	case ROW_BYTES:
		return rows_set_journal_bytes(store, row->entry.seq, row->entry.bytes,
					      row->entry.bytes_received);
	case ROW_COMMAND:
		return rows_put_command(store, &row->command);
	case ROW_NODE:
		return rows_put_node(store, &row->record);
	case ROW_NODE_HISTORY:
		return rows_put_node_history(store, row->seq, &row->record);
	case ROW_RUN:
		return turn_rows_note_run(store, &row->run);
	case ROW_ENTRY:
		r = rows_put_entry_history(store, row->seq, row->parent, row->name, row->before);
	}
	return r < 0 ? r : rows_put_entry(store, row->parent, row->name, row->after);
}

int batch_write(struct store *store, const struct batch *batch)
{
	int r = content_sync(store->content_fd, &batch->unsynced);

	if (r < 0)
		return fail_errno(r, "cannot sync the store of the session '%s'", store->session->name);
	r = db_begin(store, true);
	for (size_t i = 0; r == 0 && i < batch->count; i++)
		r = write_row(store, &batch->rows[i]);
	if (r == 0)
		r = layer_list_put(store, &batch->layers);
	if (r == 0)
		r = rows_put_counters(store, &batch->counters);
	if (r < 0)
		db_abort(store);
	return r < 0 ? r : db_commit(store, false);
}

static void free_row_text(struct row *row)
{
	if (row->kind == ROW_JOURNAL) {
		journal_entry_free(&row->entry);
	} else if (row->kind == ROW_COMMAND) {
		free(row->command.cwd);
		strings_free(&row->command.argv);
	} else if (row->kind == ROW_NODE || row->kind == ROW_NODE_HISTORY) {
		record_free(&row->record);
	} else if (row->kind == ROW_ENTRY) {
		free(row->name);
	} else if (row->kind == ROW_RUN) {
		turn_free(&row->run.turn);
	}
}

void batch_release(struct batch *batch)
{
	for (size_t i = 0; i < batch->count; i++)
		free_row_text(&batch->rows[i]);
	layer_list_free(&batch->layers);
	free(batch->rows);
	nodes_release(&batch->nodes);
}
