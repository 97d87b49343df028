#include "launcher/net/plan.h"

#include <inttypes.h>

#include "launcher/net/hosts_file.h"
#include "lib/base/error.h"
#include "lib/base/hash.h"
#include "lib/base/json_values.h"
#include "lib/policy/agent_login.h"
#include "lib/policy/entries.h"
#include "lib/policy/relayed_ports.h"

/* Clients tell the kinds of key apart by these. They are the same for every user, so they give nothing away.
 */
static const char *const public_prefixes[] = {
	"sk-ant-api03-", "sk-ant-oat01-", "sk-ant-", "sk-proj-", "sk-or-v1-", "sk-",
	"github_pat_",   "ghp_",          "gho_",    "ghu_",     "ghs_",      "AIza",
};

static struct planned_port *find_port(const struct network_plan *plan, int port)
{
	for (size_t i = 0; i < plan->port_count; i++)
		if (plan->ports[i].port == port)
			return &plan->ports[i];
	return NULL;
}

/* Whoever types a port for this run may go on to use it, and must not meet another program there. A standing
 * rule must not stop the run. */
static enum port_fallback choose_fallback(const struct rule *rule, struct port_pair pair)
{
	if (rule->layer != LAYER_COMMAND_LINE)
		return FALLBACK_ALWAYS;
	return pair.host_port ? FALLBACK_NEVER : FALLBACK_IF_SESSION_HOLDS_IT;
}

/* Of two rules for one port of the jail, the later layer wins. A login's port yields to any other. */
static int add_port(struct network_plan *plan, enum port_kind kind, const struct rule *rule)
{
	struct port_pair pair;
	int r = port_pair_parse(rule->value, &pair);
	if (r < 0)
		return r;

	struct planned_port *other = find_port(plan, pair.port);
	if (other && (kind == PORT_LOGIN || other->layer > rule->layer))
		return 0;
	if (other && other->layer == rule->layer && other->kind != kind)
		return fail(-EINVAL,
			    "port %d cannot be both the host's (--host-port) and the jail's (--publish)",
			    pair.port);
	*(other ?: array_push(plan->ports, plan->port_count)) =
		(struct planned_port){ kind, pair.port, pair.host_port ?: pair.port,
				       choose_fallback(rule, pair), rule->layer };
	return 0;
}

static int read_ports(const json_t *policy, const char *key, enum port_kind kind, struct network_plan *plan)
{
	auto_rules struct rules rules = { 0 };
	const size_t before = plan->port_count;
	int r = 0;

	policy_rules(policy, key, &rules);
	for (size_t i = 0; r == 0 && i < rules.count; i++) {
		r = add_port(plan, kind, &rules.items[i]);
		if (plan->port_count - before > MOST_RELAYED_PORTS)
			return fail(-EINVAL, "--%s takes at most %d ports", key, MOST_RELAYED_PORTS);
	}
	return r;
}

static int read_all_ports(const json_t *policy, struct network_plan *plan)
{
	return read_ports(policy, "host-port", PORT_OF_HOST, plan)
		       ?: read_ports(policy, "publish", PORT_PUBLISHED, plan)
		       ?: read_ports(policy, "login-ports", PORT_LOGIN, plan);
}

/* The same in every run, since agents remember which key the user approved. */
static char *make_placeholder(const char *name, const char *value)
{
	const char *prefix = "";

	for (size_t i = 0; i < countof(public_prefixes) && !*prefix; i++) {
		if (after_prefix(value, public_prefixes[i]))
			prefix = public_prefixes[i];
	}
	return xformat("%scowl-placeholder-%016" PRIx64, prefix, hash_text(name));
}

static int add_secret(struct network_plan *plan, const char *rule)
{
	const char *equals = strchrnul(rule, '=');
	auto_free char *name = xstrndup(rule, equals - rule);
	auto_strings struct strings hosts = { 0 };
	const char *value = getenv(name);

	if (!value || !*value) {
		notice("the secret %s is not set, so the jail gets no placeholder for it", name);
		return 0;
	}
	for (const char *at = value; *at; at++) {
		if ((unsigned char)*at < ' ' || *at == '\x7f')
			return fail(-EINVAL,
				    "the secret %s holds a control character, which no header can carry",
				    name);
	}
	if (plan->mode == NET_HOST)
		notice("without the gate, %s stays a placeholder; --env in place of --secret hands the jail "
		       "its value",
		       name);

	auto_free char *placeholder = make_placeholder(name, value);
	strings_split(&hosts, equals, "=,");
	json_t *list = json_list(&hosts, json_string);
	json_array_append_new(
		json_object_get(plan->setup, "secrets"),
		json_pack("{ss ss so}", "name", name, "placeholder", placeholder, "hosts", list));
	return 0;
}

static void copy_list(const json_t *policy, const char *key, json_t *out)
{
	auto_strings struct strings values = { 0 };

	policy_values(policy, key, &values);
	strings_foreach(value, &values)
		json_array_append_new(out, json_exact(*value));
}

/* What the user passes by its very name may be a key, which is then the session's own. */
static void list_passed_keys(const json_t *policy, json_t *out)
{
	entries_foreach(entry, policy, "env") {
		const char *name = json_get_string(entry, "value") ?: "";
		const char *value = json_get_string(entry, "set") ?: getenv(name);

		if (value && !json_object_get(entry, "shipped") &&
		    (strstr(name, "KEY") || strstr(name, "TOKEN")))
			json_array_append_new(out, json_string(value));
	}
}

