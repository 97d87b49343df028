/* `cowl allow` and `cowl deny`: change the rules of a session, also while it runs, or save them for the
 * project. */
#include <ctype.h>

#include "launcher/net/publish.h"
#include "launcher/verbs/subject.h"
#include "launcher/verbs/verbs.h"
#include "lib/base/error.h"
#include "lib/base/escape.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/edit/edit.h"
#include "lib/policy/advice.h"
#include "lib/policy/hosts.h"
#include "lib/policy/places.h"
#include "lib/policy/relayed_ports.h"
#include "lib/session/current.h"
#include "lib/session/daemon.h"

#define COVERS_NAMED 5

static const struct option_spec options[] = {
	{ "save", 0, NULL, "Keep it for every session of the project" },
	{ 0 },
};

struct rule_change {
	const struct project *project;
	/* NULL if the rule is only saved. */
	struct session *session;
	bool allow;
	bool save;
	/* The session is running, with a gate. */
	bool has_gate;
	/* Hosts and absolute paths. */
	struct strings subjects;
};

static const char *verb_of(const struct rule_change *change)
{
	return change->allow ? "allow" : "deny";
}

static int check_local_port(const struct rule_change *change, const json_t *policy, int port)
{
	if (port <= 0 || !change->allow)
		return port < 0 && change->allow ? -EUSAGE : 0;
	if (change->session && session_is_running(change->session) &&
	    streq(policy_text(policy, "net"), "none"))
		return fail(-EPERM, "the session '%s' is running under --net none, which opens no port",
			    change->session->name);
	return relayed_port_check(policy, "host-port", port);
}

static int check_host(const struct rule_change *change, const json_t *policy, const char *word)
{
	auto_host_answer struct host_answer answer = { 0 };

	if (word_is_variable(word) && (strpbrk(word, "$_") || getenv(word)) && isupper(word[*word == '$'])) {
		int r = fail(-EUSAGE, "'%s' looks like a variable, which only a run's options can pass",
			     word);

		hint("see 'cowl explain %s'; write a host in small letters", word + (*word == '$'));
		return r;
	}
	if (hosts_check_rule(word, !change->allow) < 0) {
		hint("a path here starts with /, ./ or ~");
		return -EUSAGE;
	}
	if (access(word, F_OK) == 0)
		notice("taking '%s' as a host; for the file, write './%s'", word, word);
	if (!streq(policy_text(policy, "net"), "gate"))
		notice("warning: rules for hosts do nothing under --net %s", policy_text(policy, "net"));
	if (!change->allow || *word == '@' || host_answer_find(policy, word, &answer) < 0 || answer.allowed ||
	    answer.is_asked || !answer.rule)
		return 0;

	/* The gate's wildcards do not cover localhost. */
	const struct rule *denial = answer.rule;
	if (*denial->value == '*' && localhost_port(word) > 0)
		return 0;
	if (streq(denial->value, word) && (denial->layer == LAYER_SESSION || denial->layer == LAYER_SAVED))
		return 0;
	return fail(-EPERM, "cannot allow %s: 'deny %s' from %s wins", word, denial->written, denial->source);
}

static int check_path(const struct rule_change *change, const json_t *policy, const char *path)
{
	const struct project *project = change->project;
	auto_free char *real = path_resolve(project, path, NULL);

	if (change->allow && path_below(real, project->state_root))
		return fail(-EPERM, "cannot allow '%s': no jail may see cowl's store", path);
	if (!change->allow && (path_below(project->root, real) || path_below(project->home, real)) &&
	    !streq(real, project->home))
		return fail(-EUSAGE, "cannot deny '%s', which holds the project or the home", path);
	if (!change->allow && !strchr(path, '*') && access(path, F_OK) < 0 && errno == ENOENT)
		notice("warning: there is no '%s' so far", path);
	/* These are mounts, which are made when the jail starts. */
	if ((change->allow ? is_behind_own_folder(policy, real) : path_is_system(real)) && change->session &&
	    session_is_running(change->session))
		notice("warning: for '%s' this holds from the session's next run", path);
	return 0;
}

static int take_subjects(struct rule_change *change, const struct args *args)
{
	auto_json json_t *policy = NULL;
	int r = change->session ? policy_load(change->session->dir_fd, &policy)
				: policy_build(change->project, NULL, &policy);

	for (size_t i = 0; r == 0 && i < args->word_count; i++) {
		const char *word = args->words[i];
		const int port = word_is_path(word) ? 0 : localhost_port(word);
		char *subject = word_is_path(word) ? word_to_path(change->project, word)
				: port > 0         ? xformat("localhost:%d", port)
						   : xstrdup(word);

		strings_push(&change->subjects, subject);
		r = word_is_path(word) ? check_path(change, policy, subject)
				       : check_local_port(change, policy, port) ?: check_host(change, policy, subject);
	}
	change->has_gate = r == 0 && change->session && session_is_running(change->session) &&
			   streq(policy_text(policy, "net"), "gate");
	return r;
}

