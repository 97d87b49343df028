/* Works out what an apply would do with the session's commits, without doing it. For commit_risks.c, `cowl
 * diff` and the review screen. */
#pragma once

#include "lib/policy/paths.h"
#include "tools/git/summary.h"

/* One file that a commit changes against all of its parents. */
struct committed_file {
	struct repo *repo;
	const struct oid *id;
	const struct commit *commit;
	const struct entry_edit *edit;
};

/* Calls @visit for each such file in the commits that an apply can land, on any branch or tag. */
int forecast_files(struct git_summary *git_summary, int (*visit)(const struct committed_file *, void *),
		   void *context);
/* 1 if the session has a commit of its own in any repository, 0, or -errno. */
int forecast_has_commits(struct git_summary *git_summary);
/* Adds one line for each repository whose commits would stop an apply. It replays them as apply does, with
 * these two of the replay_options. */
int forecast_conflicts(struct git_summary *git_summary, struct paths *rules, bool after_apply,
		       struct strings *out);
