/* Writes and reads the JSON record of a transaction, from which recovery and undo work. */
#include <inttypes.h>

#include "lib/base/clock.h"
#include "lib/base/error.h"
#include "lib/base/io.h"
#include "lib/base/json.h"
#include "lib/base/path.h"
#include "tools/transaction/transaction.h"

#define UNDO_RECORD_FORMAT 1
#define IN_PLACE " in-place"

void transaction_init(struct transaction *transaction, const struct session *session, enum op op)
{
	auto_strings struct strings ids = { 0 };
	int64_t id = clock_ns(CLOCK_REALTIME);

	/* The clock may have been set back. */
	if (undo_record_list_undoable(session->project, &ids) == 0 && ids.count &&
	    id <= strtoll(ids.items[ids.count - 1], NULL, 10))
		id = strtoll(ids.items[ids.count - 1], NULL, 10) + 1;
	*transaction = (struct transaction){ session->project, .session = xstrdup(session->name), .op = op };
	snprintf(transaction->id, sizeof(transaction->id), "%019" PRId64, id);
	transaction->files.id = transaction->id;
}

void git_step_free(struct git_step *step)
{
	free(step->root);
	ref_moves_free(&step->moves);
	entry_edits_free(&step->index);
	strings_free(&step->clean_paths);
	if (step->owns_repo)
		repo_close(&step->repo);
	*step = (struct git_step){ 0 };
}

void transaction_free(struct transaction *transaction)
{
	for (size_t i = 0; i < transaction->repo_count; i++)
		git_step_free(&transaction->repos[i]);
	free(transaction->repos);
	swaps_free(&transaction->files);
	free(transaction->session);
	free(transaction->summary);
	free(transaction->undoes);

	*transaction = (struct transaction){ 0 };
}

char *undo_record_folder(const struct project *project, const char *id)
{
	return xformat("%s/undo/%s", project->state_dir, id);
}

char *undo_record_path(const struct project *project, const char *id)
{
	return xformat("%s/undo/%s/record", project->state_dir, id);
}

int undo_record_list(const struct project *project, struct strings *out)
{
	auto_free char *folder = path_join(project->state_dir, "undo");
	int r = list_folder(AT_FDCWD, folder, out);

	strings_sort_unique(out);
	return r < 0 && r != -ENOENT ? fail_errno(r, "cannot list '%s'", folder) : 0;
}

int undo_record_list_undoable(const struct project *project, struct strings *out)
{
	auto_strings struct strings tags = { 0 };
	int r = session_list_discarded(project, &tags);

	/* The others were being deleted for good. */
	strings_foreach(tag, &tags)
		if (strtoll(*tag, NULL, 10) > INT32_MAX && strchr(*tag, '-'))
			strings_add(out, *tag);
	return r < 0 ? r : undo_record_list(project, out);
}

int undo_record_remove(const struct project *project, const char *id)
{
	auto_free char *folder = undo_record_folder(project, id);
	auto_free char *record = undo_record_path(project, id);
	/* The record first: without all its files it must never be used. */
	int r = remove_tree(AT_FDCWD, record);

	if (r == 0)
		r = remove_tree(AT_FDCWD, folder);
	return r < 0 ? fail_errno(r, "cannot remove '%s'", folder) : 0;
}

static json_t *optional_text(const char *text)
{
	return text ? json_exact(text) : json_null();
}

/* A file's states are one string, because an apply can have a million of them. */
static json_t *pack_swap(const struct swap *swap)
{
	const struct file_state *const states[] = { &swap->old, &swap->new };
	auto_buf struct buf text = { 0 };

	buf_printf(&text, "%d %zu", swap->kind, swap->top);
	for (size_t i = 0; i < countof(states); i++)
		buf_printf(&text, " %" PRIu32 " %" PRId64 " %" PRId64 " %" PRId64 " %" PRId64,
			   states[i]->mode, states[i]->ino, states[i]->size, states[i]->mtime,
			   (int64_t)states[i]->digest);
	if (swap->in_place)
		buf_puts(&text, IN_PLACE);
	return json_pack("[osO*O*]", json_exact(swap->path), text.data,
			 swap->old_xattrs ? swap->xattrs : NULL, swap->old_xattrs);
}

static bool unpack_swap(const json_t *packed, struct swaps *swaps)
{
	char *text = (char *)json_string_value(json_array_get(packed, 1));
	char *path = json_exact_value(json_array_get(packed, 0));
	struct swap *swap = array_push(swaps->items, swaps->count);
	struct file_state *const states[] = { &swap->old, &swap->new };

	swap->path = path;
	swap->xattrs = json_incref(json_array_get(packed, 2));
	swap->old_xattrs = json_incref(json_array_get(packed, 3));
	if (!path || !text)
		return false;
	swap->kind = strtol(text, &text, 10);
	swap->top = strtoull(text, &text, 10);
	for (size_t i = 0; i < countof(states); i++) {
		states[i]->mode = strtoul(text, &text, 10);
		states[i]->ino = strtoll(text, &text, 10);
		states[i]->size = strtoll(text, &text, 10);
		states[i]->mtime = strtoll(text, &text, 10);
		states[i]->digest = strtoll(text, &text, 10);
	}
	swap->in_place = streq(text, IN_PLACE);
	return (!*text || swap->in_place) && swap->top < swaps->count &&
	       path_below(path, swaps->items[swap->top].path);
}

static json_t *pack_head(const struct head *head)
{
	return json_pack("[os]", optional_text(head->branch), head->id.hex);
}

