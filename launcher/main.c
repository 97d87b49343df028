/* cowl, the program that users start. It runs jails itself, and hands the verbs that read a session to
 * cowl-review. */
#include <fcntl.h>

#include "launcher/inside/inside.h"
#include "launcher/jail/command.h"
#include "launcher/verbs/verbs.h"
#include "lib/base/error.h"
#include "lib/base/process.h"
#include "lib/session/session.h"

struct listed_verb {
	/* Starts a new part of the help. */
	const char *heading;
	const char *name;
	const char *summary;
	/* NULL for those of cowl-review. */
	const struct verb *verb;
};

static const struct verb help_verb;

static const struct listed_verb verbs[] = {
	{ "Every day", "run", "Run an agent or any command in the jail", &run_verb },
	{ NULL, "status", "Show what the session has changed" },
	{ NULL, "diff", "Show the changes as a patch" },
	{ NULL, "review", "Go through the changes full-screen" },
	{ NULL, "apply", "Put changes on the host; in a repository, as commits" },
	{ NULL, "discard", "Drop changes, or the whole session" },
	{ "Beside an agent", "attach", "Bring a run that was started with --detach to this terminal",
	  &attach_verb },
	{ NULL, "exec", "Run a command in the current session, or in a throwaway copy", &exec_verb },
	{ NULL, "shell", "Start your shell in the jail, or join a running session", &shell_verb },
	{ NULL, "note", "Leave a note for the agent" },
	{ NULL, "news", "Show what the agent will be told next" },
	{ NULL, "mount", "Show the session's files to an editor" },
	{ NULL, "sync", "Replay the session on what the host has now" },
	{ NULL, "stop", "End a running session, and keep its changes", &stop_verb },
	{ "History", "turns", "List the prompts, and what each changed" },
	{ NULL, "log", "Show the journal" },
	{ NULL, "turn", "Mark where a prompt's work begins and ends", &turn_verb },
	{ NULL, "blame", "Show which turns and commands changed a file, or wrote each line" },
	{ NULL, "bisect", "Find the turn after which a command began to fail" },
	{ NULL, "checkpoint", "Name the present state" },
	{ "Go back", "undo", "Take back the last apply or discard" },
	{ NULL, "rollback", "Return the session to an earlier point" },
	{ NULL, "revert", "Take back what one turn or command did" },
	{ NULL, "restore", "Bring back what a shared file held before", &restore_verb },
	{ "Several sessions", "list", "List the sessions" },
	{ NULL, "switch", "Choose the current session" },
	{ NULL, "rename", "Give the session another name" },
	{ NULL, "fork", "Start a new session from this one" },
	{ NULL, "export", "Write a session to a file" },
	{ NULL, "import", "Read a session from a file" },
	{ "Permit", "allow", "Let the session reach a host, a path or your localhost:PORT", &allow_verb },
	{ NULL, "deny", "Keep the session from a host or a path", &deny_verb },
	{ NULL, "publish", "Offer a server in the jail on your localhost", &publish_verb },
	{ NULL, "ports", "Show what listens in the jail, and where it is published", &ports_verb },
	{ NULL, "requests", "Show and answer questions from the jail", &requests_verb },
	{ NULL, "explain", "Show the policy, or the rule that decides one thing", &explain_verb },
	{ NULL, "trust", "Accept the project's .cowl.json", &trust_verb },
	{ "Set up", "init", "Propose settings for this project", &init_verb },
	{ NULL, "doctor", "Check this machine and the sessions, and say how to mend them", &doctor_verb },
	{ NULL, "gc", "Remove old discarded, applied and empty sessions" },
	{ NULL, "hooks", "Print an agent's settings for turns and news" },
	{ NULL, "acp", "Run an editor's agent in the jail, over the Agent Client Protocol", &acp_verb },
	{ NULL, "mcp", "Serve the session over the Model Context Protocol", &mcp_verb },
	{ NULL, "help", "Show this list, or a verb's options", &help_verb },
};

