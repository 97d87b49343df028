/* `cowl run` and `cowl shell`: build the policy, find or start a session, run the command in it, and report.
 */
#include "launcher/verbs/run.h"

#include <inttypes.h>
#include <pwd.h>
#include <signal.h>

#include "launcher/inside/inside.h"
#include "launcher/session/client.h"
#include "launcher/session/hook_links.h"
#include "launcher/session/run_notice.h"
#include "launcher/session/supervisor.h"
#include "launcher/verbs/learn.h"
#include "launcher/verbs/verbs.h"
#include "lib/base/clock.h"
#include "lib/base/error.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/base/process.h"
#include "lib/confine/confine.h"
#include "lib/edit/kept_answers.h"
#include "lib/policy/policy.h"
#include "lib/session/current.h"
#include "lib/session/daemon.h"

#define GC_INTERVAL_SECONDS (24 * 60 * 60)

static void describe_network(const json_t *policy, struct buf *out)
{
	auto_strings struct strings allowed = { 0 };
	const char *net = policy_text(policy, "net");
	size_t hosts = 0;

	if (net && !streq(net, "gate")) {
		buf_puts(out, streq(net, "host") ? "the host's" : "none");
		return;
	}
	policy_values(policy, "allow", &allowed);
	strings_foreach(rule, &allowed)
		hosts += **rule != '@';
	if (hosts || !allowed.count)
		buf_printf(out, "%zu host%s", hosts, hosts == 1 ? "" : "s");
	strings_foreach(rule, &allowed)
		if (**rule == '@')
			buf_printf(out, "%s%s", out->length ? ", " : "", *rule);
}

static void print_banner(const struct found_session *found)
{
	static const char *const kinds[] = { "new", "continued", "joined" };
	const char *profile = policy_text(found->policy, "profile");
	auto_buf struct buf network = { 0 };

	describe_network(found->policy, &network);
	notice("session '%s' (%s)%s%s%s%s · home: %s · network: %s", found->session->name, kinds[found->kind],
	       found->branch ? " · branch " : "", found->branch ?: "", profile ? " · profile " : "",
	       profile ? profile : "", policy_text(found->policy, "home"), buf_text(&network));
}

static void print_warnings(const struct project *project, const json_t *policy)
{
	auto_strings struct strings sockets = { 0 };
	const char *home_inside = path_below(project->home, project->root);

	if (home_inside && *home_inside)
		notice("warning: the project is '%s', so the jail can read all of it, your home included",
		       project->root);
	policy_values(policy, "socket", &sockets);
	strings_foreach(path, &sockets)
		notice("warning: what the jail does through '%s' happens on the host, and cannot be undone",
		       *path);
	if (policy_flag(policy, "strict") && landlock_version() < 2)
		notice("warning: this kernel lacks Landlock 2 (Linux 5.19), so 'strict' runs without its "
		       "file rules");
}

static const char *users_shell(void)
{
	const char *shell = getenv("SHELL");
	const struct passwd *user = shell && *shell ? NULL : getpwuid(getuid());

	if (user)
		shell = user->pw_shell;
	return shell && *shell ? shell : "/bin/sh";
}

static void set_environment(const struct found_session *found, struct strings *out)
{
	const json_t *of_gate = json_object_get(found->welcome, "environment");
	const char *path = "/usr/local/bin:/usr/bin:/bin";

	strings_foreach(variable, &found->variables) {
		strings_add(out, *variable);
		path = after_prefix(*variable, "PATH=") ?: path;
	}
	strings_push(out, xformat("PATH=%s:%s", INSIDE_BIN, path));
	strings_push(out, xformat("PWD=%s", found->session->project->cwd));
	strings_push(out, xformat("XDG_RUNTIME_DIR=/run/user/%u", geteuid()));
	strings_push(out, xformat("COWL_SESSION=%s", found->session->name));
	for (size_t i = 0; i < json_array_size(of_gate); i++)
		strings_push(out, json_exact_value(json_array_get(of_gate, i)));
}

