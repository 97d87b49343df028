#include "tools/show/side_effects.h"

#include "lib/base/hash.h"
#include "lib/policy/policy.h"

#define HOST_CHARACTERS "abcdefghijklmnopqrstuvwxyz0123456789.-_"

struct seen_text {
	UT_hash_handle hh;
	/* The list's address, then the text. */
	char key[];
};

struct collection {
	const struct project *project;
	struct reach *reach;
};

/* Takes @text, which may be NULL. Returns whether it was new. */
static bool add_once(struct reach *reach, struct strings *list, char *text)
{
	auto_free char *owned = text;
	struct seen_text *seen;

	if (!text)
		return false;

	auto_free char *key = xformat("%p%s", (void *)list, text);
	HASH_FIND_STR(reach->seen, key, seen);
	if (seen)
		return false;
	seen = xalloc(sizeof(*seen) + strlen(key) + 1);
	memcpy(seen->key, key, strlen(key) + 1);
	HASH_ADD_STR(reach->seen, key, seen);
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
	struct reach *reach = collection->reach;

	if (entry->path) {
		add_once(reach, &reach->refused, project_show_path(collection->project, entry->path));
		if (entry->rule)
			add_once(reach, &reach->options,
				 policy_lifting_option(collection->project, entry->path, entry->rule,
						       entry->detail ? entry->detail : "read"));
	} else if (entry->host) {
		auto_free char *host = host_and_port(entry);
		/* The option may be pasted into a shell, and the name came from the jail. */
		bool is_plain = !entry->host[strspn(entry->host, HOST_CHARACTERS)];

		add_once(reach, &reach->refused, xstrdup(host));
		if (is_plain && entry->rule && streq(entry->rule, "not allowed"))
			add_once(reach, &reach->options, xformat("--allow %s", host));
	}
}

static int note_entry(const struct journal_entry *entry, void *context)
{
	const struct collection *collection = context;
	struct reach *reach = collection->reach;
	bool failed = entry->detail && after_prefix(entry->detail, "failed");

	if (entry->op == OP_DENIED)
		note_refusal(collection, entry);
	else if (entry->op == OP_CONNECT && entry->host && !failed)
		add_once(reach, &reach->hosts, host_and_port(entry));
	else if (entry->path && entry->rule)
		add_once(reach, &reach->shared, project_show_path(collection->project, entry->path));
	return 0;
}

int reach_collect(struct store *store, int64_t since, struct reach *reach)
{
	const struct journal_query query = { since, 0,
					     OPS_THAT_CHANGE_FILES | OP_BIT(OP_CONNECT) | OP_BIT(OP_DENIED) };
	struct collection collection = { store_session(store)->project, reach };

	return journal_each(store, &query, note_entry, &collection);
}

void reach_free(struct reach *reach)
{
	struct seen_text *seen = reach->seen;

	HASH_CLEAR(hh, reach->seen);
	while (seen) {
		auto_free struct seen_text *done = seen;

		seen = done->hh.next;
	}
	strings_free(&reach->hosts);
	strings_free(&reach->shared);
	strings_free(&reach->refused);
	strings_free(&reach->options);
}
