#include "lib/policy/hosts.h"

#include "lib/base/error.h"
#include "lib/policy/host_presets.h"
#include "lib/policy/policy.h"

int hosts_check_rule(const char *text, bool deny)
{
	auto_host_rule struct host_rule rule = { 0 };

	if (*text == '@')
		return preset_check(text + 1);

	int r = host_rule_parse(text, &rule);
	if (r < 0 || deny)
		return r;
	if (rule.pattern.wildcard && !*rule.pattern.name) {
		error_describe(0, "'%s' would allow every host", text);
		hint("name the hosts, or use --net host to give up the gate");
		return -EINVAL;
	}
	return 0;
}

int hosts_add(struct hosts *hosts, const char *text, enum rule_effect effect, const char *entry)
{
	struct host_rule rule = { .effect = effect, .text = xstrdup(text), .entry = xstrdup(entry) };
	int r = host_rule_parse(text, &rule);

	if (r < 0)
		host_rule_free(&rule);
	else
		*array_push(hosts->rules, hosts->count) = rule;
	return r;
}

int hosts_compile(const json_t *policy, bool for_gate, struct hosts *ret)
{
	auto_hosts struct hosts hosts = { .logins = for_gate ? json_array() : NULL };
	auto_free char *project = json_exact_value(json_object_get(policy, "project"));
	auto_free char *home = json_exact_value(json_object_get(policy, "home"));
	const char *untrusted =
		project && home ? project_untrusted_folder(&(struct project){ .root = project, .home = home })
				: NULL;

	for (int deny = 0; deny <= 1; deny++) {
		auto_strings struct strings entries = { 0 };

		policy_values(policy, deny ? "deny" : "allow", &entries);
		strings_foreach(entry, &entries) {
			int r = hosts_check_rule(*entry, deny);

			if (r == 0)
				r = **entry == '@' ? preset_expand(*entry, deny, untrusted, &hosts)
						   : hosts_add(&hosts, *entry,
							       deny ? EFFECT_DENY : EFFECT_ALLOW, *entry);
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
		host_rule_free(&hosts->rules[i]);
	free(hosts->rules);
	json_decref(hosts->logins);
	*hosts = (struct hosts){ 0 };
}

static bool covers(const struct host_rule *rule, const char *name, int port)
{
	bool by_default = rule->effect == EFFECT_DENY || port == 80 || port == 443;

	return (rule->pattern.port ? rule->pattern.port == port : by_default) &&
	       host_pattern_covers(&rule->pattern, name);
}

static struct host_verdict decide_port(const struct hosts *hosts, const char *name, int port)
{
	const struct host_rule *allowing = NULL;

	for (const struct host_rule *rule = hosts->rules; rule && rule < hosts->rules + hosts->count;
	     rule++) {
		if (!covers(rule, name, port))
			continue;
		if (rule->effect == EFFECT_DENY && !rule->methods)
			return (struct host_verdict){ false, rule };
		if (rule->effect != EFFECT_DENY && (!allowing || allowing->pattern.wildcard))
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

		if (rule->effect == EFFECT_DENY || !host_pattern_covers(&rule->pattern, name))
			continue;
		verdict = decide_port(hosts, name, rule->pattern.port ?: 443);
		if (!verdict.allowed && !rule->pattern.port)
			verdict = decide_port(hosts, name, 80);
	}
	return verdict;
}

bool hosts_judge_requests(const struct hosts *hosts, const char *name, int port)
{
	bool allows_some = false, allows_all = false;

	for (const struct host_rule *rule = hosts->rules; rule && rule < hosts->rules + hosts->count;
	     rule++) {
		if (!covers(rule, name, port))
			continue;
		if (rule->effect == EFFECT_DENY && rule->methods)
			return true;
		allows_some |= rule->methods != NULL;
		allows_all |= rule->methods == NULL;
	}
	return allows_some && !allows_all;
}

bool hosts_need_authority(const struct hosts *hosts)
{
	for (size_t i = 0; i < hosts->count; i++)
		if (hosts->rules[i].methods)
			return true;
	return json_array_size(hosts->logins);
}

static bool covers_request(const struct host_rule *rule, const char *method, const struct url_path *path)
{
	if (!rule->methods || !method)
		return !rule->methods;

	/* No rule can name an unknown method, so one that denies POST denies those too. */
	auto_free char *listed =
		xformat(",%s,", rule->effect != EFFECT_DENY || method_is_known(method) ? method : "POST");
	if (!streq(rule->methods, ANY_METHOD) && !strstr(rule->methods, listed))
		return false;
	return !rule->path.strict ||
	       (rule->effect == EFFECT_DENY ? url_path_may_match : url_path_must_match)(&rule->path, path);
}

/* Of two rules that cover a request, the one that lets more through decides. */
static int breadth(const struct host_rule *rule)
{
	if (!rule || rule->effect == EFFECT_ASK)
		return rule ? 1 : 0;
	return !rule->methods ? 4 : streq(rule->methods, ANY_METHOD) ? 3 : 2;
}

struct host_verdict hosts_decide_request(const struct hosts *hosts, const char *name, int port,
					 const char *method, const struct url_path *path)
{
	const struct host_rule *broadest = NULL;

	for (const struct host_rule *rule = hosts->rules; rule && rule < hosts->rules + hosts->count;
	     rule++) {
		if (!covers(rule, name, port) || !covers_request(rule, method, path))
			continue;
		if (rule->effect == EFFECT_DENY)
			return (struct host_verdict){ false, rule };
		if (breadth(rule) > breadth(broadest))
			broadest = rule;
	}
	return (struct host_verdict){ broadest && broadest->effect != EFFECT_ASK, broadest };
}
