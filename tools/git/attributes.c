#include "tools/git/attributes.h"

#include "tools/git/process.h"

static enum merge_rule rule_named(const struct repo *repo, const char *driver)
{
	auto_free char *key = xformat("merge.%s.driver", driver);

	if (repo_setting(repo, key) || streq(driver, "binary"))
		return MERGE_AS_BINARY;
	return streq(driver, "union") ? MERGE_AS_UNION : MERGE_AS_TEXT;
}

int merge_rule_of(struct repo *repo, const char *name)
{
	const struct git_call call = { WORDS("check-attr", "--stdin", "merge") };
	auto_free char *question = git_quote(name);
	const char *answer = "";
	int r = repo->merge_rules ? 0 : git_server_start(repo, &call, &repo->merge_rules);

	if (r == 0)
		r = git_server_ask(repo->merge_rules, question, &answer);
	if (r < 0)
		return r;

	/* The answer is "PATH: merge: VALUE", and a value holds no space. */
	const char *value = strrchr(answer, ' ') ? strrchr(answer, ' ') + 1 : answer;
	if (streq(value, "unset"))
		return MERGE_AS_BINARY;
	if (streq(value, "unspecified"))
		value = repo_setting(repo, "merge.default") ?: "text";
	return (int)rule_named(repo, value);
}
