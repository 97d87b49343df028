#include "tools/git/tree.h"

#include "lib/base/error.h"
#include "lib/base/hash.h"
#include "lib/base/sorted.h"
#include "tools/git/attributes.h"
#include "tools/git/objects.h"

/* A few small trees that name each other many times can stand for billions of files. */
#define COMPARE_LIMIT 4000000
#define DEPTH_LIMIT 2048

struct member {
	const char *name;
	struct git_entry entry;
};

struct members {
	struct member *items;
	size_t count;
};

struct git_tree_object {
	struct oid id;
	/* The same, unless this is a commit. */
	struct oid tree;
	struct buf bytes;
	/* Sorted by name alone; the names point into the bytes. */
	struct members members;
	UT_hash_handle hh;
};

const struct git_entry no_entry;

uint32_t entry_mode_of(uint32_t mode)
{
	if (!S_ISREG(mode))
		return S_ISLNK(mode) ? MODE_LINK : 0;
	return mode & S_IXUSR ? MODE_PROGRAM : MODE_FILE;
}

int entry_read(struct repo *repo, const struct git_entry *entry, struct buf *out)
{
	return entry->mode ? object_read_as(repo, &entry->id, OBJECT_BLOB, out) : 0;
}

struct entry_edit *entry_edits_add(struct entry_edits *edits, const char *path,
				   const struct git_entry *before, const struct git_entry *after)
{
	struct entry_edit *edit = array_push(edits->items, edits->count);

	*edit = (struct entry_edit){ xstrdup(path), *before, *after };
	return edit;
}

void entry_edits_sort(struct entry_edits *edits)
{
	sort_by_path(edits->items, edits->count);
}

const struct entry_edit *entry_edits_find(const struct entry_edits *edits, const char *path)
{
	return find_by_path(edits->items, edits->count, path);
}

void entry_edits_drop_idle(struct entry_edits *edits)
{
	size_t kept = 0;

	for (size_t i = 0; i < edits->count; i++)
		if (entry_equal(&edits->items[i].before, &edits->items[i].after))
			free(edits->items[i].path);
		else
			edits->items[kept++] = edits->items[i];
	edits->count = kept;
}

void entry_edits_free(struct entry_edits *edits)
{
	for (size_t i = 0; i < edits->count; i++)
		free(edits->items[i].path);
	free(edits->items);
	*edits = (struct entry_edits){ 0 };
}

/* Git sorts a folder as if its name ended with a slash. */
static int compare_as_git(const void *a, const void *b)
{
	const struct member *left = a;
	const struct member *right = b;
	size_t at = 0;

	while (left->name[at] && left->name[at] == right->name[at])
		at++;
	return ((unsigned char)left->name[at] ?: (left->entry.mode == MODE_TREE) * '/') -
	       ((unsigned char)right->name[at] ?: (right->entry.mode == MODE_TREE) * '/');
}

static int parse(const struct repo *repo, struct git_tree_object *tree)
{
	const char *at = buf_text(&tree->bytes);
	const char *end = at + tree->bytes.length;

	while (at < end) {
		struct member *member = array_push(tree->members.items, tree->members.count);
		char *space;

		member->entry.mode = strtoul(at, &space, 8);
		if (*space != ' ' || (size_t)(end - space) < strlen(space) + 1 + repo->hex_length / 2)
			return fail(-EINVAL, "git's tree %s is damaged", tree->id.hex);
		if (S_ISREG(member->entry.mode))
			member->entry.mode = entry_mode_of(member->entry.mode);
		member->name = space + 1;
		at = space + strlen(space) + 1;
		for (size_t i = 0; i < repo->hex_length; i++)
			member->entry.id.hex[i] = "0123456789abcdef"[(at[i / 2] >> (i % 2 ? 0 : 4)) & 15];
		at += repo->hex_length / 2;
	}
	sort_in_order(tree->members.items, tree->members.count, order_by_text);
	return 0;
}

