#include "lib/edit/kept_answers.h"

#include "lib/base/error.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/edit/edit.h"
#include "lib/policy/answers.h"
#include "lib/policy/policy.h"

/* {FILE: ANSWERS}, with each FILE as data/answers names it. */
#define ANSWERS_FILE "answers.json"
#define ANSWERS_LIMIT ((size_t)64 * 1024)

struct answer_carrier {
	const struct project *project;
	struct answer_files files;
	char *path;
	json_t *kept;
	struct store *store;
};

static void carrier_free(struct answer_carrier *carrier)
{
	answer_files_free(&carrier->files);
	free(carrier->path);
	json_decref(carrier->kept);
	store_close(&carrier->store);
	error_clear();
}

/* False if the run has no such answers. */
static bool carrier_open(struct session *session, const json_t *policy, struct answer_carrier *carrier)
{
	bool any = false;

	carrier->project = session->project;
	if (!policy_text(policy, "profile") ||
	    answer_files_load(session->project, policy, &carrier->files) < 0)
		return false;
	for (size_t i = 0; i < carrier->files.count; i++)
		any |= carrier->files.items[i].is_carried;
	carrier->path = path_join(session->project->state_dir, ANSWERS_FILE);
	carrier->kept = read_json(AT_FDCWD, carrier->path, ANSWERS_LIMIT) ?: json_object();
	return any && store_open(session, &carrier->store) == 0;
}

static void take_from(struct answer_carrier *carrier, struct view *view, const struct answer_file *file)
{
	auto_buf struct buf text = { 0 };
	const struct record *record;

	if (view_stat(view, file->path, &record) < 0 || !S_ISREG(record->mode) ||
	    record->flags & RECORD_ON_HOST ||
	    record_read(carrier->store, record, ANSWER_FILE_LIMIT, &text) < 0)
		return;

	auto_json json_t *found =
		json_pack("{so*}", file->name, answers_read(file, carrier->project->root, &text));
	json_object_update_recursive(carrier->kept, found);
}

void answers_remember(struct session *session, const json_t *policy)
{
	auto_with(carrier_free) struct answer_carrier carrier = { 0 };
	auto_view struct view *view = NULL;
	int64_t point;

	if (!carrier_open(session, policy, &carrier) || store_now(carrier.store, &point) < 0 ||
	    view_open(carrier.store, point, &view) < 0)
		return;
	for (size_t i = 0; i < carrier.files.count; i++)
		if (carrier.files.items[i].is_carried)
			take_from(&carrier, view, &carrier.files.items[i]);

	auto_free char *text = json_dumps(carrier.kept, JSON_INDENT(2));
	if (text && json_object_size(carrier.kept) && strlen(text) < ANSWERS_LIMIT)
		(void)write_file(AT_FDCWD, carrier.path, text, strlen(text), false);
}

static int supply(struct answer_carrier *carrier, struct edit *edit, const struct answer_file *file)
{
	json_t *answers = json_object_get(carrier->kept, file->name);
	auto_buf struct buf text = { 0 };
	const struct record *present;
	struct record record;
	struct view *view;
	struct stat st;

	if (!file->is_carried || !json_object_size(answers))
		return 0;

	int r = edit_view(edit, &view) ?: view_stat(view, file->path, &present);
	if (r != 0)
		return r;
	/* A file that the host has and the jail lacks is hidden, or was deleted on purpose. */
	if (present->mode ? !S_ISREG(present->mode) ||
				    record_read(carrier->store, present, ANSWER_FILE_LIMIT, &text) < 0
			  : lstat(file->path, &st) == 0)
		return 0;
	if (!answers_add(file, answers, &text))
		return 0;
	edit_unlisted(edit);
	return edit_store_bytes(edit, text.data, text.length, present->mode ?: 0600, &record)
		       ?: edit_put(edit, file->path, &record);
}

void answers_supply(struct session *session, const json_t *policy)
{
	auto_with(carrier_free) struct answer_carrier carrier = { 0 };
	auto_edit struct edit *edit = NULL;

	if (!carrier_open(session, policy, &carrier) || !json_object_size(carrier.kept))
		return;

	int r = edit_begin(carrier.store, &edit);
	for (size_t i = 0; r == 0 && i < carrier.files.count; i++)
		r = supply(&carrier, edit, &carrier.files.items[i]);
	if (r == 0)
		(void)edit_commit(edit);
}
