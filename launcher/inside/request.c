#include "launcher/inside/request.h"

#include <limits.h>

#include "lib/base/error.h"
#include "lib/base/path.h"
#include "lib/policy/hosts.h"
#include "lib/store/turns.h"

#define MAX_TEXT 1000

/* clang-format off */
#define SWITCH(name, help) { name, PARAMETER_SWITCH, help }
#define JSON SWITCH("json", "Print JSON")
#define TURN { "turn", PARAMETER_TEXT, "Show only the turn with this number" }
#define PATHS { "paths", PARAMETER_PATHS, "Only these files, folders or globs", .is_word = true }

const struct request_spec request_specs[] = {
	{ "status", NULL, "List the changes that this session holds for the user to review",
	  "cowl-review", .read_only = true, { TURN, JSON } },
	{ "diff", "[PATH...]", "Show the session's changes as a patch",
	  "cowl-review", .read_only = true, {
		SWITCH("stat", "Only count the changed lines"),
		SWITCH("home", "Show the home instead of the project"),
		SWITCH("binary", "Include binary files"),
		SWITCH("commits", "Show the session's commits"),
		{ "from", PARAMETER_TEXT, "Start at this point: start, turn-N, a checkpoint or a journal entry's number" },
		{ "to", PARAMETER_TEXT, "End at this point" },
		TURN, JSON, PATHS } },
	{ "log", "[PATH...]", "Show the journal: each change, its number and the command that made it",
	  "cowl-review", .read_only = true, {
		SWITCH("commands", "Show the tree of commands"),
		SWITCH("denied", "Show what was refused"),
		SWITCH("net", "Show connections"),
		SWITCH("reads", "Show reads"),
		TURN, JSON, PATHS } },
	{ "turns", NULL, "List the user's prompts, each with how much it changed",
	  "cowl-review", .read_only = true, { JSON } },
	{ "turn", "begin [PROMPT] | end", "Mark where a prompt's work begins and ends",
	  "cowl", .read_only = false, {
		{ "mark", PARAMETER_TEXT, "begin or end", .is_word = true, .required = true },
		{ "prompt", PARAMETER_PROMPT, "What the user asked for", .is_word = true } },
	  .is_no_tool = true },
	{ "checkpoint", "[NAME]", "Name the present state of all files, to roll back to later",
	  "cowl-review", .read_only = false, {
		SWITCH("list", "List the checkpoints instead"),
		SWITCH("turn", "End the agent's turn, name it turn-N and print nothing"),
		JSON,
		{ "name", PARAMETER_TEXT, "Its name; by default one is made up", .is_word = true } } },
	{ "rollback", "POINT [PATH...]",
	  "Return the project, its git directory and the home to an earlier point; this can be undone too",
	  "cowl-review", .read_only = false, {
		JSON,
		{ "point", PARAMETER_TEXT, "start, turn-N, a checkpoint, or a journal entry's number for just before it",
		  .is_word = true, .required = true },
		PATHS } },
	{ "news", NULL,
	  "Show, once, the user's notes, what they took back or edited, what a command broke and what was refused",
	  "cowl-review", .read_only = false },
	{ "explain", "[PATH|HOST]", "Say why a path or host is refused and what the user can do, or show all rules",
	  "cowl", .read_only = true, {
		JSON,
		{ "target", PARAMETER_TARGET, "A path, or HOST[:PORT]", .is_word = true } } },
	{ "request", "HOST|PATH REASON", "Ask the user for access to a host or a path, and wait for the answer",
	  NULL, .read_only = false, {
		{ "target", PARAMETER_TARGET, "HOST[:PORT], 'METHOD HOST/PATH', or a path that starts with /, ./ or ~",
		  .is_word = true, .required = true },
		{ "reason", PARAMETER_TEXT, "Why it is needed, in a sentence",
		  .is_word = true, .required = true } } },
	{ 0 },
};
/* clang-format on */

const struct request_spec *request_find(const char *verb)
{
	for (const struct request_spec *spec = request_specs; spec->verb; spec++)
		if (streq(spec->verb, verb))
			return spec;
	return NULL;
}

int request_refuse(const char *verb)
{
	int r = fail(-EPERM, "'cowl %.64s' cannot be used inside the jail", verb);

	hint("the user reviews, applies and allows from outside; 'cowl help' lists what works here");
	return r;
}

