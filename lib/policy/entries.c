#include "lib/policy/entries.h"

#include "lib/base/error.h"
#include "lib/base/io.h"
#include "lib/session/session.h"

static const char *const layer_names[LAYER_COUNT] = {
	[LAYER_BUILT_IN] = "built-in",         [LAYER_PROFILE] = "profile", [LAYER_USER] = "user",
	[LAYER_PROJECT] = "project",           [LAYER_SAVED] = "saved",     [LAYER_SETTINGS] = "settings",
	[LAYER_COMMAND_LINE] = "command-line", [LAYER_SESSION] = "session",
};

const char *layer_name(enum layer layer)
{
	return layer_names[layer];
}

enum layer entry_layer(const json_t *entry)
{
	const char *name = json_get_string(entry, "layer");

	for (enum layer layer = 0; name && layer < LAYER_COUNT; layer++)
		if (streq(layer_names[layer], name))
			return layer;
	return LAYER_BUILT_IN;
}

char *entry_text(const json_t *entry, const char *name)
{
	return json_exact_value(json_object_get(entry, name));
}

void entry_set(json_t *entry, const char *name, const char *text)
{
	if (text)
		json_object_set_new_nocheck(entry, name, json_exact(text));
}

static json_t *array_under(json_t *object, const char *name)
{
	json_t *array = json_object_get(object, name);

	if (!array)
		json_object_set_new_nocheck(object, name, array = json_array());
	return array;
}

void entry_append(json_t *entry, const char *name, const char *text)
{
	json_array_append_new(array_under(entry, name), json_exact(text));
}

json_t *entry_new(const struct origin *origin, const char *value)
{
	json_t *entry = json_object();

	entry_set(entry, "value", value);
	entry_set(entry, "layer", layer_name(origin->layer));
	entry_set(entry, "source", origin->source);
	return entry;
}

void entry_add_pattern(json_t *entry, const char *pattern)
{
	auto_json json_t *value = json_exact(pattern);

	if (!json_array_has(json_object_get(entry, "patterns"), value) &&
	    !json_array_has(json_object_get(entry, "also"), value))
		json_array_append(array_under(entry, "also"), value);
}

json_t *policy_new(const struct project *project)
{
	json_t *policy = json_pack("{sis{}s{}}", "format", POLICY_FORMAT, "rules", "lists");

	entry_set(policy, "project", project->root);
	entry_set(policy, "home", project->home);
	entry_set(policy, "git_dir", project->git_dir);
	entry_set(policy, "git_common_dir", project->git_common_dir);
	return policy;
}

json_t *policy_entries(const json_t *policy, const char *key)
{
	return json_object_get(json_object_get(policy, "rules"), key);
}

json_t *policy_last(const json_t *policy, const char *key)
{
	const json_t *entries = policy_entries(policy, key);

	return json_array_get(entries, json_array_size(entries) - 1);
}

void policy_insert(json_t *policy, const char *key, json_t *entry)
{
	json_t *entries = array_under(json_object_get(policy, "rules"), key);
	size_t at = json_array_size(entries);
	enum layer layer = entry_layer(entry);

	while (at && entry_layer(json_array_get(entries, at - 1)) > layer)
		at--;
	json_array_insert(entries, at, entry);
}

json_t *policy_add(json_t *policy, const char *key, const struct origin *origin, const char *value)
{
	auto_json json_t *entry = entry_new(origin, value);

	policy_insert(policy, key, entry);
	return entry;
}

void policy_remove(json_t *policy, const char *key, enum layer first, enum layer last, const char *value)
{
	json_t *entries = policy_entries(policy, key);

	for (size_t at = json_array_size(entries); at-- > 0;) {
		const json_t *entry = json_array_get(entries, at);
		auto_free char *own = entry_text(entry, "value");
		enum layer layer = entry_layer(entry);

		if (layer >= first && layer <= last && (!value || streq(own, value)))
			json_array_remove(entries, at);
	}
}

json_t *policy_list(const json_t *policy, const char *name)
{
	return json_object_get(json_object_get(policy, "lists"), name);
}

void policy_list_add(json_t *policy, const char *name, const char *pattern)
{
	entry_append(json_object_get(policy, "lists"), name, pattern);
}

const char *policy_text(const json_t *policy, const char *key)
{
	return json_get_string(policy_last(policy, key), "value");
}

