/* The rules for paths, compiled from a run's policy: what the jail sees of each host file, and may do with
 * it. Deciding is quick enough for every lookup, in any thread. */
#pragma once

#include <sys/types.h>

#include "lib/base/buf.h"
#include "lib/base/host_id.h"
#include "lib/base/json.h"
#include "lib/policy/scrub.h"

enum access {
	/* No part of the view, such as ~/Documents under the dotfiles home. */
	ACCESS_OUTSIDE,
	/* A secret, or hidden by a rule. It is absent, and the session may make its own file of that name. */
	ACCESS_HIDDEN,
	/* Hidden by a rule but in git's index: listed, with no permissions. */
	ACCESS_UNREADABLE,
	ACCESS_READ_ONLY,
	ACCESS_STAGED,
	/* Writes go to the host. Only for regular files and folders. */
	ACCESS_SHARED,
};

enum content_check {
	CHECK_NOTHING,
	/* It loses any token. */
	CHECK_SETTINGS,
	CHECK_AGENT_SETTINGS,
	/* In the project or among the user's documents. Only what git lacks is read. */
	CHECK_WORK,
	/* Named in data/mixed or data/secrets, and tracked. It may have a local edit. */
	CHECK_TRACKED_MIXED,
	CHECK_TRACKED_SECRET,
	CHECK_STASH_LIST,
};

/* Its strings live as long as the rules. */
struct verdict {
	enum access access;
	/* Whether the session may not make, change or delete anything at this path, even a hidden one. */
	bool protected;
	/* Ask before the first read. */
	bool ask;
	/* Show what scrub_tokens() leaves of it. */
	enum scrub scrub;
	/* What its content has yet to settle. */
	enum content_check check;
	/* Git tracks it, and it has no local edit. */
	bool as_committed;
	/* For git's list of stashes: what stashes_filter() is to leave out; or NULL. */
	const char *stash_filter;
	/* The host file to show in its place, or NULL. */
	const char *substitute;
	/* The rule that decided, as the journal records it; NULL if none had to. */
	const char *rule;
	/* Where that rule came from. */
	const char *source;
};

/* The words that start a verdict's rule, which lifting_option() reads back from the journal. */
#define RULE_SECRET "secret "
#define RULE_HOME "home "
#define RULE_OUTSIDE "outside the jail"
#define RULE_LINK "a link out of the jail, to "
#define RULE_SOCKET "host socket"
#define RULE_DEVICE "host device"
#define RULE_STORE "cowl's store"
#define RULE_ELSEWHERE "another project's conversation"

struct paths;

#define auto_paths auto_with(paths_free)

/* @policy is the object that a run saves as the session's policy.json. */
int paths_compile(const json_t *policy, struct paths **ret);
void paths_free(struct paths **paths);

/* The rules for the host's @path, of the type in @mode, including those that cover a folder above it. A
 * folder on the way to something visible is visible. It reads the file if its content may make it a secret.
 */
struct verdict paths_decide(const struct paths *paths, const char *path, mode_t mode);
/* The two halves of that. The first asks the disk only about a path that a rule would hide or scrub. The
 * second finishes its @verdict for the regular file that is as @file says, and returns whether that depends
 * on its bytes. */
struct verdict paths_decide_by_name(const struct paths *paths, const char *path, mode_t mode);
bool paths_check_content(const struct paths *paths, const char *path, const struct host_id *file,
			 struct verdict *verdict);
/* @names are all that the host has in @folder, which may spare a look for its ignore files. */
void paths_note_listing(const struct paths *paths, const char *folder, const struct strings *names);
/* Whether the verdict has a substitute. It is quick, since every lookup of an absent name asks. */
bool paths_substitute(const struct paths *paths, const char *path);
/* Whether the file at @path, or a part of it, is kept from the jail as a secret. */
bool paths_withhold(const struct paths *paths, const char *path);
/* Whether the open file, which was checked when it was as @checked says, has been given a token since. */
bool file_gained_token(const char *path, int fd, const struct host_id *checked);
/* The topmost host paths that are visible: the home, the project, its git directories, --read, --write and
 * --share paths, with links resolved. All above them is made up. */
const struct strings *paths_roots(const struct paths *paths);
/* The patterns of the files that are shared with the host. */
const struct strings *paths_shared(const struct paths *paths);
/* Whether a rule that protects or shares names a path strictly below @folder, so that it must not move. */
bool paths_pin_folder(const struct paths *paths, const char *folder);
/* If @path is or lies in a dependency, build or cache folder, the length of that folder's path; else 0. */
size_t paths_folded(const struct paths *paths, const char *path, mode_t mode);
/* Whether @path is bookkeeping that the run's agent writes at every start, and that status folds away. */
bool paths_routine(const struct paths *paths, const char *path, mode_t mode);
