/* The command lines of apply, discard, undo and sync, and of the verbs that a run calls for itself. */
#include "tools/verbs/verbs.h"

#include "lib/base/error.h"
#include "tools/apply/branch.h"
#include "tools/apply/own_tree.h"
#include "tools/apply/select.h"
#include "tools/apply/sync.h"
#include "tools/changes/past.h"
#include "tools/transaction/transaction.h"
#include "tools/ui/terminal.h"

static const char *const exclusive_options[][3] = {
	{ "keep-mine", "take-session", "markers" },
	{ "no-commit", "squash", "per-turn" },
	{ "no-commit", "branch" },
	{ "no-commit", "message" },
	{ "patch", "json" },
	{ "verify", "no-verify" },
};

static int check_options(const struct args *args)
{
	const char *branch = args_value(args, "branch");

	for (size_t group = 0; group < countof(exclusive_options); group++) {
		const char *given = NULL;

		for (size_t i = 0; i < countof(exclusive_options[group]); i++) {
			const char *name = exclusive_options[group][i];

			if (name && args_has(args, name) && given)
				return fail(-EUSAGE, "--%s and --%s cannot be used together", given, name);
			given = name && args_has(args, name) ? name : given;
		}
	}
	const char *verify = args_value(args, "verify");
	if (verify && !verify[strspn(verify, " \t\n")])
		return fail(-EUSAGE, "--verify needs a command, and was given an empty one");
	return branch ? branch_check_name(branch) : 0;
}

/* Each -m is a paragraph, as in git. */
static char *join_messages(const struct args *args)
{
	auto_strings struct strings paragraphs = { 0 };
	struct buf message = { 0 };

	args_values(args, "message", &paragraphs);
	strings_foreach(paragraph, &paragraphs)
		buf_printf(&message, "%s\n\n", *paragraph);
	return message.data;
}

static enum resolution resolution_in(const struct args *args)
{
	if (args_has(args, "keep-mine"))
		return RESOLVE_KEEP_MINE;
	if (args_has(args, "take-session"))
		return RESOLVE_TAKE_SESSION;
	return args_has(args, "markers") ? RESOLVE_MARKERS : RESOLVE_NOTHING;
}

/* The view is taken under the lock, so that a second apply sees what the first has left. */
static int open_locked(const struct args *args, struct workspace *workspace, bool needs_store)
{
	int r = workspace_open_here(args, workspace);

	if (r < 0 && workspace->session && !needs_store) {
		error_clear();
		r = 0;
	}

	if (r == 0)
		r = check_one_session(args, workspace);
	return r < 0 ? r : transaction_lock(&workspace->project);
}

static bool lacks_sessions(const struct args *args, const struct workspace *workspace)
{
	auto_strings struct strings names = { 0 };

	return !args_has(args, "session") && workspace->project.root && !workspace->session &&
	       session_list(&workspace->project, &names) == 0 && !names.count;
}

/* Naming the branch that the session is on says nothing new. */
static const char *new_branch(const struct args *args, const struct workspace *workspace)
{
	const char *name = args_value(args, "branch");

	return name && streq(name, ref_short_name(workspace->tie.branch ?: "")) ? NULL : name;
}

static int run_apply(const struct args *args)
{
	auto_workspace struct workspace workspace = { 0 };
	auto_changes struct changes changes = { 0 };
	auto_selection struct selection selection = { 0 };
	auto_free char *message = join_messages(args);
	auto_close int lock = check_options(args) ?: open_locked(args, &workspace, true);

	if (lock == -ENOENT && lacks_sessions(args, &workspace)) {
		puts(args_has(args, "json") ? "{\"session\":null,\"changes\":[],\"commits\":[]}"
					    : "Nothing to apply: this project has no session.");
		return 0;
	}
	const char *point = args_value(args, "to");
	int r = lock < 0 ? lock : point ? workspace_look_back(&workspace, point) : 0;
	if (r == 0)
		r = changes_load(&workspace, CHANGES_UNINSPECTED, &changes)
			    ?: select_changes(args, &changes, false, &selection);
	if (r == 0 && args_has(args, "patch"))
		r = select_hunks(&changes, false, &selection);
	if (r == 0 && args_has(args, "patch") && !resolution_in(args))
		r = select_resolutions(&changes, &selection);
	if (r < 0)
		return r;

	const struct apply_request request = {
		.picks = selection.picks,
		.pick_count = selection.count,
		.whole_project = selection.whole_project,
		.with_ignored = !args->word_count && (args_has(args, "ignored") || args_has(args, "all")),
		.other_roots = &selection.other_roots,
		.message = message,
		.edit_message = !message && can_ask() && !args_has(args, "json"),
		.style = args_has(args, "no-commit") ? COMMIT_NONE
			 : args_has(args, "squash")  ? COMMIT_SQUASH
						     : COMMIT_AS_MADE,
		.branch = new_branch(args, &workspace),
		.resolution = resolution_in(args),
		.allow_risky = args_has(args, "allow-risky"),
		.may_ask = true,
		.dry_run = args_has(args, "dry-run"),
		.json = args_has(args, "json"),
		.has_exclusions = args_has(args, "exclude"),
		.per_turn = args_has(args, "per-turn"),
		.verify = args_value(args, "verify"),
		.skips_verify = args_has(args, "no-verify"),
	};
	return apply_locked(&changes, &request);
}

