/* A commit is its parent's tree plus the session's own changes. Where the user has uncommitted work in the
 * same file, that work is merged out again; where that cannot be done, the file is left uncommitted. */
#include "tools/apply/uncommitted.h"

#include "lib/base/error.h"
#include "lib/base/path.h"
#include "tools/apply/turn_commits.h"
#include "tools/git/blobs.h"
#include "tools/git/session_index.h"
#include "tools/ui/terminal.h"

#define NOTES_SHOWN 10

/* What the functions below return besides 0 and -errno. */
#define HAS_USERS_WORK 1

struct commit_builder {
	struct plan *plan;
	struct commit_plan *commit_plan;
	struct session_repo *work;
	struct repo *repo;
	struct oid parent_tree;
	struct session_index session_index;
	bool session_ignores_modes;
	/* By the host's attributes, and by the session's if it changed any. */
	struct blobs *old_blobs;
	struct blobs *new_blobs;
	struct entry_edits edits;
	size_t left_out;
};

/* One path in the commit that the host is on, and in the parent of the new one. */
struct path_entries {
	const char *name;
	struct git_entry head;
	struct git_entry parent;
};

static void builder_free(struct commit_builder *builder)
{
	blobs_close(&builder->old_blobs);
	blobs_close(&builder->new_blobs);
	session_index_free(&builder->session_index);
	entry_edits_free(&builder->edits);
}

static bool belongs(const struct commit_plan *commit_plan, const struct outcome *outcome)
{
	bool is_hidden = (outcome->change->before->flags | outcome->change->after->flags) & RECORD_UNREADABLE;

	return outcome->chosen && !is_hidden && outcome->commit_plan == commit_plan &&
	       change_is_versioned(outcome->change) &&
	       (entry_mode_of(outcome->before->mode) || entry_mode_of(outcome->after->mode) ||
		entry_mode_of(outcome->host.mode));
}

static const struct version *final_version(const struct outcome *outcome)
{
	return outcome->fate == FATE_BRANCH ? &outcome->wanted : &outcome->result;
}

static int locate(const struct commit_builder *builder, const char *path, struct path_entries *ret)
{
	ret->name = path_below(path, builder->commit_plan->root);
	return tree_lookup(builder->repo, &builder->work->host.head.id, ret->name, &ret->head)
		       ?: tree_lookup(builder->repo, &builder->parent_tree, ret->name, &ret->parent);
}

static int store_old(const struct commit_builder *builder, const struct path_entries *at,
		     const struct record *record, struct git_entry *ret)
{
	return blobs_store_record(builder->old_blobs, at->name, builder->plan->workspace->store, record,
				  &at->head, ret);
}

static int store_new(const struct commit_builder *builder, const struct path_entries *at,
		     const struct version *version, struct git_entry *ret)
{
	return blobs_store(builder->new_blobs ?: builder->old_blobs, at->name, version, &at->parent, ret);
}

/* Whether git in the session finds nothing to commit in its @file at this path, and all that it has committed
 * there is in the parent: 1, 0 or -errno. Then no commit of cowl's may touch the path. */
static int is_clean_in_session(const struct commit_builder *builder, const struct path_entries *at,
			       const struct record *file)
{
	struct git_entry committed = { 0 };
	struct git_entry base = { 0 };
	struct git_entry stored = { 0 };
	int r = tree_lookup(builder->repo, &builder->work->now.head.id, at->name, &committed)
			?: tree_lookup(builder->repo, &builder->work->base.head.id, at->name, &base);

	if (r < 0 || (!builder->commit_plan->takes_commits && !entry_equal(&base, &committed)))
		return r;
	if (session_index_skips(&builder->session_index, at->name))
		return 1;
	if (!session_index_vouches(&builder->session_index, at->name, file, &committed)) {
		r = blobs_store_record(builder->new_blobs ?: builder->old_blobs, at->name,
				       builder->plan->workspace->store, file, &committed, &stored);
		if (builder->session_ignores_modes && S_ISREG(stored.mode) && S_ISREG(committed.mode))
			stored.mode = committed.mode;
		if (r < 0 || !entry_equal(&stored, &committed))
			return r;
	}
	r = session_repo_changed_since_apply(builder->work, at->name);
	return r < 0 ? r : !r;
}

