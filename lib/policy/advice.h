/* What to tell the user about a refused path: the option that would lift the refusal, and whether to offer it
 * unasked. The summary, `explain` and `run --learn` call it. */
#pragma once

#include "lib/policy/paths.h"
#include "lib/session/project.h"

/* The name of the option that would lift a refusal by the journaled @rule, or NULL. @detail is "read" or
 * "write". */
const char *lifting_key(const char *rule, const char *detail);
/* That option with @path, quoted for a shell, such as "--read .env". */
char *lifting_option(const struct project *project, const char *path, const char *rule, const char *detail);
/* What to name in advice on the refused @path: itself, or for a folder of secrets "PATH/FILE". */
never_null char *path_to_advise(const char *path, const char *rule);
/* @path for a shell in the current folder, in a form that `cowl allow` does not take for a host. */
never_null char *path_for_allow(const struct project *project, const char *path);

/* Compiles rules under which nothing is absent but secrets, for holds_secret(). */
int secret_rules_compile(const json_t *policy, struct paths **ret);
/* Whether the host's @path is a secret or has a token, or is a folder with such a file near its top. */
bool holds_secret(const struct paths *secret_rules, const char *path);
