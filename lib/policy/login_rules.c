#include "lib/policy/login_rules.h"

#include "lib/policy/agent_login.h"
#include "lib/policy/entries.h"
#include "lib/policy/hosts.h"

static bool is_known_login(const json_t *entry)
{
	const char *written = json_get_string(entry, "written") ?: "";

	return streq(json_get_string(login_format(written), "file") ?: "-", written);
}

/* The gate fills in no token under --net host, nor on a relayed port of this machine. Only a
 * profile's hosts count: any project may name more, and must not get the login into the jail by that. */
static bool gate_can_hold_logins(const json_t *policy)
{
	struct host_pattern pattern;
	bool has_hosts = false;

	entries_foreach(entry, policy, "model-hosts") {
		if (entry_layer(entry) != LAYER_PROFILE)
			continue;
		if (host_pattern_parse(json_get_string(entry, "value") ?: "", &pattern) == 0 &&
		    host_is_local(pattern.name))
			return false;
		has_hosts = true;
	}
	return has_hosts && !streq(policy_text(policy, "net"), "host");
}

static bool user_shares(const json_t *policy, const json_t *login)
{
	entries_foreach(entry, policy, "share")
		if (entry_layer(entry) > LAYER_PROFILE &&
		    json_equal(json_object_get(entry, "value"), json_object_get(login, "value")))
			return true;
	return false;
}

static void stage_login(json_t *policy, json_t *entry)
{
	static const char *const keys[] = { "write", "routine", "login" };
	auto_free char *value = entry_text(entry, "value");
	auto_free char *pattern = json_exact_value(json_array_get(json_object_get(entry, "patterns"), 0));

	for (size_t i = 0; i < countof(keys); i++)
		policy_insert(policy, keys[i], entry);
	policy_list_add(policy, "mixed", pattern);
	policy_remove(policy, "share", LAYER_PROFILE, LAYER_PROFILE, value);
}

void settle_logins(json_t *policy)
{
	auto_json json_t *shared = json_copy(policy_entries(policy, "share"));
	const bool can_hold = gate_can_hold_logins(policy);

	array_foreach(entry, shared) {
		if (entry_layer(entry) != LAYER_PROFILE || !is_known_login(entry))
			continue;
		/* A login that is in the jail renews itself there, so the gate could not tell it from
		 * another's. */
		if (can_hold && !user_shares(policy, entry))
			stage_login(policy, entry);
		else
			policy_remove(policy, "model-hosts", LAYER_PROFILE, LAYER_PROFILE, NULL);
	}
}
