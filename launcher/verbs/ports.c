/* `cowl publish` and `cowl ports`: offer a server in the jail on the host's localhost, and show what listens
 * where. */
#include "launcher/net/publish.h"
#include "launcher/verbs/verbs.h"
#include "lib/base/error.h"
#include "lib/policy/relayed_ports.h"
#include "lib/session/current.h"

static int open_with_policy(const struct args *args, struct project *project, struct session **ret_session,
			    json_t **ret_policy)
{
	int r = project_find(project);

	if (r >= 0)
		r = session_open(project, args_value(args, "session"), ret_session);
	if (r < 0)
		return r;
	session_pick_in_suggestions(*ret_session);
	return policy_load((*ret_session)->dir_fd, ret_policy);
}

static int check_network(const struct session *session, const json_t *policy)
{
	const char *net = policy_text(policy, "net");

	if (streq(net, "gate") || !session_is_running(session))
		return 0;
	return fail(-EPERM, "the session '%s' is running under --net %s, %s", session->name, net,
		    streq(net, "host") ? "so its ports are yours already" : "which opens no port");
}

static int publish_one(const struct session *session, const json_t *policy, const char *word)
{
	const bool running = session_is_running(session);
	struct port_pair pair;
	int r = port_pair_parse(word, &pair) ?: relayed_port_check(policy, "publish", pair.port);

	if (r == 0 && running)
		r = port_publish_now(session, pair.port, pair.host_port);

	const int host_port = r > 0 ? r : pair.host_port ?: pair.port;
	if (r < 0 || (r = policy_amend_published(session->dir_fd, pair, true)) < 0)
		return r;
	if (host_port != (pair.host_port ?: pair.port))
		notice("your port %d is taken", pair.port);
	printf("Port %d of session '%s' is at http://localhost:%d%s.\n", pair.port, session->name, host_port,
	       running ? "" : " from its next run");
	return 0;
}

static int remove_one(const struct session *session, const json_t *policy, const char *word)
{
	auto_rules struct rules rules = { 0 };
	struct port_pair pair;
	int r = port_pair_parse(word, &pair);
	if (r < 0)
		return r;

	relayed_port_rules(policy, "publish", pair.port, &rules);
	if (!rules.count)
		return fail(-ENOENT, "the session '%s' does not publish its port %d", session->name,
			    pair.port);
	if (session_is_running(session))
		r = port_close_now(session, pair.port, PORT_PUBLISHED);
	if (r < 0 || (r = policy_amend_published(session->dir_fd, pair, false)) < 0)
		return r;
	if (rules.items[0].layer < LAYER_SETTINGS)
		notice("the next run publishes it again, unless you take it out of %s",
		       rules.items[0].source);
	printf("Port %d of session '%s' is not published any more.\n", pair.port, session->name);
	return 0;
}

static int publish(const struct args *args)
{
	auto_project struct project project = { 0 };
	auto_session struct session *session = NULL;
	auto_json json_t *policy = NULL;
	const bool removes = args_has(args, "remove");

	if (!args->word_count)
		return fail(-EUSAGE, "'cowl publish' needs a port, such as 3000 or 3000:8080");
	for (size_t i = 0; i < args->word_count; i++)
		if (port_pair_parse(args->words[i], &(struct port_pair){ 0 }) < 0)
			return -EUSAGE;

	int r = open_with_policy(args, &project, &session, &policy);
	if (r == 0 && !removes)
		r = check_network(session, policy);
	for (size_t i = 0; r == 0 && i < args->word_count; i++) {
		r = (removes ? remove_one : publish_one)(session, policy, args->words[i]);
		json_decref(take(policy));
		r = r ?: policy_load(session->dir_fd, &policy);
	}
	return r;
}

const struct verb publish_verb = {
	.name = "publish",
	.words = "PORT[:HOST_PORT]...",
	.summary = "Offer a port of the jail on your localhost, now and in the session's later runs",
	.options = (const struct option_spec[]){ { "remove", 0, NULL, "Stop offering it" }, { 0 } },
	.run = publish,
};

static void print_json(const struct session *session, const struct session_ports *ports)
{
	auto_json json_t *report = json_pack("{ss s[] s[]}", "session", session->name, "ports", "host_ports");

	ports_foreach(entry, ports)
		if (entry->kind == PORT_OF_HOST)
			json_array_append_new(json_object_get(report, "host_ports"),
					      json_integer(entry->port));
		else
			json_array_append_new(
				json_object_get(report, "ports"),
				json_pack("{si so sb}", "port", entry->port, "host_port",
					  entry->host_port ? json_integer(entry->host_port) : json_null(),
					  "listening", entry->listening));
	json_print_line(stdout, report);
}

static void print_ports(const struct session_ports *ports, const char *picker)
{
	ports_foreach(entry, ports) {
		printf("%5d  ", entry->port);
		if (entry->kind == PORT_OF_HOST)
			puts("yours, offered in the jail");
		else if (entry->host_port)
			printf("http://localhost:%d%s\n", entry->host_port,
			       entry->listening ? "" : "  (nothing listens in the jail yet)");
		else
			printf("in the jail only; 'cowl publish%s %d' offers it to you\n", picker,
			       entry->port);
	}
}

static void explain_no_ports(const struct session *session, const json_t *policy)
{
	auto_rules struct rules rules = { 0 };

	if (session_is_running(session)) {
		printf(streq(policy_text(policy, "net"), "host")
			       ? "The session '%s' runs under --net host, so its ports are yours.\n"
			       : "Nothing listens in the session '%s'.\n",
		       session->name);
		return;
	}
	printf("The session '%s' is not running.\n", session->name);
	policy_rules(policy, "publish", &rules);
	for (size_t i = 0; i < rules.count; i++)
		if (rules.items[i].layer == LAYER_SESSION)
			printf("Its next run publishes %s.\n", rules.items[i].value);
}

static int show_ports(const struct args *args)
{
	auto_project struct project project = { 0 };
	auto_session struct session *session = NULL;
	auto_json json_t *policy = NULL;
	auto_session_ports struct session_ports ports = { 0 };
	int r = open_with_policy(args, &project, &session, &policy);
	if (r < 0)
		return r;

	auto_free char *picker = session_picker(session);
	ports_list(session, &ports);
	if (args_has(args, "json"))
		print_json(session, &ports);
	else if (ports.count)
		print_ports(&ports, picker);
	else
		explain_no_ports(session, policy);
	return EXIT_DONE;
}

const struct verb ports_verb = {
	.name = "ports",
	.summary = "Show what listens in the jail, and where it is published",
	.options = (const struct option_spec[]){ OPTION_JSON, { 0 } },
	.run = show_ports,
};
