#include "tools/show/side_effects.h"

#include <sys/stat.h>

#include "lib/base/path.h"
#include "lib/policy/advice.h"
#include "lib/policy/hosts.h"
#include "tools/show/routine_effects.h"

/* Advice on a path takes a look at the disk, and the user waits for the summary. */
#define PATHS_ADVISED 40
#define HOST_CHARACTERS "abcdefghijklmnopqrstuvwxyz0123456789.-_"

struct collection {
	const struct project *project;
	struct side_effects *effects;
	/* NULL if no advice is wanted. */
	const json_t *policy;
	struct paths *secret_rules;
	size_t advised;
	/* Where the links out of the jail lead. */
	struct strings targets;
	struct routine_effects routine;
	/* A set of all that is listed: a list's address, then the text. */
	json_t *seen;
};

/* Takes @text, which may be NULL. Returns whether it was new. */
static bool add_once(struct collection *collection, struct strings *list, char *text)
{
	auto_free char *owned = text;
	auto_free char *key = text ? xformat("%p%s", (void *)list, text) : NULL;

	if (!key || json_object_get(collection->seen, key))
		return false;
	json_object_set_new_nocheck(collection->seen, key, json_true());
	strings_push(list, take(owned));
	return true;
}

/* As --allow takes it. */
static char *host_and_port(const struct journal_entry *entry)
{
	bool usual = !entry->port || entry->port == 80 || entry->port == 443;

	return usual ? xstrdup(entry->host) : xformat("%s:%d", entry->host, entry->port);
}

static bool may_offer(struct collection *collection, const char *path)
{
	if (!collection->policy || collection->advised++ >= PATHS_ADVISED)
		return false;
	return (collection->secret_rules ||
		secret_rules_compile(collection->policy, &collection->secret_rules) == 0) &&
	       !holds_secret(collection->secret_rules, path);
}

static void note_link(struct collection *collection, const char *link, const char *target)
{
	struct side_effects *effects = collection->effects;
	auto_free char *shown_link = project_show_path(collection->project, link);
	auto_free char *shown_target = project_show_path(collection->project, target);
	struct stat st;

	if (stat(target, &st) < 0 ||
	    !add_once(collection, &effects->links, xformat("%s -> %s", shown_link, shown_target)))
		return;
	strings_add(&collection->targets, target);
	if (!may_offer(collection, target))
		return;
	add_once(collection, &effects->to_allow, path_for_allow(collection->project, target));
	/* Such a folder is often a build's, and a read-only one refuses without a word to the journal. */
	if (S_ISDIR(st.st_mode))
		add_once(collection, &effects->options,
			 lifting_option(collection->project, target, RULE_OUTSIDE, "write"));
}

/* Following a link also misses the first absent folder on the way to its target, which need not be shown
 * whole. */
static bool is_on_way_of_link(const struct collection *collection, const char *path)
{
	strings_foreach(target, &collection->targets)
		if (path_below(*target, path))
			return true;
	return false;
}

static void note_refused_path(struct collection *collection, const char *path, const char *rule,
			      const char *detail)
{
	const struct project *project = collection->project;
	struct side_effects *effects = collection->effects;
	const bool is_absent =
		streq(detail, "read") && (after_prefix(rule, RULE_HOME) || streq(rule, RULE_OUTSIDE));

	if (is_absent && is_on_way_of_link(collection, path))
		return;

	const bool is_offered =
		lifting_key(rule, detail) && !after_prefix(rule, RULE_SECRET) && may_offer(collection, path);
	if (is_offered && is_absent) {
		add_once(collection, &effects->absent, project_show_path(project, path));
		add_once(collection, &effects->to_allow, path_for_allow(project, path));
		return;
	}
	add_once(collection, &effects->refused, project_show_path(project, path));
	if (is_offered)
		add_once(collection, &effects->options, lifting_option(project, path, rule, detail));
}

static void note_refusal(struct collection *collection, const struct journal_entry *entry)
{
	struct side_effects *effects = collection->effects;
	const char *target = after_prefix(entry->rule ?: "", RULE_LINK);

	if (entry->path && target && collection->policy) {
		note_link(collection, entry->path, target);
	} else if (entry->path) {
		note_refused_path(collection, entry->path, entry->rule ?: "", entry->detail ?: "read");
	} else if (entry->host) {
		auto_free char *host = host_and_port(entry);
		/* The option may be pasted into a shell, and the name came from the jail. */
		bool is_plain = !entry->host[strspn(entry->host, HOST_CHARACTERS)];
		auto_free char *request =
			refused_request_rule(entry->host, entry->port, entry->rule, entry->detail);

		add_once(collection, &effects->refused, xstrdup(request ?: host));
		if (request)
			add_once(collection, &effects->options, xformat("--allow '%s'", request));
		if (is_plain && entry->rule && streq(entry->rule, RULE_NOT_ALLOWED))
			add_once(collection, &effects->options, xformat("--allow %s", host));
	}
}

static int note_entry(const struct journal_entry *entry, void *context)
{
	struct collection *collection = context;
	struct side_effects *effects = collection->effects;
	bool failed = entry->detail && after_prefix(entry->detail, "failed");

	if (is_routine_effect(&collection->routine, entry))
		effects->has_conversations |= entry->op < OP_READ;
	else if (entry->op == OP_DENIED)
		note_refusal(collection, entry);
	else if (entry->op == OP_CONNECT && entry->host && !failed)
		add_once(collection, &effects->hosts, host_and_port(entry));
	else if (entry->path && entry->rule)
		add_once(collection, &effects->shared, project_show_path(collection->project, entry->path));
	return 0;
}

int side_effects_collect(struct store *store, int64_t since, const json_t *policy,
			 struct side_effects *effects)
{
	const struct journal_query query = { since, 0,
					     OPS_THAT_CHANGE_FILES | OP_BIT(OP_CONNECT) | OP_BIT(OP_DENIED) };
	auto_json json_t *seen = json_object();
	struct collection collection = { store_session(store)->project, effects, policy, .seen = seen };
	int r = policy ? routine_effects_load(store, policy, &collection.routine) : 0;

	if (r == 0)
		r = journal_each(store, &query, note_entry, &collection);
	routine_effects_free(&collection.routine);
	paths_free(&collection.secret_rules);
	strings_free(&collection.targets);
	return r;
}

void side_effects_free(struct side_effects *effects)
{
	strings_free(&effects->hosts);
	strings_free(&effects->shared);
	strings_free(&effects->refused);
	strings_free(&effects->options);
	strings_free(&effects->absent);
	strings_free(&effects->links);
	strings_free(&effects->to_allow);
}
