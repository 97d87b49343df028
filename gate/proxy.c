#include "gate/proxy.h"

#include <arpa/inet.h>

#include "lib/base/base64.h"

static const char *first_set(const char *lower, const char *upper)
{
	const char *value = getenv(lower);

	if (!value || !*value)
		value = getenv(upper);
	return value && *value ? value : NULL;
}

static struct proxy load_proxy(const char *lower, const char *upper)
{
	static const struct {
		const char *scheme;
		struct proxy proxy;
	} schemes[] = {
		{ "", { PROXY_HTTP, .port = 80 } },           { "http", { PROXY_HTTP, .port = 80 } },
		{ "https", { PROXY_HTTPS, .port = 443 } },    { "socks5", { PROXY_SOCKS, .port = 1080 } },
		{ "socks5h", { PROXY_SOCKS, .port = 1080 } },
	};
	const char *text = first_set(lower, upper) ?: first_set("all_proxy", "ALL_PROXY");
	struct proxy proxy = { text ? PROXY_UNUSABLE : PROXY_NONE };
	struct url url;

	if (!text || url_parse(text, &url) < 0)
		return proxy;
	for (size_t i = 0; i < countof(schemes); i++)
		if (streq(url.scheme, schemes[i].scheme))
			proxy = schemes[i].proxy;

	auto_free char *login = url_decode(url.login, url.login_length);
	memcpy(proxy.host, url.host, sizeof(proxy.host));
	proxy.port = url.port ?: proxy.port;
	proxy.login = xformat("%s%s", login, !*login || strchr(login, ':') ? "" : ":");
	proxy.authorization = *login ? basic_authorization(proxy.login) : xstrdup("");
	return proxy;
}

void proxies_load(struct proxies *ret)
{
	*ret = (struct proxies){ load_proxy("http_proxy", "HTTP_PROXY"),
				 load_proxy("https_proxy", "HTTPS_PROXY") };
	strings_split(&ret->exceptions, first_set("no_proxy", "NO_PROXY") ?: "", ", ");
}

static bool range_holds(const char *range, const char *slash, const char *host)
{
	auto_free char *start = xstrndup(range, slash - range);
	int bits = port_parse(slash + 1, strlen(slash + 1));
	struct in_addr network, address;

	return bits > 0 && bits <= 32 && inet_pton(AF_INET, start, &network) == 1 &&
	       inet_pton(AF_INET, host, &address) == 1 &&
	       ntohl(network.s_addr ^ address.s_addr) >> (32 - bits) == 0;
}

/* With or without a leading dot, an entry covers the name and its subdomains. */
static bool is_excepted(const char *entry, const char *host, int port)
{
	struct host_pattern pattern;

	if (strchr(entry, '/'))
		return range_holds(entry, strchr(entry, '/'), host);
	if (host_pattern_parse(after_prefix(entry, ".") ?: entry, &pattern) < 0 ||
	    (pattern.port && pattern.port != port))
		return false;
	pattern.wildcard = true;
	return streq(pattern.name, host) || host_pattern_covers(&pattern, host);
}

const struct proxy *proxies_choose(const struct proxies *proxies, const char *host, int port, bool is_http)
{
	const struct proxy *proxy = is_http ? &proxies->plain : &proxies->tunnel;

	if (proxy->kind == PROXY_NONE)
		return NULL;
	strings_foreach(entry, &proxies->exceptions) {
		if (is_excepted(*entry, host, port))
			return NULL;
	}
	return proxy;
}

bool proxy_takes_requests(const struct proxy *proxy, bool is_http)
{
	return is_http && proxy->kind != PROXY_SOCKS;
}