bool policy_flag(const json_t *policy, const char *key)
{
	const char *text = policy_text(policy, key);

	return text && streq(text, "true");
}

int64_t policy_number(const json_t *policy, const char *key)
{
	const char *text = policy_text(policy, key);

	return text ? strtoll(text, NULL, 10) : 0;
}

void policy_values(const json_t *policy, const char *key, struct strings *out)
{
	entries_foreach(entry, policy, key) {
		auto_free char *value = entry_text(entry, "value");

		if (!strings_has(out, value))
			strings_push(out, take(value));
	}
}

void policy_rules(const json_t *policy, const char *key, struct rules *out)
{
	entries_foreach(entry, policy, key) {
		struct rule *rule = array_push(out->items, out->count);

		rule->value = entry_text(entry, "value");
		rule->written = entry_text(entry, json_object_get(entry, "written") ? "written" : "value");
		rule->source = entry_text(entry, "source");
		rule->layer = entry_layer(entry);
	}
}

void rules_free(struct rules *rules)
{
	for (size_t i = 0; i < rules->count; i++) {
		free(rules->items[i].value);
		free(rules->items[i].written);
		free(rules->items[i].source);
	}
	free(rules->items);
	*rules = (struct rules){ 0 };
}

void policy_download_caches(const json_t *policy, struct strings *out)
{
	if (policy_flag(policy, "strict"))
		return;
	array_foreach(folder, policy_list(policy, "caches"))
		strings_push(out, json_exact_value(folder));
}

void policy_links(const json_t *policy, struct strings *out)
{
	array_foreach(link, policy_list(policy, "links"))
		strings_push(out, json_exact_value(link));
}

/* A copy that shares all but the variables, of which only cowl's own keep their values. */
static json_t *without_variable_values(const json_t *policy)
{
	json_t *copy = json_copy((json_t *)policy);
	json_t *rules = json_copy(json_object_get(policy, "rules"));

	json_object_set_new(copy, "rules", rules);
	json_object_set_new(rules, "env", json_deep_copy(policy_entries(policy, "env")));
	entries_foreach(entry, copy, "env")
		if (!json_object_get(entry, "shipped") && json_object_del(entry, "set") == 0)
			json_object_set_new(entry, "withheld", json_true());
	return copy;
}

int policy_save(const json_t *policy, int session_fd)
{
	auto_json json_t *copy = without_variable_values(policy);
	auto_free char *text = json_dumps(copy, JSON_COMPACT);

	if (!text)
		out_of_memory();

	/* Most runs repeat the last one's, and replacing a file makes ext4 write it out first. */
	auto_buf struct buf earlier = { 0 };
	if (read_file(session_fd, SESSION_POLICY, POLICY_LIMIT, &earlier) == 0 &&
	    streq(buf_text(&earlier), text))
		return 0;

	int r = write_file(session_fd, SESSION_POLICY, text, strlen(text), false);
	return r < 0 ? fail_errno(r, "cannot save the session's policy") : 0;
}

static bool has_text(const json_t *object, const char *name)
{
	const json_t *value = json_object_get(object, name);

	return json_is_string(value) || json_is_array(value);
}

static bool is_well_formed(json_t *policy)
{
	json_t *rules = json_object_get(policy, "rules");
	const char *key;
	json_t *entries;

	json_object_foreach(rules, key, entries)
		array_foreach(entry, entries)
			if (!has_text(entry, "value") || !has_text(entry, "source"))
				return false;
	return json_is_object(rules) && has_text(policy, "project") && has_text(policy, "home") &&
	       policy_text(policy, "home") && policy_text(policy, "net");
}

int policy_load(int session_fd, json_t **ret)
{
	auto_buf struct buf text = { 0 };
	int r = read_file(session_fd, SESSION_POLICY, POLICY_LIMIT, &text);
	if (r < 0)
		return fail_errno(r, "cannot read the session's policy");

	auto_json json_t *policy = json_loadb(buf_text(&text), text.length, 0, NULL);
	if (json_get_integer(policy, "format") > POLICY_FORMAT)
		return fail(-EPROTONOSUPPORT, "the session's policy was written by a newer cowl");
	if (!is_well_formed(policy)) {
		r = fail(-EBADMSG, "the session's %s is damaged", SESSION_POLICY);
		hint("the session's next 'cowl run' writes it anew");
		return r;
	}
	*ret = take(policy);
	return 0;
}
