#include "tools/show/side_effects.h"

#include "lib/base/hash.h"
#include "lib/policy/hosts.h"
#include "lib/policy/policy.h"

#define HOST_CHARACTERS "abcdefghijklmnopqrstuvwxyz0123456789.-_"

struct seen_text {
	UT_hash_handle hh;
	/* The list's address, then the text. */
	char key[];
};

struct collection {
	const struct project *project;
	struct side_effects *effects;
};

/* Takes @text, which may be NULL. Returns whether it was new. */
static bool add_once(struct side_effects *effects, struct strings *list, char *text)
{
	auto_free char *owned = text;
	struct seen_text *seen;

	if (!text)
		return false;

	auto_free char *key = xformat("%p%s", (void *)list, text);
	HASH_FIND_STR(effects->seen, key, seen);
	if (seen)
		return false;
	seen = xalloc(sizeof(*seen) + strlen(key) + 1);
	memcpy(seen->key, key, strlen(key) + 1);
	HASH_ADD_STR(effects->seen, key, seen);
	strings_push(list, take(owned));
	return true;
}

/* As --allow takes it. */
static char *host_and_port(const struct journal_entry *entry)
{
	bool usual = !entry->port || entry->port == 80 || entry->port == 443;

	return usual ? xstrdup(entry->host) : xformat("%s:%d", entry->host, entry->port);
}

static void note_refusal(const struct collection *collection, const struct journal_entry *entry)
{
	struct side_effects *effects = collection->effects;

	if (entry->path) {
		add_once(effects, &effects->refused, project_show_path(collection->project, entry->path));
		if (entry->rule)
			add_once(effects, &effects->options,
				 policy_lifting_option(collection->project, entry->path, entry->rule,
						       entry->detail ? entry->detail : "read"));
	} else if (entry->host) {
		auto_free char *host = host_and_port(entry);
		/* The option may be pasted into a shell, and the name came from the jail. */
		bool is_plain = !entry->host[strspn(entry->host, HOST_CHARACTERS)];
		auto_free char *request =
			refused_request_rule(entry->host, entry->port, entry->rule, entry->detail);

		add_once(effects, &effects->refused, xstrdup(request ?: host));
		if (request)
			add_once(effects, &effects->options, xformat("--allow '%s'", request));
		if (is_plain && entry->rule && streq(entry->rule, RULE_NOT_ALLOWED))
			add_once(effects, &effects->options, xformat("--allow %s", host));
	}
}

static int note_entry(const struct journal_entry *entry, void *context)
{
	const struct collection *collection = context;
	struct side_effects *effects = collection->effects;
	bool failed = entry->detail && after_prefix(entry->detail, "failed");

	if (entry->op == OP_DENIED)
		note_refusal(collection, entry);
	else if (entry->op == OP_CONNECT && entry->host && !failed)
		add_once(effects, &effects->hosts, host_and_port(entry));
	else if (entry->path && entry->rule)
		add_once(effects, &effects->shared, project_show_path(collection->project, entry->path));
	return 0;
}

int side_effects_collect(struct store *store, int64_t since, struct side_effects *effects)
{
	const struct journal_query query = { since, 0,
					     OPS_THAT_CHANGE_FILES | OP_BIT(OP_CONNECT) | OP_BIT(OP_DENIED) };
	struct collection collection = { store_session(store)->project, effects };

	return journal_each(store, &query, note_entry, &collection);
}

void side_effects_free(struct side_effects *effects)
{
	struct seen_text *seen = effects->seen;

	HASH_CLEAR(hh, effects->seen);
	while (seen) {
		auto_free struct seen_text *done = seen;

		seen = done->hh.next;
	}
	strings_free(&effects->hosts);
	strings_free(&effects->shared);
	strings_free(&effects->refused);
	strings_free(&effects->options);
}
