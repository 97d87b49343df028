/* `cowl explain`: shows the policy, or the rule that decides on one path, host, request or variable. It also
 * answers the jail, so it prints no value of a variable. */
#include "launcher/verbs/subject.h"
#include "launcher/verbs/verbs.h"
#include "lib/base/error.h"
#include "lib/base/escape.h"
#include "lib/base/json_values.h"
#include "lib/base/path.h"
#include "lib/policy/advice.h"
#include "lib/policy/glob.h"
#include "lib/policy/hosts.h"
#include "lib/policy/keys.h"
#include "lib/policy/places.h"
#include "lib/policy/relayed_ports.h"

static const struct option_spec options[] = {
	OPTION_JSON,
	{ "schema", 0, NULL, "Print the JSON Schema of configuration files" },
#include "lib/policy/options.inc"
	{ 0 },
};

static const struct {
	const char *name;
	const char *meaning;
} accesses[] = {
	[ACCESS_OUTSIDE] = { "outside", "is not in the jail" },
	[ACCESS_HIDDEN] = { "hidden", "is hidden" },
	[ACCESS_UNREADABLE] = { "unreadable", "is hidden: listed, because git tracks it, but unreadable" },
	[ACCESS_READ_ONLY] = { "read-only", "is read-only" },
	[ACCESS_STAGED] = { "staged", "is visible, and writes to it are staged" },
	[ACCESS_SHARED] = { "shared", "is shared: writes to it go straight to the host" },
};

struct explanation {
	const struct project *project;
	json_t *policy;
	/* The session whose saved policy this is; NULL for that of the next run. */
	const char *session;
	bool as_json;
};

static void printf_like(1) say(const char *format, ...)
{
	auto_free char *text = xformat_rest(format, format);
	auto_free char *safe = escape_line(text);
	puts(safe);
}

static void set_text(json_t *object, const char *key, const char *text)
{
	json_object_set_new(object, key, json_text_or_null(text));
}

/* Prints a report about one subject, whose first line is @headline. */
static void print_report(const struct explanation *explanation, const json_t *report, const char *headline)
{
	static const char *const lines[][2] = { { "rule", "rule" },
						{ "source", "from" },
						{ "advice", "hint" } };

	if (explanation->as_json) {
		json_print_line(stdout, report);
		return;
	}
	say("%s", headline);
	for (size_t i = 0; i < countof(lines); i++)
		if (json_get_string(report, lines[i][0]))
			say("  %s: %s", lines[i][1], json_get_string(report, lines[i][0]));
}

static void list_key(const struct explanation *explanation, const char *name, bool is_list, json_t *report)
{
	auto_rules struct rules rules = { 0 };

	policy_rules(explanation->policy, name, &rules);
	for (size_t i = is_list || !rules.count ? 0 : rules.count - 1; i < rules.count; i++) {
		const struct rule *rule = &rules.items[i];
		json_t *item = json_pack("{ssss}", "key", name, "layer", layer_name(rule->layer));

		set_text(item, "value", rule->written);
		set_text(item, "source", rule->source);
		json_array_append_new(report, item);
	}
}

static void explain_all(const struct explanation *explanation)
{
	auto_json json_t *report = json_pack("{ss?s[]}", "session", explanation->session, "rules");
	json_t *rules = json_object_get(report, "rules");

	for (const struct option_spec *key = NULL; (key = key_next(key));) {
		if (!streq(key->name, "description") && !streq(key->name, "extends"))
			list_key(explanation, key->name, key_is_list(key), rules);
		if (streq(key->name, "hide"))
			list_key(explanation, "ignore", true, rules);
	}
	if (explanation->as_json) {
		json_print_line(stdout, report);
		return;
	}
	if (explanation->session)
		say("The policy of session '%s':", explanation->session);
	else
		say("The policy of the next run:");
	array_foreach(rule, rules)
		say("  %-15s %-44s %s", json_get_string(rule, "key"), json_get_string(rule, "value"),
		    json_get_string(rule, "source"));
	say("Built-in secrets are hidden as well. 'cowl explain PATH' gives the rule for one path.");
}

