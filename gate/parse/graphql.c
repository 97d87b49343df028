#include "gate/parse/graphql.h"

#include "lib/base/json.h"

#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"

struct graphql_scan {
	int braces;
	int parentheses;
	/* A definition has begun, and whether it changes something. */
	bool in_definition;
	bool mutates;
	char previous;
};

/* Returns what follows the string at @at, or NULL. Lexers differ on escapes in block strings, and on line
 * breaks in others. */
static const char *skip_string(const char *at)
{
	if (after_prefix(at, "\"\"\"")) {
		const char *end = strstr(at + 3, "\"\"\"");

		return end && end[3] != '"' && !memchr(at, '\\', end - at) ? end + 3 : NULL;
	}
	for (at++; *at && !strchr("\"\r\n", *at); at++)
		if (*at == '\\' && at[1] && !strchr("\r\n", at[1]))
			at++;
	return *at == '"' ? at + 1 : NULL;
}

static int take_name(struct graphql_scan *scan, const char *at, size_t length, struct strings *out)
{
	auto_free char *name = xstrndup(at, length);

	if (!scan->in_definition) {
		scan->in_definition = true;
		scan->mutates = streq(name, "mutation") || streq(name, "subscription");
		return scan->mutates || streq(name, "query") || streq(name, "fragment") ? 0 : -EBADMSG;
	}
	if (!scan->mutates || scan->braces != 1 || scan->parentheses || scan->previous == '@')
		return 0;
	/* The name before a colon was only an alias. */
	if (scan->previous == ':' && out->count) {
		free(out->items[out->count - 1]);
		out->items[out->count - 1] = take(name);
	} else {
		strings_push(out, take(name));
	}
	return 0;
}

static int take_sign(struct graphql_scan *scan, char sign)
{
	/* A fragment would hide which mutations there are. */
	if (!strchr("!$&().:=@[]{|}+-", sign) ||
	    (sign == '.' && scan->mutates && scan->braces == 1 && !scan->parentheses) ||
	    (!scan->in_definition && sign != '{'))
		return -EBADMSG;
	scan->in_definition = true;
	scan->parentheses += (sign == '(') - (sign == ')');
	if (!scan->parentheses)
		scan->braces += (sign == '{') - (sign == '}');
	if (sign == '}' && !scan->braces && !scan->parentheses)
		*scan = (struct graphql_scan){ 0 };
	return scan->braces < 0 || scan->parentheses < 0 ? -EBADMSG : 0;
}

static int scan_document(const char *at, struct strings *out)
{
	struct graphql_scan scan = { 0 };
	int r = 0;

	while (r == 0 && at && *(at += strspn(at, " \t\r\n,"))) {
		size_t length = strspn(at, NAME_CHARACTERS);

		/* Lexers also differ on whether a lone CR ends a comment. */
		if (*at == '#') {
			at += strcspn(at, "\r\n");
			r = *at == '\r' && at[1] != '\n' ? -EBADMSG : 0;
			continue;
		}
		char first = *at;
		if (first == '"')
			at = scan.parentheses ? skip_string(at) : NULL;
		else if (length)
			r = take_name(&scan, (at += length) - length, length, out);
		else
			r = take_sign(&scan, *at++);
		scan.previous = first;
	}
	return r < 0 || !at || scan.in_definition ? -EBADMSG : 0;
}

int graphql_list_mutations(const char *body, size_t length, struct strings *out)
{
	auto_json json_t *request = json_loadb(length ? body : "", length, JSON_REJECT_DUPLICATES, NULL);
	const char *document = json_get_string(request, "query");
	const char *key;
	json_t *value;

	/* Another key might name a stored operation. */
	json_object_foreach(request, key, value)
		if (!streq(key, "query") && !streq(key, "variables") && !streq(key, "operationName"))
			return -EBADMSG;
	return document ? scan_document(document, out) : -EBADMSG;
}