static void collect_garbage(const struct project *project)
{
	auto_free char *stamp = path_join(project->state_dir, "gc.stamp");
	struct stat st;

	if (stat(stamp, &st) == 0 && time(NULL) - st.st_mtime < GC_INTERVAL_SECONDS)
		return;
	/* Nothing is old enough on a project's first day. */
	bool is_first_run = access(stamp, F_OK) < 0;
	if (write_file(AT_FDCWD, stamp, "", 0, false) == 0 && !is_first_run)
		process_detach((const char *[]){ "cowl-review", "gc", "--background", NULL });
}

static void do_nothing(int signal)
{
}

/* That nobody reads cowl's own words must not end the run. The command gets the signal as the caller had it.
 */
static void survive_closed_pipes(void)
{
	if (signal(SIGPIPE, do_nothing) == SIG_IGN)
		signal(SIGPIPE, SIG_IGN);
}

int run_print_summary(const struct session *session, int64_t since)
{
	auto_free char *point = xformat("%" PRId64, since);

	/* Ctrl-C at the question ends only the question. Unlike SIG_IGN, a handler is not inherited. */
	sigaction(SIGINT, &(struct sigaction){ .sa_handler = do_nothing }, NULL);
	return process_run(
		(const char *[]){ "cowl-review", "summary", "-s", session->name, "--since", point, NULL });
}

/* A session of --rm will be gone by the time that someone attaches. */
static int summarize(const struct found_session *found, const json_t *ended, struct detached *detached)
{
	if (!detached || json_is_true(json_object_get(ended, "rm")))
		return run_print_summary(found->session, json_get_integer(ended, "since"));
	detached_defer_summary(detached, json_get_integer(ended, "since"));
	return 0;
}

/* The command has run, so nothing here changes the exit status. */
static void report(const struct found_session *found, const json_t *ended, struct detached *detached)
{
	int64_t since = json_get_integer(ended, "since");
	bool eventful = json_is_true(json_object_get(ended, "pending")) ||
			json_is_true(json_object_get(ended, "notable"));
	int r = policy_flag(found->policy, "learn") ? learn_report(found->session, found->policy, since) : 0;

	if (r < 0)
		error_report(r);
	/* A side command speaks only for the run that it has outlasted. */
	eventful &= !found->is_side_command || found->kind == FOUND_JOINED;
	r = eventful && !policy_flag(found->policy, "quiet") ? summarize(found, ended, detached) : 0;
	if (r < 0)
		error_report(r);
	r = json_is_true(json_object_get(ended, "rm")) ? supervisor_drop_session(found->session, ended) : 0;
	if (r < 0)
		error_report(r);
	collect_garbage(found->session->project);
}

/* A write through a mapping is refused after its program has moved on, so the run must fail in its place. */
static int fail_if_writes_were_lost(const json_t *before, const json_t *after, int status)
{
	auto_free char *lost = json_exact_value(json_object_get(after, "lost"));

	if (!lost || json_get_integer(before, "lost_writes") == json_get_integer(after, "lost_writes"))
		return status;

	int r = fail(-EIO, "%s", lost);
	hint("that file is incomplete in the session; run the command again when there is room for it");
	if (status == 0)
		return r;
	error_report(r);
	return status;
}

/* NULL if the daemon does not answer. */
static json_t *daemon_stats(const struct session *session)
{
	json_t *stats = NULL;

	if (daemon_call(session, json_pack("{ss}", "op", "stats"), &stats) < 0)
		error_clear();
	return stats;
}

