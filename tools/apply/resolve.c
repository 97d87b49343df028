/* The step of an apply that decides what each chosen path becomes. It carries out the verdict of conflict.h,
 * and settles each conflict as the user chose. */
#include "lib/base/error.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "tools/apply/plan.h"
#include "tools/changes/conflict.h"
#include "tools/changes/other_side.h"
#include "tools/text/hunks.h"
#include "tools/ui/terminal.h"

struct resolver {
	struct plan *plan;
	struct store *store;
	/* "'PATH': REASON" */
	struct strings conflicts;
	/* The paths at which the host's side has won a conflict whole. */
	struct strings kept;
	bool any_lines;
	bool any_missing;
};

static const struct pick *pick_at(const struct plan *plan, const char *path)
{
	const struct outcome *outcome = plan_find(plan, path);

	return !outcome ? NULL : outcome->to ? outcome->to->pick : outcome->pick;
}

enum resolution plan_resolution(const struct plan *plan, const char *path)
{
	const struct pick *pick = pick_at(plan, path);

	return pick && pick->resolution ? pick->resolution : plan->request->resolution;
}

enum merge_favor plan_commit_favor(const struct plan *plan, const char *path)
{
	const struct pick *pick = pick_at(plan, path);

	return pick && pick->settled ? MERGE_SESSION : resolution_favor(plan_resolution(plan, path));
}

static void keep_host(const struct resolver *resolver, struct outcome *outcome)
{
	outcome->result = version_of(resolver->store, &outcome->host);
	outcome->differs = false;
}

static void become(struct outcome *outcome, struct version version)
{
	outcome->result = version;
	outcome->differs = version.mode || outcome->host.mode;
}

static void add_conflict(struct resolver *resolver, const struct outcome *outcome,
			 const struct judgement *judgement)
{
	auto_free char *shown = project_show_path(&resolver->plan->workspace->project, outcome->path);

	strings_push(&resolver->conflicts, xformat("'%s': %s", shown, judgement->reason));
	resolver->any_lines |= judgement->in_lines;
	resolver->any_missing |= outcome->before->mode && !outcome->host.mode;
}

static bool is_secret(const struct plan *plan, const char *path, uint32_t mode)
{
	return plan->workspace->paths &&
	       paths_decide(plan->workspace->paths, path, mode).access <= ACCESS_UNREADABLE;
}

/* The plan outlives the judgement, so it takes over what the result points to. */
static void take_result(struct plan *plan, struct outcome *outcome, struct judgement *judgement)
{
	struct version result = judgement->result;

	if (result.bytes == &judgement->text) {
		outcome->merged = judgement->text;
		judgement->text = (struct buf){ 0 };
		result.bytes = &outcome->merged;
	}
	if (result.record == &judgement->at_path || result.record == &judgement->at_from) {
		struct record *copy = xalloc(sizeof(*copy));

		*copy = record_copy(result.record);
		result.record = *array_push(plan->records, plan->record_count) = copy;
	}
	become(outcome, result);
}

/* Returns whether the judgement's result is to be taken. */
static bool settle_conflict(struct resolver *resolver, struct outcome *outcome, struct judgement *judgement)
{
	const enum resolution resolution = plan_resolution(resolver->plan, outcome->path);
	const struct buf *by_hand = outcome->pick ? outcome->pick->settled : NULL;

	if (by_hand && judgement->in_lines) {
		judgement->result.bytes = by_hand;
		return outcome->overrules = true;
	}
	if (resolution == RESOLVE_TAKE_SESSION)
		return outcome->overrules = true;
	if (resolution == RESOLVE_MARKERS && judgement->in_lines) {
		plan_note(resolver->plan, outcome->path,
			  "has conflict markers for you to settle, and is not committed");
		return outcome->marked = true;
	}
	if (resolution != RESOLVE_KEEP_MINE)
		add_conflict(resolver, outcome, judgement);
	else if (!judgement->in_lines && !outcome->change->folded)
		plan_note(resolver->plan, outcome->path, "stays as you have it: %s", judgement->reason);
	return resolution == RESOLVE_KEEP_MINE && judgement->in_lines;
}

static enum merge_favor favor_of(const struct plan *plan, const struct outcome *outcome)
{
	if (outcome->pick && outcome->pick->settled)
		return MERGE_MARKERS;
	return resolution_favor(plan_resolution(plan, outcome->path));
}

