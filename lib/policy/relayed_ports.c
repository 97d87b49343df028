#include "lib/policy/relayed_ports.h"

#include "lib/base/error.h"
#include "lib/policy/entries.h"
#include "lib/policy/hosts.h"

int port_pair_parse(const char *text, struct port_pair *ret)
{
	const char *colon = strchrnul(text, ':');
	const struct port_pair pair = { port_parse(text, colon - text),
					*colon ? port_parse(colon + 1, strlen(colon + 1)) : 0 };

	if (pair.port < 0 || pair.host_port < 0)
		return fail(-EINVAL, "'publish' takes a port from 1 to 65535, or PORT:HOST_PORT, not '%s'",
			    text);
	*ret = pair;
	return 0;
}

char *port_pair_text(struct port_pair pair)
{
	return xformat(pair.host_port ? "%d:%d" : "%d", pair.port, pair.host_port);
}

int localhost_port(const char *word)
{
	const char *after_v6 = after_prefix(word, "[::1]");
	auto_free char *text = after_v6 ? xformat("localhost%s", after_v6) : xstrdup(word);
	auto_host_rule struct host_rule rule = { 0 };

	if (*text == '@' || host_rule_parse(text, &rule) < 0) {
		error_clear();
		return 0;
	}

	const char *name = rule.pattern.name;
	const bool is_plain = streq(name, "localhost") || streq(name, "127.0.0.1") || streq(name, "0.0.0.0");
	if (!is_plain && !host_is_local(name))
		return 0;
	if (is_plain && rule.pattern.port && !rule.pattern.wildcard && !rule.methods)
		return rule.pattern.port;

	int r = fail(-EINVAL, "cannot allow '%s': the jail gets your localhost one whole port at a time",
		     word);
	hint("name the port, as in 'cowl allow localhost:%d'", rule.pattern.port ?: 5432);
	return r;
}

static int jails_port(const json_t *entry)
{
	return (int)strtol(json_get_string(entry, "value") ?: "", NULL, 10);
}

void relayed_port_rules(const json_t *policy, const char *key, int port, struct rules *out)
{
	entries_foreach(entry, policy, key)
		if (jails_port(entry) == port)
			*array_push(out->items, out->count) =
				(struct rule){ entry_text(entry, "value"), entry_text(entry, "value"),
					       entry_text(entry, "source"), entry_layer(entry) };
}

int relayed_port_check(const json_t *policy, const char *key, int port)
{
	const bool publishes = streq(key, "publish");
	auto_free char *denial = xformat("localhost:%d", port);
	auto_strings struct strings denied = { 0 };
	size_t others = 0;

	policy_values(policy, "deny", &denied);
	entries_foreach(entry, policy, publishes ? "host-port" : "publish") {
		if (jails_port(entry) != port || (publishes && strings_has(&denied, denial)))
			continue;

		int r = fail(-EADDRINUSE, "port %d in the jail cannot be both yours and the jail's own",
			     port);
		hint(publishes ? "'cowl deny localhost:%d' takes yours out"
			       : "'cowl publish --remove %d' ends its publishing",
		     port);
		return r;
	}
	entries_foreach(entry, policy, key)
		others += jails_port(entry) != port;
	return others < MOST_RELAYED_PORTS
		       ? 0
		       : fail(-E2BIG, "a session takes at most %d such ports", MOST_RELAYED_PORTS);
}

void relayed_port_remove(json_t *policy, const char *key, int port, enum layer last)
{
	json_t *entries = policy_entries(policy, key);

	for (size_t at = json_array_size(entries); at-- > 0;) {
		const json_t *entry = json_array_get(entries, at);

		if (jails_port(entry) == port && entry_layer(entry) <= last)
			json_array_remove(entries, at);
	}
}