json_t *request_make(const struct request_spec *spec, json_t *arguments)
{
	auto_free char *cwd = get_current_dir_name();
	auto_free char *resolved = cwd ? realpath(cwd, NULL) : NULL;

	return json_pack("{ss so sO}", "verb", spec->verb, "cwd", json_exact(resolved ? resolved : "/"),
			 "arguments", arguments);
}

static int check_text(const struct parameter *parameter, const json_t *value, size_t limit, char **ret)
{
	auto_free char *text = json_is_integer(value)
				       ? xformat("%" JSON_INTEGER_FORMAT, json_integer_value(value))
				       : json_exact_value(value);

	if (!text || !*text)
		return fail(-EUSAGE, "'%s' must be some text", parameter->name);
	if (strlen(text) > limit)
		return fail(-EUSAGE, "'%s' is longer than %zu bytes", parameter->name, limit);
	*ret = take(text);
	return 0;
}

/* The answering program starts in the project's root, since the jail's folder may not exist outside. */
static char *anchor_path(const char *cwd, const char *path)
{
	return streq(path, "~") || after_prefix(path, "~/") ? xstrdup(path) : path_absolute(cwd, path);
}

static int add_paths(struct request *request, const struct parameter *parameter, const json_t *list,
		     const char *cwd)
{
	if (!json_is_array(list) || json_array_size(list) > REQUEST_MAX_PATHS)
		return fail(-EUSAGE, "'%s' must be a list of at most %d paths", parameter->name,
			    REQUEST_MAX_PATHS);

	for (size_t i = 0; i < json_array_size(list); i++) {
		auto_free char *path = NULL;
		int r = check_text(parameter, json_array_get(list, i), PATH_MAX, &path);
		if (r < 0)
			return r;
		strings_push(&request->words, anchor_path(cwd, path));
	}
	return 0;
}

static int add_argument(struct request *request, const struct parameter *parameter, const json_t *value,
			const char *cwd)
{
	if (parameter->kind == PARAMETER_PATHS)
		return add_paths(request, parameter, value, cwd);
	if (parameter->kind == PARAMETER_SWITCH) {
		if (json_is_true(value))
			strings_push(&request->options, xformat("--%s", parameter->name));
		return json_is_boolean(value) ? 0
					      : fail(-EUSAGE, "'%s' must be true or false", parameter->name);
	}

	auto_free char *text = NULL;
	bool is_target = parameter->kind == PARAMETER_TARGET;
	size_t limit = parameter->kind == PARAMETER_PROMPT ? TURN_TEXT_READ : MAX_TEXT;
	int r = check_text(parameter, value, is_target ? PATH_MAX : limit, &text);
	if (r < 0)
		return r;

	if (is_target && (text[0] == '.' || strchr(text, '/')) && !strstr(text, "://") &&
	    !is_request_rule(text))
		strings_push(&request->words, anchor_path(cwd, text));
	else if (parameter->is_word)
		strings_add(&request->words, text);
	else
		strings_push(&request->options, xformat("--%s=%s", parameter->name, text));
	return 0;
}

static int check_names(const struct request_spec *spec, json_t *arguments)
{
	const char *name;
	const json_t *value;

	json_object_foreach(arguments, name, value) {
		const struct parameter *parameter = spec->parameters;

		while (parameter->name && !streq(parameter->name, name))
			parameter++;
		if (!parameter->name)
			return fail(-EUSAGE, "'%s' has no argument '%.64s'", spec->verb, name);
	}
	return 0;
}

int request_check(const json_t *message, struct request *request)
{
	const char *verb = json_get_string(message, "verb");
	json_t *arguments = json_object_get(message, "arguments");
	auto_free char *cwd = json_exact_value(json_object_get(message, "cwd"));

	if (!verb || !json_is_object(arguments) || !cwd || cwd[0] != '/' || strlen(cwd) > PATH_MAX)
		return fail(-EBADMSG, "a request needs a verb, a folder and arguments");
	request->folder = path_absolute("/", cwd);
	request->spec = request_find(verb);
	if (!request->spec)
		return request_refuse(verb);

	int r = check_names(request->spec, arguments);
	for (const struct parameter *next = request->spec->parameters; r == 0 && next->name; next++) {
		const json_t *value = json_object_get(arguments, next->name);

		if (value && !json_is_null(value))
			r = add_argument(request, next, value, cwd);
		else if (next->required)
			r = fail(-EUSAGE, "usage: cowl %s %s", verb, request->spec->words);
	}
	return r;
}

void request_free(struct request *request)
{
	strings_free(&request->options);
	strings_free(&request->words);
	free(take(request->folder));
}
