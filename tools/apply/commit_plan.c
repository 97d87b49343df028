/* The step of an apply that finds the repositories which it concerns, and decides for each which commits come
 * along and where the refs go. */
#include "lib/base/error.h"
#include "lib/base/path.h"
#include "tools/apply/branch.h"
#include "tools/apply/deliver.h"
#include "tools/apply/follow_host.h"
#include "tools/apply/uncommitted.h"
#include "tools/changes/ignore.h"
#include "tools/changes/past.h"

#define OTHER_WAYS                                                                                           \
	"--branch NAME puts the session's work on a new branch; --squash makes one commit of its files"

static bool is_root(const struct plan *plan, const char *folder)
{
	auto_free char *dot_git = path_join(folder, ".git");

	return git_files_below(&plan->files, dot_git).count || repo_exists(folder);
}

static void find_roots(const struct plan *plan, struct strings *roots)
{
	const char *project = plan->workspace->project.root;
	auto_strings struct strings folders = { 0 };

	git_files_roots(&plan->files, roots);
	strings_add(&folders, project);
	outcomes_foreach(outcome, plan)
		if (outcome->chosen && change_is_versioned(outcome->change) && !streq(outcome->path, project))
			strings_push(&folders, path_parent(outcome->path));
	strings_sort_unique(&folders);
	for (size_t i = 0, count = folders.count; i < count; i++)
		for (const char *at =
			     folders.items[i] + (path_below(folders.items[i], project) ? strlen(project) : 0);
		     *at && (at = strchr(at + 1, '/'));)
			strings_push(&folders, xstrndup(folders.items[i], at - folders.items[i]));
	strings_sort_unique(&folders);
	strings_foreach(folder, &folders)
		if (is_root(plan, *folder))
			strings_add(roots, *folder);
	strings_sort_unique(roots);
}

/* Gives each outcome the innermost repository around it. */
static void list_commit_plans(struct plan *plan)
{
	auto_strings struct strings roots = { 0 };

	find_roots(plan, &roots);
	for (size_t i = roots.count; i-- > 0;)
		array_push(plan->commit_plans, plan->commit_plan_count)->root = xstrdup(roots.items[i]);
	outcomes_foreach(outcome, plan)
		for (size_t i = 0; !outcome->commit_plan && i < plan->commit_plan_count; i++) {
			const char *name = path_below(outcome->path, plan->commit_plans[i].root);

			if (name && *name)
				outcome->commit_plan = &plan->commit_plans[i];
		}
}

static bool is_project(const struct plan *plan, const struct commit_plan *commit_plan)
{
	return streq(commit_plan->root, plan->workspace->project.root);
}

/* A repository of the user's outside the project, as opposed to a tool's or one that the session made. */
static bool is_users_other(const struct plan *plan, const struct commit_plan *commit_plan)
{
	return !path_below(commit_plan->root, plan->workspace->project.root) && !commit_plan->work->is_new &&
	       !view_is_tool_data(plan->workspace->view, commit_plan->root, S_IFDIR);
}

struct involvement {
	bool has_files;
	bool has_chosen;
	/* Some of them are the project's, and not ignored. */
	bool has_committable;
};

static struct involvement involvement_of(const struct plan *plan, const struct commit_plan *commit_plan)
{
	struct involvement found = { 0 };

	outcomes_foreach(outcome, plan) {
		if (outcome->change->area == AREA_GIT || !path_below(outcome->path, commit_plan->root))
			continue;
		found.has_files |= !S_ISDIR(outcome->after->mode);
		found.has_chosen |= outcome->chosen;
		found.has_committable |= outcome->chosen && change_is_versioned(outcome->change);
	}
	return found;
}

static bool is_ignored_clone(const struct plan *plan, const struct commit_plan *commit_plan)
{
	struct git_summary *summary = plan->changes->git_summary;
	auto_ignores struct ignores ignores = { plan->workspace, plan->workspace->view, summary };

	return ignores_check(&ignores, commit_plan->root, true, false) != 0 &&
	       git_summary_tracks(summary, commit_plan->root, false) <= 0;
}

