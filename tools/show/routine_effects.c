#include "tools/show/routine_effects.h"

#include <fnmatch.h>

#include "lib/policy/policy.h"

/* Rules of the user's own profiles have a file as their source. */
#define SHIPPED_SOURCE "profile "

int routine_effects_load(struct store *store, const json_t *policy, struct routine_effects *routine)
{
	auto_rules struct rules allowed = { 0 };

	if (!policy_text(policy, "profile"))
		return 0;
	routine->store = store;
	policy_values(policy, "routine-hosts", &routine->refused);
	policy_rules(policy, "allow", &allowed);
	for (size_t i = 0; i < allowed.count; i++)
		if (after_prefix(allowed.items[i].source, SHIPPED_SOURCE))
			strings_push(&routine->reached,
				     xstrndup(allowed.items[i].value, strcspn(allowed.items[i].value, ":")));
	return paths_compile(policy, &routine->paths);
}

void routine_effects_free(struct routine_effects *routine)
{
	paths_free(&routine->paths);
	strings_free(&routine->reached);
	strings_free(&routine->refused);
}

static bool command_has(struct store *store, int64_t id, const char *text)
{
	auto_commands struct commands commands = { 0 };

	if (commands_load_only(store, &id, 1, &commands) < 0 || !commands.count)
		return false;
	strings_foreach(word, &commands.items->argv)
		if (strstr(*word, text))
			return true;
	return false;
}

static bool is_agent_itself(struct store *store, int64_t id)
{
	auto_commands struct commands commands = { 0 };

	return commands_load_only(store, &id, 1, &commands) == 0 && commands.count && !commands.items->parent;
}

/* Each of @lines is "GLOB" or "GLOB TEXT". */
static bool is_listed(struct store *store, const struct strings *lines, const struct journal_entry *entry)
{
	strings_foreach(line, lines) {
		const char *space = strchrnul(*line, ' ');
		auto_free char *glob = xstrndup(*line, space - *line);

		if (fnmatch(glob, entry->host, 0) == 0 &&
		    (!*space || command_has(store, entry->command, space + 1)))
			return true;
	}
	return false;
}

/* A profile names its logins in full, in the home. Transcripts have a wildcard or the project in their names.
 */
static bool is_transcript(const struct routine_effects *routine, const char *path)
{
	const struct verdict verdict = paths_decide_by_name(routine->paths, path, S_IFREG);

	if (verdict.access != ACCESS_SHARED)
		return verdict.access != ACCESS_HIDDEN && paths_routine(routine->paths, path, S_IFREG);
	return after_prefix(verdict.source, SHIPPED_SOURCE) &&
	       (strpbrk(verdict.rule, "*$") || strstr(verdict.rule, " ./"));
}

bool is_routine_effect(const struct routine_effects *routine, const struct journal_entry *entry)
{
	if (!routine->store)
		return false;
	if (entry->host)
		return is_listed(routine->store,
				 entry->op == OP_DENIED ? &routine->refused : &routine->reached, entry);
	if (!entry->path || !entry->rule)
		return false;
	if (entry->op == OP_DENIED)
		return paths_routine(routine->paths, entry->path, S_IFREG) &&
		       is_agent_itself(routine->store, entry->command);
	return is_transcript(routine, entry->path);
}
