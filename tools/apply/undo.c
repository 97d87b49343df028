/* Carries out `cowl undo`. It plans the way back from the record of the last apply or discard, and runs
 * that as a transaction like any other. */
#include "lib/base/error.h"
#include "lib/base/json.h"
#include "lib/base/path.h"
#include "lib/session/current.h"
#include "tools/apply/plan.h"
#include "tools/apply/undo_session.h"
#include "tools/git/objects.h"
#include "tools/ui/terminal.h"

struct undo {
	struct transaction done;
	struct transaction back;
	/* One for each of the done swaps. */
	struct record *sources;
	struct strings edited;
};

static void undo_free(struct undo *undo)
{
	for (size_t i = 0; undo->sources && i < undo->done.files.count; i++)
		record_free(&undo->sources[i]);
	free(undo->sources);
	strings_free(&undo->edited);
	transaction_free(&undo->back);
	transaction_free(&undo->done);
}

/* Whether going back at this path would overwrite something of the user's: 1, 0 or -errno. */
static int was_edited(const struct swap *done, const struct record *host)
{
	/* Looking at a repository rewrites its index. */
	if (has_suffix(done->path, "/.git/index") || (!host->mode && !done->old.mode))
		return 0;
	if (done->kind == SWAP_FILE_MODE)
		return !S_ISREG(host->mode);

	int r = file_is_as(done->path, &done->new);
	return r < 0 ? r : !r;
}

static int add_way_back(struct undo *undo, size_t at, const char *keep)
{
	const struct swap *done = &undo->done.files.items[at];
	auto_free char *kept = swap_kept_path(&undo->done.files, done, keep);
	auto_with(record_free) struct record host = { 0 };
	struct record *source = &undo->sources[at];
	bool is_kept = done->old.mode && (done->kind == SWAP_EXCHANGE || done->kind == SWAP_INSIDE);

	if (done->kind == SWAP_NOTHING ||
	    (done->kind == SWAP_FOLDER_MODE && done->old.mode == done->new.mode && !done->old_xattrs))
		return 0;
	int r = record_from_host(done->path, &host);
	if (r == 0 && is_kept && (r = record_from_host(kept, source)) == 0 && !source->mode)
		r = -ENOENT;
	if (r < 0)
		return fail_errno(r, "cannot find what '%s' was before", done->path);

	/* A folder that the user has made again can take its old files back. */
	r = S_ISDIR(host.mode) && S_ISDIR(done->old.mode) ? 0 : was_edited(done, &host);
	if (r == 0 && done->old.mode && !host.mode && done->kind != SWAP_INSIDE) {
		auto_free char *folder = path_parent(done->path);

		r = file_is_as(folder, &(struct file_state){ S_IFDIR });
		r = r < 0 ? r : !r;
	}
	if (r > 0)
		strings_push(&undo->edited, project_show_path(undo->done.project, done->path));
	if (r == 0) {
		struct swap *back = swaps_add(&undo->back.files, done->path, &host,
					      &(struct version){ done->old.mode, .record = source });

		back->mode_only = done->kind == SWAP_FILE_MODE;
		back->xattrs = json_incref(done->old_xattrs);
		back->old_xattrs = json_incref(done->xattrs);
	}
	return r < 0 ? r : 0;
}

static int refuse_edits(const struct strings *edited)
{
	int r;

	print_obstacles(edited);
	if (edited->count == 1)
		r = fail(-EDECISION, "cannot undo: '%s' has changed since the apply", edited->items[0]);
	else
		r = fail(-EDECISION, "cannot undo: %s have changed since the apply",
			 counted(edited->count, "file").text);
	hint("nothing was changed; keep a copy of your later edit, take it out, and undo again");
	return r;
}

static int plan_files(struct undo *undo)
{
	auto_free char *keep = undo_record_folder(undo->done.project, undo->done.id);
	int r = 0;

	undo->sources = xalloc((undo->done.files.count + 1) * sizeof(*undo->sources));
	for (size_t i = 0; r == 0 && i < undo->done.files.count; i++)
		r = add_way_back(undo, i, keep);
	if (r < 0 || undo->edited.count)
		return r < 0 ? r : refuse_edits(&undo->edited);
	return swaps_plan(&undo->back.files);
}

static void turn_round(struct git_step *step)
{
	ref_moves_reverse(&step->moves);
	for (size_t i = 0; i < step->index.count; i++) {
		struct entry_edit *edit = &step->index.items[i];

		*edit = (struct entry_edit){ edit->path, edit->after, edit->before };
	}
}

/* Nothing names what the user had staged before the apply, so git gc --prune=now removes it. */
static int drop_pruned_entries(struct git_step *step)
{
	auto_buf struct buf bytes = { 0 };
	int r = 0;

	for (size_t i = 0; r == 0 && i < step->index.count; i++) {
		struct entry_edit *edit = &step->index.items[i];
		struct git_entry committed;

		buf_resize(&bytes, 0);
		r = tree_lookup(step->repo, &step->moves.head_to.id, edit->path, &committed);
		if (r == 0 && S_ISREG(edit->after.mode) && !entry_equal(&edit->after, &committed) &&
		    object_read(step->repo, &edit->after.id, &bytes) == -ENOENT) {
			notice("your changes to '%s' come back unstaged: git has pruned what was staged",
			       edit->path);
			edit->after = committed;
		}
	}
	return r;
}

static int plan_repo(const struct project *project, struct git_step *step)
{
	turn_round(step);
	int r = git_step_open(project, step) ?: refs_check(step->repo, &step->moves);
	if (r < 0)
		return r;

	const char *busy = step->index.count ? host_operation(step->repo) : NULL;
	return busy ? fail(-EDECISION, "you are in the middle of %s", busy) : drop_pruned_entries(step);
}