static bool is_involved(const struct plan *plan, const struct commit_plan *commit_plan,
			const struct involvement *found)
{
	const struct apply_request *request = plan->request;

	if (is_project(plan, commit_plan))
		return request->whole_project || found->has_committable;
	if (!path_below(commit_plan->root, plan->workspace->project.root))
		return found->has_chosen || (!found->has_files && request->other_roots &&
					     strings_has(request->other_roots, commit_plan->root));
	if (request->branch || plan->workspace->tie.branch)
		return false;
	if (found->has_chosen || found->has_files)
		return found->has_chosen;
	return is_ignored_clone(plan, commit_plan) ? request->with_ignored : request->whole_project;
}

static void add_left_behind(struct plan *plan, const struct commit_plan *commit_plan, const char *line)
{
	auto_free char *shown = project_show_path(&plan->workspace->project, commit_plan->root);

	strings_push(&plan->left_behind,
		     is_project(plan, commit_plan) ? xstrdup(line) : xformat("%s in %s", line, shown));
}

/* The files stand for the commits that lead to HEAD. Nothing stands for those of another branch. */
static bool is_side_branch(const struct session_repo *work, const char *name)
{
	const struct oid *tip = &refs_find(&work->now, name)->id;

	return after_prefix(name, BRANCHES) && session_repo_commit(work, tip) &&
	       !session_repo_commit(work, tip)->published && !oid_is_set(&refs_find(&work->host, name)->id) &&
	       commit_descends(work->repo, &work->now.head.id, tip) == 0;
}

/* Names the commits, branches and tags that do not come along. */
static void name_what_stays(struct plan *plan, struct commit_plan *commit_plan)
{
	struct session_repo *work = commit_plan->work;
	auto_strings struct strings lines = { 0 };
	auto_strings struct strings refs = { 0 };

	for (const struct own_commit *own = work->commits; own; own = own->hh.next) {
		auto_free char *subject = commit_subject(own->commit.message ?: "");

		if (!own->replayed && !own->published)
			strings_push(&lines, xformat("commit %.12s (%s)", own->id.hex, subject));
	}
	if (work->damage)
		strings_push(&lines, xformat("commits that cannot be read (%s)", work->damage));
	work->has_strays |= lines.count > 0;
	session_repo_changed_refs(work, &refs);
	strings_foreach(name, &refs)
		if (ref_is_branch_or_tag(*name) && !streq(*name, work->now.head.branch ?: "") &&
		    oid_is_set(&refs_find(&work->now, *name)->id))
			strings_push(&lines,
				     xformat("%s '%s' at %.12s", ref_kind(*name), ref_short_name(*name),
					     refs_find(&work->now, *name)->id.hex));
	strings_foreach(name, &refs)
		if (is_side_branch(work, *name))
			strings_add(&commit_plan->kept_branches, *name);
	strings_foreach(line, &lines)
		add_left_behind(plan, commit_plan, *line);
}

static int find_touched(struct plan *plan, struct commit_plan *commit_plan)
{
	const struct replay_options options = { .rules = plan->workspace->paths };
	auto_entry_edits struct entry_edits all = { 0 };
	struct session_repo *work = commit_plan->work;
	int r = tree_compare(work->repo, &work->base.head.id, &work->now.head.id, &all);

	for (size_t i = 0; r == 0 && i < all.count; i++) {
		const struct entry_edit *edit = &all.items[i];
		auto_free char *path = path_join(work->root, edit->path);

		if (replay_withholds(work, &options, edit->path))
			plan_note(plan, path,
				  "is left out of the commits: the session saw a substitute for it");
		else
			entry_edits_add(&commit_plan->touched, edit->path, &edit->before, &edit->after);
	}
	return r;
}

