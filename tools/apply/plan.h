/* An apply, from the picks to the transaction. In order:
 *
 *   choose.c       which paths are concerned
 *   consent.c      whether the risky ones may go
 *   submodules.c   which submodules move with them
 *   resolve.c      what each path becomes
 *   commit_plan.c  where the refs of each repository go. partial.c takes a part of the session's commits,
 *                  uncommitted.c makes the last commit, turn_commits.c splits that by turn, and
 *                  host_index.c makes the user's index
 *   verify.c       whether the user's check passes on the result
 *   import.c       the objects that those need
 *   settle.c       what the session holds afterwards
 *   report.c       what the user is told
 *
 * Nothing on the host changes until the transaction runs. */
#pragma once

#include "tools/apply/apply.h"
#include "tools/git/replay.h"
#include "tools/transaction/transaction.h"

enum fate {
	FATE_HOST,
	/* It goes to the branch of --branch, and stays in the session too. */
	FATE_BRANCH,
	FATE_PENDING,
};

/* One path of a change; a rename has two. */
struct outcome {
	const char *path;
	struct change *change;
	/* NULL if it only follows from another. */
	const struct pick *pick;
	bool chosen;
	enum fate fate;
	/* It goes to that branch or to the session's own, and not to the disk. In a tied session, @host is
	 * then the file on the session's branch. */
	bool for_branch;
	/* An earlier apply with --branch has put it there already. */
	bool is_there;
	/* The other path of a rename. */
	struct outcome *from;
	struct outcome *to;
	/* The session's two sides at this path. */
	const struct record *before;
	const struct record *after;

	/* The rest is set only if it is chosen. */
	struct record host;
	/* The session's side, with the chosen hunks only. */
	struct version wanted;
	/* What the host is to have; the same as it has, unless @differs. */
	struct version result;
	bool differs;
	struct buf merged;
	/* The result has tokens again that no jail may see, and this is its text before that. */
	bool has_tokens;
	struct buf without_tokens;
	/* The user chose against their own lines, or left markers. */
	bool overrules;
	bool marked;
	/* The jail has changed it again since the view was taken. */
	bool written_since;
	/* The repository whose work tree holds it, or NULL. */
	struct commit_plan *commit_plan;
};

struct landed_commit {
	struct oid id;
	char *subject;
};

/* What happens in one repository. */
struct commit_plan {
	char *root;
	/* NULL if the session has only a worktree or a broken repository here. */
	struct session_repo *work;
	/* Whether the session's commits and refs come along, and whether its git state is given up after. */
	bool takes_commits;
	bool follows_host;
	/* Instead, the chosen part of its commits comes along. */
	bool takes_part;
	/* What the session's commits changed, if they come along. */
	struct entry_edits touched;
	struct git_step step;
	/* The commit that the branch or HEAD ends on. */
	struct oid tip;
	struct landed_commit *commits;
	size_t commit_count;
	/* New branches that hold commits which do not come along. They stay pending. */
	struct strings kept_branches;
	/* For --branch: what the session is to remember of this round, and the objects which that names. */
	struct buf delivered;
	struct buf kept_objects;
	bool written_since;
};

/* From one work tree to another. */
struct moved_submodule {
	char *from;
	char *to;
	char *git_dir;
	/* What the settings in its git directory become. */
	struct buf config;
};

struct plan {
	struct changes *changes;
	struct workspace *workspace;
	const struct apply_request *request;
	/* Of every change, chosen or not, in the order of path_compare(). */
	struct outcome *outcomes;
	size_t count;
	struct git_files files;
	/* Submodules come before the repository that holds them. */
	struct commit_plan *commit_plans;
	size_t commit_plan_count;
	struct moved_submodule *moved_submodules;
	size_t moved_submodule_count;
	struct transaction transaction;
	/* Records that the swaps point to. */
	struct record **records;
	size_t record_count;
	/* Asked for at most once. */
	char *message;
	/* Lines for the user, not escaped. */
	struct strings notes;
	struct strings left_behind;
};

#define auto_plan auto_with(plan_free)
#define outcomes_foreach(outcome, plan)                                                                      \
	for (struct outcome * (outcome) = (plan)->outcomes;                                                  \
	     (outcome) && (outcome) < (plan)->outcomes + (plan)->count; (outcome)++)

