/* A run's policy: every layer of configuration in one JSON object, each rule with its source. Once built it
 * needs no environment, so the session's other programs work from the saved copy alone. Read it only through
 * these calls. A key is a long option of `run` or one that only files have; docs/policy.md lists them. */
#pragma once

#include "lib/base/json.h"
#include "lib/base/verb.h"
#include "lib/session/project.h"

/* Ends with { 0 }. */
extern const struct option_spec run_options[];

/* Later layers win. */
enum layer {
	LAYER_BUILT_IN,
	LAYER_PROFILE,
	LAYER_USER,
	LAYER_PROJECT,
	/* `cowl allow --save` and `cowl deny --save`. */
	LAYER_SAVED,
	/* The file of --settings. */
	LAYER_SETTINGS,
	LAYER_COMMAND_LINE,
	/* `cowl allow` and `cowl deny`. */
	LAYER_SESSION,
	LAYER_COUNT,
};

const char *layer_name(enum layer layer);

struct rule {
	/* Checked and in its final form: a path is absolute with links resolved, a size is in bytes, a time
	 * in nanoseconds, a switch "true" or "false". Of `env`, only the name. */
	char *value;
	/* As it was written. */
	char *written;
	/* "built-in", "profile claude", "~/.config/cowl/config.json", "command line" and so on. */
	char *source;
	enum layer layer;
};

struct rules {
	struct rule *items;
	size_t count;
};

#define auto_rules auto_with(rules_free)
void rules_free(struct rules *rules);

/* Layers everything for `run`, whose options and command are in @args. With @args NULL it gives the project's
 * default policy. Prints warnings. A bad option is -EUSAGE, a bad file -EINVAL; both are described. */
int policy_build(const struct project *project, const struct args *args, json_t **ret);
/* Adds to @policy what `allow` and `deny` have set for the session whose folder is @session_fd. */
int policy_continue(json_t *policy, int session_fd);
/* After that: adds the options of the session's latest run, but for those that lend the host's keys. */
int policy_inherit(json_t *policy, int session_fd);
/* For a run in a throwaway session: what is shared is staged instead, and no port is published. */
void policy_make_throwaway(json_t *policy);
/* Writes the session's policy.json, without the values of variables. */
int policy_save(const json_t *policy, int session_fd);
/* -ENOENT, described, if the session has none. */
int policy_load(int session_fd, json_t **ret);
/* For joining: fails, naming the option, if the command line behind @mine asks for something that @running
 * lacks. Else makes @running fit for policy_environment() and policy_command(), with the switches (quiet,
 * learn...) and timeout of @mine. */
int policy_join(json_t *running, const json_t *mine);
/* A saved policy lacks the values of variables. Takes them from the running session's own @entries for "env",
 * and returns whether any was missing. */
bool policy_restore_values(json_t *saved, const json_t *entries);
/* A copy without what the command line and `cowl allow` have granted. */
json_t *policy_standing(const json_t *policy);

/* The winning value of "home", "net" or "profile"; NULL if there is none. */
const char *policy_text(const json_t *policy, const char *key);
/* "new", "rm", "quiet", "read-only", "gpu", "ssh-agent", "learn", "strict", "login-callback". */
bool policy_flag(const json_t *policy, const char *key);
/* "memory" and "disk" in bytes, "pids", "timeout" in nanoseconds; 0 if not set. */
int64_t policy_number(const json_t *policy, const char *key);
/* Adds a list's values without repeats: "socket", "host-port", "publish", "secret-headers" and so on. */
void policy_values(const json_t *policy, const char *key, struct strings *out);
/* Adds a key's rules, earliest layer first. "allow" and "deny" hold HOST[:PORT] or @preset as written;
 * "secret" holds NAME=HOST[,HOST], from a profile only if that variable is set. */
void policy_rules(const json_t *policy, const char *key, struct rules *out);

/* Adds the jail's variables as NAME=VALUE, chosen from this process's. Those named by "secret" are left out,
 * for the gate's placeholders; so are COWL_*. */
void policy_environment(const json_t *policy, struct strings *out);
/* Adds the words of @command, with the "arguments" of the profile that its name chose. */
void policy_command(const json_t *policy, char *const *command, struct strings *out);
/* Fills the empty @out with what paths_roots() gives, without compiling any rule. */
void policy_roots(const json_t *policy, struct strings *out);
/* Adds the links outside the home that lead to what the home shows. The jail needs them too. */
void policy_links(const json_t *policy, struct strings *out);
/* Adds the absolute folders that hold only downloads; none under "strict". */
void policy_download_caches(const json_t *policy, struct strings *out);

/* Keeps others from changing the rules saved in @dir_fd, until the returned descriptor is closed. */
int policy_lock(int dir_fd);
/* `allow` or `deny` of a host or an absolute path: rewrites the session's policy.json, where it lasts over
 * later runs and replaces an earlier call's opposite rule. Tells no running program. */
int policy_amend(int session_fd, bool allow, const char *host_or_path);
/* The same for all sessions of the project, kept in its state folder. */
int policy_amend_project(const struct project *project, bool allow, const char *host_or_path);
