#include "tools/changes/conflict.h"

#include "lib/base/error.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "tools/changes/texts.h"
#include "tools/ui/terminal.h"

#define auto_record auto_with(record_free)

static int conflict(struct change *change, const char *reason)
{
	change->host = HOST_CONFLICT;
	change->conflict_reason = reason;
	return 0;
}

/* Whether a folder above @path is a link or a file on the host, and not one that the session replaces. */
static bool way_is_blocked(struct view *view, const char *path)
{
	auto_free char *folder = path_parent(path);
	struct stat st;

	int r = stat_without_links(folder, &st);
	if (r == -ELOOP || r == -ENOTDIR)
		return way_is_blocked(view, folder);
	if (r < 0 || S_ISDIR(st.st_mode))
		return false;

	const struct record *base = view_base(view, folder);
	return !base || !base->mode || S_ISDIR(base->mode);
}

/* Whether the host's @folder holds anything that the session did not delete from it. */
static bool holds_more(struct view *view, const char *folder)
{
	auto_strings struct strings names = { 0 };

	if (list_folder(AT_FDCWD, folder, &names) < 0)
		return true;
	strings_foreach(name, &names) {
		auto_free char *path = path_join(folder, *name);
		const struct record *base = view_base(view, path);

		if (!base || !base->mode || (S_ISDIR(base->mode) && holds_more(view, path)))
			return true;
	}
	return false;
}

/* A file that was only moved or given a new mode has no bytes but the host's. */
static bool lost_its_bytes(const struct record *record)
{
	struct stat st;

	if (!S_ISREG(record->mode) || !(record->flags & RECORD_ON_HOST) || !record->origin)
		return false;
	if (stat_without_links(record->origin, &st) < 0)
		return true;

	struct host_id now = host_id_from_stat(&st);
	return !host_id_same_content(&record->host, &now);
}

static int conflict_under_move(struct change *change)
{
	return conflict(change, change->kind == CHANGE_MODE
					? "you changed it after the session changed its mode"
					: "you changed it after the session moved it");
}

static bool host_agrees(struct store *store, const struct record *host, const struct record *after)
{
	if (S_ISDIR(after->mode) || !after->mode)
		return (host->mode & S_IFMT) == (after->mode & S_IFMT);
	return host->mode == after->mode && record_same_content(store, host, after) == 1;
}

static bool is_only_moved(const struct changes *changes, const struct change *change)
{
	return change->kind == CHANGE_MODE || change_is_only_move(changes, change);
}

static int try_merge(struct changes *changes, struct change *change, const struct record *host)
{
	auto_buf struct buf merged = { 0 };

	if (!host->mode)
		return conflict(change, "you deleted it, and the session changed it");
	if (!change->after->mode)
		return conflict(change, "you changed it, and the session deleted it");

	/* What the session moved or made executable is not this content. Once committed, git's rule holds. */
	int r = is_only_moved(changes, change)
			? git_summary_commits_change(changes->git_summary, change->path)
			: 1;
	if (r <= 0)
		return r < 0 ? r : conflict_under_move(change);
	r = change_merge(changes, change, NULL, MERGE_MARKERS, &merged);
	if (r < 0)
		return r;
	if (r == MERGE_CLEAN) {
		change->host = HOST_MERGES;
		return 0;
	}
	if (!change->before->mode)
		return conflict(change, "you and the session both created it");
	if (is_only_moved(changes, change))
		return conflict_under_move(change);
	return conflict(change, r == MERGE_CONFLICTS
					? "you and the session changed the same lines"
					: "you and the session both changed it, and it cannot be merged");
}

static int compare_rename(struct changes *changes, struct change *change, const struct record *host)
{
	const struct workspace *workspace = changes->workspace;
	auto_record struct record source = { 0 };

	int r = record_from_host(change->from, &source);
	if (r < 0)
		return r;
	if (host->mode && !source.mode && host_agrees(workspace->store, host, change->after)) {
		change->host = HOST_SAME;
		return 0;
	}
	if (host->mode)
		return conflict(change, "you made a file where the session moved this one");

	r = view_host_moved(workspace->view, change->from, change->before);
	return r <= 0 ? r : try_merge(changes, change, &source);
}

static int compare_in_place(struct changes *changes, struct change *change, const struct record *host)
{
	const struct workspace *workspace = changes->workspace;
	bool replaces_folder = S_ISDIR(host->mode) && change->after->mode && !S_ISDIR(change->after->mode);

	if (replaces_folder && holds_more(workspace->view, change->path))
		return conflict(change, "the session replaced this folder, and yours holds other files");

	int r = 1;
	if (change->before->mode)
		r = view_host_moved(workspace->view, change->path, change->before);
	else if (!host->mode)
		r = 0;
	if (r <= 0)
		return r;

	if (host_agrees(workspace->store, host, change->after))
		change->host = change->kind == CHANGE_MODE && host->mode != change->after->mode ? HOST_MERGES
												: HOST_SAME;
	else if (S_ISDIR(host->mode) && S_ISDIR(change->before->mode))
		change->host = HOST_UNCHANGED;
	else
		return try_merge(changes, change, host);
	return 0;
}

static int compare(struct changes *changes, struct change *change)
{
	const struct workspace *workspace = changes->workspace;
	auto_record struct record host = { 0 };

	int r = record_from_host(change->path, &host);
	if (r < 0)
		return r;

	bool both_folders = S_ISDIR(host.mode) && S_ISDIR(change->after->mode);
	if (host.mode && !both_folders && host_file_is_hidden(workspace, change->path, host.mode)) {
		/* The jail is not told that such a file exists. */
		if (answering_jail())
			return 0;
		change->host_hidden = true;
		return conflict(change,
				change->before->flags & RECORD_SUBSTITUTED
					? "the session saw a substitute for it, so it is never applied"
					: "you have a file here that was hidden from the session");
	}
	if (!host.mode && change->after->mode && way_is_blocked(workspace->view, change->path))
		return conflict(change, "you replaced a folder above it with a link or a file");
	if (lost_its_bytes(change->after))
		return conflict_under_move(change);
	return change->from ? compare_rename(changes, change, &host)
			    : compare_in_place(changes, change, &host);
}

int compare_with_host(struct changes *changes, struct change *change)
{
	int r = compare(changes, change);

	if (r == -EACCES) {
		error_clear();
		return conflict(change, "your side of it cannot be read");
	}
	return r < 0 ? fail_errno(r, "cannot compare '%s' with your file", change->path) : 0;
}
