/* The policy for a command that is run beside a session's own, by `cowl exec`. It gets the options of the
 * session's latest run, so that it finds the same files and hosts whether or not that run still lasts. */
#include "lib/base/error.h"
#include "lib/policy/entries.h"

/* These concern one command, stand for rules that are inherited themselves, or lend the host's keys. */
static const char *const not_inherited[] = { "new",     "rm",        "quiet",   "learn",
					     "timeout", "branch",    "profile", "settings",
					     "secret",  "ssh-agent", "socket",  "terminal" };

static bool is_inherited(const char *key, const json_t *entry)
{
	if (is_among(key, not_inherited))
		return false;
	/* Without it, status would list what the session's agent keeps for itself. */
	if (streq(key, "routine"))
		return true;
	return entry_layer(entry) == LAYER_SETTINGS || entry_layer(entry) == LAYER_COMMAND_LINE;
}

int policy_inherit(json_t *policy, int session_fd)
{
	auto_json json_t *earlier = NULL;
	const char *key;
	json_t *entries;

	int r = policy_load(session_fd, &earlier);
	if (r == -ENOENT)
		error_clear();
	if (r < 0)
		return r == -ENOENT ? 0 : r;
	json_object_foreach(json_object_get(earlier, "rules"), key, entries)
		array_foreach(entry, entries)
			if (is_inherited(key, entry) && !json_array_has(policy_entries(policy, key), entry))
				policy_insert(policy, key, entry);
	entries_foreach(entry, policy, "env")
		if (json_object_get(entry, "withheld"))
			notice("the value of '--env %s' ended with its run, since it is never stored",
			       json_get_string(entry, "value") ?: "");
	return 0;
}

bool policy_restore_values(json_t *saved, const json_t *entries)
{
	bool restored = false;

	entries_foreach(entry, saved, "env")
		array_foreach(given, entries)
			if (json_object_get(entry, "withheld") && json_object_get(given, "set") &&
			    json_equal(json_object_get(entry, "value"), json_object_get(given, "value")))
				restored |= json_object_set(entry, "set", json_object_get(given, "set")) == 0;
	return restored;
}

void policy_make_throwaway(json_t *policy)
{
	const struct origin origin = { LAYER_COMMAND_LINE, "throwaway copy" };

	policy_add(policy, "throwaway", &origin, "true");
	policy_add(policy, "rm", &origin, "true");
	/* The session itself may be using those ports. */
	policy_remove(policy, "publish", LAYER_BUILT_IN, LAYER_SESSION, NULL);
}
