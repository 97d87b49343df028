#include "tools/git/shared.h"

#include "lib/base/error.h"
#include "lib/base/search.h"
#include "tools/git/process.h"

/* A commit that only the host has. Copying a commit keeps its author, date and message. */
struct host_commit {
	struct commit commit;
	size_t rank;
	/* What it changed, once that is needed. An edit is emptied when it is matched, so it counts once. */
	struct entry_edits edits;
	bool has_edits;
};

struct host_commits {
	struct host_commit *items;
	size_t count;
};

static void host_commits_free(struct host_commits *list)
{
	for (size_t i = 0; i < list->count; i++) {
		commit_free(&list->items[i].commit);
		entry_edits_free(&list->items[i].edits);
	}
	free(list->items);
}

static int compare_label(const void *key, const void *item)
{
	const struct commit *left = key;
	const struct commit *right = &((const struct host_commit *)item)->commit;

	return strcmp(left->author, right->author) ?: strcmp(left->message, right->message);
}

static int compare_commits(const void *a, const void *b)
{
	const struct host_commit *left = a;
	const struct host_commit *right = b;

	return compare_label(&left->commit, right) ?: left->rank < right->rank ? -1 : 1;
}

/* Lists the host's side. Commits of the session's side whose patch git finds there are marked as copied. */
static int list_host_commits(struct session_repo *work, const struct oid *tip, const struct oid *onto,
			     struct host_commits *out)
{
	auto_free char *range = xformat("%s...%s", onto->hex, tip->hex);
	auto_strings struct strings lines = { 0 };
	const char *words[] = { "rev-list",     "--cherry-mark", "--left-right", "--no-merges",
				"--topo-order", "--reverse",     range,          NULL };
	int r = git_run_lines(work->repo, (struct git_call){ words }, &lines);

	/* A partial clone may lack the files that it takes to compare patches. */
	if (r < 0) {
		error_clear();
		words[1] = "--left-only";
		r = git_run_lines(work->repo, (struct git_call){ words }, &lines);
	}
	for (size_t i = 0; r == 0 && i < lines.count; i++) {
		struct oid id = { 0 };
		struct own_commit *own =
			oid_parse(lines.items[i] + 1, &id) ? session_repo_commit(work, &id) : NULL;

		if (own) {
			own->is_copied = *lines.items[i] == '=';
		} else if (*lines.items[i] != '>') {
			struct host_commit *commit = array_push(out->items, out->count);

			commit->rank = i;
			r = commit_read(work->repo, &id, &commit->commit);
		}
	}
	if (r == 0 && out->count)
		qsort(out->items, out->count, sizeof(*out->items), compare_commits);
	return r;
}

/* Moves the start of @edit past what @copy did to the same file. Returns 1 if @copy is not a part of @edit, 0
 * or -errno. */
static int match_edit(struct repo *repo, const struct entry_edit *copy, struct entry_edit *edit)
{
	struct git_entry merged = { 0 };
	int r = entry_merge_at(repo, edit->path, &edit->before, &copy->before, &edit->after, MERGE_SESSION,
			       &merged);

	if (r == 0 && entry_equal(&merged, &copy->after)) {
		edit->before = edit->after;
		return 0;
	}
	/* The copy may hold only some of the hunks. */
	if (r >= 0)
		r = entry_merge(repo, &copy->before, &edit->after, &copy->after, MERGE_MARKERS, &merged);
	if (r != 0 || !entry_equal(&merged, &edit->after))
		return r ?: 1;
	return entry_merge(repo, &copy->before, &edit->before, &copy->after, MERGE_MARKERS, &edit->before);
}

/* Moves the starts of @own's @edits past all that @copy holds of them. */
static int match_commit(struct repo *repo, struct host_commit *copy, struct own_commit *own,
			struct entry_edits *edits)
{
	int r = copy->has_edits ? 0 : commit_edits(repo, &copy->commit, &copy->edits);

	copy->has_edits = true;
	own->is_copied |= !edits->count && !copy->edits.count;
	for (size_t i = 0; r >= 0 && i < copy->edits.count; i++) {
		struct entry_edit *theirs = &copy->edits.items[i];
		const struct entry_edit *found = entry_edits_find(edits, theirs->path);

		if (!found || entry_equal(&theirs->before, &theirs->after) ||
		    entry_equal(&found->before, &found->after))
			continue;
		r = match_edit(repo, theirs, &edits->items[found - edits->items]);
		if (r == 0)
			theirs->before = theirs->after;
	}
	return r < 0 ? r : 0;
}

static int find_copies(struct repo *repo, struct host_commits *host, struct own_commit *own)
{
	auto_entry_edits struct entry_edits rest = { 0 };
	size_t first =
		search_place(&own->commit, host->items, host->count, sizeof(*host->items), compare_label);
	size_t end = first;

	while (end < host->count && compare_label(&own->commit, &host->items[end]) == 0)
		end++;
	if (first == end && !own->is_copied)
		return 0;

	int r = commit_edits(repo, &own->commit, &own->shared) ?: commit_edits(repo, &own->commit, &rest);
	const bool has_same_patch = own->is_copied && rest.count;
	/* Git takes any two empty commits for the same patch. */
	own->is_copied = false;
	for (size_t i = first; r == 0 && i < end; i++)
		r = match_commit(repo, &host->items[i], own, &rest);

	bool matched = false;
	for (size_t i = 0; r == 0 && i < rest.count; i++)
		matched |= !entry_equal(&rest.items[i].before, &own->shared.items[i].before);
	for (size_t i = 0; r == 0 && i < rest.count && (matched || !has_same_patch); i++)
		own->shared.items[i].after = rest.items[i].before;
	return r;
}

