#include "lib/git/committed.h"

#include <limits.h>

#include "lib/base/io.h"
#include "lib/base/path.h"

#define SYMBOLIC_REF_HOPS 5

struct tree_item {
	unsigned long mode;
	const char *name;
	struct object_id id;
};

static int read_packed_ref(const char *common_dir, const char *name, struct object_id *ret)
{
	auto_free char *path = path_join(common_dir, "packed-refs");
	auto_free char *ending = xformat(" %s\n", name);
	auto_buf struct buf text = { 0 };

	int r = read_file(AT_FDCWD, path, PACKED_REFS_LIMIT, &text);
	const char *line = strstr(buf_text(&text), ending);
	while (line && line > text.data && line[-1] != '\n')
		line--;
	return r < 0 ? r : line && object_id_parse(line, ret) ? 0 : -ENOENT;
}

int git_ref_read(const char *git_dir, const char *name, struct object_id *ret)
{
	auto_free char *common_dir = git_common_dir_of(git_dir);
	auto_free char *current = xstrdup(name);

	for (int hop = 0; hop < SYMBOLIC_REF_HOPS; hop++) {
		auto_free char *line = git_read_line(streq(current, "HEAD") ? git_dir : common_dir, current);
		if (!line)
			return read_packed_ref(common_dir, current, ret);

		const char *target = after_prefix(line, "ref: ");
		if (!target)
			return object_id_parse(line, ret) ? 0 : -EBADMSG;
		free(current);
		current = xstrdup(target);
	}
	return -ELOOP;
}

int git_commit_read(const char *common_dir, const struct object_id *id, struct commit_links *ret)
{
	auto_buf struct buf text = { 0 };
	int r = git_object_read(common_dir, id, &text);
	const char *at = after_prefix(buf_text(&text), "tree ");

	if (r < 0 || !at || !(at = object_id_parse(at, &ret->tree)))
		return r < 0 ? r : -EBADMSG;
	ret->parent_count = 0;
	while (ret->parent_count < COMMIT_PARENTS_READ && (at = after_prefix(at, "\nparent ")) &&
	       (at = object_id_parse(at, &ret->parents[ret->parent_count])))
		ret->parent_count++;
	return 0;
}

/* Reads the item at *@offset of @tree, whose ids are as long as @like, and moves on. */
static bool next_item(const struct buf *tree, const struct object_id *like, size_t *offset,
		      struct tree_item *ret)
{
	const char *start = buf_text(tree) + *offset;
	const char *space = strchr(start, ' ');
	const size_t id_at = *offset + strlen(start) + 1;
	const size_t id_bytes = strlen(like->hex) / 2;

	if (!space || id_at + id_bytes > tree->length)
		return false;
	*ret = (struct tree_item){ strtoul(start, NULL, 8), space + 1 };
	object_id_spell((const unsigned char *)tree->data + id_at, id_bytes, ret->id.hex);
	*offset = id_at + id_bytes;
	return true;
}

/* Looks from *@offset on, and leaves it behind the item if that is found. */
static bool find_item(const struct buf *tree, const struct object_id *like, const char *name, size_t *offset,
		      struct tree_item *ret)
{
	for (size_t at = *offset; next_item(tree, like, &at, ret);)
		if (streq(ret->name, name)) {
			*offset = at;
			return true;
		}
	return false;
}

static int read_below(const char *common_dir, struct object_id id, const char *relative, struct buf *out)
{
	auto_strings struct strings names = { 0 };
	struct tree_item item = { S_IFDIR };

	strings_split(&names, relative, "/");
	strings_foreach(name, &names) {
		auto_buf struct buf tree = { 0 };
		int r = item.mode == S_IFDIR ? git_object_read(common_dir, &id, &tree) : -ENOENT;

		if (r < 0 || !find_item(&tree, &id, *name, &(size_t){ 0 }, &item))
			return r < 0 ? r : -ENOENT;
		id = item.id;
	}
	return S_ISREG(item.mode) ? git_object_read(common_dir, &id, out) : -ENOENT;
}

int git_committed_text(const char *path, struct buf *out)
{
	auto_free char *top = xstrdup(path);
	auto_free char *git_dir = NULL;
	struct commit_links commit;
	struct object_id head;

	while (!git_dir && strlen(top) > 1) {
		auto_free char *child = top;

		top = path_parent(child);
		git_dir = git_dir_of(top);
	}
	if (!git_dir)
		return -ENOENT;

	auto_free char *common_dir = git_common_dir_of(git_dir);
	int r = git_ref_read(git_dir, "HEAD", &head);
	if (r == 0)
		r = git_commit_read(common_dir, &head, &commit);
	return r != 0 ? r : read_below(common_dir, commit.tree, path_below(path, top), out);
}

int git_each_changed_file(const char *common_dir, const char *folder, const struct object_id *before,
			  const struct object_id *after, changed_file_visitor *visit, void *context)
{
	auto_buf struct buf old_tree = { 0 };
	auto_buf struct buf new_tree = { 0 };
	struct tree_item item;
	struct tree_item old;
	size_t old_offset = 0;

	int r = strlen(folder) > PATH_MAX ? -ENAMETOOLONG : git_object_read(common_dir, after, &new_tree);
	if (r == 0 && before)
		r = git_object_read(common_dir, before, &old_tree);
	for (size_t offset = 0; r == 0 && next_item(&new_tree, after, &offset, &item);) {
		const bool was_there = find_item(&old_tree, after, item.name, &old_offset, &old) &&
				       (old.mode & S_IFMT) == (item.mode & S_IFMT);
		if (was_there && streq(old.id.hex, item.id.hex))
			continue;

		auto_free char *path = path_join(folder, item.name);
		if (S_ISDIR(item.mode))
			r = git_each_changed_file(common_dir, path, was_there ? &old.id : NULL, &item.id,
						  visit, context);
		else if (S_ISREG(item.mode))
			r = visit(path, was_there ? &old.id : NULL, &item.id, context);
	}
	return r;
}
