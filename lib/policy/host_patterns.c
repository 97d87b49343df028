/* Host names, and the patterns that rules are written in. */
#include <arpa/inet.h>
#include <ctype.h>

#include "lib/base/error.h"
#include "lib/policy/hosts.h"

#define LONGEST_LABEL 63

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
		hint("leave out the scheme and the path, as in example.org or example.org:8080");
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

char *url_decode(const char *text, size_t length)
{
	char *decoded = xalloc(length + 1);

	for (size_t in = 0, out = 0; in < length; in++, out++) {
		decoded[out] = text[in];
		if (text[in] == '%' && in + 2 < length && isxdigit((unsigned char)text[in + 1]) &&
		    isxdigit((unsigned char)text[in + 2])) {
			decoded[out] = strtol((char[]){ text[in + 1], text[in + 2], '\0' }, NULL, 16);
			in += 2;
		}
	}
	return decoded;
}
