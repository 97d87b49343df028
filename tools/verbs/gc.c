/* `cowl gc`: deletes the sessions that hold nothing of worth any more, in every project. */
#include <sys/resource.h>

#include "lib/base/clock.h"
#include "lib/base/error.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/session/current.h"
#include "lib/session/made_up_name.h"
#include "lib/store/applied.h"
#include "lib/store/hostfile.h"
#include "lib/store/turns.h"
#include "tools/apply/apply.h"
#include "tools/git/summary.h"
#include "tools/transaction/transaction.h"
#include "tools/verbs/verbs.h"

#define KEPT_DAYS 7
/* Tells `cowl run` when a project was last swept. */
#define STAMP "gc.stamp"

struct sweep {
	/* What was last used before this time may go. */
	int64_t cutoff;
	bool dry_run;
	bool quiet;
	json_t *removed;
	bool failed;
};

static void note_removed(struct sweep *sweep, const struct project *project, const char *name,
			 const char *state)
{
	json_t *item = json_pack("{so ss}", "session", json_text(name, strlen(name)), "state", state);

	json_set_path(item, "project", project->root);
	json_array_append_new(sweep->removed, item);
	if (!sweep->quiet)
		notice("%s the %s session '%s' of %s", sweep->dry_run ? "would remove" : "removed", state,
		       name, project->root);
}

/* One damaged session must not keep the others. */
static void note_failure(struct sweep *sweep, int error)
{
	if (error < 0) {
		sweep->failed = true;
		error_report(error);
	}
}

static int sweep_discarded(struct sweep *sweep, const struct project *project, const char *tag)
{
	char *name;
	int64_t discarded = strtoll(tag, &name, 10);

	if (*name != '-' || discarded > sweep->cutoff)
		return 0;

	int r = sweep->dry_run ? 0 : session_purge(project, tag);
	if (r == 0)
		note_removed(sweep, project, name + 1, "discarded");
	return r;
}

/* An apply leaves objects in the session only for commits and stashes that it did not take. */
static bool is_object_left_behind(const struct changes *changes, const struct change *change)
{
	return change->area == AREA_GIT && change->kind == CHANGE_ADDED &&
	       is_git_object(change->path, change->after->mode) && access(change->path, F_OK) < 0 &&
	       !view_is_tool_data(changes->view, change->path, change->after->mode);
}

/* 1 if it is past the cutoff and nothing is left in it that status would name. */
static int is_removable(const struct sweep *sweep, struct workspace *workspace)
{
	auto_changes struct changes changes = { 0 };
	int64_t last_used = 0;
	int r = store_last_used(workspace->store, &last_used);

	if (r < 0 || last_used > sweep->cutoff)
		return r < 0 ? r : 0;
	r = changes_load(workspace, CHANGES_NO_RENAMES | CHANGES_UNINSPECTED, &changes);
	if (r < 0)
		return r;
	for (size_t i = 0; i < changes.count; i++)
		if ((changes.items[i].listed &&
		     (!changes.items[i].folded || change_is_versioned(&changes.items[i]))) ||
		    is_object_left_behind(&changes, &changes.items[i]))
			return 0;

	const struct git_findings *git;
	r = git_summary_find(changes.git_summary, &git);
	return r < 0 ? r : !git->holds_work;
}

static int is_no_end_of_turn(const struct journal_entry *entry, void *unused)
{
	return entry->op != OP_CHECKPOINT || !after_prefix(entry->detail ?: "", TURN_PREFIX);
}

/* 1 if it has no history that anyone could want back, as after a test that was run beside an agent. */
static int lacks_history(struct workspace *workspace)
{
	const struct journal_query by_user = { .ops = (OPS_THAT_EDIT & ~OP_BIT(OP_SYNC)) |
						      OP_BIT(OP_CHECKPOINT) | OP_BIT(OP_NOTE) };
	auto_turn struct turn turn = { 0 };
	int r = turn_load_latest(workspace->store, &turn)
			?: journal_each(workspace->store, &by_user, is_no_end_of_turn, NULL);

	return r < 0 ? r : !r && (!turn.number || (turn.number == 1 && turn.kind == TURN_OF_RUN));
}

