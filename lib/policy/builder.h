/* The steps that make a policy, for lib/policy and its tests. Each describes its failures. */
#pragma once

#include "lib/policy/entries.h"
#include "lib/policy/jsonc.h"
#include "lib/policy/keys.h"
#include "lib/policy/listings.h"
#include "lib/policy/places.h"

struct builder {
	const struct project *project;
	struct places places;
	struct home_listing *listings;
	json_t *policy;
	/* The profiles read so far, and the name of the one being read. */
	struct strings profiles;
	const char *profile;
	/* What is being read came with cowl, and so holds no secret of the user's. */
	bool shipped;
	/* What is being read may only tighten. The keys and rules that it had besides. */
	bool untrusted;
	struct strings skipped;
	/* The user has trusted some version of the project's file. */
	bool was_trusted;
	/* For glob_readings(). */
	size_t other_readings;
};

#define auto_builder auto_with(builder_free)

/* Starts from the built-in values, without the lists of data/. */
int builder_init(struct builder *builder, const struct project *project);
void builder_free(struct builder *builder);

/* Checks one value and adds its rule. A switch takes "true" or "false". */
int add_value(struct builder *builder, const struct origin *origin, const char *key, const char *text);
/* The part of add_value() for paths, globs, files and substitutions. */
int add_path_value(struct builder *builder, const struct origin *origin, const struct option_spec *key,
		   const char *text);
/* Checks and adds every key. */
int add_document(struct builder *builder, const struct origin *origin,
		 const struct config_document *document);
/* -ENOENT if there is no such file. */
int add_config_file(struct builder *builder, const struct origin *origin, const char *path);

/* The profiles that "profile" names, else the one for @command, which may be NULL. */
int add_profiles(struct builder *builder, const char *command);
/* The project's .cowl.json, as far as it is trusted, and its ignore files. */
int add_project_files(struct builder *builder);
/* Once all layers are read: drops the untrusted values that would loosen, and warns of all that was skipped.
 */
void settle_untrusted(struct builder *builder);
/* Then: extends the rules that restrict through the project's links, and warns of a typed one that matches
 * nothing. */
void settle_globs(struct builder *builder);
/* The srt file that "settings" names, if any. */
int add_settings(struct builder *builder);
int add_srt_document(struct builder *builder, const struct config_document *document);
/* What `allow --save` and `deny --save` have kept. */
int add_saved(struct builder *builder);
/* Secrets, mixed files, folded folders and caches. */
int add_lists(struct builder *builder);
/* What the jail sees besides the project: data/home as it lies on this machine, and the programs, with
 * @command. */
int add_visible(struct builder *builder, const char *command);

/* $XDG_CONFIG_HOME/cowl/@name. */
never_null char *user_config_path(const struct project *project, const char *name);