/* The jail follows links itself, so the first hidden one on the way decides, and else their target. */
static char *deciding_path(const struct project *project, const struct paths *paths, const char *path)
{
	auto_strings struct strings links = { 0 };
	auto_free char *real = path_resolve(project, path, &links);

	strings_foreach(link, &links) {
		auto_free char *link_path = pattern_literal_part(*link, NULL);
		bool in_view = path_below(link_path, project->home) || path_below(link_path, project->root);

		if (in_view && decide_on_host(paths, link_path).access < ACCESS_READ_ONLY)
			return take(link_path);
	}
	if (getenv("COWL_FOR_JAIL") && !path_is_system(real) && !path_below(path, project->home) &&
	    decide_on_host(paths, path).access == ACCESS_OUTSIDE &&
	    decide_on_host(paths, real).access == ACCESS_OUTSIDE)
		return xstrdup(path);
	return take(real);
}

static char *path_advice(const struct project *project, const char *path, const struct verdict *verdict)
{
	const char *detail = verdict->access == ACCESS_READ_ONLY ? "write" : "read";
	auto_free char *needed = path_to_advise(path, verdict->rule);
	auto_free char *option = lifting_option(project, needed, verdict->rule, detail);
	auto_free char *word =
		option && after_prefix(option, "--read ") ? path_for_allow(project, needed) : NULL;

	if (verdict->scrub && !verdict->ask)
		return xstrdup("--read with this very path shows its tokens too");
	if (word)
		return xformat("the user can run 'cowl allow %s' outside the jail, or pass %s", word, option);
	return option ? xformat("the user can pass %s to the next run", option) : NULL;
}

static bool is_hidden_in_system(const json_t *policy, const char *path)
{
	auto_strings struct strings hidden = { 0 };

	policy_values(policy, "hide-system", &hidden);
	strings_foreach(folder, &hidden)
		if (path_below(path, *folder))
			return true;
	return false;
}

/* cowl-fs does not serve the system's folders, so its rules have no word for them. */
static struct verdict verdict_in_jail(const json_t *policy, const struct paths *paths, const char *path)
{
	struct verdict verdict = decide_on_host(paths, path);

	if (is_behind_own_folder(policy, path) && verdict.access != ACCESS_HIDDEN)
		return (struct verdict){ ACCESS_OUTSIDE,
					 .rule = RULE_OUTSIDE ", which has its own folder there",
					 .source = "built-in" };
	if (!path_is_system(path) || verdict.access > ACCESS_HIDDEN || is_hidden_in_system(policy, path) ||
	    (verdict.access == ACCESS_HIDDEN && !after_prefix(verdict.rule, RULE_SECRET)))
		return verdict;
	strings_foreach(root, paths_roots(paths))
		if (path_below(path, *root))
			return verdict;
	return (struct verdict){ ACCESS_READ_ONLY, .protected = true, .rule = "system folder",
				 .source = "built-in" };
}

static int explain_path(const struct explanation *explanation, const char *word)
{
	auto_paths struct paths *paths = NULL;
	int r = paths_compile(explanation->policy, &paths);
	if (r < 0)
		return r;

	auto_free char *typed = word_to_path(explanation->project, word);
	auto_free char *path = deciding_path(explanation->project, paths, typed);
	auto_free char *shown = project_show_path(explanation->project, path);
	struct verdict verdict = verdict_in_jail(explanation->policy, paths, path);
	auto_free char *advice = path_advice(explanation->project, path, &verdict);
	auto_free char *headline =
		xformat("%s %s%s%s%s%s", *shown ? shown : ".", accesses[verdict.access].meaning,
			verdict.scrub ? "; its tokens are left out" : "",
			verdict.ask ? "; its first read asks you" : "",
			verdict.substitute ? "; it shows the content of " : "", verdict.substitute ?: "");
	auto_json json_t *report =
		json_pack("{sssbsbsb}", "access", accesses[verdict.access].name, "protected",
			  verdict.protected, "ask", verdict.ask, "scrubbed", verdict.scrub != SCRUB_NOTHING);
	/* The journal's form of a rule ends with its source. */
	auto_free char *ending = xformat(" (%s)", verdict.source ?: "");
	auto_free char *rule = xstrdup_or_null(verdict.rule);

	if (rule && has_suffix(rule, ending))
		rule[strlen(rule) - strlen(ending)] = '\0';
	json_set_path(report, "path", shown);
	set_text(report, "substitute", verdict.substitute);
	set_text(report, "rule", rule);
	set_text(report, "source", verdict.source);
	set_text(report, "advice", advice);
	print_report(explanation, report, headline);
	return 0;
}

