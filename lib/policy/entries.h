/* The inside of a policy, for lib/policy alone. Every text in it is json_exact().
 *
 *   {"format": 1, "project", "home", "git_dir", "git_common_dir",
 *    "rules": {KEY: [ENTRY...]}, "lists": {NAME: [PATTERN...]}}
 *
 * An entry has "value", "layer", "source" and, where they apply: "written"; "patterns", the globs that it
 * stands for; "floating", if those match at any depth; "also", more globs, which restrict and never reveal;
 * "untrusted", if it counts only where it tightens; "file", for a substitution; "set", a variable's value;
 * "profile", the one that holds it. A key's entries are ordered by layer. The lists are the built-in data. */
#pragma once

#include "lib/policy/policy.h"

#define POLICY_FORMAT 1
#define POLICY_LIMIT (64UL * 1024 * 1024)

#define RULE_MAX_BYTES 4096

/* Where a rule is written. */
struct origin {
	enum layer layer;
	const char *source;
	/* What a relative path starts from. */
	const char *folder;
};

#define entries_foreach(entry, policy, key) array_foreach(entry, policy_entries(policy, key))

json_t *policy_new(const struct project *project);
/* NULL if there are none. */
json_t *policy_entries(const json_t *policy, const char *key);
/* The entry that wins, or NULL. */
json_t *policy_last(const json_t *policy, const char *key);
/* Returns the new entry, which the policy owns. */
json_t *policy_add(json_t *policy, const char *key, const struct origin *origin, const char *value);
/* Adds @entry after the others of its layer. */
void policy_insert(json_t *policy, const char *key, json_t *entry);
/* Removes the entries of @key from the layers @first to @last; with @value, only those that have it. */
void policy_remove(json_t *policy, const char *key, enum layer first, enum layer last, const char *value);

json_t *policy_list(const json_t *policy, const char *name);
void policy_list_add(json_t *policy, const char *name, const char *pattern);

json_t *entry_new(const struct origin *origin, const char *value);
enum layer entry_layer(const json_t *entry);
/* The text under @name, or NULL. The caller frees it. */
char *entry_text(const json_t *entry, const char *name);
void entry_set(json_t *entry, const char *name, const char *text);
/* Adds to the array under @name, making it if need be. */
void entry_append(json_t *entry, const char *name, const char *text);
/* Adds @pattern to "also", unless the entry has it. */
void entry_add_pattern(json_t *entry, const char *pattern);