#define commit_plans_foreach(item, plan)                                                                     \
	for (struct commit_plan * (item) = (plan)->commit_plans;                                             \
	     (item) && (item) < (plan)->commit_plans + (plan)->commit_plan_count; (item)++)

static inline bool outcome_goes_to_disk(const struct outcome *outcome)
{
	return outcome->differs && !outcome->for_branch;
}

static inline bool plan_signs(const struct plan *plan, const struct repo *repo)
{
	return commits_are_signed(repo) && !plan->request->dry_run;
}

void plan_free(struct plan *plan);
struct outcome *plan_find(const struct plan *plan, const char *path);
/* The first outcome after @outcome that does not lie below it. */
struct outcome *plan_end_of(const struct plan *plan, struct outcome *outcome);
/* Adds the note "'PATH' ...". */
void plan_note(struct plan *plan, const char *path, const char *format, ...) printf_like(3);
/* Adds a swap that no change stands for: it removes the host's @path, or makes it from the host's @source. */
int plan_add_swap(struct plan *plan, const char *path, const char *source);

/* Lists the outcomes, and chooses the picks and what they cannot do without. */
void plan_choose(struct plan *plan);
/* Takes out what may never be applied, and makes a dependency folder all or nothing. */
int plan_restrict(struct plan *plan);
/* Chooses the folders that the chosen changes leave empty. */
void plan_choose_emptied_folders(struct plan *plan);
int plan_get_consent(struct plan *plan);
/* The same for the files inside the commits that plan_land() takes. */
int plan_get_commit_consent(struct plan *plan);
/* Chooses the ".git" files of the submodules that move with the chosen changes. */
void plan_find_moved_submodules(struct plan *plan);
/* The one that moves from or to @root, or NULL. */
const struct moved_submodule *plan_moved_submodule(const struct plan *plan, const char *root);
int plan_move_submodules(struct plan *plan);
int plan_settle_submodules(struct edit *edit, const struct plan *plan);
/* Makes on the tip the chosen part of the session's commits. */
int plan_take_part(struct plan *plan, struct commit_plan *commit_plan, const struct replay_options *options);
/* Compares with the host, merges, and lists the swaps. */
int plan_resolve(struct plan *plan);
/* What the user chose for a conflict at @path, which may be the old name of a renamed file. */
enum resolution plan_resolution(const struct plan *plan, const char *path);
/* The same for a conflict in a commit. A file that was settled by hand gets the session's lines there, since
 * the last commit brings the user's text. */
enum merge_favor plan_commit_favor(const struct plan *plan, const char *path);
int plan_land(struct plan *plan);
int plan_mention_swept(struct plan *plan);
/* Gives -EDECISION if the check fails. */
int plan_verify(struct plan *plan);
/* Puts the new objects into the host's repositories, and adds the git steps to the transaction. */
int plan_import(struct plan *plan);
/* Whether the session has changed the project after the point that is applied: 1, 0 or -errno. */
int plan_has_later_work(const struct plan *plan);
/* The transaction's two steps in the session, with the plan as their context. */
int plan_note_later_writes(struct edit *edit, void *context);
int plan_settle(struct edit *edit, void *context);
void plan_report(struct plan *plan);
/* Lists them on standard error if there are several; a single one fits into the message. */
void print_obstacles(const struct strings *lines);
/* A message that names the files. */
never_null char *message_of_edits(const struct entry_edits *edits);
/* The message for the commit of what the session left uncommitted. */
int plan_message(struct plan *plan, const struct commit_plan *commit_plan, const struct entry_edits *edits);

/* apply_changes() and discard_changes() for a caller that holds the project's lock. */
int apply_locked(struct changes *changes, const struct apply_request *request);
int discard_locked(struct changes *changes, const struct pick *picks, size_t count, bool json);
int discard_session(struct workspace *workspace, bool json);
/* @name, if not NULL, is the session that the user expects it to concern. */
int undo_last(const struct project *project, const char *name, bool json);
/* Fails if another verb has changed the session between its view and the entry @until. */
int check_view_is_current(const struct workspace *workspace, int64_t until);