/* Makes, on the parent, the step from the host's file to the result. */
static int from_host_side(const struct commit_builder *builder, const struct outcome *outcome,
			  const struct path_entries *at, const struct git_entry *result,
			  struct git_entry *ret)
{
	struct git_entry mine;

	if (!at->head.mode && !at->parent.mode && entry_mode_of(outcome->host.mode)) {
		*ret = at->parent;
		return result->mode ? HAS_USERS_WORK : 0;
	}
	/* What the user's sparse checkout leaves out, they have not deleted. */
	if (!outcome->host.mode && !outcome->before->mode && at->head.mode &&
	    repo_flag(builder->repo, "core.sparsecheckout", false)) {
		*ret = *result;
		return 0;
	}

	int r = store_old(builder, at, &outcome->host, &mine);
	if (r == 0)
		r = entry_merge(builder->repo, &at->head, &mine, &at->parent, MERGE_MARKERS, &mine);
	return r ?: entry_merge(builder->repo, &mine, &at->parent, result, MERGE_MARKERS, ret);
}

/* Makes, on the parent, the step from the session's last commit, or its base, to its file. */
static int from_session_side(const struct commit_builder *builder, const struct outcome *outcome,
			     const struct path_entries *at, enum merge_favor favor, struct git_entry *ret)
{
	const struct entry_edit *committed = entry_edits_find(&builder->commit_plan->touched, at->name);
	struct git_entry start = committed ? committed->after : at->parent;
	struct git_entry wanted;
	int r = store_new(builder, at, &outcome->wanted, &wanted);

	/* The bytes of a large file that was deleted are not kept. */
	if (r == 0 && !committed && store_old(builder, at, outcome->before, &start) < 0)
		error_clear();
	return r ?: entry_merge(builder->repo, &start, &at->parent, &wanted, favor, ret);
}

/* The user's uncommitted work does not get committed by being moved. */
static int from_old_name(const struct commit_builder *builder, const struct outcome *from,
			 const struct git_entry *moved, struct git_entry *ret)
{
	struct path_entries at;
	struct git_entry mine = { 0 };

	/* It comes from another repository, so no commit of this one has it. */
	if (!path_below(from->path, builder->commit_plan->root))
		return HAS_USERS_WORK;

	int r = locate(builder, from->path, &at);
	if (r == 0 && !at.head.mode && !at.parent.mode)
		return HAS_USERS_WORK;
	if (r == 0)
		r = store_old(builder, &at, &from->host, &mine);
	if (r < 0 || !mine.mode || entry_equal(&mine, &at.head)) {
		*ret = *moved;
		return r;
	}
	return entry_merge(builder->repo, &mine, &at.head, moved, MERGE_MARKERS, ret);
}

/* The same where a commit of the session made the move, unless that has swept the user's work in. */
static int from_committed_move(const struct commit_builder *builder, const struct outcome *from,
			       const struct path_entries *at, const struct git_entry *moved,
			       struct git_entry *ret)
{
	struct git_entry without;
	int r = from_old_name(builder, from, &at->parent, &without);

	if (r == 0 && entry_equal(&without, &at->parent))
		return from_old_name(builder, from, moved, ret);
	*ret = *moved;
	return r < 0 ? r : 0;
}

static int for_branch(const struct commit_builder *builder, const struct outcome *outcome,
		      const struct path_entries *at, struct git_entry *ret)
{
	struct git_entry mine;
	int r = from_session_side(builder, outcome, at, MERGE_MARKERS, ret);

	if (r != HAS_USERS_WORK)
		return r;
	/* What stands in the way is then in a commit, and the branch may well differ from that. */
	r = store_old(builder, at, &outcome->host, &mine);
	if (r == 0 && !entry_equal(&mine, &at->head) &&
	    plan_resolution(builder->plan, outcome->path) != RESOLVE_TAKE_SESSION)
		return HAS_USERS_WORK;
	return r ?: from_session_side(builder, outcome, at, MERGE_SESSION, ret);
}

