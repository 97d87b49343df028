/* What `cowl` prints with no arguments: each session of the project, and what the user may want to do next.
 */
#include <sys/param.h>
#include <sys/wait.h>

#include "lib/ask/ask.h"
#include "lib/base/error.h"
#include "lib/session/agent_state.h"
#include "lib/session/current.h"
#include "lib/session/detached_runs.h"
#include "lib/session/ports.h"
#include "lib/store/applied.h"
#include "lib/store/tie.h"
#include "lib/store/turns.h"
#include "tools/changes/change_count.h"
#include "tools/transaction/transaction.h"
#include "tools/ui/terminal.h"
#include "tools/verbs/verbs.h"

#define MOST_COUNTERS 8
#define PROMPT_LIMIT 70
#define QUESTIONS_SHOWN 3
#define PORTS_SHOWN 8

enum session_activity {
	ACTIVITY_WAITING,
	ACTIVITY_WORKING,
	ACTIVITY_IDLE,
	ACTIVITY_STOPPED,
};

static const struct {
	const char *name;
	enum tint tint;
} activities[] = {
	[ACTIVITY_WAITING] = { "waiting for you", TINT_YELLOW },
	[ACTIVITY_WORKING] = { "working", TINT_GREEN },
	[ACTIVITY_IDLE] = { "idle", TINT_CYAN },
	[ACTIVITY_STOPPED] = { "stopped", TINT_PLAIN },
};

struct session_overview {
	struct session *session;
	struct store *store;
	enum session_activity activity;
	struct turn turn;
	struct questions questions;
	struct session_ports ports;
	char *branch;
	int64_t last_used;
	size_t changes;
};

static void session_overview_free(struct session_overview *overview)
{
	free(overview->branch);
	session_ports_free(&overview->ports);
	questions_free(&overview->questions);
	turn_free(&overview->turn);
	store_close(&overview->store);
	session_close(&overview->session);
}

static int count_afresh(const struct session *session, size_t *ret)
{
	auto_workspace struct workspace workspace = { 0 };
	auto_changes struct changes changes = { 0 };
	int r = workspace_open_named(session->project->root, session->name, &workspace)
			?: changes_load(&workspace, CHANGES_UNINSPECTED, &changes);

	if (r == 0)
		*ret = change_count_keep(&changes);
	return r;
}

static int count_changes(const struct session *session, int64_t point, size_t *ret)
{
	return change_count_find(session, point, ret) ? 0 : count_afresh(session, ret);
}

static _Noreturn void count_share(const struct project *project, const struct strings *names, size_t first,
				  size_t step)
{
	for (size_t i = first; i < names->count; i += step) {
		auto_session struct session *session = NULL;

		if (session_open(project, names->items[i], &session) == 0)
			count_afresh(session, &(size_t){ 0 });
	}
	_exit(EXIT_DONE);
}

/* Spreads the sessions that were never counted over the processors. No store may be open yet, since SQLite's
 * connections must not cross a fork. What fails here is tried again later, and reported then. */
static void count_ahead(const struct project *project, const struct strings *names)
{
	auto_strings struct strings uncounted = { 0 };

	strings_foreach(name, names) {
		auto_free char *path =
			xformat("%s/sessions/%s/" CHANGE_COUNT_FILE, project->state_dir, *name);

		if (access(path, F_OK) < 0)
			strings_add(&uncounted, *name);
	}

	const size_t counters = MIN(uncounted.count / 2, MOST_COUNTERS);
	for (size_t i = 0; i < counters; i++)
		if (fork() == 0)
			count_share(project, &uncounted, i, counters);
	while (counters && wait(NULL) > 0)
		continue;
}

/* A command without hooks is at work for as long as it runs. */
static enum session_activity find_activity(const struct session_overview *overview)
{
	const enum agent_state agent = agent_state_get(overview->session);

	if (overview->questions.count || agent == AGENT_WAITING)
		return ACTIVITY_WAITING;
	return agent == AGENT_WORKING || agent == AGENT_UNKNOWN ? ACTIVITY_WORKING : ACTIVITY_IDLE;
}

static int load_overview(const struct project *project, const char *name, struct session_overview *overview)
{
	int64_t point = 0;
	int r = session_open(project, name, &overview->session);
	if (r < 0)
		return r;

	r = store_open(overview->session, &overview->store)
		    ?: store_now(overview->store, &point)
		    ?: turn_load_latest(overview->store, &overview->turn)
		    ?: store_tied_branch(overview->store, &overview->branch)
		    ?: count_changes(overview->session, point, &overview->changes)
		    ?: store_last_used(overview->store, &overview->last_used);
	overview->activity = ACTIVITY_STOPPED;
	if (r < 0 || !session_is_running(overview->session))
		return r;
	r = ask_list(overview->session, &overview->questions);
	ports_list(overview->session, &overview->ports);
	overview->activity = find_activity(overview);
	return r;
}

static void start_detail(const char *label)
{
	paint(stdout, TINT_DIM, "    %-7s", label);
}

