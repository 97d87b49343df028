/* Host names, and the patterns that rules are written in. */
#include <arpa/inet.h>
#include <ctype.h>

#include "lib/base/buf.h"
#include "lib/base/error.h"
#include "lib/policy/hosts.h"

#define LONGEST_LABEL 63
#define KNOWN_METHODS                                                                                        \
	",GET,HEAD,POST,PUT,PATCH,DELETE,OPTIONS,TRACE,QUERY,PROPFIND,PROPPATCH,MKCOL,COPY,MOVE,LOCK,"       \
	"UNLOCK,"                                                                                            \
	"REPORT,SEARCH,PURGE,"

bool host_normalize(const char *text, size_t length, char ret[HOST_NAME_SIZE])
{
	size_t label = 0;

	if (length > 0 && text[length - 1] == '.')
		length--;
	if (length >= HOST_NAME_SIZE)
		return false;

	for (size_t i = 0; i < length; i++) {
		unsigned char c = text[i];

		if (c == '.' && label > 0)
			label = 0;
		else if (c >= 0x80 || !(isalnum(c) || c == '-' || c == '_') || ++label > LONGEST_LABEL)
			return false;
		ret[i] = tolower(c);
	}
	ret[length] = '\0';
	return label > 0;
}

bool host_is_address(const char *name)
{
	struct in_addr address;

	return inet_pton(AF_INET, name, &address) == 1;
}

bool host_is_local(const char *name)
{
	return streq(name, "localhost") || has_suffix(name, ".localhost") ||
	       (host_is_address(name) && after_prefix(name, "127."));
}

int port_parse(const char *text, size_t length)
{
	int port = 0;

	for (size_t i = 0; i < length; i++) {
		if (!isdigit((unsigned char)text[i]) || (port = port * 10 + text[i] - '0') > UINT16_MAX)
			return -EINVAL;
	}
	return port > 0 ? port : -EINVAL;
}

int host_pattern_parse(const char *text, struct host_pattern *ret)
{
	struct host_pattern pattern = { 0 };
	const char *colon = strchrnul(text, ':');
	const char *name = after_prefix(text, "*.") ?: text;

	if (strchr(text, '/')) {
		error_describe(0, "'%s' is not a host name", text);
		hint("write example.org or example.org:8080; a path needs methods, as in 'GET "
		     "example.org/docs/*'");
		return -EINVAL;
	}
	if (*colon && strchr(colon + 1, ':'))
		return fail(-EINVAL, "'%s' is not a host name; an IPv6 server is reached by its name", text);
	if (*colon && (pattern.port = port_parse(colon + 1, strlen(colon + 1))) < 0)
		return fail(-EINVAL, "the port in '%s' is not a number from 1 to 65535", text);

	bool everything = *text == '*' && colon == text + 1;
	pattern.wildcard = everything || name != text;
	if (!everything && !host_normalize(name, colon - name, pattern.name)) {
		error_describe(0, "'%s' is not a host name", text);
		hint("write example.org, *.example.org for its subdomains, or example.org:8080");
		return -EINVAL;
	}
	*ret = pattern;
	return 0;
}

bool host_pattern_covers(const struct host_pattern *pattern, const char *name)
{
	size_t length = strlen(name);
	size_t tail = strlen(pattern->name);

	if (!pattern->wildcard)
		return streq(pattern->name, name);
	if (tail == 0)
		return true;
	return length > tail && name[length - tail - 1] == '.' && has_suffix(name, pattern->name) &&
	       !host_is_address(name);
}

bool method_is_known(const char *method)
{
	auto_free char *listed = xformat(",%s,", method);

	return !strchr(method, ',') && strstr(KNOWN_METHODS, listed);
}

