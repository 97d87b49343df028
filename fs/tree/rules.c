#include "fs/tree/rules.h"

#include "fs/tree/attributes.h"
#include "lib/base/hash.h"

/* Past this many different refusals in a run, more are not journaled. */
#define DENIALS_LIMIT 10000

struct denial {
	uint64_t hash;
	UT_hash_handle hh;
};

void denials_free(struct tree *tree)
{
	hash_drain(denial, tree->denials)
		free(denial);
}

void tree_journal_denial(struct node *node, const char *name, const char *rule, const char *verb,
			 int64_t command)
{
	struct tree *tree = node->tree;
	auto_free char *path = node_path(node, name);
	const uint64_t hash = path ? hash_text(path) ^ hash_text(verb) : 0;
	struct denial *denial;

	HASH_FIND(hh, tree->denials, &hash, sizeof(hash), denial);
	if (!path || denial || HASH_COUNT(tree->denials) >= DENIALS_LIMIT)
		return;
	denial = xalloc(sizeof(*denial));
	denial->hash = hash;
	HASH_ADD(hh, tree->denials, hash, sizeof(hash), denial);
	if (HASH_COUNT(tree->denials) == DENIALS_LIMIT)
		rule = "too many refusals; later ones are not listed";
	tree_journal(
		tree,
		&(struct journal_entry){
			.op = OP_DENIED, .command = command, .path = path, .rule = rule, .detail = verb });
}

/* Whether the launcher, and not the rules, puts @path in the jail. Its /tmp has nothing of the host's. */
static bool is_launchers(const struct tree *tree, const char *path)
{
	const struct strings *links = &tree->options.links;

	strings_foreach(folder, &tree->options.folders)
		if (path_below(path, *folder) && !has_suffix(*folder, "/tmp"))
			return true;
	for (size_t i = 0; i < links->count; i += 2)
		if (path_below(path, links->items[i]))
			return true;
	return false;
}

/* The host is not asked: listing a link to a dead mount must not hang. */
char *link_denial_rule(const struct node *link)
{
	const char *written = link->record.target;
	auto_free char *path =
		written && !link->record.id && link->record.host.ino ? node_path(link, "") : NULL;
	if (!path)
		return NULL;

	auto_free char *folder = path_parent(path);
	auto_free char *target = path_absolute(folder, written);
	if (is_launchers(link->tree, target) ||
	    paths_decide(link->tree->paths, target, S_IFDIR).access != ACCESS_OUTSIDE)
		return NULL;
	return xformat(RULE_LINK "%s", target);
}

const char *node_rule(const struct node *node)
{
	auto_free char *path = node_path(node, "");
	auto_free char *origin = node_origin(node);
	const char *rule =
		origin ? paths_decide_by_name(node->tree->paths, origin, node->record.mode).rule : NULL;

	return rule || !path ? rule : paths_decide_by_name(node->tree->paths, path, node->record.mode).rule;
}

int check_node_writable(struct node *node, int64_t command)
{
	if (node_is_writable(node))
		return 0;
	tree_journal_denial(node, "", node_rule(node), "write", command);
	return -EACCES;
}

int check_removable(struct node *node, int64_t command)
{
	if (node->record.id && node->record.id < NODE_FIRST_FREE)
		return -EBUSY;
	return check_node_writable(node, command);
}

static bool forbids_writing(const struct verdict *verdict)
{
	return verdict->protected || verdict->access == ACCESS_READ_ONLY ||
	       verdict->access == ACCESS_UNREADABLE;
}

int check_name_writable(struct node *parent, const char *name, mode_t mode, int64_t command, bool *ret_shared)
{
	const struct paths *paths = parent->tree->paths;
	auto_free char *path = parent->gone ? NULL : node_path(parent, name);

	if (!path)
		return -ENOENT;
	if (strlen(path) > PATH_BYTES_LIMIT)
		return -ENAMETOOLONG;

	struct verdict verdict = paths_decide_by_name(paths, path, mode);
	*ret_shared = verdict.access == ACCESS_SHARED && !verdict.protected;
	if (!forbids_writing(&verdict) && parent->record.flags & RECORD_ON_HOST) {
		auto_free char *origin = path_join(parent->record.origin, name);

		if (!streq(origin, path))
			verdict = paths_decide_by_name(paths, origin, mode);
	}
	if (!forbids_writing(&verdict) && (node_is_writable(parent) || *ret_shared))
		return 0;
	tree_journal_denial(parent, name, verdict.rule, "write", command);
	return -EACCES;
}