static int find_entry(const struct commit_builder *builder, const struct outcome *outcome,
		      const struct path_entries *at, struct git_entry *ret_file, struct git_entry *ret)
{
	bool is_committed = entry_edits_find(&builder->commit_plan->touched, at->name);
	bool is_users_alone = !at->head.mode && !at->parent.mode && entry_mode_of(outcome->host.mode);

	/* The result has the lines again that were hidden from the session, and those are not its to commit.
	 */
	if (outcome->before->flags & RECORD_SCRUBBED && !outcome->to) {
		*ret = at->parent;
		if (!at->parent.mode)
			return outcome->wanted.mode ? HAS_USERS_WORK : 0;
		return from_session_side(builder, outcome, at, MERGE_MARKERS, ret);
	}

	int r = is_users_alone && !outcome->overrules
			? 0
			: store_new(builder, at, final_version(outcome), ret_file);

	*ret = at->parent;
	if (r < 0 || at->parent.mode == MODE_SUBMODULE)
		return r;
	if (is_users_alone && !outcome->overrules && (outcome->fate == FATE_HOST || outcome->before->mode))
		return outcome->wanted.mode ? HAS_USERS_WORK : 0;
	/* The session took it out of git, and went on using it. */
	if (is_committed && !at->parent.mode && outcome->after->origin &&
	    streq(outcome->after->origin, outcome->path))
		return 0;
	if (outcome->to && !final_version(outcome)->mode) {
		*ret = *ret_file;
		return 0;
	}
	if (outcome->from && !at->parent.mode && !outcome->host.mode)
		return from_old_name(builder, outcome->from, ret_file, ret);
	if (outcome->from && !at->head.mode && !outcome->host.mode)
		return from_committed_move(builder, outcome->from, at, ret_file, ret);
	if (outcome->fate == FATE_BRANCH)
		return for_branch(builder, outcome, at, ret);

	r = from_host_side(builder, outcome, at, ret_file, ret);
	if (r == HAS_USERS_WORK && (is_committed || outcome->overrules) &&
	    !(outcome->pick && outcome->pick->settled))
		return from_session_side(builder, outcome, at, MERGE_MARKERS, ret);
	return r;
}

static void leave_out(struct commit_builder *builder, struct outcome *outcome, const char *reason)
{
	bool to_branch = outcome->for_branch;

	if (to_branch)
		outcome->fate = FATE_PENDING;
	if ((to_branch || outcome->differs) && builder->left_out++ < NOTES_SHOWN)
		plan_note(builder->plan, outcome->path, "%s: %s",
			  to_branch ? "stays pending" : "is changed but not committed", reason);
}

static int add_outcome(struct commit_builder *builder, struct outcome *outcome)
{
	struct git_entry file = { 0 };
	struct git_entry entry;
	struct path_entries at;
	int r = locate(builder, outcome->path, &at) ?: find_entry(builder, outcome, &at, &file, &entry);

	/* What the user has decided in a conflict is theirs to commit. */
	if (r == 0 && !entry_equal(&entry, &at.parent) && !outcome->wanted.bytes && !outcome->overrules &&
	    (r = is_clean_in_session(builder, &at, outcome->after)) > 0) {
		entry = at.parent;
		r = 0;
	}
	if (r == HAS_USERS_WORK)
		leave_out(builder, outcome, "it holds work of yours that is in no commit");
	if (r != 0)
		return r < 0 ? r : 0;
	if (entry.mode && !git_allows_path(at.name, entry.mode)) {
		leave_out(builder, outcome, "git does not allow that name");
		return 0;
	}
	if (!entry_equal(&entry, &at.parent))
		entry_edits_add(&builder->edits, at.name, &at.parent, &entry);
	if (outcome->differs && file.mode && entry_equal(&entry, &file))
		strings_add(&builder->commit_plan->step.clean_paths, at.name);
	return 0;
}

/* The parent's entry without what it changed and the user's file @mine lacks; as it is, if that is unclear.
 */
static int keep_what_host_has(const struct commit_builder *builder, const struct path_entries *at,
			      const struct git_entry *mine, struct git_entry *ret)
{
	struct git_entry both;
	int r = entry_merge(builder->repo, &at->head, mine, &at->parent, MERGE_MARKERS, &both)
			?: entry_merge(builder->repo, &both, &at->parent, mine, MERGE_MARKERS, ret);

	if (r > 0)
		*ret = at->parent;
	return r < 0 ? r : 0;
}

