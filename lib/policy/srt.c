#include "lib/policy/srt.h"

#include <ctype.h>

#include "lib/base/verb.h"

struct srt_key {
	const char *name;
	/* For a list: takes each item. */
	int (*add)(struct srt_reading *reading, const char *key, const json_t *item);
	/* For a section. */
	const struct srt_key *members;
	/* What cowl does instead, if it cannot honour the key. */
	const char *instead;
	bool closes_network;
};

static int add_credential_file(struct srt_reading *reading, const char *key, const json_t *object)
{
	const char *path = json_get_string(object, "path");
	const char *mode = json_get_string(object, "mode");

	if (!path || !mode)
		return fail(-EINVAL, "each of 'files' needs a \"path\" and a \"mode\"");
	if (!streq(mode, "deny"))
		srt_warn(reading, "mode", path, "the file is hidden");
	return srt_add_path(reading, "denyRead", json_object_get(object, "path"));
}

static int add_credential_variable(struct srt_reading *reading, const char *key, const json_t *object)
{
	const char *name = json_get_string(object, "name");
	const char *mode = json_get_string(object, "mode");
	if (!name || !mode)
		return fail(-EINVAL, "each of 'envVars' needs a \"name\" and a \"mode\"");

	json_t *network = json_object_get(reading->document->object, "network");
	json_t *hosts = json_object_get(object, "injectHosts") ?: json_object_get(network, "allowedDomains");
	auto_buf struct buf secret = { 0 };
	array_foreach(host, hosts)
		if (json_is_string(host))
			buf_printf(&secret, "%s%s%s", secret.length ? "" : name, secret.length ? "," : "=",
				   json_string_value(host));
	if (streq(mode, "mask") && secret.length && !json_object_get(object, "extract") &&
	    !json_object_get(object, "decode"))
		return srt_add_rule(reading, "secret", secret.data);
	if (!streq(mode, "deny"))
		srt_warn(reading, "mode", name, "the variable is left out");
	policy_add(reading->builder->policy, "unset", &reading->origin, name);
	return 0;
}

#define CLOSED .instead = "no host is allowed", .closes_network = true
#define IGNORED .instead = "it is ignored"

static const struct srt_key network_keys[] = {
	{ "allowedDomains", .add = srt_add_domain },
	{ "deniedDomains", .add = srt_add_domain },
	{ "allowRead", .add = srt_add_request_rule },
	{ "allowWrite", .add = srt_add_request_rule },
	{ "askRead", .add = srt_add_request_rule },
	{ "askWrite", .add = srt_add_request_rule },
	{ "denyRead", .add = srt_add_request_rule },
	{ "denyWrite", .add = srt_add_request_rule },
	{ "default" },
	{ "stripResponseHeaders", CLOSED },
	{ "refuseOpaqueTunnels", CLOSED },
	{ "requireHostMatch", CLOSED },
	{ "deniedResolvedAddresses", CLOSED },
	{ "httpProxyPort", CLOSED },
	{ "socksProxyPort", CLOSED },
	{ "mitmProxy", CLOSED },
	{ "parentProxy", CLOSED },
	{ "filterRequest", CLOSED },
	{ "allowUnixSockets", .instead = "the host's sockets are absent unless --socket names one" },
	{ "allowAllUnixSockets", .instead = "the host's sockets are absent unless --socket names one" },
	{ "allowLocalBinding",
	  .instead = "the jail binds ports of its own, which --publish offers to the host" },
	{ "strictAllowlist", .instead = "other hosts are refused unless you allow them in 'cowl requests'" },
	{ "tlsTerminate", .instead = "TLS is ended only for the hosts of a secret or of a rule on requests" },
	{ "deniedDomainReasons", IGNORED },
	{ "allowMachLookup", IGNORED },
	{ "allowLocalPorts", .instead = "--host-port opens a port of localhost" },
	{ "allowPlaintextHeaderSet", IGNORED },
	{ "ambiguousRequestTarget", IGNORED },
	{ "ruleCallbacks", IGNORED },
	{ 0 },
};

static const struct srt_key filesystem_keys[] = {
	{ "denyRead", .add = srt_add_path },
	{ "allowRead", .add = srt_add_path },
	{ "allowWrite", .add = srt_add_path },
	{ "denyWrite", .add = srt_add_path },
	{ "disabled", .instead = "the lists of paths hold" },
	{ "default", .instead = "only what 'allowWrite' names can be written" },
	{ "allowGitConfig" },
	{ 0 },
};

static const struct srt_key credentials_keys[] = {
	{ "files", .add = add_credential_file },
	{ "envVars", .add = add_credential_variable },
	{ "allowPlaintextInject", IGNORED },
	{ "awsPairs", IGNORED },
	{ "sigv4", IGNORED },
	{ 0 },
};

static const struct srt_key top_keys[] = {
	{ "network", .members = network_keys },
	{ "filesystem", .members = filesystem_keys },
	{ "credentials", .members = credentials_keys },
	{ "$schema" },
	{ "default", .instead = "what the file does not allow is denied" },
	{ "allowNestedUserNamespaces" },
	{ "ignoreViolations", .instead = "every refusal is journaled" },
	{ "enableWeakerNestedSandbox", .instead = "the jail is as strong as ever" },
	{ "enableWeakerNetworkIsolation", .instead = "the jail is as strong as ever" },
	{ "allowAppleEvents", IGNORED },
	{ "allowPty", IGNORED },
	{ "mandatoryDenySearchDepth", IGNORED },
	{ "ripgrep", IGNORED },
	{ "seccomp", IGNORED },
	{ "bwrapPath", IGNORED },
	{ "socatPath", IGNORED },
	{ "javaAgentJarPath", IGNORED },
	{ "windows", IGNORED },
	{ "git", IGNORED },
	{ 0 },
};

