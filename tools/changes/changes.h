/* Lists what a session changed, path by path, and says of each change where it lies, whether it conflicts
 * and whether it is risky. Status, diff and review show this list, and apply carries it out. */
#pragma once

#include "tools/changes/workspace.h"
#include "tools/git/summary.h"

enum change_kind {
	CHANGE_ADDED,
	CHANGE_MODIFIED,
	CHANGE_DELETED,
	CHANGE_RENAMED,
	CHANGE_MODE,
	CHANGE_TYPE,
};

/* What the host has done at a change's paths since the session took them over. */
enum host_state {
	HOST_UNCHANGED,
	/* It already has what the session has. */
	HOST_SAME,
	/* It changed too, and the two join cleanly. */
	HOST_MERGES,
	HOST_CONFLICT,
	/* The session could not see the host's file, which stays as it is whatever the user chooses. */
	HOST_WITHHELD,
};

enum risk {
	RISK_NONE,
	RISK_FLAGGED,
	/* Not applied without consent. */
	RISK_HELD,
};

struct change {
	/* Absolute. @from is the old path of a renamed file or link, else NULL. */
	const char *path;
	const char *from;
	/* Never NULL; a mode of 0 means that nothing is there. With @from, @before is what was at @from. */
	const struct record *before;
	const struct record *after;
	enum change_kind kind;
	enum area area;
	/* Only ever set in the project area. */
	bool ignored;
	/* Outside the project, in a repository that does not ignore it. */
	bool in_other_repository;
	/* Whether status names it or counts it in a fold. Not so for a folder that has changes below it, an
	 * agent's bookkeeping unless it is asked for, and all of a git directory but hooks and configuration.
	 */
	bool listed;
	/* Bookkeeping that the agent writes at every start, unless it is risky. */
	bool routine;
	/* The length of the path of the dependency, build or cache folder that it is folded into, or 0. */
	size_t folded;
	/* The verb was given paths or an area, and an apply with the same would not take this. */
	bool unselected;
	/* The user has seen its risk and chosen it. */
	bool consented;

	/* The rest is set by change_inspect(). The reasons are one line each, not escaped, or NULL. */
	bool inspected;
	enum host_state host;
	const char *conflict_reason;
	enum risk risk;
	const char *risk_reason;
};

struct changes {
	struct workspace *workspace;
	/* The tree after the changes, and what git has to say about it. */
	struct view *view;
	struct git_summary *git_summary;
	/* In the order of path_compare() on their paths. Folders are among them. A folder is never paired as
	 * a rename, nor is a file that replaced another or whose old path is in use again. */
	struct change *items;
	size_t count;
	/* Reasons that were put together for this set. */
	struct strings texts;
	struct differences differences;
	/* For a turn's set, its points; else 0. */
	int64_t since;
	int64_t until;
	/* Folders that are no change, since git says that nothing in them is; see corrected.h. */
	struct strings void_folders;
	/* What commit_risks.h finds, when it is asked. The conflicts are one line each. */
	struct commit_risk *commit_risks;
	size_t commit_risk_count;
	struct strings commit_conflicts;
	bool commits_judged;
	bool commits_tried;
	/* The rules and caches behind change_inspect(). */
	struct risk_inspector *inspector;
	/* The ignore rules that changes_refill() has read. */
	struct ignores *ignores;
};

enum changes_flags {
	/* A rename stays a deletion and an addition. */
	CHANGES_NO_RENAMES = 1 << 0,
	/* Inspects nothing; the caller does where it needs to. */
	CHANGES_UNINSPECTED = 1 << 1,
	/* Looks for no conflicts in dependency folders, nor among very many ignored files. */
	CHANGES_SKIM_FOLDED = 1 << 2,
	/* With that: in dependency folders, looks only for what is held. */
	CHANGES_HOLDS_ONLY = 1 << 3,
};

#define auto_changes auto_with(changes_free)
#define changes_foreach(item, set)                                                                           \
	for (struct change * (item) = (set)->items; (item) && (item) < (set)->items + (set)->count; (item)++)

/* All of these describe their failures. */

/* The session's net change in the workspace's view, which is opened if there is none yet. */
int changes_load(struct workspace *workspace, enum changes_flags flags, struct changes *ret);
/* The same from @differences of any two views, which must outlive the set; @view is the later one. Nothing
 * is inspected. */
int changes_from(struct workspace *workspace, struct view *view, const struct differences *differences,
		 enum changes_flags flags, struct changes *ret);
/* Lists @differences in place of what the set had, and gives each change its risk. What was learnt of git and
 * of the rules is kept, so this is quick; the ignore files are read again if @rules_differ. The host is not
 * compared. */
int changes_refill(struct changes *changes, const struct differences *differences, bool rules_differ);
void changes_free(struct changes *changes);

/* Compares @change with the host and with the risk rules; does nothing the second time. In a git directory
 * only what is listed is looked at. */
int change_inspect(struct changes *changes, struct change *change);
/* Raises the risk of @change, unless it is as high already. The reason is copied. */
void change_add_risk(struct changes *changes, struct change *change, enum risk risk, const char *format, ...)
	printf_like(4);

/* The change whose path, not @from, is @path; or NULL. */
struct change *changes_find(const struct changes *changes, const char *path);
/* Whether it is about a folder and nothing else. */
bool change_is_folder(const struct change *change);
/* Whether a plain apply takes it. */
bool change_is_committable(const struct change *change);
/* Whether applying it commits it, where there is a repository: the project or any other. */
bool change_is_versioned(const struct change *change);
/* Whether it lies in a dependency, build or cache folder that no commit will hold. */
static inline bool change_is_dependency(const struct change *change)
{
	return change->folded && (change->ignored || change->area != AREA_PROJECT);
}
bool change_is_only_move(const struct changes *changes, const struct change *change);
/* "added", "modified" and so on. */
const char *change_kind_name(enum change_kind kind);
