/* All that an agent may ask of cowl. The command line inside the jail, the tools of `cowl mcp` and the checks
 * on the channel come from this one table; what is not in it cannot be asked.
 *
 * A request is {"verb": NAME, "cwd": PATH, "arguments": {NAME: VALUE...}}, with strings as json_exact(). */
#pragma once

#include "lib/base/json.h"

#define REQUEST_MAX_PARAMETERS 10
#define REQUEST_MAX_PATHS 1000

enum parameter_kind {
	/* true or false. */
	PARAMETER_SWITCH,
	/* A line of text. A number is taken as its digits. */
	PARAMETER_TEXT,
	/* What the user asked of an agent. It may be long, and have several lines. */
	PARAMETER_PROMPT,
	/* A host or a path. */
	PARAMETER_TARGET,
	/* A list of paths. Only the last parameter can be one. */
	PARAMETER_PATHS,
};

struct parameter {
	const char *name;
	enum parameter_kind kind;
	const char *help;
	/* On a command line it is a word, not an option. */
	bool is_word;
	bool required;
};

struct request_spec {
	const char *verb;
	const char *words;
	const char *summary;
	/* Which of cowl's programs answers; NULL for a question to the user. */
	const char *program;
	bool read_only;
	/* Ends with { 0 }. */
	struct parameter parameters[REQUEST_MAX_PARAMETERS + 1];
	/* It is for whatever drives the model, so `cowl mcp` does not offer it. */
	bool is_no_tool;
};

/* Ends with { 0 }. */
extern const struct request_spec request_specs[];

const struct request_spec *request_find(const char *verb);
/* Describes why @verb, which is not in the table, is refused. */
int request_refuse(const char *verb);
/* A request from the current folder. It keeps a reference to @arguments. */
json_t *request_make(const struct request_spec *spec, json_t *arguments);

/* A request that passed every check. */
struct request {
	const struct request_spec *spec;
	/* Each is "--name" or "--name=value", with a name from the table. */
	struct strings options;
	/* Paths among them do not depend on the current folder. */
	struct strings words;
	/* The asker's current folder, from which the answer's paths start. It need not exist outside. */
	char *folder;
	/* For "news": the unchecked message of a hook, which is to be answered first; or NULL. */
	const json_t *hook;
};

#define auto_request auto_with(request_free)

/* Fills @request, which starts as { 0 }, from a hostile @message. Describes failure. */
int request_check(const json_t *message, struct request *request);
void request_free(struct request *request);