static void tree_free(struct git_tree_object *tree)
{
	buf_free(&tree->bytes);
	free(tree->members.items);
	free(tree);
}

static int load_object(struct repo *repo, const struct oid *id, const struct git_tree_object **ret)
{
	static const struct git_tree_object empty;
	struct git_tree_object *tree = NULL;

	HASH_FIND_STR(repo->trees, id->hex, tree);
	*ret = tree ?: &empty;
	if (tree || !oid_is_set(id))
		return 0;
	tree = xalloc(sizeof(*tree));
	tree->id = tree->tree = *id;

	int r = object_read(repo, id, &tree->bytes);
	if (r == OBJECT_TREE)
		r = parse(repo, tree);
	else if (r >= 0 && (r != OBJECT_COMMIT ||
			    !oid_parse(after_prefix(buf_text(&tree->bytes), "tree ") ?: "", &tree->tree)))
		r = fail(-EINVAL, "git's object %s is no tree", id->hex);
	if (r < 0) {
		tree_free(tree);
		return r;
	}
	HASH_ADD_STR(repo->trees, id.hex, tree);
	*ret = tree;
	return 0;
}

/* Gives the tree of a commit, or a tree itself. */
static int peel(struct repo *repo, const struct oid *id, struct oid *ret)
{
	const struct git_tree_object *object;
	int r = load_object(repo, id, &object);

	*ret = object->tree;
	return r;
}

static int load(struct repo *repo, const struct oid *id, struct members *ret)
{
	const struct git_tree_object *object;
	int r = load_object(repo, id, &object);

	*ret = object->members;
	return r == 0 && !oid_equal(&object->tree, id) ? fail(-EINVAL, "git's object %s is no tree", id->hex)
						       : r;
}

void trees_forget(struct repo *repo)
{
	hash_drain(tree, repo->trees)
		tree_free(tree);
}

static const struct git_entry *find(const struct members *members, const char *name)
{
	const struct member *found = find_by_text(members->items, members->count, name);

	return found ? &found->entry : &no_entry;
}

static const struct oid *as_folder(const struct git_entry *entry)
{
	return entry->mode == MODE_TREE ? &entry->id : &no_oid;
}

static const struct git_entry *as_leaf(const struct git_entry *entry)
{
	return entry->mode == MODE_TREE ? &no_entry : entry;
}

int tree_lookup_any(struct repo *repo, const struct oid *tree, const char *path, struct git_entry *ret)
{
	auto_free char *copy = xstrdup(path);
	struct git_entry entry = { MODE_TREE };
	int r = peel(repo, tree, &entry.id);

	for (char *rest = copy, *name; r == 0 && (name = strsep(&rest, "/"));) {
		struct members members;

		r = load(repo, as_folder(&entry), &members);
		entry = *find(&members, name);
	}
	if (r == 0)
		*ret = entry;
	return r;
}

int tree_lookup(struct repo *repo, const struct oid *tree, const char *path, struct git_entry *ret)
{
	int r = tree_lookup_any(repo, tree, path, ret);

	if (r == 0)
		*ret = *as_leaf(ret);
	return r;
}

struct tree_comparison {
	struct repo *repo;
	struct entry_edits *out;
	struct buf path;
	size_t visits;
	size_t depth;
};

static int compare_trees(struct tree_comparison *state, const struct oid *before, const struct oid *after);

static int compare_members(struct tree_comparison *state, const char *name, const struct git_entry *before,
			   const struct git_entry *after)
{
	size_t length = state->path.length;

	if (entry_equal(before, after))
		return 0;
	if (++state->visits > COMPARE_LIMIT || state->depth == DEPTH_LIMIT)
		return fail(-E2BIG, "a commit changes more files, or deeper ones, than cowl handles");
	buf_printf(&state->path, "%s%s", length ? "/" : "", name);
	if (!entry_equal(as_leaf(before), as_leaf(after)))
		entry_edits_add(state->out, state->path.data, as_leaf(before), as_leaf(after));
	state->depth++;
	int r = compare_trees(state, as_folder(before), as_folder(after));
	state->depth--;
	buf_resize(&state->path, length);
	return r;
}