/* Reads "GET,HEAD" as people type it. */
static int read_methods(const char *text, size_t length, char **ret)
{
	auto_free char *typed = xstrndup(text, length);
	auto_strings struct strings names = { 0 };
	auto_buf struct buf list = { 0 };

	for (char *at = typed; *at; at++)
		*at = (char)toupper((unsigned char)*at);
	strings_split(&names, typed, ", \t");
	strings_foreach(name, &names) {
		/* A misspelt method would match nothing, and so deny nothing. */
		if (!streq(*name, "*") && !method_is_known(*name)) {
			error_describe(0, "'%s' in '%s' is not an HTTP method", *name, text);
			hint("write METHODS HOST[:PORT][/GLOB], as in 'GET,HEAD example.org/docs/*'; * is "
			     "any method");
			return -EINVAL;
		}
		buf_printf(&list, ",%s", *name);
	}
	*ret = strings_has(&names, "*") ? xstrdup(ANY_METHOD) : xformat("%s,", buf_text(&list));
	return names.count ? 0 : fail(-EINVAL, "'%s' names no method before its host", text);
}

int host_rule_parse(const char *text, struct host_rule *ret)
{
	const char *start = text + strcspn(text, "/");
	const char *slash = start;

	while (start > text && !isblank((unsigned char)start[-1]))
		start--;
	if (start == text)
		return host_pattern_parse(text, &ret->pattern);

	auto_free char *host = xstrndup(start, slash - start);
	if (has_suffix(host, ":"))
		return fail(-EINVAL, "leave the scheme out of '%s': a rule holds for http and https alike",
			    text);

	int r = read_methods(text, start - text, &ret->methods) ?: host_pattern_parse(host, &ret->pattern);
	if (r < 0 || !*slash)
		return r;
	if (strchr(slash, '?'))
		return fail(-EINVAL,
			    "a rule cannot match a query, and only * is a wildcard: take the '?' out of '%s'",
			    text);
	return url_path_read(slash, true, &ret->path) < 0
		       ? fail(-EINVAL, "servers read the path in '%s' in different ways", text)
		       : 0;
}

bool is_request_rule(const char *text)
{
	auto_host_rule struct host_rule rule = { 0 };
	bool is_rule = host_rule_parse(text, &rule) == 0 && rule.methods;

	error_clear();
	return is_rule;
}

char *request_rule_text(const char *method, const char *host, int port, const char *path)
{
	auto_url_path struct url_path spelled = { 0 };
	auto_free char *suffix = xformat(":%d", port);
	char name[HOST_NAME_SIZE];

	if (!method_is_known(method) || !host_normalize(host, strlen(host), name) ||
	    url_path_read(path, false, &spelled) < 0)
		return NULL;
	return xformat("%s %s%s%s", method, name, port == 80 || port == 443 ? "" : suffix, spelled.strict);
}

char *refused_request_rule(const char *host, int port, const char *rule, const char *detail)
{
	const char *space = detail ? strchr(detail, ' ') : NULL;
	auto_free char *method = space ? xstrndup(detail, space - detail) : NULL;

	if (!method || !rule || !(streq(rule, RULE_REQUEST_NOT_ALLOWED) || streq(rule, RULE_NO_CONSENT)))
		return NULL;
	return request_rule_text(method, host, port, space + 1);
}

void host_rule_free(struct host_rule *rule)
{
	free(take(rule->methods));
	url_path_free(&rule->path);
	free(take(rule->text));
	free(take(rule->entry));
}

int url_parse(const char *text, struct url *ret)
{
	const char *separator = strstr(text, "://");
	size_t scheme_length = separator ? (size_t)(separator - text) : 0;
	const char *authority = separator ? separator + 3 : text;
	/* Browsers end the host at a backslash too. */
	const char *end = authority + strcspn(authority, "/?#\\");
	const char *at = memrchr(authority, '@', end - authority);
	const char *host = at ? at + 1 : authority;
	const char *colon = memchr(host, ':', end - host);
	struct url url = { .login = authority, .login_length = at ? at - authority : 0, .rest = end };

	if (scheme_length >= sizeof(url.scheme) || !host_normalize(host, (colon ?: end) - host, url.host))
		return -EINVAL;
	if (colon && (url.port = port_parse(colon + 1, end - colon - 1)) < 0)
		return -EINVAL;
	for (size_t i = 0; i < scheme_length; i++)
		url.scheme[i] = tolower((unsigned char)text[i]);
	*ret = url;
	return 0;
}
