#include "tools/git/rebase.h"

#include "lib/base/error.h"
#include "tools/git/process.h"

void rebase_free(struct rebase *rebase)
{
	strings_free(&rebase->picks);
	buf_free(&rebase->stages);
	strings_free(&rebase->conflicts);
}

/* As in git, merges are left out, and so are commits whose change the host has already. */
static int list_picks(const struct session_repo *work, struct strings *out)
{
	auto_free char *range = xformat("%s...%s", work->host.head.id.hex, work->now.head.id.hex);
	auto_free char *start =
		oid_is_set(&work->base.head.id) ? xformat("^%s", work->base.head.id.hex) : NULL;
	const struct git_call call = { WORDS("rev-list", "--cherry-pick", "--right-only", "--no-merges",
					     "--topo-order", "--reverse", range, start) };

	return git_run_lines(work->repo, call, out);
}

/* The answer is a tree, then a line "MODE ID STAGE\tNAME" for each side of a conflict, each ended by a NUL.
 */
static int read_merge(const struct buf *answer, struct rebase *rebase)
{
	const char *end = buf_text(answer) + answer->length;

	if (!oid_parse(buf_text(answer), &rebase->tree))
		return fail(-EIO, "git merge-tree named no tree");
	for (const char *line = buf_text(answer); (line += strlen(line) + 1) < end && strchr(line, '\t');) {
		buf_add(&rebase->stages, line, strlen(line) + 1);
		strings_add(&rebase->conflicts, strchr(line, '\t') + 1);
	}
	strings_sort_unique(&rebase->conflicts);
	return 0;
}

/* Before git 2.40, merge-tree cannot be told the base. So our side gets the parent of @pick as its own. */
static int merge(struct repo *repo, const struct oid *id, const struct commit *pick, struct rebase *rebase)
{
	const struct commit ours = { rebase->tree, pick->parents, pick->parent_count, .message = "Yours\n" };
	auto_strings struct strings settings = { 0 };
	auto_strings struct strings drivers = { 0 };
	auto_buf struct buf answer = { 0 };
	struct oid side;

	repo_sections(repo, "merge.", ".driver", &drivers);
	strings_foreach(name, &drivers)
		strings_push(&settings, xformat("merge.%s.driver=false", *name));
	strings_add(&settings, "merge.renormalize=false");

	int r = commit_write(repo, &ours, false, &side);
	if (r == 0)
		r = git_run(repo,
			    &(struct git_call){ WORDS("merge-tree", "--write-tree", "-z", "--no-messages",
						      "--allow-unrelated-histories", side.hex, id->hex),
						&settings, .output = &answer, .may_deny = true });
	return r < 0 ? r : read_merge(&answer, rebase);
}

static int pick_next(struct repo *repo, struct rebase *rebase)
{
	auto_commit struct commit pick = { 0 };
	const struct oid before = rebase->tree;
	struct oid parent = rebase->head;
	const struct oid id = oid_of(rebase->picks.items[rebase->tried++]);

	int r = commit_read(repo, &id, &pick) ?: merge(repo, &id, &pick, rebase);
	if (r < 0 || rebase->conflicts.count || oid_equal(&before, &rebase->tree))
		return r;

	const struct commit picked = { rebase->tree, &parent, 1, pick.author, pick.encoding, pick.message };
	return commit_write(repo, &picked, false, &rebase->head);
}

int rebase_plan(const struct session_repo *work, struct rebase *rebase)
{
	int r = list_picks(work, &rebase->picks)
			?: commit_tree(work->repo, &work->host.head.id, &rebase->tree);

	rebase->head = work->host.head.id;
	while (r == 0 && rebase->tried < rebase->picks.count && !rebase->conflicts.count)
		r = pick_next(work->repo, rebase);
	return r;
}