static struct oid oid_at(const json_t *array, size_t index)
{
	return oid_of(json_string_value(json_array_get(array, index)) ?: "");
}

static struct head unpack_head(const json_t *packed)
{
	return (struct head){ json_exact_value(json_array_get(packed, 0)), oid_at(packed, 1) };
}

static json_t *pack_step(const struct git_step *step)
{
	json_t *refs = json_array();
	json_t *index = json_array();

	for (size_t i = 0; i < step->moves.count; i++) {
		const struct ref_move *move = &step->moves.items[i];

		json_array_append_new(
			refs, json_pack("[oss]", json_exact(move->name), move->from.hex, move->to.hex));
	}
	for (size_t i = 0; i < step->index.count; i++) {
		const struct entry_edit *edit = &step->index.items[i];

		json_array_append_new(index, json_pack("[oisisb]", json_exact(edit->path), edit->before.mode,
						       edit->before.id.hex, edit->after.mode,
						       edit->after.id.hex, edit->sparse));
	}
	return json_pack("{so so so so so}", "root", json_exact(step->root), "head_from",
			 pack_head(&step->moves.head_from), "head_to", pack_head(&step->moves.head_to),
			 "refs", refs, "index", index);
}

static struct git_entry entry_at(const json_t *array, size_t index)
{
	return (struct git_entry){ json_integer_value(json_array_get(array, index)),
				   oid_at(array, index + 1) };
}

static bool unpack_step(const json_t *packed, struct git_step *step)
{
	step->root = json_exact_value(json_object_get(packed, "root"));
	step->moves.head_from = unpack_head(json_object_get(packed, "head_from"));
	step->moves.head_to = unpack_head(json_object_get(packed, "head_to"));
	array_foreach(item, json_object_get(packed, "refs")) {
		char *name = json_exact_value(json_array_get(item, 0));

		if (!name)
			return false;
		*array_push(step->moves.items, step->moves.count) =
			(struct ref_move){ name, oid_at(item, 1), oid_at(item, 2) };
	}
	array_foreach(item, json_object_get(packed, "index")) {
		char *path = json_exact_value(json_array_get(item, 0));

		if (!path)
			return false;
		*array_push(step->index.items, step->index.count) =
			(struct entry_edit){ path, entry_at(item, 1), entry_at(item, 3),
					     json_is_true(json_array_get(item, 5)) };
	}
	return step->root;
}

int undo_record_save(const struct transaction *transaction, const char *path, bool durable)
{
	json_t *files = json_array();
	json_t *repos = json_array();

	for (size_t i = 0; i < transaction->files.count; i++)
		json_array_append_new(files, pack_swap(&transaction->files.items[i]));
	for (size_t i = 0; transaction->staged && i < transaction->repo_count; i++)
		json_array_append_new(repos, pack_step(&transaction->repos[i]));

	auto_json json_t *record = json_pack(
		"{si ss so ss sI sI so sb so sb so so}", "format", UNDO_RECORD_FORMAT, "id", transaction->id,
		"session", json_exact(transaction->session), "op", op_name(transaction->op), "seq",
		(json_int_t)transaction->seq, "time", (json_int_t)transaction->time, "summary",
		optional_text(transaction->summary), "leaves_applied", transaction->leaves_applied, "undoes",
		optional_text(transaction->undoes), "staged", transaction->staged, "files", files,
		"repositories", repos);
	int r = write_json(AT_FDCWD, path, record, durable);
	return r < 0 ? fail_errno(r, "cannot write '%s'", path) : 0;
}

static bool unpack(const json_t *record, struct transaction *transaction)
{
	const char *id = json_get_string(record, "id");
	bool sound = true;

	snprintf(transaction->id, sizeof(transaction->id), "%s", id ?: "");
	transaction->files.id = transaction->id;
	transaction->session = json_exact_value(json_object_get(record, "session"));
	transaction->op = op_from_name(json_get_string(record, "op") ?: "");
	transaction->seq = json_get_integer(record, "seq");
	transaction->time = json_get_integer(record, "time");
	transaction->summary = json_exact_value(json_object_get(record, "summary"));
	transaction->leaves_applied = json_is_true(json_object_get(record, "leaves_applied"));
	transaction->undoes = json_exact_value(json_object_get(record, "undoes"));

	transaction->staged = json_is_true(json_object_get(record, "staged"));
	array_foreach(item, json_object_get(record, "files"))
		sound = sound && unpack_swap(item, &transaction->files);
	array_foreach(item, json_object_get(record, "repositories"))
		sound = sound && unpack_step(item, array_push(transaction->repos, transaction->repo_count));
	return sound && name_is_valid(transaction->id) && transaction->session;
}

int undo_record_load(const struct project *project, const char *path, struct transaction *transaction)
{
	auto_buf struct buf text = { 0 };
	int r = read_file(AT_FDCWD, path, SIZE_MAX - 1, &text);

	if (r < 0)
		return fail_errno(r, "cannot read '%s'", path);

	auto_json json_t *record = json_loadb(buf_text(&text), text.length, 0, NULL);
	transaction->project = project;
	if (json_get_integer(record, "format") > UNDO_RECORD_FORMAT)
		return fail(-EPROTO, "'%s' was written by a newer cowl", path);
	if (!record || !unpack(record, transaction))
		return fail(text.length ? -EUCLEAN : -ENODATA, "'%s' is damaged", path);
	return 0;
}
