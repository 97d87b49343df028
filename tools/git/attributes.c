#include "tools/git/attributes.h"

#include "tools/git/process.h"

static enum merge_rule rule_named(const struct repo *repo, const char *driver)
{
	auto_free char *key = xformat("merge.%s.driver", driver);

	if (repo_setting(repo, key) || streq(driver, "binary"))
		return MERGE_AS_BINARY;
	return streq(driver, "union") ? MERGE_AS_UNION : MERGE_AS_TEXT;
}

/* The value lasts until the next question to @server. */
static int value_of(struct repo *repo, struct git_server **server, const char *attribute, const char *name,
		    const char **ret)
{
	const struct git_call call = { WORDS("check-attr", "--stdin", attribute) };
	auto_free char *question = git_quote(name);
	const char *answer = "";
	int r = git_server_ask(repo, &call, server, question, &answer);

	/* The answer is "PATH: ATTRIBUTE: VALUE", and a value holds no space. */
	*ret = strrchr(answer, ' ') ? strrchr(answer, ' ') + 1 : answer;
	return r;
}

int merge_rule_of(struct repo *repo, const char *name)
{
	const char *value;

	int r = value_of(repo, &repo->merge_rules, "merge", name, &value);
	if (r < 0)
		return r;
	if (streq(value, "unset"))
		return MERGE_AS_BINARY;
	if (streq(value, "unspecified"))
		value = repo_setting(repo, "merge.default") ?: "text";
	return (int)rule_named(repo, value);
}

int is_marked_generated(struct repo *repo, const char *name)
{
	const char *value;

	int r = value_of(repo, &repo->generated_marks, "linguist-generated", name, &value);
	return r < 0 ? r : streq(value, "set") || streq(value, "true");
}
