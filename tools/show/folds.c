#include "tools/show/folds.h"

#include "tools/apply/select.h"
#include "tools/changes/commit_risks.h"
#include "tools/ui/terminal.h"

const struct section_name section_names[SECTION_COUNT] = {
	[SECTION_HELD] = { "Risky, held back", "applied only with your consent" },
	[SECTION_FLAGGED] = { "Risky, worth a look" },
	[SECTION_CONFLICTS] = { "Conflicts", "'cowl review' shows both sides" },
	[SECTION_COMMITS] = { "Commits", "'cowl diff --commits' shows them" },
	[SECTION_PROJECT] = { "Project" },
	[SECTION_IGNORED] = { "Ignored by git", "'cowl apply --ignored' takes these" },
	[SECTION_HOME] = { "Home", "'cowl apply --home' takes these" },
	[SECTION_OTHER] = { "Elsewhere", "'cowl apply --all' takes these" },
	[SECTION_GIT] = { "Git directory", "applied only when named" },
};

int show_select(const struct args *args, struct changes *changes, const struct git_findings **ret)
{
	static const struct git_findings none;
	auto_selection struct selection selection = { 0 };
	int r = selection_is_given(args) ? select_shown(args, changes, &selection) : 1;

	for (struct change *change = changes->items;
	     args_has(args, "all") && change < changes->items + changes->count; change++)
		change->listed |= change->routine && !change->unselected && !change_is_folder(change);
	*ret = &none;
	/* A turn has only some of the commits, and is not what an apply would take. */
	if (r <= 0 || changes->until)
		return r < 0 ? r : 0;
	return git_summary_find(changes->git_summary, ret) ?: changes_judge_commits(changes) ?: changes_try_commits(changes);
}

static enum section area_section(enum area area, bool ignored)
{
	static const enum section sections[] = { SECTION_PROJECT, SECTION_HOME, SECTION_GIT, SECTION_OTHER };

	return ignored ? SECTION_IGNORED : sections[area];
}

enum section change_section(const struct change *change)
{
	if (!change_stands_out(change))
		return area_section(change->area, change->ignored);
	if (change->risk)
		return change->risk == RISK_HELD ? SECTION_HELD : SECTION_FLAGGED;
	return SECTION_CONFLICTS;
}

enum section fold_section(const struct fold *fold)
{
	return area_section(fold->area, fold->ignored);
}

char change_sign(const struct change *change)
{
	if (change->risk)
		return '!';
	return change->host == HOST_CONFLICT ? '#' : ' ';
}

bool change_stands_out(const struct change *change)
{
	if (change->unselected)
		return false;
	return change->host == HOST_CONFLICT || change->risk == RISK_HELD ||
	       (change->risk == RISK_FLAGGED && !change_is_dependency(change));
}

bool change_has_line(const struct change *change)
{
	return change_stands_out(change) || (change->listed && !change->folded);
}

char *change_title(const struct project *project, const struct change *change)
{
	auto_free char *path = project_show_path(project, change->path);
	auto_free char *from = change->from ? project_show_path(project, change->from) : NULL;

	if (from)
		return xformat("%s -> %s", from, path);
	return xformat("%s%s", path, change_is_folder(change) ? "/" : "");
}

static bool lies_in(const struct fold *fold, const struct change *change)
{
	return change->folded == strlen(fold->path) && strncmp(change->path, fold->path, change->folded) == 0;
}

bool fold_holds(const struct fold *fold, const struct change *change)
{
	return lies_in(fold, change) && change->ignored == fold->ignored && !change_stands_out(change) &&
	       !change->unselected;
}

static struct fold *fold_for(struct folds *folds, const struct change *change, size_t index)
{
	for (size_t i = folds->count; i-- && lies_in(&folds->items[i], change);)
		if (folds->items[i].ignored == change->ignored)
			return &folds->items[i];

	struct fold *fold = array_push(folds->items, folds->count);
	*fold = (struct fold){ xstrndup(change->path, change->folded), change->area, change->ignored, index };
	return fold;
}

/* A fold needs no line if each of its changes has one. */
static void drop_emptied(const struct changes *changes, struct folds *folds)
{
	size_t kept = 0;

	for (struct fold *fold = folds->items; fold < folds->items + folds->count; fold++) {
		bool holds_any = fold->files;

		for (size_t i = fold->first; !holds_any && i < fold->end; i++)
			holds_any = changes->items[i].listed && fold_holds(fold, &changes->items[i]);
		if (holds_any)
			folds->items[kept++] = *fold;
		else
			free(fold->path);
	}
	folds->count = kept;
}

void folds_collect(const struct changes *changes, struct folds *folds)
{
	for (size_t i = 0; i < changes->count; i++) {
		const struct change *change = &changes->items[i];
		if (!change->folded || change->unselected || (change->routine && !change->listed))
			continue;

		struct fold *fold = fold_for(folds, change, i);
		fold->end = i + 1;
		fold->risky += change->risk != RISK_NONE;
		if (change_is_folder(change) || change_stands_out(change))
			continue;
		fold->files++;
		fold->deleted += change->kind == CHANGE_DELETED;
		fold->bytes += change->after->mode ? change->after->size : 0;
	}
	drop_emptied(changes, folds);
}

void folds_free(struct folds *folds)
{
	for (size_t i = 0; i < folds->count; i++)
		free(folds->items[i].path);
	free(folds->items);
	*folds = (struct folds){ 0 };
}

char *fold_describe(const struct fold *fold)
{
	struct buf text = { 0 };
	size_t kept = fold->files - fold->deleted;

	if (!fold->files)
		buf_puts(&text, "only folders");
	if (kept)
		buf_printf(&text, "%s, %s", counted(kept, "file").text, size_text(fold->bytes).text);
	if (fold->deleted)
		buf_printf(&text, "%s%s deleted", kept ? ", " : "", counted(fold->deleted, "file").text);
	if (fold->risky)
		buf_printf(&text, "; %s risky", count_text(fold->risky).text);
	return buf_take(&text);
}
