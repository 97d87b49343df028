/* `run --learn`: what the journal shows to be missing from the policy that a run has without options. */
#include "launcher/verbs/learn.h"
#include "launcher/verbs/subject.h"
#include "lib/base/error.h"
#include "lib/base/escape.h"
#include "lib/base/path.h"
#include "lib/policy/advice.h"
#include "lib/policy/glob.h"
#include "lib/policy/hosts.h"
#include "lib/policy/places.h"
#include "lib/store/journal.h"

/* This many needed entries of one folder stand for the folder. */
#define FOLDER_THRESHOLD 4

/* Those for paths come first, the stronger before the weaker. */
enum need {
	NEED_SHARE,
	NEED_WRITE,
	NEED_READ,
	NEED_SOCKET,
	NEED_ALLOW,
	NEED_HOST_PORT,
	NEED_COUNT
};

static const char *const need_keys[NEED_COUNT] = { "share", "write", "read", "socket", "allow", "host-port" };

/* Options whose use leaves no trace in the journal. */
static const char *const untraced_keys[] = { "env", "secret", "substitute", "publish" };

struct learned_profile {
	const struct project *project;
	struct paths *paths;
	struct paths *secret_rules;
	/* Those of a run without options, and those of this run. */
	struct hosts hosts;
	struct hosts own_hosts;
	struct strings needs[NEED_COUNT];
	/* Offered only as comments. */
	struct strings secrets;
	struct strings forbidden;
};

static void learned_profile_free(struct learned_profile *learned)
{
	paths_free(&learned->paths);
	paths_free(&learned->secret_rules);
	hosts_free(&learned->hosts);
	hosts_free(&learned->own_hosts);
	for (size_t i = 0; i < NEED_COUNT; i++)
		strings_free(&learned->needs[i]);
	strings_free(&learned->secrets);
	strings_free(&learned->forbidden);
}

/* Whether the run itself had rules for requests to the host. The profile then gets no more than those. */
static bool is_allowed_by_request(const struct learned_profile *learned, const char *name, int port)
{
	return hosts_decide(&learned->own_hosts, name, port).allowed &&
	       !hosts_decide_request(&learned->own_hosts, name, port, NULL, NULL).allowed;
}

/* Returns whether @entry is about one request. */
static bool learn_request(struct learned_profile *learned, const struct journal_entry *entry,
			  const char *name)
{
	auto_free char *refused = refused_request_rule(name, entry->port, entry->rule, entry->detail);
	auto_strings struct strings words = { 0 };
	auto_url_path struct url_path path = { 0 };

	strings_split(&words, entry->detail ?: "", " ");
	if ((!refused && entry->op != OP_REQUEST) || words.count < 2 ||
	    url_path_read(words.items[1], false, &path) < 0)
		return false;
	if (hosts_decide_request(&learned->hosts, name, entry->port, words.items[0], &path).allowed)
		return true;

	const struct host_rule *used =
		hosts_decide_request(&learned->own_hosts, name, entry->port, words.items[0], &path).rule;
	if (refused || (used && used->methods))
		strings_add(&learned->needs[NEED_ALLOW], refused ?: used->entry);
	return true;
}

static void learn_host(struct learned_profile *learned, const struct journal_entry *entry)
{
	char name[HOST_NAME_SIZE];

	if (!host_normalize(entry->host, strlen(entry->host), name))
		return;
	if (host_is_local(name)) {
		if (entry->port)
			strings_push(&learned->needs[NEED_HOST_PORT], xformat("%d", entry->port));
		return;
	}

	struct host_verdict verdict = hosts_decide(&learned->hosts, name, entry->port);
	bool usual_port = !entry->port || entry->port == 80 || entry->port == 443;
	if (learn_request(learned, entry, name))
		return;
	if (!verdict.allowed && !is_allowed_by_request(learned, name, entry->port))
		strings_push(verdict.rule && verdict.rule->effect == EFFECT_DENY
				     ? &learned->forbidden
				     : &learned->needs[NEED_ALLOW],
			     usual_port ? xstrdup(name) : xformat("%s:%d", name, entry->port));
}

