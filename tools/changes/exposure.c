#include "tools/changes/exposure.h"

#include "lib/base/error.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "tools/changes/ignore.h"
#include "tools/text/hunks.h"
#include "tools/ui/terminal.h"

struct exposure_search {
	const struct paths *paths;
	struct ignores before;
	struct ignores after;
	/* The folder is gone with its rules, and only what the session could not see is left of it. */
	bool rules_are_gone;
	/* Git's rules do not matter. */
	bool finds_any;
};

static void read_patterns(struct store *store, const struct record *record, struct strings *out)
{
	auto_buf struct buf text = { 0 };

	if (S_ISREG(record->mode) && record_read(store, record, TEXT_LIMIT, &text) >= 0)
		strings_split(out, buf_text(&text), "\n");
	error_clear();
}

/* True for most edits, which spares them the search: the old lines are there in order, and no new one is an
 * exception. */
static bool only_ignores_more(struct store *store, const struct change *change)
{
	auto_strings struct strings before = { 0 };
	auto_strings struct strings after = { 0 };
	size_t kept = 0;

	read_patterns(store, change->before, &before);
	read_patterns(store, change->after, &after);
	strings_foreach(line, &after)
		if (kept < before.count && streq(*line, before.items[kept]))
			kept++;
		else if (**line == '!' || after_prefix(*line, "\xef\xbb\xbf"))
			return false;
	return kept == before.count && !change->from;
}

static bool outlasts_session(const struct exposure_search *search, const char *path)
{
	const struct record *record;

	return paths_withhold(search->paths, path) ||
	       (view_stat(search->after.view, path, &record) == 0 && record->mode);
}

/* The first file in the host's @folder that stays, and that git would stop ignoring; or NULL. */
static char *find_exposed(struct exposure_search *search, const char *folder)
{
	auto_closedir DIR *dir = opendir(folder);
	char *found = NULL;
	struct stat st;

	for (struct dirent *entry; dir && !found && (entry = readdir(dir));) {
		if (!name_is_valid(entry->d_name) || streq(entry->d_name, ".git"))
			continue;

		auto_free char *path = path_join(folder, entry->d_name);
		const mode_t mode = entry->d_type == DT_UNKNOWN && lstat(path, &st) == 0
					    ? st.st_mode
					    : DTTOIF(entry->d_type);
		if (!search->rules_are_gone && !search->finds_any &&
		    ignores_check(&search->after, path, S_ISDIR(mode), false) > 0)
			continue;
		if (S_ISDIR(mode))
			found = find_exposed(search, path);
		else if (S_ISREG(mode) &&
			 (search->finds_any ? paths_withhold(search->paths, path)
					    : ignores_check(&search->before, path, false, false) > 0 &&
						      outlasts_session(search, path)))
			found = take(path);
	}
	return found;
}

static int check_gitignore(struct changes *changes, struct change *change, const char *path)
{
	struct workspace *workspace = changes->workspace;
	auto_free char *folder = path_parent(path);
	auto_view struct view *host = NULL;
	const struct record *now;

	int r = view_open(workspace->store, POINT_START, &host);
	if (r < 0 || (r = view_stat(changes->view, folder, &now)) < 0)
		return r;

	struct exposure_search search = { workspace->paths,
					  { workspace, host, changes->git_summary },
					  { workspace, changes->view, changes->git_summary },
					  !now->mode };
	auto_free char *exposed = find_exposed(&search, folder);
	ignores_free(&search.before);
	ignores_free(&search.after);
	error_clear();

	/* The jail is not told which hidden files exist. */
	auto_free char *shown =
		exposed && !answering_jail() ? project_show_path(&workspace->project, exposed) : NULL;
	if (shown)
		change_add_risk(changes, change, RISK_HELD, "lets git commit '%s', which %s", shown,
				paths_withhold(workspace->paths, exposed) ? "was hidden from the session"
									  : "it ignores now");
	return 0;
}

static bool is_other_ignore_list(const struct changes *changes, const char *path)
{
	const char *setting = git_summary_setting(changes->git_summary, "core.excludesfile");

	return has_suffix(path, "/git/ignore") || has_suffix(path, "/info/exclude") ||
	       (setting && *setting && streq(path_name(setting), path_name(path)));
}

static void check_link(struct changes *changes, struct change *change, const char *path)
{
	auto_free char *target = realpath(path, NULL);
	struct stat st;

	if (!target || answering_jail() || stat(target, &st) < 0 ||
	    !path_below(target, changes->workspace->project.root))
		return;
	if (paths_decide(changes->workspace->paths, target, st.st_mode).access == ACCESS_HIDDEN)
		change_add_risk(changes, change, RISK_HELD,
				"led to a hidden file, which later runs might see without it");
}

/* Tracked files are all that tells the project's own build/ from a build's output, whose keys count as
 * samples. Only the deletion of the folder's first changed file is looked at, so that the folder is searched
 * once. */
static void check_build_folder(struct changes *changes, struct change *change, const char *path)
{
	const size_t length = paths_folded(changes->workspace->paths, path, change->before->mode);
	auto_free char *folder = xstrndup(path, length);

	if (!length || answering_jail())
		return;
	for (const struct change *earlier = change - 1;
	     earlier >= changes->items && !change->from && path_below(earlier->path, folder); earlier--)
		if (earlier->kind == CHANGE_DELETED && !earlier->ignored && !change_is_folder(earlier))
			return;

	auto_free char *hidden = find_exposed(
		&(struct exposure_search){ changes->workspace->paths, .finds_any = true }, folder);
	auto_free char *shown = hidden ? project_show_path(&changes->workspace->project, hidden) : NULL;
	if (shown)
		change_add_risk(changes, change, RISK_HELD,
				"may make '%s' pass for a build's output, which is not hidden", shown);
}

void check_newly_tracked(struct changes *changes, struct change *change)
{
	const struct workspace *workspace = changes->workspace;
	struct stat st;

	if (!workspace->paths || project_untrusted_folder(&workspace->project) || answering_jail() ||
	    stat_without_links(change->path, &st) < 0)
		return;
	if (paths_decide(workspace->paths, change->path, st.st_mode).access == ACCESS_OUTSIDE)
		change_add_risk(changes, change, RISK_HELD,
				"makes git track a file of yours, which later runs would then see");
}

int check_exposure(struct changes *changes, struct change *change)
{
	const char *old_path = change->from ?: change->path;
	const char *ends[] = { old_path, change->from ? change->path : NULL };
	int r = 0;

	if (!changes->workspace->paths || change->risk == RISK_HELD)
		return 0;
	if (S_ISLNK(change->before->mode) && !change->folded)
		check_link(changes, change, old_path);
	if (change->area == AREA_PROJECT && !change->ignored &&
	    (change->kind == CHANGE_DELETED || change->from))
		check_build_folder(changes, change, old_path);
	for (size_t i = 0; r == 0 && i < countof(ends) && ends[i]; i++) {
		const bool is_own = change->area == AREA_PROJECT && streq(path_name(ends[i]), ".gitignore");

		if ((!is_own && (change->folded || !is_other_ignore_list(changes, ends[i]))) ||
		    only_ignores_more(changes->workspace->store, change))
			continue;
		if (is_own)
			r = check_gitignore(changes, change, ends[i]);
		else
			change_add_risk(changes, change, RISK_HELD,
					"makes git ignore less, so it may commit your secrets");
	}
	return r;
}
