#include "tools/git/forecast.h"

#include "lib/base/error.h"
#include "tools/git/objects.h"
#include "tools/git/replay.h"
#include "tools/git/summary_state.h"

static void mark_tip(struct session_repo *work, struct oid id)
{
	auto_buf struct buf text = { 0 };

	while (oid_is_set(&id) && !session_repo_commit(work, &id) &&
	       object_read(work->repo, &id, &text) == OBJECT_TAG &&
	       oid_parse(after_prefix(buf_text(&text), "object ") ?: "", &id))
		buf_resize(&text, 0);
	error_clear();
	if (session_repo_commit(work, &id))
		session_repo_commit(work, &id)->marked = true;
}

/* What was only fetched stays in the session, and the history of a clone is not the session's doing. */
static void mark_landing(struct session_repo *work)
{
	auto_strings struct strings names = { 0 };

	for (struct own_commit *own = work->commits; own; own = own->hh.next)
		own->marked = !own->published;
	if (work->is_new)
		return;
	mark_tip(work, work->now.head.id);
	session_repo_changed_refs(work, &names);
	strings_foreach(name, &names)
		if (ref_is_branch_or_tag(*name))
			mark_tip(work, refs_find(&work->now, *name)->id);
	session_repo_mark_parents(work);
}

/* Whether a merge only takes @edit from another parent: 1, 0 or -errno. */
static int is_merged_in(struct repo *repo, const struct commit *commit, const struct entry_edit *edit)
{
	int r = 0;

	for (size_t i = 1; r == 0 && i < commit->parent_count; i++) {
		struct git_entry entry;

		r = tree_lookup(repo, &commit->parents[i], edit->path, &entry)
			    ?: entry_equal(&entry, &edit->after);
	}
	return r;
}

static int visit_commit(struct repo *repo, const struct own_commit *own,
			int (*visit)(const struct committed_file *, void *), void *context)
{
	auto_entry_edits struct entry_edits edits = { 0 };
	int r = commit_edits(repo, &own->commit, &edits);

	for (size_t i = 0; r >= 0 && i < edits.count; i++)
		r = is_merged_in(repo, &own->commit, &edits.items[i])
			    ?: visit(&(struct committed_file){ repo, &own->id, &own->commit,
							       &edits.items[i] },
				     context);
	return r < 0 ? r : 0;
}

int forecast_files(struct git_summary *git_summary, int (*visit)(const struct committed_file *, void *),
		   void *context)
{
	int r = summary_load_works(git_summary);

	for (size_t i = 0; r == 0 && i < git_summary->repo_count; i++) {
		struct session_repo *work = git_summary->repos[i]->work;

		if (!work || work->damage)
			continue;
		mark_landing(work);
		for (const struct own_commit *own = work->commits; r == 0 && own; own = own->hh.next)
			r = own->marked ? visit_commit(work->repo, own, visit, context) : 0;
	}
	return r;
}

static int try_replay(struct session_repo *work, const struct replay_options *options)
{
	auto_ref_moves struct ref_moves moves = { 0 };

	if (work->busy)
		return fail(-EDECISION, "the session is in the middle of %s", work->busy);
	if (work->unmerged.count)
		return fail(-EDECISION, "the session has left '%s' in conflict", work->unmerged.items[0]);
	return replay_all(work, options, &moves);
}

int forecast_has_commits(struct git_summary *git_summary)
{
	int r = summary_load_works(git_summary);

	for (size_t i = 0; r == 0 && i < git_summary->repo_count; i++)
		r = git_summary->repos[i]->work && git_summary->repos[i]->work->commits;
	return r;
}

int forecast_conflicts(struct git_summary *git_summary, struct paths *rules, bool after_apply,
		       struct strings *out)
{
	int r = summary_load_works(git_summary);
	auto_free struct session_repo **replayed = xalloc((git_summary->repo_count + 1) * sizeof(*replayed));
	struct replay_options options = { MERGE_MARKERS, .inner = replayed, .after_apply = after_apply,
					  .rules = rules };

	/* Submodules come before the repository that names their commits. */
	for (size_t i = git_summary->repo_count; r == 0 && i-- > 0;) {
		struct session_repo *work = git_summary->repos[i]->work;

		if (!work || work->damage || work->is_new || work->is_gone)
			continue;
		r = try_replay(work, &options);
		if (r == 0)
			replayed[options.inner_count++] = work;
		if (r != -EDECISION && r != -EBADE)
			continue;

		auto_free char *place = project_show_path(git_summary->project, work->root);
		strings_push(out, streq(work->root, git_summary->project->root)
					  ? xstrdup(error_message(r))
					  : xformat("%s (in %s)", error_message(r), place));
		error_clear();
		r = 0;
	}
	return r;
}