static void learn_path(struct learned_profile *learned, const struct journal_entry *entry)
{
	bool refused = entry->op == OP_DENIED;
	bool writes = refused ? entry->detail && streq(entry->detail, "write") : entry->op != OP_READ;
	struct verdict verdict = decide_on_host(learned->paths, entry->path);
	bool on_host = access(entry->path, F_OK) == 0;

	if (writes && !refused && entry->rule && verdict.access != ACCESS_SHARED) {
		bool is_secret = verdict.rule && after_prefix(verdict.rule, RULE_SECRET);

		strings_add(is_secret ? &learned->secrets : &learned->needs[NEED_SHARE], entry->path);
		return;
	}
	/* What the run made for itself in the home, or under a hidden name, takes no rule. */
	if (writes ? !verdict.protected && (!on_host || verdict.access > ACCESS_READ_ONLY)
		   : !on_host || verdict.access >= ACCESS_READ_ONLY)
		return;

	const char *key = lifting_key(verdict.rule, writes ? "write" : "read");
	if (key &&
	    (after_prefix(verdict.rule, RULE_SECRET) ||
	     (after_prefix(verdict.rule, RULE_HOME) && holds_secret(learned->secret_rules, entry->path))))
		strings_add(&learned->secrets, entry->path);
	else if (!key || after_prefix(verdict.rule, "hide "))
		strings_push(&learned->forbidden, project_show_path(learned->project, entry->path));
	else
		strings_add(&learned->needs[streq(key, "socket") ? NEED_SOCKET
					    : writes             ? NEED_WRITE
								 : NEED_READ],
			    entry->path);
}

static int learn_entry(const struct journal_entry *entry, void *context)
{
	struct journal_entry followed = *entry;

	followed.path = after_prefix(entry->rule ?: "", RULE_LINK) ?: entry->path;
	if (entry->host)
		learn_host(context, entry);
	else if (entry->path)
		learn_path(context, &followed);
	return 0;
}

/* Returns whether any folder took the place of its entries. One that is visible in part, such as the home or
 * ~/.config, and a top-level folder never do. */
static bool merge_siblings(const struct learned_profile *learned, struct strings *paths)
{
	const struct project *project = learned->project;
	auto_strings struct strings folders = { 0 };
	size_t count = paths->count;

	strings_foreach(path, paths)
		strings_push(&folders, path_parent(*path));
	sort_paths(&folders);
	for (size_t i = 0; i + FOLDER_THRESHOLD <= folders.count; i++) {
		const char *folder = folders.items[i];

		if (streq(folder, folders.items[i + FOLDER_THRESHOLD - 1]) && strchr(folder + 1, '/') &&
		    !path_below(project->home, folder) &&
		    !(after_prefix(path_below(folder, project->home) ?: "", ".") &&
		      decide_on_host(learned->paths, folder).access == ACCESS_STAGED))
			strings_add(paths, folder);
	}
	keep_topmost(paths);
	return paths->count < count;
}

static bool is_covered(const struct strings *folders, const char *path)
{
	strings_foreach(folder, folders)
		if (path_below(path, *folder))
			return true;
	return false;
}

static void drop_covered(struct strings *paths, const struct strings *stronger)
{
	auto_strings struct strings all = *paths;

	*paths = (struct strings){ 0 };
	strings_foreach(path, &all)
		if (!is_covered(stronger, *path))
			strings_add(paths, *path);
}

static void shrink(struct learned_profile *learned)
{
	for (enum need need = NEED_SHARE; need <= NEED_SOCKET; need++) {
		keep_topmost(&learned->needs[need]);
		while ((need == NEED_READ || need == NEED_WRITE) &&
		       merge_siblings(learned, &learned->needs[need]))
			;
		for (enum need stronger = NEED_SHARE; need <= NEED_READ && stronger < need; stronger++)
			drop_covered(&learned->needs[need], &learned->needs[stronger]);
	}
	strings_sort_unique(&learned->needs[NEED_ALLOW]);
	strings_sort_unique(&learned->needs[NEED_HOST_PORT]);
	strings_sort_unique(&learned->forbidden);
	keep_topmost(&learned->secrets);
}

