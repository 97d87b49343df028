/* The compiled form of the rules for paths: compile.c makes it and decide.c reads it. */
#pragma once

#include "lib/policy/glob.h"
#include "lib/policy/home_list.h"
#include "lib/policy/ignore_file.h"
#include "lib/policy/paths.h"
#include "lib/policy/policy.h"
#include "lib/policy/tracked.h"

enum role {
	ROLE_VISIBLE,
	/* The home, or where a place in it has moved to. data/home says what is visible below. */
	ROLE_LISTED,
	ROLE_READ,
	ROLE_WRITE,
	ROLE_SHARE,
	ROLE_CONVERSATION,
	ROLE_SUBSTITUTE,
	ROLE_SOCKET,
	ROLE_ASK,
	ROLE_HIDE,
	/* A line of an agent's ignore file. */
	ROLE_IGNORE,
	ROLE_PROTECT,
	ROLE_SECRET,
	ROLE_MIXED,
	ROLE_STORE,
	ROLE_COUNT,
};

/* What lies strictly below a folder. */
#define BELOW_GRANT(layer) (1U << (layer))
#define BELOW_GRANTS_FROM(layer) (BELOW_GRANT(LAYER_COUNT) - BELOW_GRANT(layer))
#define BELOW_VISIBLE BELOW_GRANT(LAYER_COUNT)
#define BELOW_PROJECT (BELOW_VISIBLE << 1)
#define BELOW_PINNED (BELOW_VISIBLE << 2)

struct path_rule {
	enum role role;
	enum layer layer;
	/* It matches at any depth. */
	bool floating;
	/* Even as an "ask" rule it makes nothing visible. */
	bool reveals_nothing;
	/* It makes an exception to the rules of its role before it. */
	bool negated;
	/* A built-in name such as ".env", which a folder may have too. */
	bool files_only;
	/* Which ignore file it is a line of. */
	size_t file;
	const char *label;
	const char *source;
	const char *substitute;
	/* For ROLE_LISTED: the place's usual path, from the top of the home. */
	const char *usual;
};

enum home_mode {
	HOME_DOTFILES,
	HOME_FULL,
	HOME_EMPTY,
};

struct paths {
	const char *project;
	const char *home;
	const char *git_dir;
	const char *git_common_dir;
	enum home_mode home_mode;
	bool project_is_home;
	bool shares_nothing;
	struct home_list *home_list;
	/* Stand-ins for the settings that decide where no pattern does. The last two may be NULL. */
	const struct path_rule *home_rule;
	const struct path_rule *read_only;
	const struct path_rule *only_listed_writes;
	struct path_rule settings[3];

	/* The ids in @patterns index @rules. */
	struct path_rule *rules;
	size_t rule_count;
	struct globset *patterns;
	/* Those of @patterns that put another file in a file's place. */
	struct globset *substituted;
	struct globset *folded;
	struct globset *routine;
	struct strings roots;
	struct strings shared;
	struct tracked *tracked;
	struct subfolder_ignores *subfolder_ignores;
	struct secret_links *secret_links;
	struct stashes *stashes;
	/* Owns every string above. */
	struct strings texts;
};
