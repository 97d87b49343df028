/* What each chosen path becomes, given what the host has now. */
#include "lib/base/error.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "tools/apply/plan.h"
#include "tools/text/hunks.h"
#include "tools/text/merge.h"
#include "tools/ui/terminal.h"

struct resolver {
	struct plan *plan;
	struct store *store;
	/* "'PATH': REASON" */
	struct strings conflicts;
	bool any_lines;
	bool any_missing;
};

static enum resolution resolution_of(const struct plan *plan, const struct outcome *outcome)
{
	return outcome->pick && outcome->pick->resolution ? outcome->pick->resolution
							  : plan->request->resolution;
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

static void add_conflict(struct resolver *resolver, const char *path, const char *reason)
{
	auto_free char *shown = project_show_path(&resolver->plan->workspace->project, path);

	strings_push(&resolver->conflicts, xformat("'%s': %s", shown, reason));
}

/* For a conflict that has no lines to merge. */
static void settle_whole(struct resolver *resolver, struct outcome *outcome, const char *reason)
{
	enum resolution resolution = resolution_of(resolver->plan, outcome);

	keep_host(resolver, outcome);
	if (resolution == RESOLVE_TAKE_SESSION) {
		become(outcome, outcome->wanted);
		outcome->overrules = true;
	} else if (resolution != RESOLVE_KEEP_MINE) {
		add_conflict(resolver, outcome->path, reason);
	} else if (!outcome->change->folded) {
		plan_note(resolver->plan, outcome->path, "stays as you have it: %s", reason);
	}
}

static bool is_secret(const struct plan *plan, const char *path, uint32_t mode)
{
	return plan->workspace->paths &&
	       paths_decide(plan->workspace->paths, path, mode).access <= ACCESS_UNREADABLE;
}

static bool same_content(struct store *store, const struct record *a, const struct record *b)
{
	return record_same_content(store, a, b) == 1;
}

static int read_host(const struct resolver *resolver, const struct outcome *subject, struct buf *out)
{
	auto_buf struct buf raw = { 0 };
	bool is_mixed =
		subject->before->flags & RECORD_SCRUBBED ||
		(resolver->plan->workspace->paths &&
		 paths_decide(resolver->plan->workspace->paths, subject->path, subject->host.mode).scrub);
	int r = record_read(resolver->store, &subject->host, TEXT_LIMIT, is_mixed ? &raw : out);

	if (r == 0 && is_mixed)
		scrub_tokens(subject->path, buf_text(&raw), raw.length, out);
	return r;
}

/* @subject has the base and the host's side: it is the old path of a rename. A missing side is empty. */
static int merge_lines(const struct resolver *resolver, struct outcome *outcome,
		       const struct outcome *subject, enum merge_favor favor)
{
	const uint32_t modes[] = { subject->before->mode, subject->host.mode, outcome->wanted.mode };
	auto_buf struct buf base = { 0 };
	auto_buf struct buf mine = { 0 };
	auto_buf struct buf session = { 0 };

	for (size_t i = 0; i < countof(modes); i++)
		if (modes[i] && !S_ISREG(modes[i]))
			return MERGE_IMPOSSIBLE;
	if ((modes[0] && record_read(resolver->store, subject->before, TEXT_LIMIT, &base) < 0) ||
	    (modes[1] && read_host(resolver, subject, &mine) < 0) ||
	    (modes[2] && version_read(&outcome->wanted, TEXT_LIMIT, &session) < 0))
		return MERGE_IMPOSSIBLE;
	buf_resize(&outcome->merged, 0);
	return merge_texts(&base, &mine, &session, favor, &outcome->merged);
}

static uint32_t merged_mode(const struct outcome *outcome, const struct outcome *subject)
{
	if (!S_ISREG(outcome->wanted.mode))
		return S_ISREG(subject->host.mode) ? subject->host.mode : S_IFREG | 0644;
	return S_ISREG(subject->host.mode) && outcome->wanted.mode == subject->before->mode
		       ? subject->host.mode
		       : outcome->wanted.mode;
}

static const char *conflict_reason(const struct outcome *outcome, const struct outcome *subject, int merge)
{
	if (!subject->before->mode)
		return "you and the session both made it";
	if (!subject->host.mode)
		return "you deleted it, and the session changed it";
	if (!outcome->wanted.mode)
		return "you changed it, and the session deleted it";
	return merge == MERGE_CONFLICTS ? "you and the session changed the same lines"
					: "you and the session both changed it, and it cannot be merged";
}

static int merge(struct resolver *resolver, struct outcome *outcome, const struct outcome *subject)
{
	const struct version merged = { merged_mode(outcome, subject), resolver->store, outcome->after,
					&outcome->merged };
	enum resolution resolution = resolution_of(resolver->plan, outcome);
	bool has_all_sides = subject->before->mode && subject->host.mode && outcome->wanted.mode;
	int r = merge_lines(resolver, outcome, subject, MERGE_MARKERS);
	const char *reason = conflict_reason(outcome, subject, r);

	resolver->any_lines |= r == MERGE_CONFLICTS;
	resolver->any_missing |= subject->before->mode && !subject->host.mode;
	if (r == MERGE_CONFLICTS && resolution == RESOLVE_MARKERS) {
		plan_note(resolver->plan, outcome->path,
			  "has conflict markers for you to settle, and is not committed");
		outcome->marked = true;
		r = MERGE_CLEAN;
	} else if (r == MERGE_CONFLICTS && has_all_sides && resolution != RESOLVE_NOTHING) {
		outcome->overrules = resolution == RESOLVE_TAKE_SESSION;
		r = merge_lines(resolver, outcome, subject, outcome->overrules ? MERGE_SESSION : MERGE_MINE);
	} else if (r == MERGE_CLEAN && !has_all_sides) {
		r = MERGE_IMPOSSIBLE;
	}
	if (r == MERGE_CLEAN)
		become(outcome, merged);
	else if (r > 0)
		settle_whole(resolver, outcome, reason);
	return r < 0 ? r : 0;
}

/* Covers what needs no merging of lines: one side changed the mode or the name alone. */
static bool join_simply(const struct resolver *resolver, struct outcome *outcome,
			const struct outcome *subject)
{
	const struct record *before = subject->before;
	struct version version = outcome->wanted;

	if (!S_ISREG(before->mode) || !S_ISREG(subject->host.mode) || !S_ISREG(version.mode) ||
	    before->flags & RECORD_SCRUBBED)
		return false;

	bool only_moved =
		outcome->after->flags & RECORD_ON_HOST && streq(outcome->after->origin, subject->path);
	if (!version.bytes && (only_moved || same_content(resolver->store, before, outcome->after)))
		version = version_of(resolver->store, &subject->host);
	else if (!same_content(resolver->store, before, &subject->host))
		return false;
	version.mode = merged_mode(outcome, subject);
	become(outcome, version);
	return true;
}

static bool host_has_wanted(const struct resolver *resolver, const struct outcome *outcome)
{
	if (S_ISDIR(outcome->host.mode) && S_ISDIR(outcome->wanted.mode))
		return !S_ISDIR(outcome->before->mode);
	return outcome->host.mode == outcome->wanted.mode && !outcome->wanted.bytes &&
	       (!outcome->host.mode || same_content(resolver->store, &outcome->host, outcome->after));
}

static int resolve_moved(struct resolver *resolver, struct outcome *outcome, const struct outcome *subject)
{
	const struct change *change = outcome->change;

	if (host_has_wanted(resolver, outcome))
		keep_host(resolver, outcome);
	else if (S_ISDIR(subject->host.mode) && S_ISDIR(subject->before->mode))
		become(outcome, outcome->wanted);
	else if (subject->host.mode && is_secret(resolver->plan, subject->path, subject->host.mode))
		settle_whole(resolver, outcome, "you have a file there that was hidden from the session");
	else if (outcome->pick && outcome->pick->settled) {
		become(outcome, (struct version){ merged_mode(outcome, subject), resolver->store,
						  outcome->after, outcome->pick->settled });
		outcome->overrules = true;
	} else if (change->ignored && change->folded)
		settle_whole(resolver, outcome, "you have changed this dependency folder too");
	else if (!join_simply(resolver, outcome, subject))
		return merge(resolver, outcome, subject);
	return 0;
}

/* A mixed file gets its tokens back, even if the session deleted it. */
static int restore_tokens(struct resolver *resolver, struct outcome *outcome)
{
	const struct paths *paths = resolver->plan->workspace->paths;
	auto_buf struct buf original = { 0 };
	auto_buf struct buf edited = { 0 };

	if (!outcome->differs || !S_ISREG(outcome->host.mode) ||
	    !(outcome->before->flags & RECORD_SCRUBBED ||
	      (paths && paths_decide(paths, outcome->path, S_IFREG).scrub)))
		return 0;
	int r = record_read(resolver->store, &outcome->host, TEXT_LIMIT, &original);
	if (r == 0 && !scrub_tokens(outcome->path, buf_text(&original), original.length, &edited))
		return 0;
	buf_resize(&edited, 0);
	if (r == 0 && S_ISREG(outcome->result.mode))
		r = version_read(&outcome->result, TEXT_LIMIT, &edited);
	if (r < 0)
		return fail_errno(r, "cannot read '%s'", outcome->path);

	if (outcome->result.mode && !S_ISREG(outcome->result.mode)) {
		settle_whole(resolver, outcome,
			     "replacing it would drop the tokens that were hidden from the session");
		return 0;
	}
	if (!outcome->result.mode)
		plan_note(resolver->plan, outcome->path,
			  "stays, with only the tokens that the session could not see");
	buf_resize(&outcome->merged, 0);
	scrub_restore(outcome->path, &original, &edited, &outcome->merged);
	become(outcome, (struct version){ outcome->result.mode ?: outcome->host.mode, resolver->store,
					  outcome->after, &outcome->merged });
	return 0;
}

static void check_owner(struct resolver *resolver, struct outcome *outcome)
{
	const struct record *host = &outcome->host;
	enum resolution resolution = resolution_of(resolver->plan, outcome);

	if (!outcome->differs || !S_ISREG(host->mode) || !S_ISREG(outcome->result.mode) || geteuid() == 0 ||
	    host->uid == geteuid() || resolution == RESOLVE_TAKE_SESSION)
		return;
	keep_host(resolver, outcome);
	if (resolution != RESOLVE_KEEP_MINE)
		add_conflict(resolver, outcome->path, "it belongs to another user, and would become yours");
}

static int resolve(struct resolver *resolver, struct outcome *outcome)
{
	const struct outcome *subject = outcome->from && !outcome->host.mode ? outcome->from : outcome;

	if ((outcome->change->before->flags | outcome->change->after->flags) & RECORD_UNREADABLE) {
		plan_note(resolver->plan, subject->path, "stays as it is: it was hidden from the session");
		keep_host(resolver, outcome);
		return 0;
	}
	int r = view_host_moved(resolver->plan->workspace->view, subject->path, subject->before);
	if (r == 0 && outcome->after->flags & RECORD_ON_HOST && join_simply(resolver, outcome, subject))
		return 0;
	if (r == 0)
		become(outcome, outcome->wanted);
	return r <= 0 ? r : resolve_moved(resolver, outcome, subject);
}

/* The old path of a rename goes if its content has gone to the new one. */
static int resolve_old_name(struct resolver *resolver, struct outcome *outcome)
{
	const struct outcome *to = outcome->to;

	if (to->host.mode && (to->differs || host_has_wanted(resolver, to)))
		return resolve(resolver, outcome);
	if (to->differs && !S_ISDIR(outcome->host.mode))
		become(outcome, outcome->wanted);
	else
		keep_host(resolver, outcome);
	return 0;
}

static int find_strangers(const struct plan *plan, const char *folder, struct strings *out)
{
	auto_close int fd = open_without_links(folder, O_PATH | O_DIRECTORY);
	auto_strings struct strings names = { 0 };
	int r = fd == -ENOTDIR || fd == -ELOOP ? 0 : fd < 0 ? fd : list_folder(fd, ".", &names);

	for (size_t i = 0; r == 0 && i < names.count; i++) {
		auto_free char *path = path_join(folder, names.items[i]);
		const struct outcome *outcome = plan_find(plan, path);

		if (!outcome || !outcome->chosen || outcome->result.mode)
			strings_add(out, path);
		r = find_strangers(plan, path, out);
	}
	return r;
}

/* A file can only replace a folder in which the user has nothing of their own. */
static int check_replaced_folder(struct resolver *resolver, struct outcome *outcome)
{
	struct plan *plan = resolver->plan;
	auto_strings struct strings strangers = { 0 };
	int r = find_strangers(plan, outcome->path, &strangers);

	if (r < 0 || !strangers.count)
		return r < 0 ? fail_errno(r, "cannot list all of '%s'", outcome->path) : 0;

	auto_free char *reason = xformat("the session replaced this folder, and you have '%s' in it",
					 path_below(strangers.items[0], outcome->path));
	settle_whole(resolver, outcome, reason);
	for (struct outcome *below = outcome + 1, *end = plan_end_of(plan, outcome);
	     !outcome->differs && below < end; below++)
		keep_host(resolver, below);
	for (size_t i = 0; r == 0 && outcome->differs && i < strangers.count; i++)
		if (!is_secret(plan, strangers.items[i], S_IFREG) &&
		    !path_has_part(strangers.items[i], ".git"))
			r = plan_add_swap(plan, strangers.items[i], NULL);
	return r;
}

/* Keeping the user's version holds for all below it, and for all of a dependency folder. */
static void spread_keeping(struct resolver *resolver)
{
	struct plan *plan = resolver->plan;

	outcomes_foreach(outcome, plan) {
		const struct change *change = outcome->change;
		bool yields = outcome->chosen && outcome->fate == FATE_HOST && !outcome->differs &&
			      !host_has_wanted(resolver, outcome);
		bool is_dependency = change->ignored && change->folded && !outcome->to;

		if (!yields || (!is_dependency && !S_ISDIR(outcome->wanted.mode)))
			continue;

		auto_free char *folder =
			xstrndup(outcome->path, is_dependency ? change->folded : strlen(outcome->path));
		while (outcome > plan->outcomes && path_below(outcome[-1].path, folder))
			outcome--;
		for (; outcome < plan->outcomes + plan->count && path_below(outcome->path, folder);
		     outcome++) {
			keep_host(resolver, outcome);
			if (outcome->from)
				keep_host(resolver, outcome->from);
		}
		outcome--;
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
	int r = record_from_host(outcome->path, &outcome->host);

	outcome->wanted = version_of(resolver->store, outcome->after);
	if (partial)
		outcome->wanted = (struct version){ outcome->after->mode ?: outcome->before->mode,
						    resolver->store, outcome->after, partial };
	if (resolver->plan->request->branch && change_is_committable(outcome->change))
		outcome->fate = FATE_BRANCH;
	keep_host(resolver, outcome);
	return r < 0 ? fail_errno(r, "cannot look at '%s'", outcome->path) : 0;
}

static void add_swap(struct plan *plan, const struct outcome *outcome)
{
	const struct version *result = &outcome->result;
	const struct record *host = &outcome->host;
	struct swap *swap = swaps_add(&plan->transaction.files, outcome->path, host, result);

	swap->touch = change_is_versioned(outcome->change) && host->mode;
	swap->mode_only = S_ISREG(host->mode) && S_ISREG(result->mode) && host->mode != result->mode &&
			  host->nlink == 1 && !result->bytes &&
			  same_content(result->store, host, result->record);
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
		if (r == 0 && goes_to_host(outcome) && outcome->to)
			r = resolve_old_name(resolver, outcome);
	outcomes_foreach(outcome, plan) {
		if (r < 0 || !goes_to_host(outcome))
			continue;
		r = restore_tokens(resolver, outcome);
		check_owner(resolver, outcome);
	}
	outcomes_foreach(outcome, plan)
		if (r == 0 && outcome->differs && S_ISDIR(outcome->host.mode) && outcome->result.mode &&
		    !S_ISDIR(outcome->result.mode))
			r = check_replaced_folder(resolver, outcome);
	return r;
}

int plan_resolve(struct plan *plan)
{
	struct resolver resolver = { plan, plan->workspace->store };
	int r = resolve_all(&resolver);

	if (r == 0 && resolver.conflicts.count)
		r = report_conflicts(&resolver);
	strings_free(&resolver.conflicts);
	if (r < 0)
		return r;
	spread_keeping(&resolver);
	outcomes_foreach(outcome, plan) {
		/* Ignored files may go to the host in a folder that, with --branch, nothing else makes. */
		if (outcome->fate == FATE_BRANCH && S_ISDIR(outcome->after->mode) && !outcome->host.mode)
			for (struct outcome *below = outcome + 1, *end = plan_end_of(plan, outcome);
			     below < end; below++)
				if (below->differs)
					become(outcome, outcome->wanted);
		if (outcome->differs)
			add_swap(plan, outcome);
	}
	return 0;
}
