/* Checks the values that are not paths, and brings each to the one form that its readers expect. */
#include <ctype.h>
#include <inttypes.h>
#include <strings.h>

#include "lib/base/clock.h"
#include "lib/base/error.h"
#include "lib/policy/builder.h"
#include "lib/policy/hosts.h"
#include "lib/policy/relayed_ports.h"
#include "lib/policy/variables.h"

struct unit {
	const char *names;
	int64_t factor;
};

static const struct unit size_units[] = {
	{ "b", 1 },
	{ "k kb kib", INT64_C(1) << 10 },
	{ "m mb mib", INT64_C(1) << 20 },
	{ "g gb gib", INT64_C(1) << 30 },
	{ "t tb tib", INT64_C(1) << 40 },
	{ 0 },
};

static const struct unit time_units[] = {
	{ "s sec", NS_PER_SECOND },      { "ms", NS_PER_MS },
	{ "m min", 60 * NS_PER_SECOND }, { "h", 3600 * NS_PER_SECOND },
	{ "d", 86400 * NS_PER_SECOND },  { 0 },
};

/* A bare number counts in the first unit. Returns 0 for an unknown name. */
static int64_t unit_factor(const struct unit *units, const char *name, size_t length)
{
	if (!length)
		return units->factor;
	for (; units->names; units++)
		for (const char *at = units->names; *at; at += strspn(at, " ")) {
			size_t own = strcspn(at, " ");

			if (own == length && strncasecmp(at, name, length) == 0)
				return units->factor;
			at += own;
		}
	return 0;
}

static long double take_decimal(const char **text)
{
	long double value = 0;
	long double scale = 1;

	for (; isdigit((unsigned char)**text); ++*text)
		value = value * 10 + (**text - '0');
	if (**text == '.' && isdigit((unsigned char)(*text)[1]))
		for (++*text; isdigit((unsigned char)**text); ++*text)
			value += (**text - '0') * (scale /= 10);
	return value;
}

/* Reads "1.5G", "90" or "1h30m". Returns 0 if @text is no positive amount. */
static int64_t parse_amount(const char *text, const struct unit *units)
{
	long double total = 0;

	while (isdigit((unsigned char)*text)) {
		long double value = take_decimal(&text);
		const char *name = text + strspn(text, " ");

		for (text = name; isalpha((unsigned char)*text);)
			text++;

		int64_t factor = unit_factor(units, name, text - name);
		if (!factor || (text == name && (total > 0 || *text)))
			return 0;
		total += value * factor;
	}
	return !*text && total < 0x1p62L ? (int64_t)(total + 0.5L) : 0;
}

static int64_t parse_count(const char *text, int64_t most)
{
	int64_t value = text[strspn(text, "0123456789")] ? 0 : strtoll(text, NULL, 10);

	return value <= most ? value : 0;
}

static int add_number(struct builder *builder, const struct origin *origin, const struct option_spec *key,
		      const char *text)
{
	static const struct {
		const struct unit *units;
		int64_t most;
		const char *expected;
	} forms[] = {
		[VALUE_SIZE] = { size_units, 0, "a size such as 512M or 4G" },
		[VALUE_TIME] = { time_units, 0, "a time such as 90s, 10m or 2h" },
		[VALUE_COUNT] = { NULL, INT32_MAX, "a positive number" },
		[VALUE_PORT] = { NULL, UINT16_MAX, "a port from 1 to 65535" },
	};
	enum value_kind kind = key_kind(key);
	int64_t number = forms[kind].units ? parse_amount(text, forms[kind].units)
					   : parse_count(text, forms[kind].most);

	if (number <= 0)
		return fail(-EINVAL, "'%s' takes %s, not '%s'", key->name, forms[kind].expected, text);

	auto_free char *value = xformat("%" PRId64, number);
	entry_set(policy_add(builder->policy, key->name, origin, value), "written", text);
	return 0;
}

static int add_port_pair(struct builder *builder, const struct origin *origin, const char *key,
			 const char *text)
{
	struct port_pair pair;
	int r = port_pair_parse(text, &pair);
	if (r < 0)
		return r;

	auto_free char *value = port_pair_text(pair);
	entry_set(policy_add(builder->policy, key, origin, value), "written", text);
	return 0;
}

static int check_choice(const struct option_spec *key, const char *text)
{
	auto_strings struct strings choices = { 0 };

	strings_split(&choices, key->value, "|");
	return strings_has(&choices, text)
		       ? 0
		       : fail(-EINVAL, "'%s' takes %s, not '%s'", key->name, key->value, text);
}

/* @extra holds what a name may have besides letters, digits and '_'. */
static bool is_variable_name(const char *name, const char *extra)
{
	for (const char *at = name; *at; at++)
		if (!isalnum((unsigned char)*at) && *at != '_' && !strchr(extra, *at))
			return false;
	return *name && !isdigit((unsigned char)*name);
}

/* Only ${COWL_...} is replaced in a value: any other dollar sign is the program's business. */
static char *with_cowl_variables(const struct project *project, const char *text)
{
	struct buf out = { 0 };

	for (const char *start, *end; (start = strstr(text, "${COWL_")) && (end = strchr(start, '}'));
	     text = end + 1) {
		auto_free char *name = xstrndup(start + 2, end - start - 2);
		auto_free char *value = variable_value(project, name);

		buf_add(&out, text, (value ? start : end + 1) - text);
		buf_puts(&out, value ?: "");
	}
	buf_puts(&out, text);
	return buf_take(&out);
}

