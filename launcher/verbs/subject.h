/* What `explain`, `allow` and `deny` are asked about, and what the rules say of it. */
#pragma once

#include "lib/policy/paths.h"
#include "lib/policy/policy.h"

/* Whether @word starts as a path must where a host could stand too. */
bool word_is_path(const char *word);
/* Whether @word is more likely a variable's name, with or without its '$', than a host's. */
bool word_is_variable(const char *word);
/* @word, which may start with "~", made absolute. */
never_null char *word_to_path(const struct project *project, const char *word);
/* The verdict for whatever the host has at @path now. */
struct verdict decide_on_host(const struct paths *paths, const char *path);
/* Whether @path lies in a folder that the jail has its own of, such as /tmp, and no rule has opened it. */
bool is_behind_own_folder(const json_t *policy, const char *path);

struct host_answer {
	bool allowed;
	/* Of a host: other requests to it are not. Of a request: the user would be asked. */
	bool only_some;
	bool is_asked;
	/* The entry of "allow" or "deny" that decided, within @rules; NULL if none did. */
	const struct rule *rule;
	struct rules rules;
};

#define auto_host_answer auto_with(host_answer_free)

/* What the lists say of HOST[:PORT], whatever "net" is. A preset is -EINVAL. */
int host_answer_find(const json_t *policy, const char *word, struct host_answer *ret);
void host_answer_free(struct host_answer *answer);