/* A commit changed this path, and the session then put the file back as it was. */
static int add_reverted(struct commit_builder *builder, const struct entry_edit *committed)
{
	auto_free char *path = path_join(builder->commit_plan->root, committed->path);
	auto_with(record_free) struct record host = { 0 };
	struct git_entry mine;
	struct path_entries at;
	int r = plan_find(builder->plan, path) ? 1 : locate(builder, path, &at);

	if (r != 0 || !at.parent.mode || at.parent.mode == MODE_SUBMODULE)
		return r < 0 ? r : 0;
	r = builder->work->tie.branch ? git_summary_head_file(builder->plan->changes->git_summary, path,
							      &(struct record){ 0 }, &host)
				      : record_from_host(path, &host);
	if (r < 0)
		return fail_errno(r, "cannot look at '%s'", path);
	if (!host.mode && repo_flag(builder->repo, "core.sparsecheckout", false))
		return 0;

	struct git_entry kept;
	r = store_old(builder, &at, &host, &mine) ?: keep_what_host_has(builder, &at, &mine, &kept);
	if (r != 0 || entry_equal(&kept, &at.parent))
		return r;

	const struct record *seen = NULL;
	r = view_stat(builder->plan->workspace->view, path, &seen) ?: is_clean_in_session(builder, &at, seen);
	if (r == 0)
		entry_edits_add(&builder->edits, at.name, &at.parent, &kept);
	return r < 0 ? r : 0;
}

/* A submodule's entry follows its HEAD, unless the user had moved that without committing it. */
static int add_submodule(struct commit_builder *builder, const struct commit_plan *inner)
{
	const struct git_entry entry = { MODE_SUBMODULE, inner->tip };
	struct path_entries at;

	if (!inner->work || !oid_is_set(&inner->tip) || oid_equal(&inner->tip, &inner->work->host.head.id) ||
	    !path_below(inner->root, builder->commit_plan->root))
		return 0;
	int r = locate(builder, inner->root, &at);
	if (r < 0 || entry_equal(&entry, &at.parent))
		return r;

	bool was_added =
		inner->work->is_new && !streq(path_name(inner->work->git_dir), ".git") && !at.parent.mode;
	bool is_users = !inner->work->is_new && entry_equal(&at.head, &at.parent) &&
			!oid_equal(&at.head.id, &inner->work->host.head.id);
	if (was_added || (at.parent.mode == MODE_SUBMODULE && !is_users))
		entry_edits_add(&builder->edits, at.name, &at.parent, &entry);
	return 0;
}

/* For a move that the session has not committed. */
static int add_moved_submodule(struct commit_builder *builder, const struct moved_submodule *move)
{
	struct path_entries from;
	struct path_entries to;

	if (!path_below(move->from, builder->commit_plan->root) ||
	    !path_below(move->to, builder->commit_plan->root))
		return 0;

	int r = locate(builder, move->from, &from) ?: locate(builder, move->to, &to);
	if (r == 0 && from.parent.mode == MODE_SUBMODULE && !to.parent.mode) {
		entry_edits_add(&builder->edits, from.name, &from.parent, &to.parent);
		entry_edits_add(&builder->edits, to.name, &to.parent, &from.parent);
	}
	return r;
}

static int open_blobs(struct commit_builder *builder)
{
	const struct commit_plan *commit_plan = builder->commit_plan;
	auto_strings struct strings names = { 0 };
	int r = 0;

	builder->old_blobs = blobs_open(builder->repo);
	outcomes_foreach(outcome, builder->plan) {
		if (r < 0 || !belongs(commit_plan, outcome))
			continue;
		strings_add(&names, path_below(outcome->path, commit_plan->root));
		if (!streq(path_name(outcome->path), ".gitattributes") || outcome->marked)
			continue;
		if (!builder->new_blobs)
			builder->new_blobs = blobs_open(builder->repo);
		r = blobs_replace_attributes(builder->new_blobs, names.items[names.count - 1],
					     final_version(outcome));
	}
	for (size_t i = 0; i < commit_plan->touched.count; i++)
		strings_add(&names, commit_plan->touched.items[i].path);
	if (r == 0 && builder->new_blobs)
		r = blobs_prepare(builder->new_blobs, &names);
	return r < 0 ? r : blobs_prepare(builder->old_blobs, &names);
}