static int run_command(struct found_session *found, char *const *words, struct detached *detached)
{
	auto_with(command_free) struct jail_command command = { .folder = found->session->project->cwd };
	auto_json json_t *ended = NULL;
	auto_json json_t *before = found->supervisor ? NULL : daemon_stats(found->session);
	bool quiet = found->is_side_command || policy_flag(found->policy, "quiet");

	session_pick_in_suggestions(found->session);
	if (!quiet)
		print_banner(found);
	print_warnings(found->session->project, found->policy);
	if (*words)
		policy_command(found->policy, words, &command.words);
	else
		strings_add(&command.words, users_shell());
	set_environment(found, &command.environment);
	hook_links_add(found->session, found->policy);
	answers_supply(found->session, found->policy);

	const int64_t run = announce_run(found->session, *words ? words : command.words.items);
	int status = detached ? detached_listen(detached, found, command.words.items[0]) : 0;
	if (status == 0)
		status = client_run(found, &command, detached, &ended);
	close_fd(&found->leader_fd);
	int r = ended ? 0 : supervisor_call(found->supervisor_fd, "leave", -EBADF, &ended);
	if (status < 0 || r < 0)
		return status < 0 ? status : r;
	answers_remember(found->session, found->policy);
	if (json_is_true(json_object_get(ended, "last"))) {
		/* A container's first process may reap no orphans. */
		if (found->supervisor)
			process_wait(found->supervisor);
		report(found, ended, detached);
		return fail_if_writes_were_lost(before, ended, status);
	}
	announce_run_end(found->session, run);
	if (!quiet && session_is_running(found->session))
		notice("the session '%s' goes on in another terminal", found->session->name);

	auto_json json_t *after = daemon_stats(found->session);
	return fail_if_writes_were_lost(before, after, status);
}

/* An apply that was killed is finished first, since the session would show the host half changed. */
static int recover_apply(const struct project *project)
{
	auto_free char *marker = path_join(project->state_dir, "applying");
	int r = access(marker, F_OK) < 0 ? 0
					 : process_run((const char *[]){ "cowl-review", "recover", NULL });

	return r > 0 ? fail(-ECANCELED, "cannot run before the interrupted apply is finished") : r;
}

int run_in_session(const struct args *args, session_finder *find)
{
	auto_project struct project project = { 0 };
	auto_json json_t *policy = NULL;
	auto_with(found_session_close) struct found_session found = FOUND_INIT;
	struct detached *detached = NULL;

	survive_closed_pipes();

	int r = project_find(&project);
	if (r == 0)
		r = policy_build(&project, args, &policy);
	if (r < 0)
		return r;

	/* Only now, since a settings file may be one of them. */
	process_close_others(-EBADF);
	signal(SIGCHLD, SIG_DFL);
	r = recover_apply(&project);
	if (r == 0 && policy_flag(policy, "detach")) {
		r = detached_fork(&detached);
		if (!detached)
			return r;
	}
	if (r == 0)
		r = find(&project, args, policy, &found);
	if (r == 0)
		r = run_command(&found, args->words, detached);
	if (r == -EPIPE)
		r = fail(r, "the session's supervisor was killed, and the jail with it");
	return detached ? detached_finish(detached, r) : r;
}

static int find_for_run(const struct project *project, const struct args *args, json_t *policy,
			struct found_session *out)
{
	return find_session(project, args_value(args, "session"), !args->word_count, policy, out);
}

static int find_and_run(const struct args *args)
{
	return run_in_session(args, find_for_run);
}

static int run(const struct args *args)
{
	if (args->word_count)
		return find_and_run(args);

	int r = fail(-EUSAGE, "'cowl run' needs a command");
	hint("for example 'cowl run make'; 'cowl shell' starts your shell");
	return r;
}

const struct verb run_verb = {
	.name = "run",
	.words = "[--] COMMAND...",
	.summary = "Run a command in the jail; its changes wait in a session",
	.options = run_options,
	.takes_command = true,
	.run = run,
};

const struct verb shell_verb = {
	.name = "shell",
	.summary = "Start your shell in the jail, or join the session if it is running",
	.options = run_options,
	.run = find_and_run,
};
