/* Turns the network's lists of an srt file into cowl's rules, for srt.c. */
#include "lib/policy/glob.h"
#include "lib/policy/srt.h"

#define READS "GET,HEAD"
/* Every other method that the gate lets pass. */
#define WRITES                                                                                               \
	"POST,PUT,PATCH,DELETE,OPTIONS,TRACE,QUERY,PROPFIND,PROPPATCH,MKCOL,COPY,MOVE,LOCK,UNLOCK,REPORT,"   \
	"SEARCH,PURGE"

/* An srt rule without a port is for every port. The gate listens port by port, so it gets the usual ones. */
static const int further_ports[] = { 22, 8080, 8443 };

/* What the layers below may not add to the file. */
static const char *const loosening_keys[] = { "allow", "host-port", "publish",        "socket",
					      "gpu",   "ssh-agent", "login-callback", "login-ports" };

/* @methods and @path are "" for a rule on whole connections. */
static int allow_on_usual_ports(struct srt_reading *reading, const char *methods, const char *host,
				const char *path)
{
	int r = 0;

	for (size_t i = 0; r == 0 && i <= (strchr(host, ':') ? 0 : countof(further_ports)); i++) {
		auto_free char *port = i ? xformat(":%d", further_ports[i - 1]) : xstrdup("");
		auto_free char *rule = xformat("%s%s%s%s%s", methods, *methods ? " " : "", host, port, path);

		r = srt_add_rule(reading, "allow", rule);
	}
	return r;
}

static bool is_local(const char *host)
{
	auto_free char *name = xstrndup(host, strcspn(host, ":"));

	return streq(name, "localhost") || streq(name, "127.0.0.1");
}

static int add_host(struct srt_reading *reading, const char *key, const char *host, bool deny)
{
	const char *colon = strchr(host, ':');

	if (!deny && is_local(host) && colon)
		return srt_add_rule(reading, "host-port", colon + 1);
	if (*host == '[' || (!deny && is_local(host))) {
		srt_warn(reading, key, host, "it stays closed; --host-port opens a port of localhost");
		return 0;
	}
	if (strchr("@$", *host) || strchr(host, ' '))
		return fail(-EINVAL, "'%s' is no domain", host);
	return deny ? srt_add_rule(reading, "deny", host) : allow_on_usual_ports(reading, "", host, "");
}

/* Adds the HOST[/PATH] texts of an item of a list of requests. */
static void add_places(const json_t *item, struct strings *out)
{
	const json_t *places = json_is_object(item) ? json_object_get(item, "path") : item;

	if (json_string_length(places))
		strings_add(out, json_string_value(places));
	array_foreach(place, places)
		if (json_string_length(place))
			strings_add(out, json_string_value(place));
}

static bool overlap(const char *first, const char *second)
{
	auto_free char *a = glob_fold(first, strcspn(first, ":/"));
	auto_free char *b = glob_fold(second, strcspn(second, ":/"));

	return glob_match_text(a, b, strlen(b)) || glob_match_text(b, a, strlen(a));
}

/* A host that allowRead or allowWrite names gets only what those lists cover, whatever allowedDomains says.
 */
static bool is_narrowed(const struct srt_reading *reading, const char *domain)
{
	const json_t *network = json_object_get(reading->document->object, "network");
	auto_strings struct strings places = { 0 };

	array_foreach(item, json_object_get(network, "allowRead"))
		add_places(item, &places);
	array_foreach(item, json_object_get(network, "allowWrite"))
		if (!json_is_string(item) || strchr(json_string_value(item), '/'))
			add_places(item, &places);
	strings_foreach(place, &places)
		if (overlap(*place, domain))
			return true;
	return false;
}

int srt_add_domain(struct srt_reading *reading, const char *key, const json_t *item)
{
	const char *domain = json_string_value(item);
	const bool deny = streq(key, "deniedDomains");

	if (!domain || !*domain)
		return fail(-EINVAL, "'%s' takes a list of strings, none of them empty", key);
	if (deny || !is_narrowed(reading, domain))
		return add_host(reading, key, domain, deny);
	if (*domain == '*')
		srt_warn(reading, key, domain,
			 "only what 'allowRead' and 'allowWrite' name of it is allowed");
	return 0;
}