static void print_help(FILE *out)
{
	fputs("usage: cowl VERB [OPTIONS] [ARGUMENTS]\n\n"
	      "Runs a command in a jail where its writes are held back, until you apply or discard them.\n",
	      out);
	for (size_t i = 0; i < countof(verbs); i++) {
		if (verbs[i].heading)
			fprintf(out, "\n%s:\n", verbs[i].heading);
		fprintf(out, "  %-10s  %s\n", verbs[i].name, verbs[i].summary);
	}
	fputs("\n'cowl' alone shows this project's sessions, and what to do next.\n"
	      "After any verb, -s NAME picks a session and -C DIR starts from another folder.\n"
	      "'cowl help VERB' lists a verb's options, and 'cowl --version' prints the version.\n",
	      out);
}

static int refuse_verb(const char *typed)
{
	auto_strings struct strings names = { 0 };

	for (size_t i = 0; i < countof(verbs); i++)
		strings_add(&names, verbs[i].name);

	const char *nearest = nearest_name(typed, &names);
	int r = fail(-EUSAGE, "'%s' is not a verb of cowl", typed);
	if (*typed == '-')
		hint("options follow the verb, as in 'cowl status -s NAME'");
	else if (nearest)
		hint("did you mean '%s'?", nearest);
	else
		hint("to run it in the jail: cowl run %s", typed);
	hint("'cowl help' lists the verbs");
	return r;
}

/* @argv is a whole command line; its first word is overwritten. */
static int dispatch(char **argv)
{
	for (size_t i = 0; i < countof(verbs); i++) {
		if (!streq(verbs[i].name, argv[1]))
			continue;
		if (verbs[i].verb)
			return verb_run(verbs[i].verb, argv + 2);
		argv[0] = "cowl-review";
		return process_execute((const char *const *)argv);
	}
	return refuse_verb(argv[1]);
}

static int help(const struct args *args)
{
	if (args->word_count)
		return dispatch((char *[]){ "cowl", args->words[0], "--help", NULL });
	print_help(stdout);
	return EXIT_DONE;
}

static const struct verb help_verb = {
	.name = "help",
	.words = "[VERB]",
	.summary = "List the verbs, or the options of one",
	.run = help,
};

static int show_sessions_or_help(void)
{
	auto_project struct project project = { 0 };
	auto_strings struct strings names = { 0 };
	int r = project_find(&project) ?: session_list(&project, &names);

	if (r == 0 && names.count)
		r = process_execute((const char *[]){ "cowl-review", "overview", NULL });
	if (r < 0)
		return error_report(r);
	print_help(stderr);
	return EXIT_USAGE;
}

/* Or the next file to be opened would be taken for a closed stream. */
static void fill_closed_streams(void)
{
	for (int stream = 0; stream < 3; stream++)
		if (fcntl(stream, F_GETFD) < 0 && open("/dev/null", O_RDWR) != stream)
			_exit(EXIT_RUN_FAILED);
}

int main(int argc, char **argv)
{
	fill_closed_streams();
	command_resume(argv);
	if (inside_is_clipboard_program(argv[0]))
		return inside_clipboard_main(argv);
	/* For man/generate, when cowl is itself being built in a jail. */
	bool wants_full_help = argc > 1 && streq(argv[1], "help") && getenv("COWL_FULL_HELP");
	if (inside_jail() && !wants_full_help)
		return inside_main(argv);
	if (argc < 2)
		return show_sessions_or_help();

	/* Every other status may be the command's own. */
	bool runs_command = streq(argv[1], "run") || streq(argv[1], "shell") || streq(argv[1], "exec");
	int r = EXIT_DONE;
	if (runs_command)
		out_of_memory_status = EXIT_RUN_FAILED;
	process_title_init(argv);
	if (streq(argv[1], "--version"))
		puts(PACKAGE_STRING);
	else if (streq(argv[1], "--help") || streq(argv[1], "-h"))
		print_help(stdout);
	else
		r = dispatch(argv);
	if (r >= 0 && fflush(stdout) == EOF && errno != EPIPE)
		r = fail_errno(last_error(), "cannot write the output");
	if (r >= 0)
		return r;

	int status = error_report(r);
	return runs_command ? EXIT_RUN_FAILED : status;
}