static int find_merge_base(struct repo *repo, const struct oid *a, const struct oid *b, struct oid *ret)
{
	return git_run_oid(repo, (struct git_call){ WORDS("merge-base", a->hex, b->hex), .may_deny = true },
			   ret);
}

/* Adds @known to the shared part of each file that @merge changes. What does not fit is left out. */
static int add_to_merge(struct repo *repo, const struct entry_edits *known, struct own_commit *merge)
{
	int r = 0;

	for (size_t i = 0; r >= 0 && i < known->count; i++) {
		const struct entry_edit *found = entry_edits_find(&merge->shared, known->items[i].path);
		struct git_entry *part =
			found ? &merge->shared.items[found - merge->shared.items].after : NULL;

		if (part)
			r = entry_merge(repo, &known->items[i].before, part, &known->items[i].after,
					MERGE_MARKERS, part);
	}
	return r < 0 ? r : 0;
}

/* A merge changes all that its second parent brings. The host may have some of those commits, or copies. */
static int find_merged(struct session_repo *work, const struct oid *onto, struct own_commit *merge)
{
	struct repo *repo = work->repo;
	const struct oid *parents = merge->commit.parents;
	auto_entry_edits struct entry_edits common = { 0 };
	auto_strings struct strings side = { 0 };
	struct oid without = { 0 };
	struct oid with = { 0 };
	int r = find_merge_base(repo, &parents[0], onto, &without)
			?: find_merge_base(repo, &merge->id, onto, &with);

	if (r == 0)
		r = tree_compare(repo, &without, &with, &common)
			    ?: commit_edits(repo, &merge->commit, &merge->shared);
	for (size_t i = 0; i < merge->shared.count; i++)
		merge->shared.items[i].after = merge->shared.items[i].before;
	if (r == 0)
		r = add_to_merge(repo, &common, merge)
			    ?: session_repo_list_between(work, &parents[1], &parents[0], onto, &side);
	for (size_t i = 0; r == 0 && i < side.count && oid_parse(side.items[i], &with); i++)
		if (session_repo_commit(work, &with) &&
		    session_repo_commit(work, &with)->commit.parent_count < 2)
			r = add_to_merge(repo, &session_repo_commit(work, &with)->shared, merge);
	return r;
}

int shared_find(struct session_repo *work, const struct oid *tip, const struct oid *onto)
{
	auto_with(host_commits_free) struct host_commits host = { 0 };

	for (struct own_commit *own = work->commits; own; own = own->hh.next) {
		entry_edits_free(&own->shared);
		own->is_copied = false;
	}
	if (!session_repo_commit(work, tip) || !oid_is_set(onto))
		return 0;

	int r = list_host_commits(work, tip, onto, &host);
	session_repo_mark_ancestors(work, tip);
	for (struct own_commit *own = work->commits; r == 0 && own; own = own->hh.next)
		if (own->marked)
			r = own->commit.parent_count < 2 ? find_copies(work->repo, &host, own)
							 : find_merged(work, onto, own);
	return r;
}

/* The last commit that both sides have, unless one has gone back to before the session began. */
static int find_fork_point(const struct session_repo *work, struct oid *ret)
{
	struct oid common = { 0 };
	int r = find_merge_base(work->repo, &work->now.head.id, &work->host.head.id, &common);

	if (r == 0 && oid_is_set(&common))
		r = commit_descends(work->repo, &common, &work->base.head.id);
	*ret = r > 0 ? common : work->base.head.id;
	return r < 0 ? r : 0;
}

static int add_shared(struct repo *repo, const struct own_commit *own, struct oid *tree)
{
	auto_entry_edits struct entry_edits edits = { 0 };
	struct oid edited;
	int r = 0;

	for (size_t i = 0; r >= 0 && i < own->shared.count; i++) {
		const struct entry_edit *edit = &own->shared.items[i];
		struct git_entry entry = { 0 };

		r = tree_lookup(repo, tree, edit->path, &entry)
			    ?: entry_merge(repo, &edit->before, &entry, &edit->after, MERGE_MARKERS, &entry);
		if (r == 0)
			entry_edits_add(&edits, edit->path, &entry, &entry);
	}
	if (r >= 0)
		r = tree_edit(repo, tree, &edits, &edited);
	if (r == 0)
		*tree = edited;
	if (r == -EDECISION)
		error_clear();
	return r == -EDECISION ? 0 : r;
}

int shared_tree(struct session_repo *work, struct oid *ret)
{
	const struct oid *base = &work->base.head.id;
	const struct oid *now = &work->now.head.id;
	const struct oid *host = &work->host.head.id;
	struct oid start;

	if (oid_equal(base, now) || oid_equal(base, host) || !oid_is_set(now) || !oid_is_set(host))
		return commit_tree(work->repo, base, ret);

	int r = find_fork_point(work, &start);
	if (r == 0)
		r = commit_tree(work->repo, &start, ret) ?: shared_find(work, now, host);
	for (const struct own_commit *own = work->commits; r == 0 && own; own = own->hh.next)
		if (own->shared.count && own->commit.parent_count < 2)
			r = add_shared(work->repo, own, ret);
	return r;
}