static int explain_host(const struct explanation *explanation, const char *word)
{
	auto_host_answer struct host_answer answer = { 0 };
	auto_rules struct rules nets = { 0 };
	int r = host_answer_find(explanation->policy, word, &answer);
	if (r < 0)
		return r;

	policy_rules(explanation->policy, "net", &nets);
	const struct rule *net = &nets.items[nets.count - 1];
	bool gated = streq(net->value, "gate");
	bool allowed = gated ? answer.allowed : streq(net->value, "host");
	bool listed = gated && answer.rule;
	auto_free char *rule =
		listed ? xformat("%s %s", allowed || answer.is_asked ? "allow" : "deny", answer.rule->written)
		       : xformat("net %s%s", net->value, gated ? ", and no rule allows it" : "");
	auto_free char *quoted = xformat(strchr(word, ' ') ? "\"%s\"" : "%s", word);
	auto_free char *advice =
		gated && !listed
			? xformat("the user can run 'cowl allow %s' outside the jail, or pass --allow %s",
				  quoted, quoted)
			: NULL;
	auto_free char *headline =
		xformat("%s is %s", word,
			gated && answer.is_asked    ? "a question to the user, unless it only reads"
			: !allowed                  ? "denied"
			: gated && answer.only_some ? "allowed for some requests"
						    : "allowed");
	auto_json json_t *report = json_pack("{sssb}", "host", word, "allowed", allowed);

	set_text(report, "rule", rule);
	set_text(report, "source", listed ? answer.rule->source : net->source);
	set_text(report, "advice", advice);
	print_report(explanation, report, headline);
	return 0;
}

/* Nothing but a relayed port leads to the host's localhost, whatever the list of allowed hosts says. */
static int explain_local_port(const struct explanation *explanation, const char *word, int port)
{
	auto_free char *subject = port > 0 ? xformat("localhost:%d", port) : xstrdup("localhost:PORT");
	auto_host_answer struct host_answer answer = { 0 };
	auto_rules struct rules rules = { 0 };

	if (host_answer_find(explanation->policy, subject, &answer) == 0 && !answer.allowed && answer.rule &&
	    *answer.rule->value != '*')
		return explain_host(explanation, subject);
	error_clear();
	relayed_port_rules(explanation->policy, "host-port", port, &rules);

	const bool allowed = rules.count;
	auto_json json_t *report = json_pack("{sssb}", "host", word, "allowed", allowed);
	auto_free char *headline = xformat("%s is %s", word, allowed ? "allowed" : "denied");
	auto_free char *rule =
		allowed ? xformat("host-port %d", port) : xstrdup("the jail has its own localhost");
	auto_free char *advice =
		xformat("the user can run 'cowl allow %s' outside the jail, or pass --host-port %s", subject,
			strchr(subject, ':') + 1);

	set_text(report, "rule", rule);
	set_text(report, "source", allowed ? rules.items[rules.count - 1].source : "built-in");
	set_text(report, "advice", allowed ? NULL : advice);
	print_report(explanation, report, headline);
	return 0;
}

/* The last rule of @key that covers the variable @name, within @rules; or NULL. */
static const struct rule *rule_for_variable(const json_t *policy, const char *key, const char *name,
					    struct rules *rules)
{
	const size_t first = rules->count;

	policy_rules(policy, key, rules);
	for (size_t i = rules->count; i-- > first;) {
		auto_free char *pattern =
			xstrndup(rules->items[i].value, strcspn(rules->items[i].value, "="));

		if (glob_match_text(pattern, name, strlen(name)))
			return &rules->items[i];
	}
	return NULL;
}

static bool is_passed(const json_t *policy, const char *name)
{
	auto_strings struct strings variables = { 0 };
	auto_free char *start = xformat("%s=", name);

	policy_environment(policy, &variables);
	strings_foreach(variable, &variables)
		if (after_prefix(*variable, start))
			return true;
	return false;
}