/* Commits come along only with all the files that they changed. */
static bool choice_covers_commits(const struct plan *plan, const struct commit_plan *commit_plan)
{
	bool concerns = plan->request->whole_project || !is_project(plan, commit_plan);

	for (size_t i = 0; i < commit_plan->touched.count; i++) {
		auto_free char *path = path_join(commit_plan->root, commit_plan->touched.items[i].path);
		const struct outcome *outcome = plan_find(plan, path);

		/* The folder of a submodule that was removed stays, for the repository in it. */
		if (commit_plan->touched.items[i].before.mode == MODE_SUBMODULE &&
		    plan->request->whole_project)
			continue;
		if (outcome && (!outcome->chosen || (outcome->pick && outcome->pick->partial)))
			return false;
		concerns = concerns || outcome;
	}
	return concerns;
}

static enum merge_favor favor_at(const void *plan, const char *path)
{
	return plan_commit_favor(plan, path);
}

static const struct record *base_at(const void *context, const char *path)
{
	const struct plan *plan = context;

	return past_base(plan->workspace, path);
}

static struct replay_options replay_options_for(const struct plan *plan,
						const struct commit_plan *commit_plan,
						struct session_repo **inner)
{
	struct replay_options options = {
		.favor_at = favor_at,
		.base_at = base_at,
		.context = plan,
		.sign = plan_signs(plan, commit_plan->work->repo),
		.inner = inner,
		.rules = plan->workspace->paths,
		.after_apply = session_has_apply(plan->workspace->store) > 0,
	};

	for (const struct commit_plan *earlier = plan->commit_plans; inner && earlier < commit_plan;
	     earlier++)
		if (earlier->takes_commits && path_below(earlier->root, commit_plan->root))
			inner[options.inner_count++] = earlier->work;
	return options;
}

static void list_replayed(struct commit_plan *commit_plan)
{
	for (struct own_commit *own = commit_plan->work->commits; own; own = own->hh.next) {
		const struct landed_commit *last =
			commit_plan->commit_count ? &commit_plan->commits[commit_plan->commit_count - 1]
						  : NULL;
		bool is_dropped = oid_equal(&own->becomes, &commit_plan->work->host.head.id) ||
				  (last && oid_equal(&own->becomes, &last->id));

		if (own->replayed && !is_dropped)
			commit_plan_add_commit(commit_plan, &own->becomes, own->commit.message);
	}
}

static void stay_on_host_head(struct commit_plan *commit_plan)
{
	const struct session_repo *work = commit_plan->work;
	const struct head *host = &work->host.head;
	const char *branch = work->is_new && work->now.head.branch ? work->now.head.branch : host->branch;

	for (struct own_commit *own = work->commits; own; own = own->hh.next)
		own->replayed = false;
	entry_edits_free(&commit_plan->touched);
	ref_moves_free(&commit_plan->step.moves);
	commit_plan->step.moves.head_from = (struct head){ xstrdup_or_null(host->branch), host->id };
	commit_plan->step.moves.head_to = (struct head){ xstrdup_or_null(branch), host->id };
	commit_plan->takes_commits = false;
	commit_plan->tip = host->id;
}

static int refuse_unready(const struct session_repo *work)
{
	if (work->damage)
		return fail(-EDECISION, "cannot take the session's commits: %s", work->damage);
	return work->busy ? fail(-EDECISION, "the session is in the middle of %s", work->busy) : 0;
}

static void mention_unsigned_tags(struct plan *plan, const struct commit_plan *commit_plan)
{
	const struct ref_moves *moves = &commit_plan->step.moves;

	for (size_t i = 0; i < moves->count && repo_flag(commit_plan->work->repo, "tag.gpgsign", false); i++)
		if (after_prefix(moves->items[i].name, TAGS))
			strings_push(&plan->notes,
				     xformat("the tag '%s' is not signed; 'git tag -sf' makes it again",
					     ref_short_name(moves->items[i].name)));
}

