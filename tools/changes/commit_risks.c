#include "tools/changes/commit_risks.h"

#include "lib/base/error.h"
#include "lib/base/path.h"
#include "tools/changes/risks.h"
#include "tools/git/forecast.h"
#include "tools/git/objects.h"
#include "tools/transaction/transaction.h"

static bool read_entry(struct repo *repo, const struct git_entry *entry, struct buf *out)
{
	bool is_read = entry->mode != MODE_SUBMODULE && entry_read(repo, entry, out) == 0;

	error_clear();
	return is_read;
}

static const struct change *find_same(const struct changes *changes, const struct change *committed,
				      const struct buf *text)
{
	struct change *pending = changes_find(changes, committed->path);
	auto_buf struct buf bytes = { 0 };

	if (!pending || (pending->after->mode ^ committed->after->mode) & S_IFMT ||
	    (pending->after->mode &&
	     record_read(changes->workspace->store, pending->after, text->length, &bytes) < 0))
		return NULL;
	return buf_equal(&bytes, text) && change_inspect((struct changes *)changes, pending) == 0 &&
			       pending->risk >= committed->risk
		       ? pending
		       : NULL;
}

static int judge_file(const struct committed_file *file, void *context)
{
	struct changes *changes = context;
	const struct entry_edit *edit = file->edit;
	auto_free char *path = path_join(file->repo->root, edit->path);
	auto_with(risk_texts_free) struct risk_texts texts = { true, .repo = file->repo,
							       .tree = &file->commit->tree };

	if ((edit->after.mode ?: edit->before.mode) == MODE_SUBMODULE)
		return 0;
	read_entry(file->repo, &edit->before, &texts.before);

	const bool is_read = read_entry(file->repo, &edit->after, &texts.after);
	const struct record before = { .mode = edit->before.mode };
	const struct record after = { .mode = edit->after.mode,
				      .size = (int64_t)texts.after.length,
				      .target = texts.after.data };
	struct change change = { path, NULL, &before, &after };
	texts.unknown = !is_read || S_ISLNK(after.mode);

	int r = assess_committed(changes, &change, &texts);
	if (r < 0 || !change.risk)
		return r;

	const struct commit_risk risk = {
		*file->id,   file->repo->root,   path,
		change.risk, change.risk_reason, find_same(changes, &change, &texts.after)
	};
	*array_push(changes->commit_risks, changes->commit_risk_count) = risk;
	strings_push(&changes->texts, take(path));
	error_clear();
	return 0;
}

int changes_judge_commits(struct changes *changes)
{
	if (changes->commits_judged)
		return 0;
	changes->commits_judged = true;
	return forecast_files(changes->git_summary, judge_file, changes);
}

int changes_try_commits(struct changes *changes)
{
	const struct workspace *workspace = changes->workspace;

	if (changes->commits_tried)
		return 0;
	changes->commits_tried = true;

	/* Finding no apply means reading the whole journal, and only a commit's replay needs the answer. */
	int applied = forecast_has_commits(changes->git_summary);
	if (applied > 0)
		applied = session_has_apply(workspace->store);
	return applied < 0 ? applied
			   : forecast_conflicts(changes->git_summary, workspace->paths, applied,
						&changes->commit_conflicts);
}

const struct commit_risk *commit_risks_of(const struct changes *changes, const char *id, size_t *ret_count)
{
	size_t first = 0;

	while (first < changes->commit_risk_count && !streq(changes->commit_risks[first].id.hex, id))
		first++;
	for (*ret_count = 0; first + *ret_count < changes->commit_risk_count &&
			     streq(changes->commit_risks[first + *ret_count].id.hex, id);)
		++*ret_count;
	return *ret_count ? &changes->commit_risks[first] : NULL;
}
