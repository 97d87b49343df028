/* Reads what a session did in one repository, for the summary, apply and sync: from its files, and never by
 * running git on them. Its commits are verified into the quarantine of the host's repository. */
#pragma once

#include "lib/base/hash.h"
#include "lib/store/view.h"
#include "tools/git/commit.h"
#include "tools/git/tie.h"

/* The session at one instant, with all that it holds in git directories, changed or not. */
struct git_files {
	struct store *store;
	struct view *view;
	const struct project *project;
	struct differences list;
	/* All that it holds elsewhere. */
	struct differences others;
};

#define auto_git_files auto_with(git_files_free)

int git_files_load(struct store *store, struct view *view, struct git_files *ret);
void git_files_free(struct git_files *files);
/* Those that are @path or lie below it. The result is a part of the list, and is not freed. */
struct differences git_files_below(const struct git_files *files, const char *path);
/* Adds the work trees of which the session holds HEAD or a ref, changed or not. */
void git_files_roots(const struct git_files *files, struct strings *out);

/* The work tree that goes with @git_dir, or NULL. */
char *git_dir_root(const struct project *project, const char *git_dir);

enum repo_side {
	/* As the session found it. */
	SIDE_BASE,
	SIDE_SESSION,
};

/* Never NULL; the mode is 0 if nothing is there. */
const struct record *git_file(const struct git_files *files, enum repo_side side, const char *folder,
			      const char *name);
/* Appends that file's text. What is missing, or no regular file of a sensible size, is empty. */
void git_file_read(const struct git_files *files, enum repo_side side, const char *folder, const char *name,
		   struct buf *out);
/* Copies a regular file to the new @path, with the folders above it. */
int git_file_copy(const struct git_files *files, const struct record *record, const char *path);

struct own_commit {
	struct oid id;
	struct commit commit;
	/* One of the session's remote-tracking refs has it, so it is not the session's to rewrite. */
	bool published;
	/* HEAD has only moved on to it, but it must be replayed like the session's own. */
	bool must_move;
	/* The part of its edits that the host has already, and whether that is all; see shared.h. */
	struct entry_edits shared;
	bool is_copied;
	/* Once it has been replayed: what stands for it on the host. */
	bool replayed;
	struct oid becomes;
	/* Nothing was left of it, and it becomes its parent. */
	bool dropped;
	bool marked;
	UT_hash_handle hh;
};

/* Callers name it "work", for it is the session's work in one repository. */
struct session_repo {
	const struct git_files *files;
	char *root;
	/* Where the session has them. */
	char *git_dir;
	char *common_dir;
	struct repo *repo;
	/* The host has no repository here, and @repo is an empty one. */
	bool is_new;
	/* It has no work tree, and @root is its git directory. */
	bool is_bare;
	/* The session deleted the repository. */
	bool is_gone;
	/* What the session is in the middle of, such as "a rebase", or NULL. */
	const char *busy;
	/* Why its commits cannot be read, or NULL. */
	char *damage;
	/* If the session follows the host, or its repository is gone, all three are alike. */
	struct refs base;
	struct refs now;
	struct refs host;
	/* For the project of a session that is tied to a branch: the tie, the user's true HEAD, and the
	 * branch as the host really has it, which is unset before the first apply. */
	struct tie tie;
	struct head checkout;
	struct oid branch_on_host;
	/* Its commits that the host lacks: a hash table, in an order with parents first. */
	struct own_commit *commits;
	/* Branches and tags whose history the session has only in part. No apply takes them. */
	struct strings shallow_refs;
	/* The files in which its index holds a conflict. */
	struct strings unmerged;
	/* For session_repo_changed_since_apply(), at its first call. */
	struct strings applied;
	bool has_applied;
	/* One line for each thing that no apply takes. */
	struct strings left_behind;
	/* Whether among those are commits or stashes. */
	bool has_strays;
};

/* In the session's git directory: those lines of left_behind that end in ON_NO_BRANCH, kept with their
 * objects. */
#define STRAYS_FILE "objects/info/cowl-strays"
#define ON_NO_BRANCH ", which is on no branch"

#define auto_session_repo auto_with(session_repo_close)

/* Gives NULL if neither the host nor the session has a repository of its own at @root. */
int session_repo_open(const struct git_files *files, const char *root, struct session_repo **ret);
void session_repo_close(struct session_repo **variable);

struct own_commit *session_repo_commit(const struct session_repo *work, const struct oid *id);
/* Sets "marked" in the commits that lead to a marked one. */
void session_repo_mark_parents(struct session_repo *work);
/* Sets "marked" in the commits that lead to @tip, and clears it in the others. */
void session_repo_mark_ancestors(struct session_repo *work, const struct oid *tip);
/* Adds the ids of the commits that lead to @tip but not to @base or @other, parents first. */
int session_repo_list_between(const struct session_repo *work, const struct oid *tip, const struct oid *base,
			      const struct oid *other, struct strings *out);
/* Adds to the session's commits, as published ones, those of @ids that are the host's. */
int session_repo_borrow(struct session_repo *work, const struct strings *ids);
/* Whether the session's settings hold this line, as git writes it. They are never obeyed. */
bool session_repo_has_setting(const struct session_repo *work, const char *line);
/* Whether an apply took the file @name without the session's git catching up, and the session has changed it
 * again: 1, 0 or -errno. */
int session_repo_changed_since_apply(struct session_repo *work, const char *name);
bool session_repo_moved_head(const struct session_repo *work);
/* Whether the session has done anything to HEAD, a branch or a tag, or is in the middle of that. */
bool session_repo_has_git_changes(const struct session_repo *work);
/* Adds the names of the refs that the session made, moved or deleted. */
void session_repo_changed_refs(const struct session_repo *work, struct strings *out);
bool ref_is_branch_or_tag(const char *name);
/* Adds one line for each change of HEAD, a branch or a tag, but for plain commits on the current branch. */
int session_repo_describe_refs(const struct session_repo *work, struct strings *out);

/* Appends the lines that leave out all that the host has. */
void session_repo_exclude_host(const struct session_repo *work, struct buf *revisions);
/* Checks the session's objects that @revisions reach, as objects_admit() takes them, into the quarantine. */
int session_repo_admit(const struct session_repo *work, const struct buf *revisions);
/* Copies the session's own object files, unchecked, into the folder @to. With @pinned it copies instead those
 * that the host had when the session began to commit, and has pruned since. */
int session_repo_copy_objects(const struct session_repo *work, const char *to, bool pinned);

/* Hands the large files that the session's git-lfs stored to the host's, which names them by their content.
 */
int session_repo_import_lfs(const struct session_repo *work);

/* For session_repo.c. */
int session_repo_take_commits(struct session_repo *work);
int session_repo_read_refs(struct session_repo *work, enum repo_side side, struct refs *refs);
void session_repo_find_strays(struct session_repo *work);
