#include "gate/writes.h"

#include <fnmatch.h>

#include "gate/parse/graphql.h"
#include "lib/base/json.h"

#define PUSH_SUFFIX "/git-receive-pack"
#define LENGTH_DIGITS 4

static const struct {
	const char *method;
	const char *path;
	const char *meaning;
} known_writes[] = {
	{ "POST", "/repos/*/comments", "a comment" },
	{ "POST", "/repos/*/pulls/*/reviews", "a review" },
	{ "PUT", "/repos/*/pulls/*/merge", "the merge of a pull request" },
	{ "POST", "/repos/*/pulls", "a new pull request" },
	{ "POST", "/repos/*/issues", "a new issue" },
	{ "POST", "/repos/*/releases*", "a release" },
	{ "POST", "/repos/*/dispatches", "the start of a workflow" },
	{ "*", "/repos/*/contents/*", "a commit" },
	{ "POST", "/gists", "a new gist" },
	{ "POST", "/*/info/lfs/*", "an upload of large files" },
	{ "DELETE", "*", "a deletion" },
	{ "*", "*", "a change" },
};

/* A push starts with lines of "LENGTH OLD NEW REF", the first with a NUL and more behind it. */
static char *describe_push(const char *path, const struct buf *body)
{
	struct buf text = { 0 };
	const char *separator = " of ";

	buf_printf(&text, "a push to %.*s", (int)(strlen(path) - strlen(PUSH_SUFFIX)), path);
	for (size_t at = 0, length; at + LENGTH_DIGITS <= body->length; at += length) {
		auto_free char *digits = xstrndup(body->data + at, LENGTH_DIGITS);
		auto_strings struct strings words = { 0 };

		length = strtoul(digits, NULL, 16);
		if (length <= LENGTH_DIGITS || length > body->length - at)
			break;

		auto_free char *line = xstrndup(body->data + at + LENGTH_DIGITS, length - LENGTH_DIGITS);
		strings_split(&words, line, " \n");
		if (words.count != 3)
			continue;
		buf_printf(&text, "%s%s%s", separator,
			   words.items[1][strspn(words.items[1], "0")] ? "" : "the deletion of ",
			   after_prefix(words.items[2], "refs/heads/") ?: words.items[2]);
		separator = ", ";
	}
	return buf_take(&text);
}

static void describe_graphql(const struct buf *body, bool is_whole, struct forge_write *ret)
{
	auto_strings struct strings mutations = { 0 };
	struct buf text = { 0 };

	if (!is_whole || graphql_list_mutations(body->data, body->length, &mutations) < 0) {
		strings_add(&ret->paths, "/graphql");
		buf_puts(&text, "a GraphQL request that cowl cannot read");
	} else {
		strings_sort_unique(&mutations);
		strings_foreach(name, &mutations) {
			strings_push(&ret->paths, xformat("/graphql/%s", *name));
			buf_printf(&text, "%s%s", text.length ? ", " : "the mutation ", *name);
		}
	}
	ret->description = buf_take(&text);
}

/* Git tries a large push with an empty one first, and git-lfs asks for downloads with a POST. */
static bool only_reads(const char *path, const struct buf *body)
{
	auto_json json_t *batch = json_loadb(buf_text(body), body->length, JSON_REJECT_DUPLICATES, NULL);

	if (has_suffix(path, PUSH_SUFFIX))
		return body->length == LENGTH_DIGITS && streq(body->data, "0000");
	return fnmatch("/*/*/info/lfs/objects/batch", path, FNM_PATHNAME) == 0 &&
	       streq(json_get_string(batch, "operation") ?: "", "download");
}

void forge_write_describe(const char *method, const char *path, const struct buf *body, bool is_whole,
			  struct forge_write *ret)
{
	bool is_post = streq(method, "POST");
	size_t i = 0;

	if (is_post && streq(path, "/graphql")) {
		describe_graphql(body, is_whole, ret);
		return;
	}
	if (is_post && is_whole && only_reads(path, body))
		return;
	while (fnmatch(known_writes[i].method, method, 0) != 0 || fnmatch(known_writes[i].path, path, 0) != 0)
		i++;
	strings_add(&ret->paths, path);
	ret->description =
		has_suffix(path, PUSH_SUFFIX) ? describe_push(path, body) : xstrdup(known_writes[i].meaning);
}

void forge_write_free(struct forge_write *write)
{
	strings_free(&write->paths);
	free(take(write->description));
}
