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

struct kept_answers {
	const struct project *project;
	struct answer_files files;
	char *path;
	json_t *by_file;
	struct store *store;
};

static void kept_answers_free(struct kept_answers *kept)
{
	answer_files_free(&kept->files);
	free(kept->path);
	json_decref(kept->by_file);
	store_close(&kept->store);
	error_clear();
}

/* False if the run has no such answers. */
static bool kept_answers_open(struct session *session, const json_t *policy, struct kept_answers *kept)
{
	bool any = false;

	kept->project = session->project;
	if (!policy_text(policy, "profile") || answer_files_load(session->project, policy, &kept->files) < 0)
		return false;
	for (size_t i = 0; i < kept->files.count; i++)
		any |= kept->files.items[i].is_kept;
	kept->path = path_join(session->project->state_dir, ANSWERS_FILE);
	kept->by_file = read_json(AT_FDCWD, kept->path, ANSWERS_LIMIT) ?: json_object();
	return any && store_open(session, &kept->store) == 0;
}

static void take_from(struct kept_answers *kept, struct view *view, const struct answer_file *file)
{
	auto_buf struct buf text = { 0 };
	const struct record *record;

	if (view_stat(view, file->path, &record) < 0 || !S_ISREG(record->mode) ||
	    record->flags & RECORD_ON_HOST || record_read(kept->store, record, ANSWER_FILE_LIMIT, &text) < 0)
		return;

	auto_json json_t *found =
		json_pack("{so*}", file->name, answers_read(file, kept->project->root, &text));
	json_object_update_recursive(kept->by_file, found);
}

void answers_remember(struct session *session, const json_t *policy)
{
	auto_with(kept_answers_free) struct kept_answers kept = { 0 };
	auto_view struct view *view = NULL;
	int64_t point;

	if (!kept_answers_open(session, policy, &kept) || store_now(kept.store, &point) < 0 ||
	    view_open(kept.store, point, &view) < 0)
		return;
	for (size_t i = 0; i < kept.files.count; i++)
		if (kept.files.items[i].is_kept)
			take_from(&kept, view, &kept.files.items[i]);

	auto_free char *text = json_dumps(kept.by_file, JSON_INDENT(2));
	if (text && json_object_size(kept.by_file) && strlen(text) < ANSWERS_LIMIT)
		(void)write_file(AT_FDCWD, kept.path, text, strlen(text), false);
}

static int supply(struct kept_answers *kept, struct edit *edit, const struct answer_file *file)
{
	json_t *answers = json_object_get(kept->by_file, file->name);
	auto_buf struct buf text = { 0 };
	const struct record *present;
	struct record record;
	struct view *view;
	struct stat st;

	if (!file->is_kept || !json_object_size(answers))
		return 0;

	int r = edit_view(edit, &view) ?: view_stat(view, file->path, &present);
	if (r != 0)
		return r;
	/* A file that the host has and the jail lacks is hidden, or was deleted on purpose. */
	if (present->mode ? !S_ISREG(present->mode) ||
				    record_read(kept->store, present, ANSWER_FILE_LIMIT, &text) < 0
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
	auto_with(kept_answers_free) struct kept_answers kept = { 0 };
	auto_edit struct edit *edit = NULL;

	if (!kept_answers_open(session, policy, &kept) || !json_object_size(kept.by_file))
		return;

	int r = edit_begin(kept.store, &edit);
	for (size_t i = 0; r == 0 && i < kept.files.count; i++)
		r = supply(&kept, edit, &kept.files.items[i]);
	if (r == 0)
		(void)edit_commit(edit);
}
