/* The inside of a summary, for summary.c, users_work.c and forecast.c. */
#pragma once

#include "tools/git/blobs.h"
#include "tools/git/index.h"
#include "tools/git/summary.h"

/* One repository, of which each part is loaded when it is first needed. */
struct known_repo {
	char *root;
	/* NULL while the session follows the host in HEAD and the refs. */
	struct session_repo *work;
	struct repo *own_repo;
	/* NULL if there is none that git can open. */
	struct repo *repo;
	struct blobs *blobs;
	struct git_index index;
	bool has_index;
	/* The tree of HEAD as the session found it, and what the session's commits changed in it. */
	struct oid base_tree;
	struct entry_edits committed;
	/* The same with what the host has too; see shared.h. */
	struct oid shared_tree;
	/* The tree of the host's HEAD now. */
	struct oid host_tree;
	bool has_trees;
	struct strings swept;
};

struct git_summary {
	struct store *store;
	struct view *view;
	const struct project *project;
	struct git_files files;
	struct known_repo **repos;
	size_t repo_count;
	bool has_works;
	struct git_findings findings;
	bool has_findings;
	struct corrections corrections;
	bool has_corrections;
	/* The folder that was last asked about, and its repository. */
	char *last_folder;
	struct known_repo *last_repo;
};

int summary_load_works(struct git_summary *git_summary);
/* Gives NULL if @path is in no repository. */
int summary_repo_of(struct git_summary *git_summary, const char *path, struct known_repo **ret);
int summary_load_trees(struct known_repo *known);
/* Adds the files in which @own holds work that the user had not committed. */
int summary_find_swept(struct git_summary *git_summary, struct known_repo *known,
		       const struct own_commit *own, struct strings *out);