static bool asks_nothing(const json_t *value)
{
	return json_is_false(value) || json_is_null(value) ||
	       (json_is_array(value) && !json_array_size(value)) ||
	       (json_is_object(value) && !json_object_size(value));
}

static int read_list(struct srt_reading *reading, const struct srt_key *key, const json_t *list)
{
	if (!json_is_array(list))
		return fail(-EINVAL, "'%s' takes a list", key->name);
	array_foreach(item, list) {
		int r = key->add(reading, key->name, item);
		if (r < 0)
			return r;
	}
	return 0;
}

/* "maxBodyBytes" gives " max body bytes ". */
static char *words_of(const char *name)
{
	struct buf words = { 0 };

	buf_putc(&words, ' ');
	for (const unsigned char *at = (const unsigned char *)name; *at; at++) {
		if (isupper(*at) && at > (const unsigned char *)name && islower(at[-1]))
			buf_putc(&words, ' ');
		buf_putc(&words, isalnum(*at) ? (char)tolower(*at) : ' ');
	}
	buf_putc(&words, ' ');
	return buf_take(&words);
}

/* Judged by the words of its name and of the keys below it, and by whether it turns something off. */
static bool may_restrict(const char *name, json_t *value)
{
	static const char *const limiting[] = {
		" den",    " block",    " blacklist", " forbid", " disallow", " disabl",  " refus",
		" reject", " restrict", " requir",    " only ",  "readonly",  " protect", " hid",
		" mask",   " redact",   " exclu",     " strict", " ask",      " no ",     " never ",
		" max",    " limit",    " strip",     " secret", " enforc",   " isolat",  " offline",
		" lock",   " prevent",  " prohibit",  " filter",
	};
	auto_free char *words = words_of(name);
	const char *key;
	json_t *member;

	/* A list of what is allowed keeps out the rest, all the more if it is empty. */
	if (strstr(words, " allowed ") || strstr(words, "allowlist") || strstr(words, "whitelist") ||
	    (after_prefix(words, " allow ") && json_is_false(value)) ||
	    streq(json_string_value(value) ?: "", "deny"))
		return true;
	for (size_t i = 0; !asks_nothing(value) && i < countof(limiting); i++)
		if (strstr(words, limiting[i]))
			return true;
	json_object_foreach(value, key, member)
		if (may_restrict(key, member))
			return true;
	array_foreach(item, value)
		if (may_restrict("", item))
			return true;
	return false;
}

/* srt skips a key that it does not know. A slip in the name of a list must not pass, though, nor may a limit
 * that a later srt has. */
static int refuse_or_skip(const struct srt_reading *reading, const struct srt_key *keys, const char *name,
			  json_t *value)
{
	auto_strings struct strings names = { 0 };

	for (; keys->name; keys++)
		if (keys->add || keys->members)
			strings_add(&names, keys->name);

	const char *nearest = nearest_name(name, &names);
	if (nearest)
		return fail(-EINVAL, "unknown key '%s'; did you mean '%s'?", name, nearest);
	if (!may_restrict(name, value)) {
		srt_warn(reading, name, NULL, "cowl does not know that key");
		return 0;
	}

	int r = fail(-EINVAL,
		     "unknown key '%s', which seems to restrict; without it the jail would be looser than "
		     "the file",
		     name);
	hint("take it out of the file, and say the same with cowl's own options");
	return r;
}

static bool is_honoured_anyway(const char *name, const json_t *value)
{
	return asks_nothing(value) ||
	       (streq(name, "default") && streq(json_string_value(value) ?: "", "deny"));
}

static int read_section(struct srt_reading *reading, const struct srt_key *keys, json_t *section)
{
	const char *name;
	json_t *value;

	json_object_foreach(section, name, value) {
		const struct srt_key *key = keys;
		int r = 0;

		while (key->name && !streq(key->name, name))
			key++;
		if (!key->name) {
			r = refuse_or_skip(reading, keys, name, value);
		} else if (key->members && json_is_object(value)) {
			if (read_section(reading, key->members, value) < 0)
				return -EINVAL;
		} else if (key->members) {
			r = fail(-EINVAL, "'%s' takes an object", name);
		} else if (key->add) {
			r = read_list(reading, key, value);
		} else if (key->instead && !is_honoured_anyway(name, value)) {
			srt_warn(reading, name, NULL, key->instead);
			reading->closes_network |= key->closes_network;
		}
		if (r < 0)
			return document_fail(reading->document, name, r);
	}
	return 0;
}

int add_srt_document(struct builder *builder, const struct config_document *document)
{
	struct srt_reading reading = { builder,
				       document,
				       { LAYER_SETTINGS, document->name, builder->project->cwd } };
	int r = read_section(&reading, top_keys, document->object);

	if (r == 0)
		r = srt_finish_paths(&reading);
	if (r == 0)
		srt_finish_network(&reading);
	return r;
}
