#include "launcher/verbs/subject.h"

#include <ctype.h>

#include "lib/base/path.h"
#include "lib/policy/hosts.h"

bool word_is_path(const char *word)
{
	return *word == '/' || *word == '~' || streq(word, ".") || streq(word, "..") ||
	       after_prefix(word, "./") || after_prefix(word, "../");
}

bool word_is_variable(const char *word)
{
	const char *name = word + (*word == '$');
	bool has_lower = false;

	for (const char *at = name; *at; at++) {
		if (!isalnum((unsigned char)*at) && *at != '_')
			return false;
		has_lower |= !!islower((unsigned char)*at);
	}
	return *name && !isdigit((unsigned char)*name) && (name != word || !has_lower || strchr(name, '_'));
}

char *word_to_path(const struct project *project, const char *word)
{
	if (streq(word, "~") || after_prefix(word, "~/"))
		return path_absolute(project->home, word + 1 + strspn(word + 1, "/"));
	return path_absolute(project->cwd, word);
}

struct verdict decide_on_host(const struct paths *paths, const char *path)
{
	struct stat st;

	return paths_decide(paths, path, lstat(path, &st) == 0 ? st.st_mode : 0);
}

bool is_behind_own_folder(const json_t *policy, const char *path)
{
	static const char *const own[] = { "/tmp", "/var/tmp", "/run", "/dev", "/proc" };
	auto_strings struct strings roots = { 0 };
	bool behind = false;

	for (size_t i = 0; i < countof(own); i++)
		behind |= !!path_below(path, own[i]);
	policy_roots(policy, &roots);
	strings_foreach(root, &roots)
		behind &= !path_below(path, *root);
	return behind;
}

/* The first verdict that does not allow, or else the last. */
static struct host_verdict decide_each_method(const struct hosts *hosts, const char *name, int port,
					      const struct host_rule *asked)
{
	const struct url_path top = { "/", "/" };
	auto_strings struct strings methods = { 0 };
	struct host_verdict verdict = { true };

	strings_split(&methods, asked->methods, ",");
	for (size_t i = 0; verdict.allowed && i < methods.count; i++)
		verdict = hosts_decide_request(hosts, name, port, methods.items[i],
					       asked->path.strict ? &asked->path : &top);
	return verdict;
}

int host_answer_find(const json_t *policy, const char *word, struct host_answer *ret)
{
	auto_hosts struct hosts hosts = { 0 };
	auto_host_rule struct host_rule asked = { 0 };
	int r = host_rule_parse(word, &asked);

	if (r == 0)
		r = hosts_compile(policy, false, &hosts);
	if (r < 0)
		return r;

	/* For a wildcard, any name below it will do. */
	auto_free char *name = xformat("%s%s", asked.pattern.wildcard ? "-." : "", asked.pattern.name);
	struct host_verdict verdict = hosts_decide(&hosts, name, asked.pattern.port);
	int port = asked.pattern.port
			   ?: verdict.rule && verdict.rule->pattern.port ? verdict.rule->pattern.port
									 : 443;
	if (verdict.allowed && asked.methods)
		verdict = decide_each_method(&hosts, name, port, &asked);
	*ret = (struct host_answer){
		.allowed = verdict.allowed,
		.only_some = verdict.allowed && !asked.methods && hosts_judge_requests(&hosts, name, port),
		.is_asked = verdict.rule && !verdict.allowed && verdict.rule->effect == EFFECT_ASK
	};
	if (!verdict.rule)
		return 0;
	policy_rules(policy, verdict.rule->effect == EFFECT_DENY ? "deny" : "allow", &ret->rules);
	for (size_t i = 0; !ret->rule && i < ret->rules.count; i++)
		if (streq(ret->rules.items[i].value, verdict.rule->entry))
			ret->rule = &ret->rules.items[i];
	return 0;
}

void host_answer_free(struct host_answer *answer)
{
	rules_free(&answer->rules);
}