/* The gate adds a registry's login only to downloads, so one who publishes passes the real variable. */
static void spare_passed_variables(const json_t *policy, json_t *logins)
{
	entries_foreach(entry, policy, "env")
		array_foreach(login, logins)
			if (!json_object_get(entry, "shipped") &&
			    json_equal(json_object_get(entry, "value"), json_object_get(login, "variable")))
				json_object_del(login, "variable");
}

/* A login is for its own profile's hosts, not for those of another agent or of a project's file. */
static json_t *hosts_of_login(const json_t *policy, const struct rule *login)
{
	auto_rules struct rules hosts = { 0 };
	json_t *list = json_array();

	policy_rules(policy, "model-hosts", &hosts);
	for (size_t i = 0; i < hosts.count; i++)
		if (streq(hosts.items[i].source, login->source))
			json_array_append_new(list, json_string(hosts.items[i].value));
	return list;
}

static void list_logins(const json_t *policy, json_t *setup)
{
	auto_rules struct rules logins = { 0 };
	auto_rules struct rules files = { 0 };

	policy_rules(policy, "login", &logins);
	for (const struct rule *rule = logins.items; rule && rule < logins.items + logins.count; rule++)
		json_array_append_new(json_object_get(setup, "logins"),
				      json_pack("[oso]", json_exact(rule->value), rule->written,
						hosts_of_login(policy, rule)));

	/* The files that a profile shows can hold the agent's key beside its settings. */
	policy_rules(policy, "write", &files);
	policy_rules(policy, "read", &files);
	for (const struct rule *rule = files.items; rule && rule < files.items + files.count; rule++)
		if (rule->layer == LAYER_PROFILE && !login_format(rule->written))
			json_array_append_new(json_object_get(setup, "settings"), json_exact(rule->value));
}

static int read_secrets(const json_t *policy, struct network_plan *plan)
{
	auto_strings struct strings rules = { 0 };
	json_t *setup = plan->setup;
	const json_t *secrets = json_object_get(setup, "secrets");

	copy_list(policy, "secret-headers", json_object_get(setup, "headers"));
	copy_list(policy, "model-hosts", json_object_get(setup, "model_hosts"));
	list_passed_keys(policy, json_object_get(setup, "passed_keys"));
	list_logins(policy, setup);
	policy_values(policy, "secret", &rules);
	strings_foreach(rule, &rules) {
		int r = add_secret(plan, *rule);
		if (r < 0)
			return r;
	}
	for (size_t i = 0; policy_flag(policy, "own-keys-only") && i < json_array_size(secrets); i++)
		json_array_extend(json_object_get(setup, "model_hosts"),
				  json_object_get(json_array_get(secrets, i), "hosts"));
	return 0;
}

static void warn_about_mode(const json_t *policy, enum net_mode mode)
{
	auto_strings struct strings ports = { 0 };

	policy_values(policy, "host-port", &ports);
	policy_values(policy, "publish", &ports);
	if (mode == NET_NONE && ports.count)
		notice("--net none opens no port, not even for --host-port or --publish");
	if (mode == NET_HOST)
		notice("--net host exposes all that you can reach: the internet, your local network, the "
		       "services on "
		       "localhost, and abstract sockets such as X11's; nothing is filtered or logged");
}

static void warn_about_local_rules(const struct hosts *hosts)
{
	for (size_t i = 0; i < hosts->count; i++) {
		const struct host_rule *rule = &hosts->rules[i];

		if (rule->effect != EFFECT_DENY && host_is_local(rule->pattern.name))
			notice("allowing '%s' does nothing: the jail has its own localhost; --host-port PORT "
			       "and 'cowl allow localhost:PORT' bring in a port of yours",
			       rule->entry);
	}
}

int network_plan_read(const json_t *policy, struct network_plan *ret)
{
	const char *mode = policy_text(policy, "net") ?: "gate";

	*ret = (struct network_plan){
		.mode = streq(mode, "gate")   ? NET_GATE
			: streq(mode, "host") ? NET_HOST
					      : NET_NONE,
		.ssh_agent = policy_flag(policy, "ssh-agent"),
		.setup = json_pack("{s[] s[] s[] s[] s[] s[]}", "secrets", "headers", "model_hosts",
				   "passed_keys", "logins", "settings"),
	};
	if (ret->ssh_agent && !*(getenv("SSH_AUTH_SOCK") ?: "")) {
		error_describe(0, "--ssh-agent needs a running agent, but SSH_AUTH_SOCK is not set");
		hint("start one with: eval \"$(ssh-agent)\" && ssh-add");
		return -ENOENT;
	}
	warn_about_mode(policy, ret->mode);
	if (ret->mode != NET_HOST)
		ret->hosts_file = hosts_file_make();

	int r = read_secrets(policy, ret) ?: trust_find(&ret->trust);
	if (r < 0 || ret->mode != NET_GATE)
		return r;

	ret->login_callback = policy_flag(policy, "login-callback");
	r = read_all_ports(policy, ret);
	if (r >= 0)
		r = hosts_compile(policy, true, &ret->hosts);
	spare_passed_variables(policy, ret->hosts.logins);
	warn_about_local_rules(&ret->hosts);
	json_object_set_new(ret->setup, "authority",
			    json_boolean(hosts_need_authority(&ret->hosts) ||
					 json_array_size(json_object_get(ret->setup, "secrets")) ||
					 json_array_size(json_object_get(ret->setup, "model_hosts"))));
	return r;
}

void network_plan_free(struct network_plan *plan)
{
	free(plan->hosts_file);
	hosts_free(&plan->hosts);
	free(plan->ports);
	json_decref(plan->setup);
	trust_free(&plan->trust);
}