static int compare_trees(struct tree_comparison *state, const struct oid *before, const struct oid *after)
{
	struct members old = { 0 };
	struct members new = { 0 };

	if (oid_equal(before, after))
		return 0;
	int r = load(state->repo, before, &old);
	if (r == 0)
		r = load(state->repo, after, &new);
	for (size_t i = 0; r == 0 && i < old.count; i++)
		r = compare_members(state, old.items[i].name, &old.items[i].entry,
				    find(&new, old.items[i].name));
	for (size_t i = 0; r == 0 && i < new.count; i++)
		if (!find(&old, new.items[i].name)->mode)
			r = compare_members(state, new.items[i].name, &no_entry, &new.items[i].entry);
	return r;
}

int tree_compare(struct repo *repo, const struct oid *before, const struct oid *after,
		 struct entry_edits *out)
{
	struct tree_comparison state = { repo, out };
	struct oid old, new;
	int r = peel(repo, before, &old) ?: peel(repo, after, &new) ?: compare_trees(&state, &old, &new);

	buf_free(&state.path);
	entry_edits_sort(out);
	return r;
}

static int store(struct repo *repo, struct members *members, struct oid *ret)
{
	auto_buf struct buf bytes = { 0 };

	sort_in_order(members->items, members->count, compare_as_git);
	for (size_t i = 0; i < members->count; i++) {
		const struct member *member = &members->items[i];

		buf_printf(&bytes, "%o %s", member->entry.mode, member->name);
		buf_putc(&bytes, '\0');
		for (const char *hex = member->entry.id.hex; *hex; hex += 2)
			buf_putc(&bytes, (char)strtoul((char[]){ hex[0], hex[1], '\0' }, NULL, 16));
	}
	return object_write(repo, OBJECT_TREE, &bytes, ret);
}

/* Some edits that all lie in one folder, whose path and slash take @offset bytes. */
struct span {
	const struct entry_edit *items;
	size_t count;
	size_t offset;
};

static int edit_folder(struct repo *repo, const struct oid *tree, struct span span, struct oid *ret);

/* The edits of @span that concern the same member as its first. */
static struct span first_group(struct span span)
{
	const char *first = span.items[0].path;
	size_t end = span.offset + strcspn(first + span.offset, "/");
	size_t count = 1;

	while (count < span.count && strncmp(span.items[count].path, first, end) == 0 &&
	       span.items[count].path[end] == '/')
		count++;
	return (struct span){ span.items, count, end + 1 };
}

static int edit_member(struct repo *repo, const struct git_entry *old, struct span group,
		       struct git_entry *ret)
{
	const char *path = group.items[0].path;
	struct git_entry leaf = *as_leaf(old);
	struct oid folder = *as_folder(old);

	if (strlen(path) < group.offset) {
		leaf = group.items[0].after;
		group = (struct span){ group.items + 1, group.count - 1, group.offset };
	}
	int r = group.count ? edit_folder(repo, as_folder(old), group, &folder) : 0;
	if (r < 0)
		return r;
	if (leaf.mode && oid_is_set(&folder))
		return fail(-EDECISION, "'%.*s' would be both a file and a folder", (int)group.offset - 1,
			    path);
	*ret = oid_is_set(&folder) ? (struct git_entry){ MODE_TREE, folder } : leaf;
	return 0;
}

