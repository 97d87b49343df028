/* The git layer against a real repository, with no session and no mount. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
/* cowl has a macro of that name too. */
#undef fail

#include "lib/base/error.h"
#include "lib/base/io.h"
#include "lib/base/spawn.h"
#include "lib/git/objects.h"
#include "tools/git/commit.h"
#include "tools/git/objects.h"
#include "tools/git/refs.h"

#define MAKE_REPOSITORY                                                                                      \
	"git init -qb main --object-format=$0 && git config user.name T && git config user.email "           \
	"t@example.invalid && "                                                                              \
	"mkdir d && seq 20 >d/f && echo x >d.txt && git add . && git commit -qm First"

struct git_fixture {
	char *root;
	struct project project;
	struct repo *repo;
	struct oid head;
	struct oid tree;
};

/* Returns the first line that it prints. */
static char *shell(const struct git_fixture *fixture, const char *script, const char *word)
{
	auto_free char *placed = xformat("cd '%s' && %s", fixture->root, script);
	auto_buf struct buf output = { 0 };

	assert_int_equal(spawn_filter((const char *[]){ "sh", "-c", placed, word, NULL }, "", 0, &output), 0);
	return xstrndup(buf_text(&output), strcspn(buf_text(&output), "\n"));
}

static int open_repository(void **state)
{
	struct git_fixture *fixture = xalloc(sizeof(*fixture));
	auto_refs struct refs refs = { 0 };

	fixture->root = xformat("%s/git-XXXXXX", getenv("TMPDIR") ?: "/tmp");
	assert_non_null(mkdtemp(fixture->root));
	free(shell(fixture, MAKE_REPOSITORY, *state));
	*state = fixture;

	int r = project_at(fixture->root, &fixture->project) ?: make_folders(AT_FDCWD, fixture->project.state_dir, 0700)
		?: repo_open(&fixture->project, fixture->root, &fixture->repo) ?: refs_read(fixture->repo, &refs);
	fixture->head = refs.head.id;
	return r ?: commit_tree(fixture->repo, &fixture->head, &fixture->tree);
}

static int close_repository(void **state)
{
	auto_free struct git_fixture *fixture = *state;
	auto_free char *root = fixture->root;

	repo_close(&fixture->repo);
	project_free(&fixture->project);
	return remove_tree(AT_FDCWD, root);
}

static struct git_entry blob(struct repo *repo, const char *text)
{
	struct git_entry entry = { MODE_FILE };

	assert_int_equal(
		object_write(repo, OBJECT_BLOB, &(struct buf){ (char *)text, strlen(text) }, &entry.id), 0);
	return entry;
}

static void an_edited_tree_is_the_one_that_git_writes(void **state)
{
	const struct git_fixture *fixture = *state;
	const struct git_entry nothing = { 0 }, added = blob(fixture->repo, "new\n");
	auto_entry_edits struct entry_edits edits = { 0 };
	auto_entry_edits struct entry_edits found = { 0 };
	struct oid edited;

	/* Git sorts the folder "e" after "e.txt", and keeps no empty folder. */
	entry_edits_add(&edits, "e/f", &nothing, &added);
	entry_edits_add(&edits, "e.txt", &nothing, &added);
	entry_edits_add(&edits, "d/f", &nothing, &nothing);
	entry_edits_sort(&edits);
	assert_int_equal(tree_edit(fixture->repo, &fixture->tree, &edits, &edited), 0);

	auto_free char *expected =
		shell(fixture, "rm d/f; mkdir e; echo new | tee e/f >e.txt; git add -A; git write-tree", "");
	assert_string_equal(edited.hex, expected);
	assert_int_equal(tree_compare(fixture->repo, &fixture->tree, &edited, &found), 0);
	assert_int_equal(found.count, 3);
	assert_int_equal(entry_edits_find(&found, "d/f")->after.mode, 0);
}

static void a_file_and_a_folder_cannot_share_a_place(void **state)
{
	const struct git_fixture *fixture = *state;
	const struct git_entry nothing = { 0 }, added = blob(fixture->repo, "new\n");
	auto_entry_edits struct entry_edits edits = { 0 };
	struct oid edited;

	entry_edits_add(&edits, "d.txt/inner", &nothing, &added);
	assert_int_equal(tree_edit(fixture->repo, &fixture->tree, &edits, &edited), -EDECISION);
	error_clear();
}