static void print_headline(const struct session_overview *overview, int width)
{
	const bool current = session_is_current(overview->session);
	const bool applied = !overview->changes && store_is_applied(overview->store);

	paint(stdout, TINT_BOLD, "%c %-*s", current ? '*' : ' ', width, overview->session->name);
	paint(stdout, activities[overview->activity].tint, "  %-15s", activities[overview->activity].name);
	printf("  %s", applied ? "all applied" : counted(overview->changes, "change").text);
	if (overview->branch)
		paint(stdout, TINT_PLAIN, " on branch %s", overview->branch);
	if (overview->last_used)
		paint(stdout, TINT_DIM, ", %s", age_text(overview->last_used).text);
	putchar('\n');
}

static void print_prompt(const struct turn *turn)
{
	auto_free char *title = turn->number ? turn_title(turn, PROMPT_LIMIT) : NULL;

	if (!title || !*title)
		return;
	start_detail(turn->kind == TURN_OF_RUN ? "ran" : "prompt");
	puts(title);
}

static void print_questions(const struct questions *questions)
{
	for (size_t i = 0; i < questions->count && i < QUESTIONS_SHOWN; i++) {
		auto_free char *line = question_describe(&questions->items[i]);

		start_detail("asks");
		puts(line);
	}
	if (questions->count > QUESTIONS_SHOWN) {
		start_detail("asks");
		printf("and %zu more\n", questions->count - QUESTIONS_SHOWN);
	}
}

static void print_ports(const struct session_ports *ports)
{
	size_t count = 0;

	ports_foreach(entry, ports) {
		if (entry->kind == PORT_OF_HOST || count++ >= PORTS_SHOWN)
			continue;
		if (count == 1)
			start_detail("ports");
		printf("%s%d", count > 1 ? ", " : "", entry->port);
		if (entry->host_port)
			printf(" at http://localhost:%d", entry->host_port);
	}
	if (count)
		puts(count > PORTS_SHOWN ? " and more" : "");
}

static void print_next(const struct session_overview *overview)
{
	const struct session *session = overview->session;
	const bool stopped = overview->activity == ACTIVITY_STOPPED;
	const bool attachable = !stopped && session_has_detached_run(session);
	auto_free char *picker = session_picker(session);

	start_detail("next");
	if (overview->questions.count)
		printf("cowl requests%s\n", picker);
	else if (overview->activity == ACTIVITY_WAITING)
		printf(attachable ? "cowl attach%s\n" : "answer it in its terminal\n", picker);
	else if (overview->changes && overview->activity != ACTIVITY_WORKING)
		printf("cowl review%s\n", picker);
	else if (attachable)
		printf("cowl attach%s\n", picker);
	else if (!stopped)
		printf(overview->changes ? "cowl diff%s\n" : "cowl log%s --follow\n", picker);
	else
		printf("cowl run%s COMMAND\n", picker);
}

/* One session that cannot be read must not hide the rest. */
static void print_session(const struct project *project, const char *name, int width)
{
	auto_with(session_overview_free) struct session_overview overview = { 0 };
	int r = load_overview(project, name, &overview);

	if (r < 0) {
		paint_line(stdout, TINT_RED, "  %-*s  unreadable: %s", width, name, error_message(r));
		start_detail("next");
		paint_line(stdout, TINT_PLAIN, "cowl doctor -s %s", name);
		error_clear();
		return;
	}
	print_headline(&overview, width);
	/* A day leaves many that only ran a test beside an agent. */
	if (overview.activity == ACTIVITY_STOPPED && !overview.changes &&
	    !session_is_current(overview.session) &&
	    (!overview.turn.number || overview.turn.kind == TURN_OF_RUN))
		return;
	print_prompt(&overview.turn);
	print_questions(&overview.questions);
	print_ports(&overview.ports);
	print_next(&overview);
}

static bool is_running(const struct project *project, const char *name)
{
	auto_session struct session *session = NULL;

	return session_open(project, name, &session) == 0 && session_is_running(session);
}

static int run_overview(const struct args *args)
{
	auto_project struct project project = { 0 };
	auto_strings struct strings names = { 0 };
	auto_strings struct strings running = { 0 };
	size_t width = 0;
	int r = project_find(&project) ?: transaction_recover(&project) ?: session_list(&project, &names);
	if (r < 0)
		return r;

	count_ahead(&project, &names);
	strings_foreach(name, &names) {
		width = strlen(*name) > width ? strlen(*name) : width;
		if (is_running(&project, *name))
			strings_add(&running, *name);
	}
	/* The running ones come last, where a long list leaves them in sight. */
	strings_foreach(name, &names)
		if (!strings_has(&running, *name))
			print_session(&project, *name, (int)width);
	strings_foreach(name, &running)
		print_session(&project, *name, (int)width);
	paint_line(stdout, TINT_DIM, "'cowl help' lists the verbs.");
	return EXIT_DONE;
}

const struct verb overview_verb = {
	.name = "overview",
	.summary = "Print what cowl shows with no arguments",
	.run = run_overview,
};
