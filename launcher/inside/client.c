/* The command line of cowl inside the jail. It only puts words into requests; all checks are outside. */
#include "launcher/inside/hook.h"
#include "launcher/inside/inside.h"
#include "launcher/inside/response.h"
#include "lib/base/error.h"
#include "lib/base/io.h"

#define MAX_ANSWER_MB 256

/* The verb that is being run, which a verb's callback is not told. */
static const struct request_spec *chosen;

bool inside_jail(void)
{
	return access(INSIDE_FOLDER "/" INSIDE_SOCKET_NAME, F_OK) == 0;
}

/* Takes what @parameter needs from @words. A reason need not be quoted. */
static json_t *take_words(const struct parameter *parameter, char ***words)
{
	if (parameter->kind == PARAMETER_PATHS) {
		json_t *list = json_array();

		while (**words)
			json_array_append_new(list, json_exact(*(*words)++));
		return list;
	}

	auto_buf struct buf text = { 0 };
	buf_puts(&text, *(*words)++);
	while (**words && streq(parameter->name, "reason"))
		buf_printf(&text, " %s", *(*words)++);
	return json_exact(buf_text(&text));
}

static int take_prompt(char **words, json_t *arguments)
{
	auto_free char *prompt = NULL;
	int r = prompt_from_words(words + streq(*words, "--"), &prompt);

	if (r == 0 && *prompt)
		json_object_set_new(arguments, "prompt", json_exact(prompt));
	return r;
}

static int gather_arguments(const struct args *args, json_t *arguments)
{
	char *none = NULL;
	/* Codex appends a whole event to the command of its hook. */
	char **words = streq(chosen->verb, "checkpoint") && args_has(args, "turn") ? &none : args->words;

	for (const struct parameter *next = chosen->parameters; next->name; next++) {
		const char *value = args_value(args, next->name);

		if (next->kind == PARAMETER_PROMPT && *words)
			return take_prompt(words, arguments);
		if (next->is_word && *words)
			json_object_set_new(arguments, next->name, take_words(next, &words));
		else if (value)
			json_object_set_new(arguments, next->name,
					    next->kind == PARAMETER_SWITCH ? json_true() : json_exact(value));
	}
	return *words ? fail(-EUSAGE, "usage: cowl %s %s", chosen->verb, chosen->words) : 0;
}

static int ask_outside(const struct args *args)
{
	auto_response struct response response = { 0 };
	auto_json json_t *arguments = json_object();
	const char *named = args_value(args, "session");
	const char *own = getenv("COWL_SESSION");

	if (named && (!own || !streq(named, own)))
		return fail(-EPERM, "the jail sees no session but its own");
	int r = gather_arguments(args, arguments);
	if (r < 0)
		return r;

	auto_json json_t *request = request_make(chosen, arguments);
	r = response_from_outside(request, (size_t)MAX_ANSWER_MB << 20, &response);
	if (r < 0)
		return r;
	r = write_all(STDOUT_FILENO, response.out.data, response.out.length);
	fputs(buf_text(&response.err), stderr);
	if (r < 0 && r != -EPIPE)
		return fail_errno(r, "cannot write the output");
	return response.cut
		       ? fail(-EFBIG, "the answer is cut off after %d MB; name some paths", MAX_ANSWER_MB)
		       : response.status;
}

static int run_request(const struct request_spec *spec, char **argv)
{
	struct option_spec options[REQUEST_MAX_PARAMETERS + 1] = { 0 };
	struct verb verb = { spec->verb, spec->words, spec->summary, options, .run = ask_outside };
	size_t count = 0;

	for (const struct parameter *next = spec->parameters; next->name; next++)
		if (!next->is_word)
			options[count++] = (struct option_spec){ next->name, 0,
								 next->kind == PARAMETER_SWITCH ? NULL
								 : streq(next->name, "turn")    ? "TURN"
												: "POINT",
								 next->help };
	/* A prompt may start with a dash. */
	verb.takes_command = streq(spec->verb, "turn") && argv[0] && argv[1] && !streq(argv[1], "--help");
	chosen = spec;
	return verb_run(&verb, argv);
}

static int run_verb(const char *verb, char **argv)
{
	const struct request_spec *spec = request_find(verb);

	if (spec)
		return run_request(spec, argv);
	if (streq(verb, hook_verb.name))
		return verb_run(&hook_verb, argv);
	return streq(verb, mcp_verb.name) ? verb_run(&mcp_verb, argv) : request_refuse(verb);
}

static int show_help(const char *verb)
{
	if (verb)
		return run_verb(verb, (char *[]){ "--help", NULL });

	puts("usage: cowl VERB [OPTIONS]\n\n"
	     "This is a cowl jail. Changes to the project and the home are kept in a session, which the "
	     "user\n"
	     "reviews and applies afterwards. Secrets are absent, and only allowed hosts can be reached.\n");
	for (const struct request_spec *spec = request_specs; spec->verb; spec++)
		printf("  %-12s%s\n", spec->verb, spec->summary);
	printf("  %-12s%s\n", mcp_verb.name, mcp_verb.summary);
	return EXIT_DONE;
}

int inside_main(char **argv)
{
	const char *verb = argv[0] ? argv[1] : NULL;
	int r = EXIT_DONE;

	if (!verb || streq(verb, "help") || streq(verb, "--help") || streq(verb, "-h"))
		r = show_help(verb ? argv[2] : NULL);
	else if (streq(verb, "--version"))
		puts(PACKAGE_STRING);
	else
		r = run_verb(verb, argv + 2);
	return r < 0 ? error_report(r) : r;
}