static int collect_edits(struct commit_builder *builder)
{
	struct plan *plan = builder->plan;
	const struct commit_plan *commit_plan = builder->commit_plan;
	auto_progress struct progress progress = { "Adding files to git", plan->count };
	int r = open_blobs(builder);

	outcomes_foreach(outcome, plan) {
		if (r == 0 && belongs(commit_plan, outcome) && !outcome->marked)
			r = add_outcome(builder, outcome);
		progress_advance(&progress, 1);
	}
	for (size_t i = 0; r == 0 && i < commit_plan->touched.count; i++)
		r = add_reverted(builder, &commit_plan->touched.items[i]);
	for (const struct commit_plan *inner = plan->commit_plans; r == 0 && inner < commit_plan; inner++)
		r = add_submodule(builder, inner);
	for (size_t i = 0; r == 0 && i < plan->moved_submodule_count; i++)
		r = add_moved_submodule(builder, &plan->moved_submodules[i]);
	if (builder->left_out > NOTES_SHOWN)
		strings_push(&plan->notes,
			     xformat("the same goes for %s",
				     counted(builder->left_out - NOTES_SHOWN, "more file").text));
	entry_edits_sort(&builder->edits);
	return r;
}

void commit_plan_add_commit(struct commit_plan *commit_plan, const struct oid *id, const char *message)
{
	*array_push(commit_plan->commits, commit_plan->commit_count) =
		(struct landed_commit){ *id, commit_subject(message) };
}

static int build_tree(struct commit_builder *builder, struct oid *ret)
{
	const struct session_repo *work = builder->work;
	struct repo *repo = work->repo;
	int r = commit_tree(repo, &builder->commit_plan->tip, &builder->parent_tree);

	session_index_read(work->files, SIDE_SESSION, work->git_dir, &builder->session_index);
	builder->session_ignores_modes = session_repo_has_setting(work, "filemode = false");
	if (r == 0)
		r = collect_edits(builder);
	*ret = builder->parent_tree;
	if (r < 0 || !builder->edits.count)
		return r;
	r = tree_edit(repo, &builder->parent_tree, &builder->edits, ret);
	if (r == -EDECISION)
		hint("commit your own changes there first, or apply with --no-commit");
	return r;
}

int uncommitted_tree(struct plan *plan, struct commit_plan *commit_plan, struct oid *ret)
{
	auto_with(builder_free) struct commit_builder builder = { plan, commit_plan, commit_plan->work,
								  commit_plan->work->repo };

	return build_tree(&builder, ret);
}

/* Makes a commit of @edits on the tip. */
static int add_commit(void *context, const struct entry_edits *edits, const char *message)
{
	const struct commit_builder *builder = context;
	struct commit_plan *commit_plan = builder->commit_plan;
	struct oid parent = commit_plan->tip;
	struct commit commit = { .parents = &parent,
				 .parent_count = oid_is_set(&parent),
				 .message = (char *)message };
	int r = tree_edit(builder->repo, &parent, edits, &commit.tree)
			?: commit_write(builder->repo, &commit, plan_signs(builder->plan, builder->repo),
					&commit_plan->tip);

	if (r == 0)
		commit_plan_add_commit(commit_plan, &commit_plan->tip, message);
	return r;
}

int commit_uncommitted(struct plan *plan, struct commit_plan *commit_plan)
{
	auto_with(builder_free) struct commit_builder builder = { plan, commit_plan, commit_plan->work,
								  commit_plan->work->repo };
	struct oid tree = { 0 };
	int r = build_tree(&builder, &tree);

	if (r == 0 && plan->request->per_turn)
		r = commit_turns(&(struct turn_split){ plan, commit_plan, builder.parent_tree, tree,
						       add_commit, &builder },
				 &builder.edits);
	if (r < 0 || !builder.edits.count)
		return r;
	return plan_message(plan, commit_plan, &builder.edits)
		       ?: add_commit(&builder, &builder.edits, plan->message);
}
