/* Commits and trees, as the jail's git may have written them. */
// fuzz-link: -Wl,--wrap=object_read_as,--wrap=object_read
#include "lib/base/error.h"
#include "tests/fuzz/fuzz.h"
#include "tools/git/commit.h"
#include "tools/git/objects.h"

static struct buf input;

__typeof__(object_read_as) WRAPPED(object_read_as);

int WRAPPED(object_read_as)(struct repo *repo, const struct oid *id, enum object_type type, struct buf *out)
{
	/* Any tree below holds one file. Trees that hold themselves would take a fuzzer too long to refuse.
	 */
	if (streq(id->hex, "1"))
		buf_add(out, buf_text(&input), input.length);
	else
		buf_printf(out, "100644 b%c%0*d", 0, (int)repo->hex_length / 2, 0);
	return 0;
}

__typeof__(object_read) WRAPPED(object_read);

/* A commit may stand where a tree is asked for. */
int WRAPPED(object_read)(struct repo *repo, const struct oid *id, struct buf *out)
{
	WRAPPED(object_read_as)(repo, id, OBJECT_TREE, out);
	return after_prefix(buf_text(out), "tree ") ? OBJECT_COMMIT : OBJECT_TREE;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct repo repo = { .hex_length = size % 7 ? SHA1_HEX_LENGTH : SHA256_HEX_LENGTH };
	const struct oid id = { "1" };
	auto_commit struct commit commit = { 0 };
	auto_entry_edits struct entry_edits edits = { 0 };
	auto_strings struct strings variables = { 0 };
	struct git_entry entry;

	input = (struct buf){ 0 };
	buf_add(&input, size ? (const char *)data : "", size);
	if (commit_read(&repo, &id, &commit) == 0) {
		free(commit_subject(commit.message));
		commit_author_variables(commit.author, &variables);
	}
	tree_lookup(&repo, &id, "a/b", &entry);
	tree_compare(&repo, &(struct oid){ 0 }, &id, &edits);
	for (size_t i = 0; i < edits.count; i++)
		git_allows_path(edits.items[i].path, edits.items[i].after.mode);
	trees_forget(&repo);
	buf_free(&input);
	error_clear();
	return 0;
}