static int run_discard(const struct args *args)
{
	auto_workspace struct workspace workspace = { 0 };
	auto_changes struct changes changes = { 0 };
	auto_selection struct selection selection = { 0 };
	bool is_whole = !args->word_count && !args_has(args, "home") && !args_has(args, "ignored") &&
			!args_has(args, "patch");
	auto_close int lock = check_options(args) ?: open_locked(args, &workspace, !is_whole);
	bool json = args_has(args, "json");

	if (lock < 0)
		return lock;
	if (is_whole)
		return discard_session(&workspace, json);

	int r = changes_load(&workspace, CHANGES_UNINSPECTED, &changes);
	if (r == 0)
		r = select_changes(args, &changes, true, &selection);
	if (r == 0 && args_has(args, "patch"))
		r = select_hunks(&changes, true, &selection);
	return r < 0 ? r : discard_locked(&changes, selection.picks, selection.count, json);
}

static int run_undo(const struct args *args)
{
	auto_project struct project project = { 0 };
	auto_close int lock = project_find(&project) ?: transaction_lock(&project);

	return lock < 0 ? lock : undo_last(&project, args_value(args, "session"), args_has(args, "json"));
}

static int run_sync(const struct args *args)
{
	auto_workspace struct workspace workspace = { 0 };
	int r = workspace_open_here(args, &workspace);
	const struct sync_request request = { args_has(args, "json")    ? SYNC_JSON
					      : args_has(args, "quiet") ? SYNC_QUIET
									: SYNC_TEXT,
					      args_has(args, "markers") };

	if (r == 0 && args_has(args, "untie"))
		r = branch_untie(&workspace);
	if (r < 0)
		return r;
	r = sync_session(&workspace, &request);
	if (r != -EDECISION || !args_has(args, "quiet"))
		return r;

	/* A run is about to go on without the sync. */
	const int status = error_report(r);
	return keep_own_tree(&workspace) ?: status;
}

static int run_tie(const struct args *args)
{
	auto_workspace struct workspace workspace = { 0 };

	return workspace_open(args, &workspace) ?: branch_start(&workspace, args_value(args, "branch") ?: "");
}

static int run_host_head(const struct args *args)
{
	auto_workspace struct workspace workspace = { 0 };

	if (args->word_count != 3)
		return fail(-EUSAGE, "host-head is a part of cowl run");
	return workspace_open_named(args->words[0], args->words[1], &workspace)
		       ?: follow_host_head(&workspace, args->words[2]);
}

static int run_recover(const struct args *args)
{
	auto_project struct project project = { 0 };

	return project_find(&project) ?: transaction_recover(&project);
}

const struct verb apply_verb = {
	"apply",
	"[PATH...]",
	"Put the session's changes on your disk; in a repository, as commits",
	(const struct option_spec[]){
		{ "message", 'm', "TEXT", "The message for what the session left uncommitted" },
		{ "patch", 'p', NULL, "Choose hunk by hunk, or line by line" },
		{ "to", 0, "POINT", "Take the session as it was then, as at turn-2" },
		{ "no-commit", 0, NULL, "Change the files, and leave git alone" },
		{ "squash", 0, NULL, "Make one commit in place of the session's own" },
		{ "per-turn", 0, NULL, "Make a commit for each turn, with its prompt as the subject" },
		{ "branch", 0, "NAME", "Commit to this branch, and leave your files alone" },
		{ "home", 0, NULL, "Take the changes in your home instead" },
		{ "ignored", 0, NULL, "Take the files that git ignores instead" },
		{ "all", 0, NULL, "Take the project, ignored files, the home and other roots" },
		{ "exclude", 0, "GLOB", "Leave these pending" },
		{ "allow-risky", 0, NULL, "Take held changes too" },
		{ "keep-mine", 0, NULL, "In a conflict, keep your side" },
		{ "take-session", 0, NULL, "In a conflict, take the session's side" },
		{ "markers", 0, NULL, "In a conflict, write both sides into the file" },
		{ "verify", 0, "COMMAND",
		  "First run this on the result in a throwaway jail, and stop if it fails" },
		{ "no-verify", 0, NULL, "Skip the 'verify' of the configuration" },
		{ "dry-run", 'n', NULL, "Say what would happen" },
		OPTION_JSON,
		{ 0 },
	},
	.run = run_apply,
};

const struct verb discard_verb = {
	"discard",
	"[PATH...]",
	"Drop these changes, or the whole session",
	(const struct option_spec[]){
		{ "patch", 'p', NULL, "Choose hunk by hunk, or line by line" },
		{ "home", 0, NULL, "Drop the changes in your home" },
		{ "ignored", 0, NULL, "Drop the files that git ignores" },
		OPTION_JSON,
		{ 0 },
	},
	.run = run_discard,
};

const struct verb undo_verb = {
	"undo",
	NULL,
	"Take back the project's last apply or discard",
	(const struct option_spec[]){ OPTION_JSON, { 0 } },
	.run = run_undo,
};

const struct verb sync_verb = {
	"sync",
	NULL,
	"Replay the session on what your disk has now",
	(const struct option_spec[]){
		{ "markers", 0, NULL, "Leave conflicts in the session, for the agent to settle" },
		{ "untie", 0, NULL, "Leave the session's branch, and follow your checkout again" },
		{ "quiet", 'q', NULL, "Mention only conflicts" },
		OPTION_JSON,
		{ 0 },
	},
	.run = run_sync,
};

/* For the launcher, which cannot reverse an apply itself. */
const struct verb recover_verb = {
	"recover",
	NULL,
	"Finish or reverse an interrupted apply or undo",
	.run = run_recover,
};

/* For the supervisor of a running session. */
const struct verb host_head_verb = {
	"host-head",
	"PROJECT SESSION GIT_DIR",
	"Keep a running session in step with its HEAD",
	.run = run_host_head,
};

/* For the launcher, which reads no git objects. */
const struct verb tie_verb = {
	"tie",
	NULL,
	"Check a branch out in a new session",
	(const struct option_spec[]){ { "branch", 0, "NAME", "The branch" }, { 0 } },
	.run = run_tie,
};
