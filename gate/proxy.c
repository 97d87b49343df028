#include "gate/proxy.h"

#include <arpa/inet.h>

#include "gate/secrets.h"

static const char *first_set(const char *lower, const char *upper)
{
	const char *value = getenv(lower);

	if (!value || !*value)
		value = getenv(upper);
	return value && *value ? value : NULL;
}

static struct proxy load_proxy(const char *lower, const char *upper)
{
	const char *text = first_set(lower, upper) ?: first_set("all_proxy", "ALL_PROXY");
	struct proxy proxy = { 0 };
	struct buf header = { 0 };
	struct url url;

	if (!text)
		return proxy;
	if (url_parse(text, &url) < 0 || (*url.scheme && !streq(url.scheme, "http")))
		return (struct proxy){ .unusable = true };

	if (url.login_length) {
		auto_free char *login = url_decode(url.login, url.login_length);
		auto_free char *complete = xformat("%s%s", login, strchr(login, ':') ? "" : ":");

		basic_encode(complete, &header);
	}
	memcpy(proxy.host, url.host, sizeof(proxy.host));
	proxy.port = url.port ?: 80;
	proxy.login = buf_take(&header);
	return proxy;
}

void proxies_load(struct proxies *ret)
{
	*ret = (struct proxies){ load_proxy("http_proxy", "HTTP_PROXY"),
				 load_proxy("https_proxy", "HTTPS_PROXY") };
	strings_split(&ret->exceptions, first_set("no_proxy", "NO_PROXY") ?: "", ", ");
}

void proxies_free(struct proxies *proxies)
{
	free(proxies->plain.login);
	free(proxies->tunnel.login);
	strings_free(&proxies->exceptions);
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

const struct proxy *proxies_choose(const struct proxies *proxies, const char *host, int port)
{
	const struct proxy *proxy = port == 80 ? &proxies->plain : &proxies->tunnel;

	if (!*proxy->host && !proxy->unusable)
		return NULL;
	strings_foreach(entry, &proxies->exceptions) {
		if (is_excepted(*entry, host, port))
			return NULL;
	}
	return proxy;
}