static int take_commits(struct plan *plan, struct commit_plan *commit_plan, bool is_essential)
{
	auto_free struct session_repo **inner = xresize(NULL, plan->commit_plan_count, sizeof(*inner));
	const struct replay_options options = replay_options_for(plan, commit_plan, inner);
	int r = refuse_unready(commit_plan->work)
			?: replay_all(commit_plan->work, &options, &commit_plan->step.moves);

	commit_plan->takes_commits = r == 0;
	if (commit_plan->takes_commits)
		mention_unsigned_tags(plan, commit_plan);
	commit_plan->tip = commit_plan->step.moves.head_to.id;
	if (r != -EDECISION && r != -EBADE)
		return r;
	if (!is_essential || (r == -EBADE && plan->request->resolution == RESOLVE_MARKERS)) {
		strings_push(&plan->notes, xformat("%s, so only files were applied", error_message(r)));
		error_clear();
		stay_on_host_head(commit_plan);
		name_what_stays(plan, commit_plan);
		return 0;
	}
	hint("nothing was changed; %s",
	     commit_plan->work->damage ? "--squash makes one commit of its files" : OTHER_WAYS);
	if (r == -EBADE)
		hint("--keep-mine, --take-session or --markers settles the conflict");
	return -EDECISION;
}

static int check_host_is_idle(const struct commit_plan *commit_plan)
{
	const char *busy = commit_plan->work->tie.branch ? NULL : host_operation(commit_plan->work->repo);

	if (!busy)
		return 0;

	int r = fail(-EDECISION, "cannot commit: you are in the middle of %s in '%s'", busy,
		     commit_plan->root);
	hint("finish it first, or apply with --no-commit or --branch NAME");
	return r;
}

static int land_on_head(struct plan *plan, struct commit_plan *commit_plan, bool commits_rest)
{
	struct session_repo *work = commit_plan->work;
	struct ref_moves *moves = &commit_plan->step.moves;
	bool waits = false;
	int r = check_host_is_idle(commit_plan);

	if (r == 0 && plan->request->style == COMMIT_AS_MADE && session_repo_has_git_changes(work)) {
		r = find_touched(plan, commit_plan);
		waits = !choice_covers_commits(plan, commit_plan);
		if (r == 0 && !waits)
			r = take_commits(plan, commit_plan,
					 commits_rest || is_project(plan, commit_plan) ||
						 is_users_other(plan, commit_plan));
	} else if (r == 0) {
		name_what_stays(plan, commit_plan);
	}
	if (r < 0)
		return r;
	if (waits)
		strings_add(&plan->notes, "the rest of the session's commits, and its refs, stay pending");
	if (!commit_plan->takes_commits)
		stay_on_host_head(commit_plan);
	commit_plan->follows_host = !waits;
	if (waits && work->is_new)
		return 0;
	if (waits) {
		const struct replay_options options = replay_options_for(plan, commit_plan, NULL);

		r = plan_take_part(plan, commit_plan, &options);
	}
	list_replayed(commit_plan);
	if (r == 0 && commits_rest)
		r = commit_uncommitted(plan, commit_plan);
	moves->head_to.id = commit_plan->tip;
	if (moves->head_to.branch)
		ref_moves_set(moves, moves->head_to.branch,
			      &refs_find(&work->host, moves->head_to.branch)->id, &commit_plan->tip);
	if (work->tie.branch)
		branch_leave_checkout(work, moves);
	return r < 0 || work->tie.branch ? r : plan_index(plan, commit_plan);
}

static int land_on_branch(struct plan *plan, struct commit_plan *commit_plan)
{
	struct session_repo *work = commit_plan->work;
	auto_free char *name = xformat(BRANCHES "%s", plan->request->branch);
	struct replay_options options = replay_options_for(plan, commit_plan, NULL);
	bool waits = false;
	int r = 0;

	/* On a branch that exists the commits are made again, and signed then. */
	options.sign = options.sign && !oid_is_set(&refs_find(&work->host, name)->id);
	commit_plan->tip = work->base.head.id;
	if (plan->request->style == COMMIT_AS_MADE && session_repo_moved_head(work)) {
		r = find_touched(plan, commit_plan);
		commit_plan->takes_commits = choice_covers_commits(plan, commit_plan);
		waits = !commit_plan->takes_commits;
	}
	if (!commit_plan->takes_commits)
		entry_edits_free(&commit_plan->touched);
	if (r == 0 && commit_plan->takes_commits)
		r = replay_head_in_place(work, &options, &commit_plan->tip);
	else if (r == 0 && waits)
		r = plan_take_part(plan, commit_plan, &options);
	if (r == 0 && !waits)
		name_what_stays(plan, commit_plan);
	list_replayed(commit_plan);
	if (r == 0)
		r = deliver(plan, commit_plan, !waits);
	session_repo_untie_host(work, NULL);
	return r;
}

