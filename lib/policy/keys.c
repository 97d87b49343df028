#include "lib/policy/keys.h"

#include "lib/base/json_values.h"
#include "lib/policy/default_limits.h"

const struct option_spec run_options[] = {
#include "lib/policy/options.inc"
	{ 0 },
};

static const struct option_spec config_keys[] = {
	{ "description", 0, "TEXT", "What the file is for" },
	{ "extends", 0, "WORD", "In a profile: the profiles that it builds on" },
	{ "arguments", 0, "WORD", "In a profile: words put after the command that has its name" },
	{ "hook-arguments", 0, "WORD", "In a profile: more such words, which set up turn hooks" },
	{ "verify", 0, "TEXT", "A shell command that must succeed on the result before each apply" },
	{ "hook-links", 0, "WORD",
	  "In a profile: ~/PATH=TARGET, a link that sets up hooks and is no change" },
	{ "turn-hooks", 0, NULL, "Let profiles record an agent's turns and bring it the news" },
	{ "strict", 0, NULL, "Close debuggers and nested sandboxes, add Landlock, and inherit no caches" },
	{ "conversations", 0, "PATH",
	  "Transcripts that name their folder: share the project's, hide the rest" },
	{ "routine", 0, "GLOB", "Bookkeeping that status folds away" },
	{ "routine-hosts", 0, "WORD",
	  "HOST [TEXT]: refusals that the summary leaves out, if the command has that text in it" },
	{ "secret-headers", 0, "WORD", "HTTP headers, besides Authorization, in which a secret is put" },
	{ "model-hosts", 0, "HOST[:PORT]", "Hosts that take no credential but the session's own" },
	{ "own-keys-only", 0, NULL, "Count the hosts of every secret among those" },
	{ "paste-images-as-paths", 0, NULL, "On Ctrl-V, paste the path of a copy of the clipboard's image" },
	{ "login-callback", 0, NULL, "Relay the callback of a browser login into the jail" },
	{ "login-ports", 0, "PORT", "Fixed ports on which a browser login calls back" },
	{ 0 },
};

struct value_type {
	const char *name;
	enum value_kind kind;
	bool is_list;
};

static const struct value_type value_types[] = {
	{ "NAME", VALUE_TEXT, false },
	{ "TEXT", VALUE_TEXT, false },
	{ "WORD", VALUE_TEXT, true },
	{ "FILE", VALUE_FILE, false },
	{ "PATH", VALUE_PATH, true },
	{ "GLOB", VALUE_GLOB, true },
	{ "PATH=FILE", VALUE_SUBSTITUTION, true },
	{ "NAME[=VALUE]", VALUE_VARIABLE, true },
	{ "HOST[:PORT]", VALUE_HOST, true },
	{ "PORT", VALUE_PORT, true },
	{ "PORT[:HOST_PORT]", VALUE_PORT_PAIR, true },
	{ "NAME=HOST[,HOST]", VALUE_SECRET, true },
	{ "SIZE", VALUE_SIZE, false },
	{ "N", VALUE_COUNT, false },
	{ "TIME", VALUE_TIME, false },
};

static struct value_type key_type(const struct option_spec *key)
{
	for (size_t i = 0; key->value && i < countof(value_types); i++)
		if (streq(value_types[i].name, key->value))
			return value_types[i];
	return (struct value_type){ .kind = key->value ? VALUE_CHOICE : VALUE_SWITCH };
}

enum value_kind key_kind(const struct option_spec *key)
{
	return key_type(key).kind;
}

bool key_is_list(const struct option_spec *key)
{
	return key_type(key).is_list;
}

bool key_only_tightens(const struct option_spec *key)
{
	return streq(key->name, "hide") || streq(key->name, "protect") || streq(key->name, "deny") ||
	       streq(key->name, "model-hosts") || streq(key->name, "description");
}

bool key_is_as_tight(const struct option_spec *key, const char *value, const char *other)
{
	static const struct {
		const char *key;
		const char *tightest_first;
	} orders[] = {
		{ "home", "empty dotfiles full" },
		{ "net", "none gate host" },
		{ "terminal", "window desktop all" },
		{ "read-only", "true false" },
		{ "strict", "true false" },
		{ "own-keys-only", "true false" },
		{ "gpu", "false true" },
		{ "ssh-agent", "false true" },
		{ "login-callback", "false true" },
		{ "quiet", "false true" },
	};
	enum value_kind kind = key_kind(key);

	if (kind == VALUE_SIZE || kind == VALUE_COUNT || kind == VALUE_TIME)
		return strtoll(value, NULL, 10) <= (other ? strtoll(other, NULL, 10) : default_limit(key->name) ?: INT64_MAX);
	if (!other)
		other = kind == VALUE_SWITCH ? "false" : "";
	for (size_t i = 0; i < countof(orders); i++)
		if (streq(orders[i].key, key->name))
			return strstr(strstr(orders[i].tightest_first, value) ?: "", other);
	return streq(value, other);
}

const struct option_spec *key_next(const struct option_spec *key)
{
	key = key ? key + 1 : run_options;
	if (key->name)
		return key;
	return key == &run_options[countof(run_options) - 1] ? config_keys : NULL;
}

const struct option_spec *key_find(const char *name)
{
	const struct option_spec *key = NULL;

	while ((key = key_next(key)) && !streq(key->name, name))
		;
	return key;
}

static json_t *choice_schema(const char *words)
{
	auto_strings struct strings choices = { 0 };

	strings_split(&choices, words, "|");
	return json_pack("{so}", "enum", json_list(&choices, json_string));
}

static json_t *value_schema(const struct option_spec *key)
{
	switch (key_kind(key)) {
	case VALUE_SWITCH:
		return json_pack("{ss}", "type", "boolean");
	case VALUE_CHOICE:
		return choice_schema(key->value);
	case VALUE_PORT:
	case VALUE_PORT_PAIR:
	case VALUE_SIZE:
	case VALUE_COUNT:
		return json_pack("{s[ss]}", "type", "integer", "string");
	case VALUE_TIME:
		return json_pack("{s[ss]}", "type", "number", "string");
	default:
		return json_pack("{sssi}", "type", "string", "minLength", 1);
	}
}

json_t *keys_schema(void)
{
	json_t *properties = json_pack("{s{ss}}", "$schema", "type", "string");

	for (const struct option_spec *key = NULL; (key = key_next(key));) {
		json_t *schema = value_schema(key);

		if (key_is_list(key))
			schema = json_pack("{s[{sssO}o]}", "anyOf", "type", "array", "items", schema, schema);
		json_object_set_new(schema, "description", json_string(key->help));
		json_object_set_new(properties, key->name, schema);
	}
	return json_pack("{sssssssbsbsbso}", "$schema", "http://json-schema.org/draft-07/schema#", "title",
			 "cowl configuration", "type", "object", "allowComments", true, "allowTrailingCommas",
			 true, "additionalProperties", false, "properties", properties);
}
