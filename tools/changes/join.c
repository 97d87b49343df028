#include "tools/changes/join.h"

#include "lib/base/error.h"
#include "lib/base/path.h"
#include "tools/git/attributes.h"
#include "tools/text/hunks.h"

/* Each permission is taken from the side that changed it. */
static uint32_t joined_mode(const struct join *join)
{
	const uint32_t changed = join->base.mode ^ join->theirs.mode;

	if (!join->base.mode || !join->mine.mode || !join->theirs.mode)
		return join->theirs.mode ?: join->mine.mode;
	return (join->mine.mode & ~changed) | (join->theirs.mode & changed);
}

static bool same_bytes(const struct version *a, const struct version *b)
{
	return !a->bytes && !b->bytes &&
	       (a->record == b->record || record_same_content(a->store, a->record, b->record) == 1);
}

/* The side that holds all that both did to the bytes, or NULL. This also joins binary files. */
static const struct version *whole_side(const struct join *join)
{
	if (same_bytes(&join->base, &join->theirs) || same_bytes(&join->mine, &join->theirs))
		return &join->mine;
	return same_bytes(&join->base, &join->mine) ? &join->theirs : NULL;
}

static int find_rule(const struct join *join)
{
	struct repo *repo = git_summary_repo_of(join->git_summary, join->path);

	return repo ? merge_rule_of(repo, path_below(join->path, repo->root)) : MERGE_AS_TEXT;
}

static int read_text(const struct version *version, struct buf *out)
{
	return version->mode ? version_read(version, TEXT_LIMIT, out) : 0;
}

static int join_lines(const struct join *join, enum merge_favor favor, struct buf *out)
{
	const bool both_have_it = join->mine.mode && join->theirs.mode;
	const bool has_all_sides = both_have_it && join->base.mode;
	auto_buf struct buf base = { 0 };
	auto_buf struct buf mine = { 0 };
	auto_buf struct buf theirs = { 0 };
	int rule = find_rule(join);

	if (rule < 0 || rule == MERGE_AS_BINARY)
		return rule < 0 ? rule : MERGE_IMPOSSIBLE;

	int r = read_text(&join->base, &base) ?: read_text(&join->mine, &mine) ?: read_text(&join->theirs, &theirs);
	if (r == -EFBIG || r == -ENODATA || r == -ESTALE || r == -EACCES || r == -ENOENT) {
		error_clear();
		return MERGE_IMPOSSIBLE;
	}
	if (r < 0)
		return fail_errno(r, "cannot merge '%s'", join->path);
	if (rule == MERGE_AS_UNION && both_have_it)
		return merge_texts(&base, &mine, &theirs, MERGE_UNION, out);

	r = merge_texts(&base, &mine, &theirs, MERGE_MARKERS, out);
	if (r >= 0 && !has_all_sides && (r == MERGE_CLEAN || favor != MERGE_MARKERS))
		return MERGE_IMPOSSIBLE;
	if (r != MERGE_CONFLICTS || favor == MERGE_MARKERS)
		return r;
	buf_resize(out, 0);
	r = merge_texts(&base, &mine, &theirs, favor, out);
	return r < 0 ? r : MERGE_CONFLICTS;
}

int join_edits(const struct join *join, enum merge_favor favor, struct buf *text, struct version *ret)
{
	const uint32_t modes[] = { join->base.mode, join->mine.mode, join->theirs.mode };

	for (size_t i = 0; i < countof(modes); i++)
		if (modes[i] && !S_ISREG(modes[i]))
			return MERGE_IMPOSSIBLE;

	const struct version *whole = modes[0] && modes[1] && modes[2] ? whole_side(join) : NULL;
	int r = whole ? MERGE_CLEAN : join_lines(join, favor, text);
	if (r < 0 || r == MERGE_IMPOSSIBLE)
		return r;
	*ret = whole ? *whole : join->theirs;
	ret->bytes = whole ? whole->bytes : text;
	ret->mode = joined_mode(join);
	return r;
}