/* No option gets past this but --no-commit, since each of the others would commit the markers. */
static int check_conflicts_settled(const struct plan *plan, const struct commit_plan *commit_plan)
{
	const struct session_repo *work = commit_plan->work;

	strings_foreach(name, &work->unmerged) {
		auto_free char *path = path_join(work->root, *name);
		auto_free char *shown = project_show_path(&plan->workspace->project, path);
		const struct outcome *outcome = plan_find(plan, path);

		if (outcome ? !outcome->chosen : !plan->request->whole_project)
			continue;

		int r = fail(-EDECISION, "the session is in the middle of %s: '%s' is still in conflict",
			     work->busy, shown);
		hint("nothing was changed; settle it and 'git add' it in 'cowl shell -s %s', or take the "
		     "files as "
		     "they are with --no-commit",
		     plan->workspace->session->name);
		return r;
	}
	return 0;
}

static int land(struct plan *plan, struct commit_plan *commit_plan)
{
	const struct involvement found = involvement_of(plan, commit_plan);
	bool files_only = plan->request->style == COMMIT_NONE;

	if (!is_involved(plan, commit_plan, &found) || plan_moved_submodule(plan, commit_plan->root))
		return 0;
	int r = session_repo_open(&plan->files, commit_plan->root, &commit_plan->work);
	if (r < 0 && files_only) {
		error_clear();
		return 0;
	}
	if (r < 0 && r != -ENOEXEC)
		hint("'cowl apply --no-commit' applies the files without git");
	if (r == 0 && !commit_plan->work && found.has_committable && !files_only)
		plan_note(plan, commit_plan->root,
			  "is not committed: it has a .git that is no repository of its own");
	if (r < 0 || !commit_plan->work)
		return r;

	struct session_repo *work = commit_plan->work;
	r = files_only ? 0 : check_conflicts_settled(plan, commit_plan);
	if (r == 0 && is_project(plan, commit_plan))
		r = plan->request->branch ? deliver_check(plan, work) : branch_check_apply(plan, work);
	if (r < 0)
		return r;
	if (files_only || (work->is_gone && !is_project(plan, commit_plan))) {
		commit_plan->follows_host = !session_repo_has_git_changes(work) && !work->busy;
		if (!commit_plan->follows_host)
			strings_add(&plan->notes, "the session's own commits and refs stay pending");
	} else if (plan->request->branch && is_project(plan, commit_plan)) {
		r = work->is_new ? 0 : land_on_branch(plan, commit_plan);
	} else if (found.has_committable || session_repo_has_git_changes(work)) {
		r = land_on_head(plan, commit_plan, found.has_committable || is_project(plan, commit_plan));
	} else {
		commit_plan->follows_host = !work->busy;
	}
	if (work->is_gone)
		plan_note(plan, commit_plan->root, "keeps its repository, which the session had deleted");
	strings_foreach(name, &work->shallow_refs)
		strings_add(&commit_plan->kept_branches, *name);
	for (size_t i = 0; commit_plan->follows_host && i < work->left_behind.count; i++)
		add_left_behind(plan, commit_plan, work->left_behind.items[i]);
	return r;
}

int plan_land(struct plan *plan)
{
	int r = git_files_load(plan->workspace->store, plan->workspace->view, &plan->files);

	if (r == 0) {
		skip_applied_commits(plan->workspace, &plan->files);
		list_commit_plans(plan);
	}
	for (size_t i = 0; r == 0 && i < plan->commit_plan_count; i++)
		r = land(plan, &plan->commit_plans[i]);
	return r ?: branch_limit_outcomes(plan);
}
