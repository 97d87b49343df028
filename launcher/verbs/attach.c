/* `cowl attach`: picks a detached run, and brings it to this terminal or shows how it ended. */
#include "launcher/session/attachment.h"
#include "launcher/session/detached.h"
#include "launcher/tty/escape_filter.h"
#include "launcher/tty/modes.h"
#include "launcher/verbs/run.h"
#include "launcher/verbs/verbs.h"
#include "lib/base/clock.h"
#include "lib/base/error.h"
#include "lib/base/io.h"
#include "lib/base/sorted.h"
#include "lib/base/wire.h"

#define MAX_ENDING_BYTES (4UL * 1024 * 1024)

struct detached_run {
	char *session;
	char *name;
	bool has_ended;
	/* When it started or, if it has ended, when that was. */
	int64_t time;
};

struct detached_runs {
	struct detached_run *items;
	size_t count;
};

static void detached_runs_free(struct detached_runs *runs)
{
	for (size_t i = 0; i < runs->count; i++) {
		free(runs->items[i].session);
		free(runs->items[i].name);
	}
	free(runs->items);
}

static int open_folder(const struct session *session)
{
	return openat(session->dir_fd, DETACHED_FOLDER, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

/* @word, unless it is NULL, must be the name of the session or of the run. */
static void add_runs(const struct session *session, const char *word, struct detached_runs *out)
{
	auto_close int folder_fd = open_folder(session);
	auto_strings struct strings files = { 0 };

	list_folder(folder_fd, ".", &files);
	strings_foreach(file, &files) {
		const bool has_ended = has_suffix(*file, DETACHED_ENDING);
		auto_close int probe =
			has_suffix(*file, DETACHED_SOCKET) ? wire_connect(folder_fd, *file) : -1;
		struct stat st;
		if ((!has_ended && probe < 0) || fstatat(folder_fd, *file, &st, 0) < 0)
			continue;

		auto_free char *name = xstrndup(*file, strrchr(*file, '.') - *file);
		if (!word || streq(word, name) || streq(word, session->name))
			*array_push(out->items, out->count) =
				(struct detached_run){ xstrdup(session->name), take(name), has_ended,
						       time_to_ns(st.st_mtim) };
	}
}

/* Those that still run come first, and among them the oldest, which is the agent and not what joined it. */
static int compare_runs(const void *a, const void *b)
{
	const struct detached_run *first = a;
	const struct detached_run *second = b;

	return first->has_ended - second->has_ended
		       ?: (first->time > second->time) - (first->time < second->time);
}

/* With no @name, those of the current session or, if it has none, those of all. */
static int find_runs(const struct project *project, const char *name, const char *word,
		     struct detached_runs *out)
{
	auto_session struct session *session = NULL;
	auto_strings struct strings names = { 0 };
	int r = session_open(project, name, &session);

	if (r < 0 && name)
		return r;
	if (r == 0)
		add_runs(session, word, out);
	if (!name && !out->count)
		session_list(project, &names);
	strings_foreach(other, &names) {
		session_close(&session);
		if (session_open(project, *other, &session) == 0)
			add_runs(session, word, out);
	}
	error_clear();
	sort_in_order(out->items, out->count, compare_runs);
	return 0;
}

static int refuse_none(const char *session, const char *word)
{
	int r = word      ? fail(-ENOENT, "no detached run or session is called '%s'", word)
		: session ? fail(-ENOENT, "the session '%s' has no detached run", session)
			  : fail(-ENOENT, "this project has no detached run");

	hint("'cowl run --detach COMMAND' starts one; 'cowl shell' joins a session that runs in a terminal");
	return r;
}

static int check_choice(const struct detached_runs *runs)
{
	const struct detached_run *first = runs->items;
	const struct detached_run *end = first + runs->count;
	bool is_clear = true;

	for (const struct detached_run *run = first; run < end; run++)
		is_clear &= streq(run->session, first->session) || run->has_ended != first->has_ended;
	if (is_clear)
		return 0;

	int r = fail(-EUSAGE, "several sessions have a detached run, and the current one has none");
	for (const struct detached_run *run = first; run < end; run++)
		hint("cowl attach -s %s %s%s", run->session, run->name,
		     run->has_ended ? "   (has ended)" : "");
	return r;
}

/* It is shown once. */
static int take_ending(int folder_fd, const char *name, json_t **ret)
{
	auto_free char *file = xformat("%s" DETACHED_ENDING, name);
	auto_buf struct buf text = { 0 };
	int r = read_file(folder_fd, file, MAX_ENDING_BYTES, &text);

	*ret = r < 0 ? NULL : json_loads(buf_text(&text), JSON_ALLOW_NUL, NULL);
	unlinkat(folder_fd, file, 0);
	return *ret ? 0 : fail(-ESRCH, "the detached run of '%s' has gone, and left no exit status", name);
}

static void show_output(const json_t *output)
{
	auto_with(escape_filter_free) struct escape_filter filter = { TERMINAL_DRAWING };
	auto_buf struct buf shown = { 0 };
	struct modes screen = { 0 };

	escape_filter_feed(&filter, json_string_value(output), json_string_length(output), &shown);
	modes_follow(&screen, shown.data, shown.length);
	modes_undo(&screen, &shown);
	if (shown.length && shown.data[shown.length - 1] != '\n')
		buf_putc(&shown, '\n');
	write_all(STDOUT_FILENO, shown.data, shown.length);
}

static int show_ending(const struct session *session, const char *name, const json_t *ending)
{
	const json_t *output = json_object_get(ending, "output");
	const int status = (int)json_get_integer(ending, "status");

	if (output) {
		show_output(output);
		notice("'%s' ended with status %d while it was detached", name, status);
	}
	fputs(json_get_string(ending, "said") ?: "", stderr);

	int r = json_object_get(ending, "since")
			? run_print_summary(session, json_get_integer(ending, "since"))
			: 0;
	if (r < 0)
		error_report(r);
	return status;
}

static void show_detached(const struct session *session, const struct detached_runs *runs, const char *why)
{
	const struct detached_run *run = runs->items;

	/* The cursor may be anywhere in what the command has drawn. */
	write_all(STDOUT_FILENO, "\r\n\033[J", 5);
	notice("detached%s%s; '%s' goes on, and 'cowl attach -s %s%s%s' brings it back", why ? ", as " : "",
	       why ?: "", run->name, session->name, runs->count > 1 ? " " : "",
	       runs->count > 1 ? run->name : "");
}

static int attach_first(struct session *session, const struct detached_runs *runs)
{
	const struct detached_run *run = runs->items;
	auto_close int folder_fd = open_folder(session);
	auto_free char *socket_name = xformat("%s" DETACHED_SOCKET, run->name);
	auto_close int wire_fd = run->has_ended ? -ENOENT : wire_connect(folder_fd, socket_name);
	auto_json json_t *last = NULL;

	if (wire_fd >= 0 && !(isatty(STDIN_FILENO) && isatty(STDOUT_FILENO)))
		return fail(-ENOTTY, "'cowl attach' needs a terminal for its input and output");

	int r = wire_fd < 0 ? -EPIPE : attachment_relay(session, wire_fd, &last);
	close_fd(&wire_fd);
	session_follow_folder(session);
	if (r == -EPIPE)
		r = take_ending(folder_fd, run->name, &last);
	if (r < 0)
		return r;
	if (json_object_get(last, "status"))
		return show_ending(session, run->name, last);
	show_detached(session, runs, json_get_string(last, "why"));
	return EXIT_DONE;
}

static int attach(const struct args *args)
{
	auto_project struct project project = { 0 };
	auto_session struct session *session = NULL;
	auto_with(detached_runs_free) struct detached_runs runs = { 0 };
	const char *name = args_value(args, "session");

	if (args->word_count > 1)
		return fail(-EUSAGE, "'cowl attach' takes one name at most");

	int r = project_find(&project) ?: find_runs(&project, name, args->words[0], &runs);
	if (r < 0)
		return r;
	if (!runs.count)
		return refuse_none(name, args->words[0]);
	r = check_choice(&runs) ?: session_open(&project, runs.items->session, &session);
	for (size_t i = 1; r == 0 && i < runs.count; i++)
		notice("'cowl attach -s %s %s' is for another run%s", runs.items[i].session,
		       runs.items[i].name, runs.items[i].has_ended ? ", which has ended" : "");
	return r < 0 ? r : attach_first(session, &runs);
}

const struct verb attach_verb = {
	.name = "attach",
	.words = "[SESSION|COMMAND]",
	.summary = "Bring a detached run to this terminal; Ctrl-\\ detaches it again",
	.run = attach,
};
