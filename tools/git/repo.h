/* Opens a repository on the host: its folders, its settings, and a private folder for new objects. Every
 * other file of tools/git starts from it, and all of them describe their failures. */
#pragma once

#include "lib/base/buf.h"
#include "lib/session/project.h"

/* An object's name in hexadecimal; "" for none. */
struct oid {
	char hex[65];
};

#define SHA1_HEX_LENGTH 40
#define SHA256_HEX_LENGTH 64

static inline bool oid_is_set(const struct oid *id)
{
	return id->hex[0] != '\0';
}

static inline bool oid_equal(const struct oid *a, const struct oid *b)
{
	return streq(a->hex, b->hex);
}

/* Reads the name that @text starts with; all zeros mean none. Returns what follows it, or NULL. */
const char *oid_parse(const char *text, struct oid *ret);

/* The same name; unset if @text starts with none. */
struct oid oid_of(const char *text);

extern const struct oid no_oid;

struct repo {
	char *root;
	char *git_dir;
	char *common_dir;
	size_t hex_length;
	/* A private folder that goes with the repo. Its objects/ is the quarantine: new objects wait there,
	 * over the host's, until objects_import(). */
	char *scratch;
	int scratch_fd;
	/* The output of git config --list -z. */
	struct buf settings;
	char *program;
	/* The names of the hooks that the configuration defines, which git runs from version 2.54 on. */
	struct strings hooks;
	/* What objects.c, tree.c, attributes.c and commit.c keep between calls. */
	struct git_server *merge_rules;
	struct git_server *generated_marks;
	struct objects *objects;
	struct git_tree_object *trees;
	char *author;
	char *committer;
};

#define auto_repo auto_with(repo_close)

/* Whether the host has a repository whose work tree starts at @root. */
bool repo_exists(const char *root);
int repo_open(const struct project *project, const char *root, struct repo **ret);
/* Makes an empty repository for @root, whose git directory lies in the scratch folder. */
int repo_create(const struct project *project, const char *root, size_t hex_length, struct repo **ret);
void repo_close(struct repo **variable);
/* The work tree of the host's submodule whose git directory is @git_dir, or NULL. */
char *repo_submodule_root(const struct project *project, const char *git_dir);

/* The last value of @key, which is spelled as git config --list prints it, or NULL. */
const char *repo_setting(const struct repo *repo, const char *key);
bool repo_flag(const struct repo *repo, const char *key, bool fallback);
/* Adds each NAME for which there is a setting whose key is @prefix, NAME and @suffix. */
void repo_sections(const struct repo *repo, const char *prefix, const char *suffix, struct strings *out);
/* Adds the name of every filter that has a command. */
void repo_filters(const struct repo *repo, struct strings *out);
