#include "gate/redirects.h"

#include "gate/names.h"
#include "gate/server.h"
#include "lib/base/error.h"

/* Each request is compared with every rule. */
#define MOST_REDIRECTS 512

static void drop_oldest_if_full(struct hosts *hosts)
{
	struct host_rule *oldest = NULL;
	size_t count = 0;

	for (struct host_rule *rule = hosts->rules + hosts->count; rule-- > hosts->rules;)
		if (rule->effect == EFFECT_REDIRECTED) {
			oldest = rule;
			count++;
		}
	if (count < MOST_REDIRECTS)
		return;
	host_rule_free(oldest);
	memmove(oldest, oldest + 1, (hosts->rules + --hosts->count - oldest) * sizeof(*oldest));
}

void redirects_note(const char *host, const struct http_request *request, const struct http_head *answer)
{
	auto_url_path struct url_path path = { 0 };
	const char *location;
	struct url url;

	if (http_status(answer) / 100 != 3 || http_find_field(answer, "Location", &location) < 0 ||
	    !location || !after_prefix(location, "http") || url_parse(location, &url) < 0 ||
	    host_is_local(url.host) || url_path_read(url.rest, false, &path) < 0)
		return;

	int port = url.port ?: streq(url.scheme, "http") ? 80 : 443;
	bool is_new_host = !hosts_decide(&server.rules, url.host, port).rule;
	/* A server that sends the client wherever the request says has not chosen that host itself. */
	if (strcasestr(request->decoded_resource, url.host) ||
	    hosts_decide_request(&server.rules, url.host, port, "GET", &path).rule)
		return;

	auto_free char *text = xformat("GET,HEAD %s:%d%s", url.host, port, path.strict);
	auto_free char *entry = xformat("a redirect from %s", host);
	drop_oldest_if_full(&server.rules);
	if (hosts_add(&server.rules, text, EFFECT_REDIRECTED, entry) < 0)
		error_clear();
	if (is_new_host)
		names_follow_rules();
}

void redirects_keep(const struct hosts *old, struct hosts *rules)
{
	for (const struct host_rule *rule = old->rules; rule && rule < old->rules + old->count; rule++)
		if (rule->effect == EFFECT_REDIRECTED)
			hosts_add(rules, rule->text, rule->effect, rule->entry);
}