/* As a profile spells it. The name is the jail's choice, so it must not act as a glob or a variable. */
static char *spell_path(const struct project *project, const char *path)
{
	const char *in_project = path_below(path, project->root);
	auto_free char *shown =
		in_project ? path_join(".", in_project) : path_with_tilde(project->home, path);
	auto_free char *quoted = glob_quote(shown);
	bool is_text = utf8_valid(quoted, strlen(quoted));
	struct buf out = { 0 };

	for (const char *at = quoted; *at; at++)
		buf_printf(&out, *at == '$' ? "\\%c" : "%c", is_text || *at > 0 ? *at : '?');
	return buf_take(&out);
}

static void print_value(const char *before, const char *text, const char *after)
{
	auto_json json_t *value = json_text(text, strlen(text));
	auto_free char *quoted = json_dumps(value, JSON_ENCODE_ANY | JSON_ENSURE_ASCII);

	fprintf(stderr, "%s%s%s", before, quoted ?: "", after);
}

static void print_list(const char *key, const struct strings *values, bool *is_first)
{
	if (!values->count)
		return;
	fprintf(stderr, "%s  \"%s\": [", *is_first ? "" : ",\n", key);
	strings_foreach(value, values)
		print_value(value == values->items ? "\n    " : ",\n    ", *value, "");
	fputs("\n  ]", stderr);
	*is_first = false;
}

static void add_given(const json_t *policy, const char *key, struct strings *out)
{
	auto_rules struct rules rules = { 0 };

	policy_rules(policy, key, &rules);
	for (size_t i = 0; i < rules.count; i++)
		if (rules.items[i].layer == LAYER_COMMAND_LINE && !strings_has(out, rules.items[i].written))
			strings_add(out, rules.items[i].written);
}

static void print_comments(const struct learned_profile *learned)
{
	strings_foreach(path, &learned->secrets) {
		auto_free char *spelt = spell_path(learned->project, *path);

		print_value("  // Left out: ", spelt,
			    " holds a secret. Add it only if the command may have it.\n");
	}
	strings_foreach(name, &learned->forbidden)
		print_value("  // Left out: ", *name,
			    " is refused on purpose; 'cowl explain' gives the rule.\n");
}

static void print_profile(const struct learned_profile *learned, const json_t *policy)
{
	auto_strings struct strings bases = { 0 };
	bool is_first = true;

	fputs("{\n", stderr);
	print_comments(learned);
	strings_split(&bases, policy_text(policy, "profile") ?: "", ",");
	if (!strings_has(&bases, "none"))
		print_list("extends", &bases, &is_first);
	for (enum need need = 0; need < NEED_COUNT; need++) {
		auto_strings struct strings values = { 0 };

		strings_foreach(item, &learned->needs[need])
			strings_push(&values, need <= NEED_SOCKET ? spell_path(learned->project, *item)
								  : xstrdup(*item));
		if (need == NEED_SOCKET)
			add_given(policy, "socket", &values);
		print_list(need_keys[need], &values, &is_first);
	}
	for (size_t i = 0; i < countof(untraced_keys); i++) {
		auto_strings struct strings values = { 0 };

		add_given(policy, untraced_keys[i], &values);
		print_list(untraced_keys[i], &values, &is_first);
	}
	fputs(is_first ? "}\n" : "\n}\n", stderr);
}

int learn_report(const struct session *session, const json_t *policy, int64_t since)
{
	struct journal_query query = {
		.since = since,
		.ops = OPS_THAT_CHANGE_FILES | OP_BIT(OP_READ) | OP_BIT(OP_CONNECT) | OP_BIT(OP_REQUEST) |
		       OP_BIT(OP_DENIED),
	};
	auto_with(learned_profile_free) struct learned_profile learned = { .project = session->project };
	auto_json json_t *standing = policy_standing(policy);
	auto_store struct store *store = NULL;
	int r = paths_compile(standing, &learned.paths);

	if (r == 0)
		r = secret_rules_compile(standing, &learned.secret_rules);
	if (r == 0)
		r = hosts_compile(standing, false, &learned.hosts)
			    ?: hosts_compile(policy, false, &learned.own_hosts);
	if (r == 0)
		r = store_open((struct session *)session, &store);
	if (r == 0)
		r = journal_each(store, &query, learn_entry, &learned);
	if (r < 0)
		return r;
	shrink(&learned);
	notice("this profile covers the run; check it, and save it as ~/.config/cowl/profiles/NAME.json");
	print_profile(&learned, policy);
	return 0;
}
