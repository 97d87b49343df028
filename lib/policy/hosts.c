#include "lib/policy/hosts.h"

#include <sys/mman.h>

#include "lib/base/error.h"
#include "lib/base/io.h"
#include "lib/base/wire.h"
#include "lib/policy/host_presets.h"
#include "lib/policy/policy.h"

int hosts_check_rule(const char *text, bool deny)
{
	struct host_pattern pattern;

	if (*text == '@')
		return preset_check(text + 1);

	int r = host_pattern_parse(text, &pattern);
	if (r < 0 || deny)
		return r;
	if (pattern.wildcard && !*pattern.name) {
		error_describe(0, "'%s' would allow every host", text);
		hint("name the hosts, or use --net host to give up the gate");
		return -EINVAL;
	}
	return 0;
}

static int add_rule(struct hosts *hosts, const char *text, const char *entry, bool deny)
{
	struct host_pattern pattern;
	int r = host_pattern_parse(text, &pattern);

	if (r < 0)
		return r;
	*array_push(hosts->rules, hosts->count) = (struct host_rule){ pattern, deny, xstrdup(entry) };
	return 0;
}

static int add_entry(struct hosts *hosts, const char *entry, bool deny)
{
	auto_strings struct strings patterns = { 0 };
	int r = hosts_check_rule(entry, deny);

	if (r < 0)
		return r;
	if (*entry != '@')
		return add_rule(hosts, entry, entry, deny);

	r = preset_expand(entry + 1, &patterns);
	strings_sort_unique(&patterns);
	for (size_t i = 0; r >= 0 && i < patterns.count; i++)
		r = add_rule(hosts, patterns.items[i], entry, deny);
	return r;
}

int hosts_compile(const json_t *policy, struct hosts *ret)
{
	auto_hosts struct hosts hosts = { 0 };

	for (int deny = 0; deny <= 1; deny++) {
		auto_strings struct strings entries = { 0 };

		policy_values(policy, deny ? "deny" : "allow", &entries);
		strings_foreach(entry, &entries) {
			int r = add_entry(&hosts, *entry, deny);
			if (r < 0)
				return r;
		}
	}
	*ret = hosts;
	hosts = (struct hosts){ 0 };
	return 0;
}

void hosts_free(struct hosts *hosts)
{
	for (size_t i = 0; i < hosts->count; i++)
		free(hosts->rules[i].entry);
	free(hosts->rules);
	*hosts = (struct hosts){ 0 };
}

static struct host_verdict decide_port(const struct hosts *hosts, const char *name, int port)
{
	const struct host_rule *allowing = NULL;

	for (size_t i = 0; i < hosts->count; i++) {
		const struct host_rule *rule = &hosts->rules[i];
		bool by_default = rule->deny || port == 80 || port == 443;

		if (!(rule->pattern.port ? rule->pattern.port == port : by_default) ||
		    !host_pattern_covers(&rule->pattern, name))
			continue;
		if (rule->deny)
			return (struct host_verdict){ false, rule };
		if (!allowing || allowing->pattern.wildcard)
			allowing = rule;
	}
	return (struct host_verdict){ allowing != NULL, allowing };
}

struct host_verdict hosts_decide(const struct hosts *hosts, const char *name, int port)
{
	/* No rule names port 0, so for it this finds only a rule that denies all ports. */
	struct host_verdict verdict = decide_port(hosts, name, port);

	if (port || verdict.rule)
		return verdict;

	for (size_t i = 0; i < hosts->count && !verdict.allowed; i++) {
		const struct host_rule *rule = &hosts->rules[i];

		if (rule->deny || !host_pattern_covers(&rule->pattern, name))
			continue;
		verdict = decide_port(hosts, name, rule->pattern.port ?: 443);
		if (!verdict.allowed && !rule->pattern.port)
			verdict = decide_port(hosts, name, 80);
	}
	return verdict;
}

size_t hosts_count_allowed(const struct hosts *hosts)
{
	auto_strings struct strings names = { 0 };

	for (size_t i = 0; i < hosts->count; i++) {
		const struct host_pattern *pattern = &hosts->rules[i].pattern;
		auto_free char *name = xformat("%s%s", pattern->wildcard ? "*." : "", pattern->name);

		if (!hosts->rules[i].deny && hosts_decide(hosts, name, 0).allowed)
			strings_push(&names, take(name));
	}
	strings_sort_unique(&names);
	return names.count;
}

int hosts_pack(const struct hosts *hosts)
{
	auto_json json_t *list = json_array();

	for (size_t i = 0; i < hosts->count; i++) {
		const struct host_rule *rule = &hosts->rules[i];

		json_array_append_new(list,
				      json_pack("[s b i b s]", rule->pattern.name, rule->pattern.wildcard,
						rule->pattern.port, rule->deny, rule->entry));
	}

	auto_free char *text = json_dumps(list, JSON_COMPACT);
	auto_close int fd = or_errno(memfd_create("hosts", MFD_CLOEXEC));
	if (fd < 0 || !text)
		return fd < 0 ? fd : -ENOMEM;

	int r = pwrite_all(fd, text, strlen(text), 0);
	return r < 0 ? r : take_fd(&fd);
}

int hosts_unpack(int fd, struct hosts *ret)
{
	auto_buf struct buf text = { 0 };
	auto_hosts struct hosts hosts = { 0 };
	int r = read_all(fd, SIZE_MAX / 2, &text);

	if (r < 0)
		return r;

	auto_json json_t *list = json_loads(buf_text(&text), 0, NULL);
	if (!json_is_array(list))
		return -EBADMSG;

	for (size_t i = 0; i < json_array_size(list); i++) {
		const char *name, *entry;
		int wildcard, port, deny;

		if (json_unpack(json_array_get(list, i), "[s b i b s]", &name, &wildcard, &port, &deny,
				&entry))
			return -EBADMSG;

		struct host_rule *rule = array_push(hosts.rules, hosts.count);
		*rule = (struct host_rule){ { .wildcard = wildcard, .port = port }, deny, xstrdup(entry) };
		snprintf(rule->pattern.name, sizeof(rule->pattern.name), "%s", name);
	}
	*ret = hosts;
	hosts = (struct hosts){ 0 };
	return 0;
}

int hosts_announce(const struct session *session, const json_t *policy)
{
	auto_hosts struct hosts hosts = { 0 };
	int r = hosts_compile(policy, &hosts);

	if (r < 0)
		return r;

	auto_close int gate = wire_connect(session->dir_fd, SESSION_GATE);
	if (gate == -ENOENT || gate == -ECONNREFUSED)
		return 0;

	auto_close int rules = hosts_pack(&hosts);
	auto_json json_t *request = json_pack("{ss}", "op", "rules");
	r = gate < 0 ? gate : rules;
	if (r >= 0)
		r = wire_send(gate, request, &(struct wire_fds){ { rules }, 1 });
	if (r >= 0)
		r = wire_receive_reply(gate, NULL);
	/* A gate that hangs up has stopped, and lets nothing through. */
	if (r < 0 && r != -EPIPE && r != -ECONNRESET)
		return fail_errno(r, "cannot pass the new rules to the running session");
	return 0;
}