static int add_variable(struct builder *builder, const struct origin *origin, const char *text)
{
	const char *equals = strchrnul(text, '=');
	auto_free char *name = xstrndup(text, equals - text);

	if (!is_variable_name(name, *equals ? ".-" : ".-*"))
		return fail(-EINVAL, "'env' takes NAME or NAME=VALUE, and '%s' is no name", name);

	json_t *entry = policy_add(builder->policy, "env", origin, name);
	auto_free char *value =
		builder->profile ? with_cowl_variables(builder->project, equals) : xstrdup(equals);
	entry_set(entry, "set", *value ? value + 1 : NULL);
	if (builder->shipped)
		json_object_set_new(entry, "shipped", json_true());
	return 0;
}

/* Reads the URL in the variable that follows the '$' of @text. False if there is none. */
static bool url_in_variable(const char *text, struct url *ret)
{
	const char *value = getenv(text + 1);

	return value && url_parse(value, ret) == 0;
}

/* The gate reaches the host's own loopback only through a relayed port. */
static int add_endpoint(struct builder *builder, const struct origin *origin, const char *key,
			const char *text)
{
	struct url url;
	if (!url_in_variable(text, &url))
		return 0;

	int port = url.port ?: streq(url.scheme, "http") ? 80 : 443;
	bool relayed = streq(key, "allow") && host_is_local(url.host);
	auto_free char *value =
		relayed ? xformat("%d", port) : xformat(url.port ? "%s:%d" : "%s", url.host, port);
	return add_value(builder, origin, relayed ? "host-port" : key, value);
}

static int add_host(struct builder *builder, const struct origin *origin, const char *key, const char *text)
{
	if (*text == '$')
		return add_endpoint(builder, origin, key, text);

	int r = hosts_check_rule(text, streq(key, "deny"));
	if (r == 0)
		policy_add(builder->policy, key, origin, text);
	return r;
}

/* Appends one of a secret's hosts. @ret_local is set if it is a server on the user's own machine. */
static int add_secret_host(struct buf *value, const char *host, bool *ret_local)
{
	struct url url;

	if (*host == '$') {
		if (!url_in_variable(host, &url))
			return 0;
		*ret_local |= host_is_local(url.host);
		host = url.host;
	}
	buf_printf(value, "%s%s", has_suffix(value->data, "=") ? "" : ",", host);
	return *ret_local ? 0 : hosts_check_rule(host, false);
}

static int add_secret(struct builder *builder, const struct origin *origin, const char *text)
{
	const char *equals = strchrnul(text, '=');
	auto_free char *name = xstrndup(text, equals - text);
	auto_strings struct strings hosts = { 0 };
	auto_buf struct buf value = { 0 };
	bool local = false;

	strings_split(&hosts, equals + (*equals == '='), ", ");
	/* The text stays out of these messages: by mistake it may hold the key itself. */
	if (!is_variable_name(name, "") || !hosts.count)
		return fail(-EINVAL, "'secret' takes NAME=HOST[,HOST], where NAME is a variable");
	if (origin->layer < LAYER_COMMAND_LINE && !*(getenv(name) ?: ""))
		return 0;
	buf_printf(&value, "%s=", name);
	strings_foreach(host, &hosts)
		if (add_secret_host(&value, *host, &local) < 0)
			return fail(-EINVAL, "what follows '%s=' in 'secret' must be host names", name);
	/* A relayed port carries plain bytes, in which the gate replaces nothing. */
	if (local)
		return add_variable(builder, origin, name);
	if (!has_suffix(value.data, "="))
		policy_add(builder->policy, "secret", origin, value.data);
	return 0;
}

static int add_text(struct builder *builder, const struct origin *origin, const struct option_spec *key,
		    const char *text)
{
	int r = key_kind(key) == VALUE_CHOICE ? check_choice(key, text) : 0;
	if (r < 0)
		return r;
	if (!builder->profile && (streq(key->name, "extends") || has_suffix(key->name, "arguments")))
		return fail(-EINVAL, "'%s' belongs in a profile", key->name);

	json_t *entry = policy_add(builder->policy, key->name, origin, text);
	if (!json_get_string(entry, "value"))
		return fail(-EINVAL, "'%s' takes UTF-8 text", key->name);
	entry_set(entry, "profile", builder->profile);
	return 0;
}

int add_value(struct builder *builder, const struct origin *origin, const char *key, const char *text)
{
	const struct option_spec *spec = key_find(key);
	enum value_kind kind = key_kind(spec);

	if (!*text)
		return fail(-EINVAL, "'%s' takes %s, not an empty value", key, spec->value);
	if (kind != VALUE_VARIABLE && strlen(text) > RULE_MAX_BYTES)
		return fail(-EINVAL, "a value of '%s' is longer than the limit of %d bytes", key,
			    RULE_MAX_BYTES);
	switch (kind) {
	case VALUE_SIZE:
	case VALUE_TIME:
	case VALUE_COUNT:
	case VALUE_PORT:
		return add_number(builder, origin, spec, text);
	case VALUE_PORT_PAIR:
		return add_port_pair(builder, origin, key, text);
	case VALUE_VARIABLE:
		return add_variable(builder, origin, text);
	case VALUE_HOST:
		return add_host(builder, origin, key, text);
	case VALUE_SECRET:
		return add_secret(builder, origin, text);
	case VALUE_SWITCH:
	case VALUE_CHOICE:
	case VALUE_TEXT:
		return add_text(builder, origin, spec, text);
	default:
		return add_path_value(builder, origin, spec, text);
	}
}
