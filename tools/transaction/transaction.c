#include "tools/transaction/transaction.h"

#include <signal.h>

#include "lib/base/error.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/session/current.h"
#include "tools/transaction/index_lock.h"

static const int caught_signals[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT };

struct saved_signals {
	struct sigaction actions[countof(caught_signals)];
};

static void note_signal(int signal)
{
	swaps_interrupted = 1;
}

static struct saved_signals catch_signals(void)
{
	const struct sigaction action = { .sa_handler = note_signal, .sa_flags = SA_RESTART };
	struct saved_signals saved;

	swaps_interrupted = 0;
	for (size_t i = 0; i < countof(caught_signals); i++)
		if (sigaction(caught_signals[i], NULL, &saved.actions[i]) == 0 &&
		    saved.actions[i].sa_handler != SIG_IGN)
			sigaction(caught_signals[i], &action, NULL);
	return saved;
}

static void restore_signals(struct saved_signals *saved)
{
	for (size_t i = 0; i < countof(caught_signals); i++)
		sigaction(caught_signals[i], &saved->actions[i], NULL);
}

static char *intent_path(const struct project *project)
{
	return path_join(project->state_dir, INTENT_FILE);
}

int git_step_open(const struct project *project, struct git_step *step)
{
	if (step->repo)
		return 0;
	step->owns_repo = true;
	return repo_open(project, step->root, &step->repo);
}

int session_has_apply(struct store *store)
{
	return journal_first(store, &(struct journal_query){ .ops = OP_BIT(OP_APPLY) }, NULL);
}

static int read_entry(struct store *store, int64_t seq, struct journal_entry *ret)
{
	*ret = (struct journal_entry){ 0 };
	int r = journal_first(store, &(struct journal_query){ seq, seq + 1 }, ret);
	return r < 0 ? r : 0;
}

/* 1, 0 or -errno. */
static int has_entry(struct store *store, const struct transaction *transaction)
{
	struct journal_entry entry;
	int r = read_entry(store, transaction->seq, &entry);

	return r < 0 ? r : entry.op == transaction->op && entry.time == transaction->time;
}

static int try_session(const struct transaction *transaction, const char *name, struct session **ret)
{
	auto_session struct session *session = NULL;
	auto_store struct store *store = NULL;
	int r = session_open(transaction->project, name, &session);

	if (r == -ENOENT) {
		error_clear();
		return 0;
	}
	if (r == 0)
		r = store_open(session, &store);
	if (r == 0)
		r = has_entry(store, transaction);
	store_close(&store);
	if (r > 0)
		*ret = take(session);
	return r < 0 ? r : 0;
}

int transaction_find_session(const struct transaction *transaction, struct session **ret)
{
	auto_strings struct strings names = { 0 };

	*ret = NULL;
	int r = try_session(transaction, transaction->session, ret);
	if (r == 0 && !*ret)
		r = session_list(transaction->project, &names);
	/* A session that came back from a discard may have had to take a longer name. */
	for (size_t i = 0; r == 0 && !*ret && i < names.count; i++)
		if (after_prefix(names.items[i], transaction->session) &&
		    !streq(names.items[i], transaction->session))
			r = try_session(transaction, names.items[i], ret);
	return r;
}

static int finish(const struct transaction *transaction, const struct session *session)
{
	auto_free char *intent = intent_path(transaction->project);
	auto_free char *record = undo_record_path(transaction->project, transaction->id);
	int r = 0;

	for (size_t i = 0; r == 0 && i < transaction->repo_count; i++)
		r = index_release(transaction, &transaction->repos[i], true);
	if (r == 0)
		r = swaps_clear(&transaction->files, true);
	if (r == 0)
		r = session_set_applied(session, transaction->leaves_applied);
	if (r == 0 && transaction->undoes)
		r = session_make_current(session)
			    ?: undo_record_remove(transaction->project, transaction->undoes);
	if (r == 0 && (transaction->undoes ? unlink(intent) : rename(intent, record)) < 0)
		return fail_errno(last_error(), "cannot move '%s'", intent);
	return r;
}

