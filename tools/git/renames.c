#include "tools/git/renames.h"

#include "tools/git/commit.h"
#include "tools/git/process.h"

void renames_free(struct renames *renames)
{
	buf_free(&renames->text);
}

static int load(struct renames *renames)
{
	if (renames->loaded || !oid_is_set(&renames->before) || !oid_is_set(&renames->after))
		return 0;
	renames->loaded = true;
	return git_run(renames->repo,
		       &(struct git_call){ WORDS("diff-tree", "-r", "-z", "-M", "--name-status",
						 "--diff-filter=R", renames->before.hex, renames->after.hex),
					   .output = &renames->text });
}

static const char *next_field(const char *field, const char *end)
{
	return field < end ? field + strlen(field) + 1 : end;
}

int renames_follow(struct renames *renames, const char *path, const char **ret)
{
	int r = load(renames);
	const char *end = buf_text(&renames->text) + renames->text.length;

	*ret = NULL;
	for (const char *score = buf_text(&renames->text); r == 0 && !*ret && score < end;) {
		const char *from = next_field(score, end);
		const char *to = next_field(from, end);

		if (to < end && streq(from, path))
			*ret = to;
		score = next_field(to, end);
	}
	return r;
}

int rename_on_host(struct repo *repo, const char *head, const char *path, char **ret)
{
	auto_renames struct renames renames = { repo };
	auto_free char *literal = xformat(":(top,literal)%s", path);
	auto_commit struct commit commit = { 0 };
	const char *moved = NULL;
	int r = git_run_oid(repo, (struct git_call){ WORDS("rev-list", "-1", head, "--", literal) },
			    &renames.after);

	if (r == 0 && oid_is_set(&renames.after))
		r = commit_read(repo, &renames.after, &commit);
	renames.before = *commit_first_parent(&commit);
	r = r ?: renames_follow(&renames, path, &moved);
	if (r == 0)
		*ret = xstrdup_or_null(moved);
	return r;
}