static int resolve(struct resolver *resolver, struct outcome *outcome)
{
	struct plan *plan = resolver->plan;
	auto_judgement struct judgement judgement = { 0 };
	int r = change_judge(plan->changes, outcome->change, outcome->wanted.bytes, favor_of(plan, outcome),
			     &judgement);

	if (r < 0 || judgement.state == HOST_SAME)
		return r;
	if (judgement.is_stand_in && outcome->pick && outcome->pick->named)
		judgement.state = HOST_CONFLICT;
	if (judgement.state == HOST_WITHHELD) {
		plan_note(plan, outcome->change->from ?: outcome->path, "stays as it is: %s",
			  judgement.reason);
		if (judgement.is_stand_in)
			outcome->fate = FATE_PENDING;
		return 0;
	}
	if (judgement.state == HOST_CONFLICT && !settle_conflict(resolver, outcome, &judgement)) {
		strings_add(&resolver->kept, outcome->path);
		return 0;
	}
	take_result(plan, outcome, &judgement);
	/* The old path of a rename goes once its content has gone to the new one. */
	if (outcome->from && !S_ISDIR(outcome->from->host.mode))
		become(outcome->from, outcome->from->wanted);
	return 0;
}

/* A mixed file gets its tokens back, even if the session deleted it. */
static int restore_tokens(struct resolver *resolver, struct outcome *outcome)
{
	const enum scrub scrub =
		outcome->differs && S_ISREG(outcome->host.mode)
			? host_file_scrub(resolver->plan->workspace, outcome->path, outcome->before)
			: SCRUB_NOTHING;
	auto_buf struct buf original = { 0 };
	auto_buf struct buf edited = { 0 };

	if (!scrub || (outcome->result.mode && !S_ISREG(outcome->result.mode)))
		return 0;
	int r = record_read(resolver->store, &outcome->host, TEXT_LIMIT, &original);
	if (r == 0 && !scrub_tokens(outcome->path, scrub, &original, &edited))
		return 0;
	buf_resize(&edited, 0);
	if (r == 0 && S_ISREG(outcome->result.mode))
		r = version_read(&outcome->result, TEXT_LIMIT, &edited);
	if (r < 0)
		return fail_errno(r, "cannot read '%s'", outcome->path);

	/* Where they cannot go back, that was a conflict, which the user has settled for the session. */
	auto_buf struct buf restored = { 0 };
	if (!scrub_restore(outcome->path, scrub, &original, &edited, &restored))
		return 0;
	if (!outcome->result.mode)
		plan_note(resolver->plan, outcome->path,
			  "stays, with only the tokens that the session could not see");
	outcome->has_tokens = true;
	buf_add(&outcome->without_tokens, buf_text(&edited), edited.length);
	buf_resize(&outcome->merged, 0);
	buf_add(&outcome->merged, buf_text(&restored), restored.length);
	become(outcome, (struct version){ outcome->result.mode ?: outcome->host.mode, resolver->store,
					  outcome->after, &outcome->merged });
	return 0;
}

static int find_others(const struct plan *plan, const char *folder, struct strings *out)
{
	auto_close int fd = open_without_links(folder, O_PATH | O_DIRECTORY);
	auto_strings struct strings names = { 0 };
	int r = fd == -ENOTDIR || fd == -ELOOP ? 0 : fd < 0 ? fd : list_folder(fd, ".", &names);

	for (size_t i = 0; r == 0 && i < names.count; i++) {
		auto_free char *path = path_join(folder, names.items[i]);
		const struct outcome *outcome = plan_find(plan, path);

		if (!outcome || !outcome->chosen || outcome->result.mode)
			strings_add(out, path);
		r = find_others(plan, path, out);
	}
	return r;
}

static void keep_host_below(struct resolver *resolver, struct outcome *outcome, const char *folder)
{
	struct plan *plan = resolver->plan;

	while (outcome > plan->outcomes && path_below(outcome[-1].path, folder))
		outcome--;
	for (; outcome < plan->outcomes + plan->count && path_below(outcome->path, folder); outcome++) {
		keep_host(resolver, outcome);
		if (outcome->from)
			keep_host(resolver, outcome->from);
	}
}

/* A folder that holds more is replaced only if the user chose the session's side. Secrets stop even that. */
static int clear_replaced_folder(struct resolver *resolver, struct outcome *outcome)
{
	struct plan *plan = resolver->plan;
	auto_strings struct strings others = { 0 };
	int r = find_others(plan, outcome->path, &others);

	if (r < 0)
		return fail_errno(r, "cannot list all of '%s'", outcome->path);
	if (others.count && !outcome->overrules)
		strings_add(&resolver->kept, outcome->path);
	for (size_t i = 0; r == 0 && outcome->overrules && i < others.count; i++)
		if (!is_secret(plan, others.items[i], S_IFREG) && !path_has_part(others.items[i], ".git"))
			r = plan_add_swap(plan, others.items[i], NULL);
	return r;
}

/* Keeping the user's version holds for all below it, and for all of a dependency folder. */
static void spread_keeping(struct resolver *resolver)
{
	auto_free char *done = NULL;

	strings_foreach(path, &resolver->kept) {
		struct outcome *outcome = plan_find(resolver->plan, *path);
		const struct change *change = outcome->change;

		if (done && path_below(*path, done))
			continue;
		free(done);
		done = xstrndup(*path, change->ignored && change->folded ? change->folded : strlen(*path));
		keep_host_below(resolver, outcome, done);
	}
}