/* How far a transaction may have come. */
enum step_extent {
	EXTENT_STAGED,
	EXTENT_REFS,
	EXTENT_KILLED,
};

static int reverse_refs(const struct transaction *transaction, struct git_step *step, enum step_extent extent)
{
	if (!repo_exists(step->root) && !is_bare_repository(step->root))
		return 0;

	int r = git_step_open(transaction->project, step);
	if (r < 0)
		return r;
	if (extent == EXTENT_KILLED)
		refs_break_locks(step->repo, &step->moves, transaction->time);
	ref_moves_reverse(&step->moves);
	r = refs_move(step->repo, &step->moves, "cowl: reversing what was interrupted", false);
	ref_moves_reverse(&step->moves);
	if (r > 0)
		notice("in '%s', %s and stays where it is", step->root, error_message(r));
	return r < 0 ? r : 0;
}

static int reverse(struct transaction *transaction, enum step_extent extent)
{
	auto_free char *intent = intent_path(transaction->project);
	auto_free char *keep = undo_record_folder(transaction->project, transaction->id);
	int r = transaction->staged ? swaps_reverse(&transaction->files, keep) : 0;

	if (r == 0)
		r = undo_record_remove(transaction->project, transaction->id);
	if (r == 0)
		r = swaps_clear(&transaction->files, false);
	for (size_t i = transaction->repo_count; r == 0 && i-- > 0;) {
		if (extent != EXTENT_STAGED)
			r = reverse_refs(transaction, &transaction->repos[i], extent);
		if (r == 0)
			r = index_release(transaction, &transaction->repos[i], false);
	}
	if (r == 0 && unlink(intent) < 0 && errno != ENOENT)
		return fail_errno(last_error(), "cannot remove '%s'", intent);
	return r;
}

static int recover(const struct project *project)
{
	auto_free char *intent = intent_path(project);
	auto_transaction struct transaction transaction = { 0 };
	auto_session struct session *session = NULL;

	if (access(intent, F_OK) < 0)
		return 0;
	int r = undo_record_load(project, intent, &transaction);
	/* The power failed before anything had been changed. */
	if (r == -ENODATA && unlink(intent) == 0) {
		error_clear();
		return 0;
	}
	if (r == 0)
		r = transaction_find_session(&transaction, &session);
	if (r == 0)
		r = session ? finish(&transaction, session) : reverse(&transaction, EXTENT_KILLED);
	if (r < 0) {
		r = fail(-EIO, "cannot clear up after an interrupted apply or undo: %s", error_message(r));
		hint("nothing is lost; put that right and run any cowl command again");
		return r;
	}
	error_clear();
	notice("%s an interrupted %s of '%s'", session ? "finished" : "reversed", op_name(transaction.op),
	       transaction.session);
	return 0;
}

int transaction_lock(const struct project *project)
{
	auto_close int lock = project_lock(project);
	int r = lock < 0 ? lock : recover(project);

	/* A file too large for the user's limit is then an error like any other. */
	signal(SIGXFSZ, SIG_IGN);
	return r < 0 ? r : take_fd(&lock);
}

int transaction_recover(const struct project *project)
{
	auto_free char *intent = intent_path(project);
	auto_close int lock = access(intent, F_OK) == 0 ? transaction_lock(project) : -ENOENT;

	return lock >= 0 || lock == -ENOENT ? 0 : lock;
}

static int open_entry(struct transaction *transaction, struct store *store, struct edit *edit)
{
	struct journal_entry entry = { .op = transaction->op, .detail = transaction->summary };

	transaction->seq = edit_journal(edit, &entry);
	int r = transaction->seq < 0 ? (int)transaction->seq : read_entry(store, transaction->seq, &entry);
	transaction->time = entry.time;
	return r;
}

