/* What a session did in git, for the verbs that only look. Nothing here changes the host, and nothing runs
 * until it is asked for: a session that left git alone costs no process and no libgit2.
 * Paths are absolute. Texts come from the jail and are not escaped. All calls describe their failures. */
#pragma once

#include "lib/store/view.h"
#include "tools/git/corrections.h"

struct git_summary;

/* @view must outlive the summary. */
never_null struct git_summary *git_summary_open(struct store *store, struct view *view);
void git_summary_close(struct git_summary **variable);

struct session_commit {
	char *id;
	char *subject;
	/* "Name <address>" */
	char *author;
	int64_t time;
	/* The root of its work tree: the project's, a submodule's or that of a repository the session made.
	 */
	const char *root;
	/* The files in which it holds work that the user had not committed. */
	struct strings swept;
};

/* All of it lives as long as the summary. */
struct git_findings {
	/* The session's commits that the host lacks, parents first. */
	struct session_commit *commits;
	size_t commit_count;
	/* One line each, such as "new branch 'x'", "ends on branch 'x'" or "rewrote branch 'main'". */
	struct strings refs;
	/* One line for each stash, remote or stray commit that apply does not take. */
	struct strings left_behind;
	/* Whether the session holds commits, refs or stashes that would be lost with it. */
	bool holds_work;
};

int git_summary_find(struct git_summary *git_summary, const struct git_findings **ret);

int git_summary_patch(struct git_summary *git_summary, const struct session_commit *commit,
		      enum patch_form form, struct buf *out);

/* Gives where the store misjudges what the session changed. It lives as long as the summary. */
int git_summary_corrections(struct git_summary *git_summary, const struct corrections **ret);

/* These four give 1, 0 or -errno. */

/* Whether git tracks @path, on the host or by a commit of the session. The first call lists the index,
 * unless the file @is_new, for which the commits are asked. */
int git_summary_tracks(struct git_summary *git_summary, const char *path, bool is_new);
/* Whether the commits that lead to the session's HEAD change @path. */
int git_summary_commits_change(struct git_summary *git_summary, const char *path);
/* Whether a commit of the session holds work at @path that the user had not committed. */
int git_summary_swept(struct git_summary *git_summary, const char *path);
/* Whether going from @before to @after drops work at @path that the user has not committed. Ask only about
 * paths that git does not ignore, and for a rename about its old path, with what is at the new one. */
int git_summary_wiped(struct git_summary *git_summary, const char *path, const struct record *before,
		      const struct record *after);

/* The value of the host's git setting @key, given in lower case, or NULL. It lives as long as the summary. */
const char *git_summary_setting(struct git_summary *git_summary, const char *key);
/* Adds the commands of the hooks that the host's settings define. */
void git_summary_hook_commands(struct git_summary *git_summary, struct strings *out);
/* Describes @path as the host's HEAD has it, or for a tied session its branch. That is a copy of @like if it
 * holds the same. Release the record with record_free(). */
int git_summary_head_file(struct git_summary *git_summary, const char *path, const struct record *like,
			  struct record *ret);
/* The host's repository that holds the folder @root, or NULL. It lives as long as the summary. */
struct repo *git_summary_repo(struct git_summary *git_summary, const char *root);

/* The same for the folder that holds @path. */
struct repo *git_summary_repo_of(struct git_summary *git_summary, const char *path);