static int plan_repos(struct undo *undo)
{
	int r = 0;

	undo->back.repos = take(undo->done.repos);
	undo->back.repo_count = undo->done.repo_count;
	undo->done.repo_count = 0;
	for (size_t i = 0; r == 0 && i < undo->back.repo_count; i++)
		r = plan_repo(undo->back.project, &undo->back.repos[i]);
	if (r != -EDECISION)
		return r;
	r = fail(r, "cannot undo: %s", error_message(r));
	hint("nothing was changed; 'git revert' takes back a commit that has others after it");
	return r;
}

/* @done is NULL for a session that was discarded whole. */
static void report(const struct transaction *done, const char *session, bool json)
{
	if (json) {
		json_print_new(json_pack("{ss ss}", "session", session, "undone",
					 op_name(done ? done->op : OP_DISCARD)));
		return;
	}
	if (done)
		paint(stdout, TINT_PLAIN, "Undid the %s of %s; it is all pending in '%s' again.",
		      op_name(done->op), done->summary ?: "changes", session);
	else
		paint(stdout, TINT_PLAIN, "The session '%s' is back.", session);
	putchar('\n');
}

static int undo_entry(struct undo *undo, struct session *session, bool json)
{
	auto_store struct store *store = NULL;
	auto_with(session_undo_free) struct session_undo inside = { NULL, &undo->done, &undo->back };
	const struct session_steps steps = { session_undo_look, session_undo_settle, &inside };

	transaction_init(&undo->back, session, OP_UNDO);
	undo->back.undoes = xstrdup(undo->done.id);
	undo->back.summary = xformat("%s of %s", op_name(undo->done.op), undo->done.summary ?: "changes");
	undo->back.leaves_applied = undo->done.op == OP_DISCARD && undo->done.leaves_applied;

	int r = plan_repos(undo) ?: plan_files(undo);
	if (r == 0)
		r = store_open(session, &store);
	inside.store = store;
	if (r == 0)
		r = transaction_run(&undo->back, store, &steps);
	if (r == 0)
		report(&undo->done, session->name, json);
	return r;
}

static int check_order(const char *name, enum op op, const char *last)
{
	if (name && !streq(name, last))
		return fail(-EUSAGE, "the last %s was of the session '%s', and undo goes back in order",
			    op_name(op), last);
	return 0;
}

static int undo_discard(const struct project *project, const char *tag, const char *name, bool json)
{
	auto_session struct session *session = NULL;
	int r = check_order(name, OP_DISCARD, strchr(tag, '-') + 1);

	if (r == 0)
		r = session_restore(project, tag, &session);
	if (r < 0)
		return r;
	/* It is back. If this counted as a failure, trying again would undo something else. */
	if (session_arrive(session) < 0)
		notice("%s; name the session with '-s %s'", error_message(-EIO), session->name);
	error_clear();
	report(NULL, session->name, json);
	return 0;
}

/* Gives -EAGAIN if a kill left no record under @id. */
static int undo_record(const struct project *project, const char *id, const char *name, bool json)
{
	auto_with(undo_free) struct undo undo = { 0 };
	auto_free char *path = undo_record_path(project, id);
	auto_session struct session *session = NULL;
	int r = undo_record_load(project, path, &undo.done);

	if (r == -ENOENT || r == -ENODATA)
		return undo_record_remove(project, id) ?: -EAGAIN;
	if (r == 0)
		r = check_order(name, undo.done.op, undo.done.session);
	if (r == 0)
		r = transaction_find_session(&undo.done, &session);
	if (r == 0 && !session)
		return fail(-ENOENT, "cannot undo the last %s: the session '%s' has been removed",
			    op_name(undo.done.op), undo.done.session);
	return r == 0 ? undo_entry(&undo, session, json) : r;
}

int undo_last(const struct project *project, const char *name, bool json)
{
	auto_strings struct strings ids = { 0 };
	int r = undo_record_list_undoable(project, &ids) ?: -EAGAIN;

	for (size_t i = ids.count; r == -EAGAIN && i-- > 0;)
		r = (strchr(ids.items[i], '-') ? undo_discard : undo_record)(project, ids.items[i], name,
									     json);
	return r == -EAGAIN ? fail(-ENOENT, "there is no apply or discard to undo in this project") : r;
}

static bool has_session(const struct transaction *done)
{
	auto_strings struct strings names = { 0 };
	auto_free char *suffix = xformat("-%s", done->session);

	if (session_list(done->project, &names) < 0 || session_list_discarded(done->project, &names) < 0)
		return true;
	strings_foreach(name, &names)
		if (after_prefix(*name, done->session) || has_suffix(*name, suffix))
			return true;
	return false;
}

int undo_expire(const struct project *project, int64_t time)
{
	auto_free char *intent = path_join(project->state_dir, INTENT_FILE);
	auto_strings struct strings ids = { 0 };
	int r = access(intent, F_OK) == 0 ? 0 : undo_record_list(project, &ids);

	for (size_t i = ids.count; r == 0 && i-- > 0;) {
		auto_transaction struct transaction done = { 0 };
		auto_free char *path = undo_record_path(project, ids.items[i]);

		bool expired = strtoll(ids.items[i], NULL, 10) < time;
		if (expired || (undo_record_load(project, path, &done) == 0 && !has_session(&done)))
			r = undo_record_remove(project, ids.items[i]);
	}
	return r;
}