static void edits_of_different_lines_merge(void **state)
{
	struct repo *repo = ((struct git_fixture *)*state)->repo;
	const struct git_entry base = blob(repo, "a\nb\nc\n"), mine = blob(repo, "A\nb\nc\n"),
			       session = blob(repo, "a\nb\nC\n");
	const struct git_entry both = blob(repo, "A\nb\nC\n");
	struct git_entry merged;

	assert_int_equal(entry_merge(repo, &base, &mine, &session, MERGE_MARKERS, &merged), 0);
	assert_true(entry_equal(&merged, &both));
	assert_int_equal(entry_merge(repo, &base, &mine, (struct git_entry[]){ blob(repo, "1\nb\nc\n") },
				     MERGE_MARKERS, &merged),
			 1);
}

static void a_commit_stays_out_of_the_repository_until_it_is_imported(void **state)
{
	const struct git_fixture *fixture = *state;
	const struct commit commit = { fixture->tree, (struct oid[]){ fixture->head }, 1,
				       "A <a@example.invalid> 5 +0100", .message = "Second\n" };
	auto_buf struct buf revisions = { 0 };
	struct oid id;

	assert_int_equal(commit_write(fixture->repo, &commit, false, &id), 0);
	assert_int_equal(commit_descends(fixture->repo, &id, &fixture->head), 1);
	assert_int_equal(commit_descends(fixture->repo, &fixture->head, &id), 0);
	free(shell(fixture, "! git cat-file -e $0", id.hex));
	buf_printf(&revisions, "%s\n", id.hex);
	assert_int_equal(objects_import(fixture->repo, &revisions), 0);

	auto_free char *shown = shell(fixture, "git log -1 --format='%an %at %s' $0", id.hex);
	assert_string_equal(shown, "A 5 Second");
}

static void a_ref_moves_only_from_where_it_was_seen(void **state)
{
	const struct git_fixture *fixture = *state;
	auto_ref_moves struct ref_moves moves = { 0 };

	ref_moves_set(&moves, BRANCHES "new", &(struct oid){ 0 }, &fixture->head);
	free(shell(fixture, "git commit -q --allow-empty -m Other && git branch new", ""));
	assert_int_equal(refs_check(fixture->repo, &moves), -EDECISION);
	assert_true(refs_move(fixture->repo, &moves, "test", true) < 0);
	error_clear();
	free(shell(fixture, "git branch -qD new", ""));
	assert_int_equal(refs_move(fixture->repo, &moves, "test", true), 0);

	auto_free char *moved = shell(fixture, "git rev-parse new", "");
	assert_string_equal(moved, fixture->head.hex);
}

static void the_daemon_reads_loose_and_packed_objects_alike(void **state)
{
	const struct git_fixture *fixture = *state;
	auto_free char *name = shell(fixture, "git rev-parse HEAD:d/f", "");
	auto_buf struct buf loose = { 0 };
	auto_buf struct buf packed = { 0 };
	struct object_id id;

	assert_non_null(object_id_parse(name, &id));
	assert_int_equal(git_object_read(fixture->repo->common_dir, &id, &loose), 0);
	free(shell(fixture, "seq 21 >d/f && git commit -qam More && git gc -q --aggressive", ""));
	assert_int_equal(git_object_read(fixture->repo->common_dir, &id, &packed), 0);
	assert_true(has_suffix(buf_text(&loose), "\n19\n20\n"));
	assert_string_equal(buf_text(&packed), buf_text(&loose));
}

#define IN_BOTH_FORMATS(test)                                                                                \
	{ #test " (SHA-1)", test, open_repository, close_repository, "sha1" },                               \
	{                                                                                                    \
#test " (SHA-256)", test, open_repository, close_repository, "sha256"                        \
	}

int main(void)
{
	const struct CMUnitTest tests[] = {
		IN_BOTH_FORMATS(an_edited_tree_is_the_one_that_git_writes),
		IN_BOTH_FORMATS(a_file_and_a_folder_cannot_share_a_place),
		IN_BOTH_FORMATS(edits_of_different_lines_merge),
		IN_BOTH_FORMATS(a_commit_stays_out_of_the_repository_until_it_is_imported),
		IN_BOTH_FORMATS(a_ref_moves_only_from_where_it_was_seen),
		IN_BOTH_FORMATS(the_daemon_reads_loose_and_packed_objects_alike),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
