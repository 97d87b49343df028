#include "tools/changes/ignored_data.h"

#include <elf.h>

#include "lib/base/error.h"
#include "lib/base/path.h"
#include "tools/git/version.h"
#include "tools/text/hunks.h"

/* The work tree that ignores the change's file, or NULL. */
static const char *ignoring_root(struct changes *changes, const struct change *change)
{
	const struct project *project = &changes->workspace->project;

	if (change->area == AREA_PROJECT || change->area == AREA_GIT || change->in_other_repository ||
	    change->routine)
		return change->ignored ? project->root : NULL;

	const struct repo *repo = git_summary_repo_of(changes->git_summary, change->path);
	return repo && !path_below(project->home, repo->root) ? repo->root : NULL;
}

static bool is_compiled(struct store *store, const struct record *file)
{
	char start[SELFMAG];

	return record_pread(store, file, start, sizeof(start), 0) == sizeof(start) &&
	       memcmp(start, ELFMAG, SELFMAG) == 0;
}

/* Whether @after starts with all of @before, as after a move or an append. */
static bool keeps_the_bytes(struct store *store, const struct record *before, const struct record *after)
{
	auto_buf struct buf old = { 0 };
	auto_buf struct buf new = { 0 };

	if (!S_ISREG(after->mode) || after->size <= before->size)
		return record_same_content(store, before, after) == 1;
	return record_read(store, before, TEXT_LIMIT, &old) == 0 &&
	       record_pread(store, after, buf_reserve(&new, old.length), old.length, 0) ==
		       (ssize_t)old.length &&
	       memcmp(old.data, new.data, old.length) == 0;
}

bool wipes_ignored_data(struct changes *changes, const struct risk_rules *rules, const struct change *change)
{
	struct store *store = changes->workspace->store;
	const char *path = change->from ?: change->path;

	if (change->folded || !S_ISREG(change->before->mode) || !change->before->size ||
	    change->kind == CHANGE_MODE || change->before->flags & RECORD_WITHHELD)
		return false;

	const char *root = ignoring_root(changes, change);
	const bool wipes = root && path_below(path, root) &&
			   !risk_list_has(rules, "rebuilt", path_below(path, root)) &&
			   access(path, F_OK) == 0 && !is_compiled(store, change->before) &&
			   !keeps_the_bytes(store, change->before, change->after);
	error_clear();
	return wipes;
}