static int sweep_session(struct sweep *sweep, const struct project *project, const char *name)
{
	auto_workspace struct workspace workspace = { 0 };
	auto_session struct session *unlocked = NULL;

	if (session_open(project, name, &unlocked) < 0 ||
	    (!session_was_applied(unlocked) && (session_is_current(unlocked) || !name_is_made_up(name)))) {
		error_clear();
		return 0;
	}

	/* Judged under its lock, so that no run can add work before it goes. */
	int r = workspace_open_named(project->root, name, &workspace);
	if (r == 0)
		r = session_lock(workspace.session);
	if (r == -EBUSY) {
		error_clear();
		return 0;
	}

	const bool is_applied = r == 0 && store_is_applied(workspace.store);
	if (r == 0)
		r = is_applied ? 1 : lacks_history(&workspace);
	if (r > 0)
		r = is_removable(sweep, &workspace);
	if (r <= 0)
		return r;

	r = sweep->dry_run ? 0 : session_destroy(workspace.session);
	if (r == 0)
		note_removed(sweep, project, name, is_applied ? "applied" : "empty");
	return r;
}

static int sweep_project(struct sweep *sweep, const char *root)
{
	auto_project struct project project = { 0 };
	auto_strings struct strings tags = { 0 };
	auto_strings struct strings names = { 0 };
	int r = project_at(root, &project);
	auto_free char *unfinished = r < 0 ? NULL : path_join(project.state_dir, INTENT_FILE);
	auto_close int lock = r < 0 ? r : project_lock(&project);

	/* Finishing a killed apply needs its session, and is for a command that the user gives there. */
	if (lock >= 0 && access(unfinished, F_OK) == 0)
		return 0;
	r = lock < 0 ? lock : session_list_discarded(&project, &tags);
	if (r == 0)
		r = session_list(&project, &names);
	if (r < 0)
		return r;

	strings_foreach(tag, &tags)
		note_failure(sweep, sweep_discarded(sweep, &project, *tag));
	strings_foreach(name, &names)
		note_failure(sweep, sweep_session(sweep, &project, *name));
	if (!sweep->dry_run)
		note_failure(sweep, undo_expire(&project, sweep->cutoff));

	auto_free char *stamp = path_join(project.state_dir, STAMP);
	r = sweep->dry_run ? 0 : write_file(AT_FDCWD, stamp, "", 0, false);
	return r < 0 && r != -ENOSPC ? fail_errno(r, "cannot write '%s'", stamp) : 0;
}

static int run_gc(const struct args *args)
{
	const int64_t kept = (int64_t)KEPT_DAYS * 24 * 60 * 60 * NS_PER_SECOND;
	auto_project struct project here = { 0 };
	auto_strings struct strings roots = { 0 };
	auto_json json_t *report = json_pack("{s[]}", "removed");
	struct sweep sweep = {
		.cutoff = args_has(args, "all") ? INT64_MAX : clock_ns(CLOCK_REALTIME) - kept,
		.dry_run = args_has(args, "dry-run"),
		.quiet = args_has(args, "background") || args_has(args, "json"),
		.removed = json_object_get(report, "removed"),
	};

	if (args_has(args, "session"))
		return fail(-EUSAGE, "'cowl gc' takes no session; 'cowl discard' drops one");
	if (args_has(args, "background"))
		setpriority(PRIO_PROCESS, 0, PRIO_MAX);
	int r = project_find(&here);
	if (r == 0)
		r = project_list_all(&here, &roots);
	if (r < 0)
		return r;

	strings_foreach(root, &roots)
		note_failure(&sweep, sweep_project(&sweep, *root));
	if (args_has(args, "json"))
		json_print_line(stdout, report);
	if (!sweep.quiet && !sweep.failed && !json_array_size(sweep.removed))
		notice("nothing to remove");
	return sweep.failed ? EXIT_FAILED : EXIT_DONE;
}

const struct verb gc_verb = {
	.name = "gc",
	.summary = "Delete sessions that were discarded, wholly applied or left empty a week ago",
	.options =
		(const struct option_spec[]){
			{ "all", 0, NULL, "Do not wait for the week to pass" },
			{ "dry-run", 0, NULL, "Only say what would be deleted" },
			{ "background", 0, NULL, "Work quietly and at low priority, as after a run" },
			OPTION_JSON,
			{ 0 },
		},
	.run = run_gc,
};