static void explain_variable(const struct explanation *explanation, const char *name)
{
	static const char *const keys[][2] = { { "secret",
						 "is a placeholder in the jail; the gate adds its value" },
					       { "unset", "is not passed to the jail" },
					       { "env", "is passed to the jail" } };
	auto_rules struct rules rules = { 0 };
	const struct rule *found = NULL;
	size_t at = 0;

	while (at < countof(keys) &&
	       !(found = rule_for_variable(explanation->policy, keys[at][0], name, &rules)))
		at++;

	const bool passed = found ? streq(keys[at][0], "env") : is_passed(explanation->policy, name);
	/* The jail is not told which variables the user has. */
	const bool is_missing = !found && !passed && !getenv(name) && !getenv("COWL_FOR_JAIL");
	auto_free char *headline = xformat("the variable %s %s", name,
					   found        ? keys[at][1]
					   : passed     ? "is passed to the jail"
					   : is_missing ? "is not set here"
							: "is not passed to the jail");
	auto_free char *rule = found ? xformat("%s %s", keys[at][0], found->value)
				     : xstrdup("only well-known, harmless variables are passed");
	auto_free char *advice =
		xformat("the user can pass --env %s%s to the next run, or for a key --secret %s=HOST", name,
			is_missing ? "=VALUE" : "", name);
	auto_json json_t *report = json_pack("{sssb}", "variable", name, "passed", passed);

	set_text(report, "rule", rule);
	set_text(report, "source", found ? found->source : "built-in");
	set_text(report, "advice", found || passed ? NULL : advice);
	print_report(explanation, report, headline);
}

static int explain_word(const struct explanation *explanation, const char *word)
{
	auto_host_rule struct host_rule rule = { 0 };

	/* The jail is not told which variables the user has. */
	if ((word_is_variable(word) || (getenv(word) && !getenv("COWL_FOR_JAIL"))) &&
	    access(word, F_OK) < 0) {
		explain_variable(explanation, word + (*word == '$'));
		return 0;
	}
	if (word_is_path(word) || access(word, F_OK) == 0 || host_rule_parse(word, &rule) < 0) {
		error_clear();
		return explain_path(explanation, word);
	}

	const int port = streq(policy_text(explanation->policy, "net"), "gate") ? localhost_port(word) : 0;
	return port ? explain_local_port(explanation, word, port) : explain_host(explanation, word);
}

static bool has_run_options(const struct args *args)
{
	for (size_t i = 0; i < args->option_count; i++)
		if (key_find(args->options[i].spec->name))
			return true;
	return false;
}

/* A running or named session has a policy in force. Otherwise the question is what a run would get. */
static int find_policy(const struct args *args, const struct session *session,
		       struct explanation *explanation)
{
	if (session && !has_run_options(args) && (args_has(args, "session") || session_is_running(session))) {
		explanation->session = session->name;
		return policy_load(session->dir_fd, &explanation->policy);
	}

	struct args options_only = { .options = args->options, .option_count = args->option_count };
	int r = policy_build(explanation->project, &options_only, &explanation->policy);
	return r == 0 && session ? policy_continue(explanation->policy, session->dir_fd) : r;
}

static int print_schema(void)
{
	auto_json json_t *schema = keys_schema();

	json_dumpf(schema, stdout, JSON_INDENT(2));
	putchar('\n');
	return EXIT_DONE;
}

static int explain(const struct args *args)
{
	auto_project struct project project = { 0 };
	auto_session struct session *session = NULL;
	struct explanation explanation = { .project = &project, .as_json = args_has(args, "json") };

	if (args_has(args, "schema"))
		return print_schema();

	int r = project_find(&project);
	if (r < 0)
		return r;
	r = session_open(&project, args_value(args, "session"), &session);
	if (r < 0 && (r != -ENOENT || args_has(args, "session")))
		return r;
	error_clear();
	r = find_policy(args, session, &explanation);
	if (r == 0 && !args->word_count)
		explain_all(&explanation);
	for (size_t i = 0; r == 0 && i < args->word_count; i++)
		r = explain_word(&explanation, args->words[i]);
	json_decref(explanation.policy);
	return r;
}

const struct verb explain_verb = {
	.name = "explain",
	.words = "[PATH|HOST|VARIABLE]",
	.summary = "Show the policy in force, or the rule that decides one path, host or variable",
	.options = options,
	.run = explain,
};