static int report_conflicts(const struct resolver *resolver)
{
	const struct strings *conflicts = &resolver->conflicts;
	int r;

	print_obstacles(conflicts);
	if (conflicts->count == 1)
		r = fail(-EDECISION, "cannot apply %s", conflicts->items[0]);
	else
		r = fail(-EDECISION, "cannot apply: %s conflict with yours",
			 counted(conflicts->count, "change").text);
	hint("nothing was changed; --keep-mine or --take-session settles a conflict, and 'cowl review' shows "
	     "both sides");
	if (resolver->any_lines && resolver->plan->request->resolution != RESOLVE_MARKERS)
		hint("--markers lets you merge in your editor");
	if (resolver->any_missing && resolver->plan->workspace->project.git_dir)
		hint("if a commit of yours renamed a file, 'cowl sync' takes the session's edits to the new "
		     "name");
	return r;
}

static int look_at_host(const struct resolver *resolver, struct outcome *outcome)
{
	const struct buf *partial = outcome->pick ? outcome->pick->partial : NULL;
	int r = other_side_of(resolver->plan->changes, outcome->change, outcome->path, &outcome->host);

	outcome->wanted = version_of(resolver->store, outcome->after);
	if (partial)
		outcome->wanted = (struct version){ outcome->after->mode ?: outcome->before->mode,
						    resolver->store, outcome->after, partial };
	outcome->for_branch = (resolver->plan->request->branch || resolver->plan->workspace->tie.branch) &&
			      change_is_committable(outcome->change);
	if (outcome->for_branch && resolver->plan->request->branch)
		outcome->fate = FATE_BRANCH;
	keep_host(resolver, outcome);
	return r < 0 ? fail_errno(r, "cannot look at '%s'", outcome->path) : 0;
}

static int add_swap(struct plan *plan, const struct outcome *outcome)
{
	const struct version *result = &outcome->result;
	const struct record *host = &outcome->host;
	struct swap *swap = swaps_add(&plan->transaction.files, outcome->path, host, result);

	swap->touch = change_is_versioned(outcome->change) && host->mode;
	swap->mode_only = S_ISREG(host->mode) && S_ISREG(result->mode) && host->mode != result->mode &&
			  host->nlink == 1 && !result->bytes &&
			  record_same_content(result->store, host, result->record) == 1;
	return swap_take_xattrs(swap, plan->workspace->store, outcome->after);
}

/* Ignored files may go to the disk in a folder that otherwise only the branch gets. */
static bool is_needed_on_disk(const struct plan *plan, struct outcome *folder)
{
	if (!folder->for_branch || !S_ISDIR(folder->after->mode) || access(folder->path, F_OK) == 0)
		return false;
	for (const struct outcome *below = folder + 1, *end = plan_end_of(plan, folder); below < end; below++)
		if (outcome_goes_to_disk(below))
			return true;
	return false;
}

static int add_swaps(struct plan *plan)
{
	int r = 0;

	outcomes_foreach(outcome, plan)
		if (r == 0 && outcome_goes_to_disk(outcome))
			r = add_swap(plan, outcome);
		else if (is_needed_on_disk(plan, outcome))
			swaps_add(&plan->transaction.files, outcome->path, &no_record, &outcome->wanted);
	return r;
}

static bool goes_to_host(const struct outcome *outcome)
{
	return outcome->chosen && outcome->fate == FATE_HOST;
}

static int resolve_all(struct resolver *resolver)
{
	struct plan *plan = resolver->plan;
	int r = 0;

	outcomes_foreach(outcome, plan)
		if (r == 0 && outcome->chosen)
			r = look_at_host(resolver, outcome);
	outcomes_foreach(outcome, plan)
		if (r == 0 && goes_to_host(outcome) && !outcome->to)
			r = resolve(resolver, outcome);
	outcomes_foreach(outcome, plan)
		if (r == 0 && goes_to_host(outcome) && !outcome->for_branch)
			r = restore_tokens(resolver, outcome);
	outcomes_foreach(outcome, plan)
		if (r == 0 && outcome->differs && !outcome->for_branch && S_ISDIR(outcome->host.mode) &&
		    outcome->result.mode && !S_ISDIR(outcome->result.mode))
			r = clear_replaced_folder(resolver, outcome);
	return r;
}

int plan_resolve(struct plan *plan)
{
	struct resolver resolver = { plan, plan->workspace->store };
	int r = resolve_all(&resolver);

	if (r == 0 && resolver.conflicts.count)
		r = report_conflicts(&resolver);
	if (r == 0)
		spread_keeping(&resolver);
	strings_free(&resolver.conflicts);
	strings_free(&resolver.kept);
	return r ?: add_swaps(plan);
}