static int announce(const struct session *session)
{
	auto_json json_t *policy = NULL;
	int r = daemon_call(session, json_pack("{ss}", "op", "policy"), NULL);

	if (r == -ESRCH) {
		error_clear();
		return 0;
	}
	if (r == 0)
		r = policy_load(session->dir_fd, &policy);
	return r < 0 ? r : hosts_announce(session, policy);
}

/* While @path was absent, a tool may have made its own, which would go on covering the user's. */
static int uncover(const struct rule_change *change, struct edit *edit, const char *path, size_t *named)
{
	auto_strings struct strings names = { 0 };
	const struct record *own = &(struct record){ 0 };
	struct view *view;
	struct stat st;

	int r = edit_view(edit, &view) ?: view_stat(view, path, &own);
	const struct record *base = r == 0 ? view_base(view, path) : NULL;
	if (r < 0 || !own->id || own->origin || (base && base->mode) || stat_without_links(path, &st) < 0)
		return r;
	if (!S_ISDIR(own->mode) || !S_ISDIR(st.st_mode)) {
		auto_free char *word = path_for_allow(change->project, path);

		if ((*named)++ < COVERS_NAMED)
			notice("the session has made its own %s; 'cowl discard %s' shows it yours", word,
			       word);
		return 0;
	}
	r = view_list(view, path, &names) ?: edit_follow_host(edit, path);
	for (size_t i = 0; r == 0 && i < names.count; i++) {
		auto_free char *child = path_join(path, names.items[i]);

		r = uncover(change, edit, child, named);
	}
	return r;
}

static int journal(const struct rule_change *change)
{
	auto_store struct store *store = NULL;
	auto_edit struct edit *edit = NULL;
	int r = store_open(change->session, &store);

	if (r == 0)
		r = edit_begin(store, &edit);
	for (size_t i = 0; r == 0 && i < change->subjects.count; i++) {
		const char *subject = change->subjects.items[i];
		struct journal_entry entry = { .op = OP_POLICY, .detail = verb_of(change) };

		*(*subject == '/' ? &entry.path : &entry.host) = subject;
		int64_t seq = edit_journal(edit, &entry);
		r = seq < 0                       ? (int)seq
		    : change->allow && entry.path ? uncover(change, edit, subject, &(size_t){ 0 })
						  : 0;
	}
	return r < 0 ? r : edit_commit(edit);
}

/* It comes before the rule is kept, since the jail may be using the port itself. */
static int change_local_port(const struct rule_change *change, const char *subject)
{
	const int port = change->has_gate && *subject != '/' ? localhost_port(subject) : 0;

	if (port <= 0)
		return 0;
	return change->allow ? port_bring_in_now(change->session, port)
			     : port_close_now(change->session, port, PORT_OF_HOST);
}

static int carry_out(const struct rule_change *change)
{
	int r = 0;

	for (size_t i = 0; r == 0 && i < change->subjects.count; i++) {
		r = change_local_port(change, change->subjects.items[i]);
		if (r == 0 && change->session)
			r = policy_amend(change->session->dir_fd, change->allow, change->subjects.items[i]);
		if (r == 0 && change->save)
			r = policy_amend_project(change->project, change->allow, change->subjects.items[i]);
	}
	if (r == 0 && change->session)
		r = announce(change->session);
	return r == 0 && change->session ? journal(change) : r;
}

static void report(const struct rule_change *change)
{
	strings_foreach(subject, &change->subjects) {
		auto_free char *shown =
			**subject == '/' ? project_show_path(change->project, *subject) : xstrdup(*subject);
		auto_free char *safe = escape_line(shown);

		printf("%s %s ", change->allow ? "Allowed" : "Denied", safe);
		if (change->save)
			printf("for this project.\n");
		else
			printf("for session '%s'.\n", change->session->name);
	}
}

static int change_policy(const struct args *args, bool allow)
{
	auto_project struct project project = { 0 };
	auto_session struct session *session = NULL;
	struct rule_change change = { .project = &project, .allow = allow, .save = args_has(args, "save") };

	if (!args->word_count)
		return fail(-EUSAGE, "'cowl %s' needs a host or a path", verb_of(&change));

	int r = project_find(&project);
	if (r < 0)
		return r;
	r = session_open(&project, args_value(args, "session"), &session);
	if (r == -ENOENT && !args_has(args, "session") && !change.save)
		hint("with --save it holds for the project's future sessions");
	if (r < 0 && (r != -ENOENT || args_has(args, "session") || !change.save))
		return r;
	error_clear();
	change.session = session;
	if (session)
		session_pick_in_suggestions(session);
	r = take_subjects(&change, args);
	if (r == 0)
		r = carry_out(&change);
	if (r == 0)
		report(&change);
	strings_free(&change.subjects);
	return r;
}

static int run_allow(const struct args *args)
{
	return change_policy(args, true);
}

static int run_deny(const struct args *args)
{
	return change_policy(args, false);
}

const struct verb allow_verb = {
	.name = "allow",
	.words = "HOST|PATH...",
	.summary = "Let the session reach a host or your localhost:PORT, or read a path, also while it runs",
	.options = options,
	.run = run_allow,
};

const struct verb deny_verb = {
	.name = "deny",
	.words = "HOST|PATH...",
	.summary = "Keep the session from a host or a path, also while it runs",
	.options = options,
	.run = run_deny,
};