/* A folder that ends up empty gets no name. */
static int edit_folder(struct repo *repo, const struct oid *tree, struct span span, struct oid *ret)
{
	auto_strings struct strings names = { 0 };
	struct members new = { 0 };
	struct members old;
	int r = load(repo, tree, &old);

	while (r == 0 && span.count) {
		struct span group = first_group(span);
		char *name = xstrndup(group.items[0].path + span.offset, group.offset - 1 - span.offset);
		struct git_entry entry = { 0 };

		strings_push(&names, name);
		r = edit_member(repo, find(&old, name), group, &entry);
		if (entry.mode)
			*array_push(new.items, new.count) = (struct member){ name, entry };
		span = (struct span){ span.items + group.count, span.count - group.count, span.offset };
	}
	strings_sort_unique(&names);
	for (size_t i = 0, edited = 0; i < old.count; i++) {
		while (edited < names.count && strcmp(names.items[edited], old.items[i].name) < 0)
			edited++;
		if (edited == names.count || !streq(names.items[edited], old.items[i].name))
			*array_push(new.items, new.count) = old.items[i];
	}
	*ret = no_oid;
	if (r == 0 && (new.count || !span.offset))
		r = store(repo, &new, ret);
	free(new.items);
	return r;
}

int tree_edit(struct repo *repo, const struct oid *tree, const struct entry_edits *edits, struct oid *ret)
{
	struct oid base;
	int r = peel(repo, tree, &base);

	if (r < 0 || edits->count || !oid_is_set(&base))
		return r ?: edit_folder(repo, &base, (struct span){ edits->items, edits->count }, ret);
	*ret = base;
	return 0;
}

static int merge_blobs(struct repo *repo, const char *name, const struct git_entry *const sides[3],
		       enum merge_favor favor, struct oid *ret)
{
	struct buf texts[3] = { 0 };
	auto_buf struct buf merged = { 0 };
	const int rule = name ? merge_rule_of(repo, name) : MERGE_AS_TEXT;
	int r = 0;

	if (rule < 0 || rule == MERGE_AS_BINARY)
		return rule < 0 ? rule : 1;
	for (size_t i = 0; r == 0 && i < countof(texts); i++)
		if (S_ISREG(sides[i]->mode))
			r = object_read_as(repo, &sides[i]->id, OBJECT_BLOB, &texts[i]);
	if (r == 0)
		r = merge_texts(&texts[0], &texts[1], &texts[2], rule == MERGE_AS_UNION ? MERGE_UNION : favor,
				&merged);
	for (size_t i = 0; i < countof(texts); i++)
		buf_free(&texts[i]);
	if (r == MERGE_CLEAN)
		return object_write(repo, OBJECT_BLOB, &merged, ret);
	return r > 0 || r == -EFBIG ? 1 : r;
}

int entry_merge_at(struct repo *repo, const char *name, const struct git_entry *base,
		   const struct git_entry *mine, const struct git_entry *session, enum merge_favor favor,
		   struct git_entry *ret)
{
	struct git_entry merged = { mine->mode == base->mode ? session->mode : mine->mode };
	int r = 1;

	if (entry_equal(base, mine) || entry_equal(mine, session) || entry_equal(base, session)) {
		*ret = entry_equal(base, session) ? *mine : *session;
		return 0;
	}
	if (S_ISREG(mine->mode) && S_ISREG(session->mode)) {
		r = 0;
		if (oid_equal(&base->id, &mine->id) || oid_equal(&mine->id, &session->id))
			merged.id = session->id;
		else if (oid_equal(&base->id, &session->id))
			merged.id = mine->id;
		else
			r = merge_blobs(repo, name, (const struct git_entry *[]){ base, mine, session },
					favor, &merged.id);
	}
	if (r < 0 || (r > 0 && favor == MERGE_MARKERS))
		return r;
	*ret = r == 0 ? merged : favor == MERGE_MINE ? *mine : *session;
	return 0;
}

int entry_merge(struct repo *repo, const struct git_entry *base, const struct git_entry *mine,
		const struct git_entry *session, enum merge_favor favor, struct git_entry *ret)
{
	return entry_merge_at(repo, NULL, base, mine, session, favor, ret);
}