static int stage(struct transaction *transaction, struct edit *edit)
{
	auto_free char *intent = intent_path(transaction->project);
	auto_free char *keep = undo_record_folder(transaction->project, transaction->id);
	struct swaps *files = &transaction->files;
	int r = 0;

	for (size_t i = 0; r == 0 && i < files->count; i++)
		if (files->items[i].kind == SWAP_EXCHANGE)
			r = edit_detach(edit, files->items[i].path);
	if (r == 0 && files->count)
		r = undo_record_save(transaction, intent, false);
	if (r == 0 && !transaction->undoes && (r = make_folders(AT_FDCWD, keep, 0700)) < 0)
		return fail_errno(r, "cannot make '%s'", keep);
	if (r == 0)
		r = swaps_stage(files);
	if (r == 0)
		r = swaps_flush(files);
	if (r < 0)
		return r;
	transaction->staged = true;
	r = undo_record_save(transaction, intent, true);
	for (size_t i = 0; r == 0 && i < transaction->repo_count; i++)
		r = index_prepare(transaction, &transaction->repos[i]);
	return r;
}

static int change_host(const struct transaction *transaction)
{
	auto_free char *reason = xformat("cowl: %s of %s", op_name(transaction->op), transaction->session);
	auto_free char *keep = undo_record_folder(transaction->project, transaction->id);
	int r = 0;

	for (size_t i = 0; r == 0 && i < transaction->repo_count; i++)
		r = refs_move(transaction->repos[i].repo, &transaction->repos[i].moves, reason, true);
	if (r == -EDECISION)
		hint("nothing was changed; try again");
	if (r == 0)
		r = swaps_exchange(&transaction->files);
	if (r == 0 && !transaction->undoes)
		r = swaps_retire(&transaction->files, keep);
	for (size_t i = 0; r == 0 && i < transaction->repo_count; i++)
		r = index_complete(transaction, &transaction->repos[i]);
	if (r == 0)
		r = swaps_verify(&transaction->files);
	return r < 0 ? r : swaps_flush(&transaction->files);
}

/* Keeps the description of @error, whatever going back has to say. */
static int give_up(struct transaction *transaction, int error, enum step_extent extent)
{
	auto_free char *message = xstrdup(error_message(error));
	auto_strings struct strings hints = { 0 };

	strings_split(&hints, error_hints(), "\n");
	int r = reverse(transaction, extent);
	if (r < 0)
		strings_push(&hints, xformat("the next cowl command goes on putting things back: %s",
					     error_message(r)));
	error = fail(error, "%s", message);
	strings_foreach(line, &hints)
		hint("%s", *line);
	return error;
}

int transaction_run(struct transaction *transaction, struct store *store, const struct session_steps *steps)
{
	auto_edit struct edit *edit = NULL;
	int r = edit_begin(store, &edit);

	if (r == 0)
		r = open_entry(transaction, store, edit);
	if (r == 0 && steps->before_host)
		r = steps->before_host(edit, steps->context);
	if (r < 0)
		return r;

	auto_with(restore_signals) struct saved_signals saved = catch_signals();
	r = stage(transaction, edit);
	if (r < 0)
		return give_up(transaction, r, EXTENT_STAGED);
	r = change_host(transaction);
	if (r == 0 && steps->after_host)
		r = steps->after_host(edit, steps->context);
	if (r == 0 && swaps_interrupted)
		r = fail(-EINTR, "interrupted");
	if (r < 0)
		return give_up(transaction, r, EXTENT_REFS);

	/* A commit that reports a failure may have reached the journal all the same. */
	r = edit_commit(edit);
	if (r < 0) {
		edit_end(&edit);
		if (has_entry(store, transaction) != 1)
			return give_up(transaction, r, EXTENT_REFS);
	}
	r = finish(transaction, store_session(store));
	if (r < 0)
		notice("%s; the next cowl command sees to that", error_message(r));
	error_clear();
	return 0;
}