/* cowl's star spans slashes and srt's does not, so only a path and all below it can be allowed. */
static int allow_requests(struct srt_reading *reading, const char *key, const char *place)
{
	const char *methods = streq(key, "allowRead") ? READS : "*";
	const char *slash = strchrnul(place, '/');
	auto_free char *host = xstrndup(place, slash - place);
	const bool only_below = has_suffix(slash, "/**");
	auto_free char *path = xstrndup(slash, strlen(slash) - (only_below ? 3 : has_suffix(slash, "/")));
	auto_free char *below = xformat("%s/*", path);

	if (!*path && *methods == '*')
		return add_host(reading, key, host, false);
	if (strpbrk(path, "*?[") || *host == '[' || is_local(host)) {
		srt_warn(reading, key, place, "it is not allowed");
		return 0;
	}

	int r = allow_on_usual_ports(reading, methods, host, *path ? below : "");
	return r < 0 || !*path || only_below ? r : allow_on_usual_ports(reading, methods, host, path);
}

/* cowl's wildcard is a whole first label, so "*-upload.example.org" becomes all of that domain. */
static char *widen_host(const char *host)
{
	const char *star = strrchr(host, '*');

	return star ? xformat("*%s", star + strcspn(star, ".:")) : xstrdup(host);
}

/* Each wildcard becomes a star, which matches at least as much. */
static char *widen_path(const char *path)
{
	struct buf wide = { 0 };

	for (const char *at = path; *at; at++) {
		const char *class_end = *at == '[' ? strchr(at, ']') : NULL;

		if (!class_end && *at != '*' && *at != '?')
			buf_putc(&wide, *at);
		else if (!has_suffix(buf_text(&wide), "*"))
			buf_putc(&wide, '*');
		at = class_end ?: after_prefix(at, "**/") ? at + 2 : at;
	}
	if (has_suffix(buf_text(&wide), "/"))
		buf_resize(&wide, wide.length - 1);
	return buf_take(&wide);
}

static int deny_requests(struct srt_reading *reading, const char *key, const char *place)
{
	const char *methods = has_suffix(key, "Read") ? "*" : WRITES;
	const char *slash = strchrnul(place, '/');
	auto_free char *written_host = xstrndup(place, slash - place);
	auto_free char *host = widen_host(written_host);
	auto_free char *path = widen_path(slash);

	/* The gate does not read what passes a relayed port of localhost. */
	if ((!*path && *methods == '*') || is_local(host) || *host == '[')
		return add_host(reading, key, host, true);

	auto_free char *itself = xformat("%s %s%s", methods, host, path);
	auto_free char *below = xformat("%s/*", itself);
	int r = srt_add_rule(reading, "deny", itself);
	return r < 0 || !*path ? r : srt_add_rule(reading, "deny", below);
}

/* srt's own program has nobody to ask or to judge a condition either, and refuses such requests. */
int srt_add_request_rule(struct srt_reading *reading, const char *key, const json_t *item)
{
	const bool allows = after_prefix(key, "allow");
	auto_strings struct strings places = { 0 };
	int r = 0;

	add_places(item, &places);
	if (!places.count)
		return fail(-EINVAL,
			    "each of the network's '%s' is \"HOST[/PATH]\", or has that as its \"path\"",
			    key);
	if (allows && json_object_get(item, "when")) {
		srt_warn(reading, "when", places.items[0], "it is not allowed");
		return 0;
	}
	if (json_array_size(json_object_get(item, "unless")))
		srt_warn(reading, "unless", places.items[0], "it is refused without exceptions");
	for (size_t i = 0; r == 0 && i < places.count; i++)
		r = (allows ? allow_requests : deny_requests)(reading, key, places.items[i]);
	return r;
}

/* A relayed port does not pass the gate's list of denied hosts. */
static void deny_local_ports(json_t *policy)
{
	static const char *const local_names[] = { "localhost", "127.0.0.1", "*" };

	entries_foreach(entry, policy, "deny")
		for (size_t i = 0; i < countof(local_names); i++) {
			const char *rule = json_get_string(entry, "value") ?: "";
			const char *rest = after_prefix(strchr(rule, ' ') ? strchr(rule, ' ') + 1 : rule,
							local_names[i]);

			if (rest && strchr(":/", *rest))
				policy_remove(policy, "host-port", LAYER_SETTINGS, LAYER_SETTINGS,
					      *rest == ':' && !strchr(rest, '/') ? rest + 1 : NULL);
		}
}

void srt_finish_network(struct srt_reading *reading)
{
	json_t *policy = reading->builder->policy;

	deny_local_ports(policy);
	for (size_t i = 0; i < countof(loosening_keys); i++)
		policy_remove(policy, loosening_keys[i], LAYER_BUILT_IN,
			      reading->closes_network ? LAYER_SETTINGS : LAYER_SAVED, NULL);
	policy_remove(policy, "net", LAYER_BUILT_IN, LAYER_SAVED, "host");
}
