#include "tools/apply/sync_markers.h"

#include "lib/base/escape.h"
#include "lib/base/path.h"
#include "lib/base/sorted.h"
#include "tools/apply/branch_files.h"
#include "tools/apply/put_git.h"
#include "tools/apply/sync_git.h"
#include "tools/git/blobs.h"
#include "tools/git/index.h"
#include "tools/git/process.h"
#include "tools/git/session_index.h"

struct rebase_writer {
	struct edit *edit;
	const struct workspace *workspace;
	const struct session_repo *work;
	const struct rebase *rebase;
	/* The tree of the session's HEAD. */
	struct oid now_tree;
	struct differences held;
	struct session_index index;
	struct blobs *blobs;
	/* The files that may not be as the rebase has them. */
	struct strings names;
	/* What the session has not committed, and the stash that holds it. */
	struct entry_edits uncommitted;
	struct oid stash;
};

static void rebase_writer_free(struct rebase_writer *writer)
{
	differences_free(&writer->held);
	session_index_free(&writer->index);
	blobs_close(&writer->blobs);
	strings_free(&writer->names);
	entry_edits_free(&writer->uncommitted);
}

static int add_differing(struct rebase_writer *writer, const struct oid *tree, const struct oid *other)
{
	auto_entry_edits struct entry_edits edits = { 0 };
	int r = tree_compare(writer->work->repo, tree, other, &edits);

	for (size_t i = 0; i < edits.count; i++)
		strings_add(&writer->names, edits.items[i].path);
	return r;
}

/* The user's uncommitted edits are among them, since git will not go on with a rebase beside those. */
static int list_names(struct rebase_writer *writer)
{
	const struct session_repo *work = writer->work;
	auto_buf struct buf hosts = { 0 };
	int r = add_differing(writer, &writer->now_tree, &writer->work->base.head.id)
			?: add_differing(writer, &writer->now_tree, &writer->rebase->tree);

	if (r == 0 && !work->tie.branch)
		r = git_run(work->repo,
			    &(struct git_call){ WORDS("diff-index", "-z", "--name-only",
						      "--ignore-submodules", writer->rebase->tree.hex),
						.output = &hosts });
	for (size_t at = 0; at < hosts.length; at += strlen(hosts.data + at) + 1)
		strings_add(&writer->names, hosts.data + at);
	for (size_t i = 0; r == 0 && i < writer->held.count; i++) {
		const char *name = path_below(writer->held.items[i].path, work->root);
		struct git_entry committed = { 0 };

		if (!name || writer->held.items[i].unchanged)
			continue;
		r = tree_lookup(work->repo, &writer->now_tree, name, &committed);
		if (committed.mode || session_index_find(&writer->index, name))
			strings_add(&writer->names, name);
	}
	strings_sort_unique(&writer->names);
	return r;
}

static int put_entry(const struct rebase_writer *writer, const char *name, const struct git_entry *entry,
		     const struct record *seen, bool as_base)
{
	auto_with(record_free) struct record version = { 0 };
	auto_free char *path = path_join(writer->work->root, name);
	struct record stored;
	int r = blobs_check_out(writer->blobs, name, entry, seen->mode, &version);

	if (r < 0 || as_base)
		return r ?: edit_pin(writer->edit, path, &version);
	return edit_store_stand_in(writer->edit, &version, path, &stored)
		       ?: edit_put(writer->edit, path, &stored);
}

/* Gives what the session has at @name, which from here on no longer follows the host. */
static int hold_file(struct rebase_writer *writer, const char *name, const char *path,
		     const struct record *seen, struct git_entry *ret)
{
	struct repo *repo = writer->work->repo;
	struct git_entry committed = { 0 };

	if (!differences_find(&writer->held, path))
		return tree_lookup(repo, &writer->work->base.head.id, name, ret)
			       ?: put_entry(writer, name, ret, seen, true);

	int r = tree_lookup(repo, &writer->now_tree, name, &committed)
			?: blobs_store_record(writer->blobs, name, writer->workspace->store, seen, &committed,
					      ret);
	if (r == 0 && !entry_equal(ret, &committed))
		entry_edits_add(&writer->uncommitted, name, &committed, ret);
	return r;
}

/* What goes comes first, since a file of one side may be a folder of the other. */
static int put_files(struct rebase_writer *writer, bool removes)
{
	int r = 0;

	for (size_t i = 0; r == 0 && i < writer->names.count; i++) {
		const char *name = writer->names.items[i];
		auto_free char *path = path_join(writer->work->root, name);
		const struct record *seen = NULL;
		struct git_entry wanted = { 0 };
		struct git_entry had = { 0 };

		r = tree_lookup(writer->work->repo, &writer->rebase->tree, name, &wanted)
			    ?: view_stat(writer->workspace->view, path, &seen);
		if (r != 0 || removes != !wanted.mode || wanted.mode == MODE_SUBMODULE ||
		    (S_ISDIR(seen->mode) && removes) || !may_show_from_git(writer->workspace, path) ||
		    (!seen->mode && session_index_skips(&writer->index, name)))
			continue;
		r = hold_file(writer, name, path, seen, &had);
		if (r == 0 && !entry_equal(&had, &wanted))
			r = put_entry(writer, name, &wanted, seen, false);
	}
	return r;
}

static int make_stash(struct rebase_writer *writer)
{
	struct repo *repo = writer->work->repo;
	struct oid parents[2] = { writer->work->now.head.id };
	const struct commit staged = { writer->now_tree, parents, 1, .message = "index on autostash\n" };
	struct commit files = { .parents = parents, .parent_count = 2, .message = "autostash\n" };

	if (!writer->uncommitted.count)
		return 0;
	entry_edits_sort(&writer->uncommitted);
	return tree_edit(repo, &writer->now_tree, &writer->uncommitted, &files.tree)
		       ?: commit_write(repo, &staged, false, &parents[1])
			  ?: commit_write(repo, &files, false, &writer->stash);
}

static int put_index(const struct rebase_writer *writer)
{
	const struct rebase *rebase = writer->rebase;
	struct repo *repo = writer->work->repo;
	auto_free char *file = path_join(repo->scratch, "rebase-index");
	auto_entry_edits struct entry_edits edits = { 0 };
	auto_index struct git_index host = { 0 };
	int r = index_read(repo, NULL, &host) ?: index_compare(repo, &host, &rebase->tree, &edits);

	keep_sparse_marks(&writer->index, &host, &edits);
	return r ?: index_write_edited(repo, &edits, file)
		    ?: index_add_conflicts(repo, file, &rebase->conflicts, &rebase->stages)
		       ?: put_file(writer->edit, writer->work->git_dir, "index", file, 0644);
}

static int put_line(const struct rebase_writer *writer, const char *name, const char *text)
{
	auto_free char *folder = path_join(writer->work->git_dir, "rebase-merge");
	auto_free char *line = xformat("%s%s", text, *text && !has_suffix(text, "\n") ? "\n" : "");

	return put_text(writer->edit, folder, name, line);
}

static int put_picks(const struct rebase_writer *writer, const char *name, size_t first, size_t end)
{
	auto_buf struct buf lines = { 0 };
	int r = 0;

	for (size_t i = first; r == 0 && i < end; i++) {
		auto_commit struct commit commit = { 0 };
		const struct oid id = oid_of(writer->rebase->picks.items[i]);

		r = commit_read(writer->work->repo, &id, &commit);

		auto_free char *subject = commit_subject(commit.message ?: "");
		buf_printf(&lines, "pick %s %s\n", id.hex, subject);
	}
	return r ?: put_line(writer, name, buf_text(&lines));
}

/* Git reads "NAME='VALUE'" lines, quoted as for a shell. */
static char *author_script(const char *author)
{
	auto_strings struct strings variables = { 0 };
	struct buf script = { 0 };

	commit_author_variables(author, &variables);
	strings_foreach(variable, &variables) {
		const char *value = strchr(*variable, '=') + 1;

		buf_add(&script, *variable, value - *variable);
		shell_quote(&script, value);
		buf_putc(&script, '\n');
	}
	return buf_take(&script);
}

/* What git needs to commit the pick that conflicts, once that is settled. */
static int put_stopped_pick(const struct rebase_writer *writer, struct ref_moves *moves)
{
	auto_commit struct commit commit = { 0 };
	const struct oid id = oid_of(writer->rebase->picks.items[writer->rebase->tried - 1]);

	ref_moves_set(moves, "REBASE_HEAD", &(struct oid){ 0 }, &id);

	int r = commit_read(writer->work->repo, &id, &commit);
	auto_free char *script = author_script(commit.author ?: "");
	return r ?: put_line(writer, "stopped-sha", id.hex) ?: put_line(writer, "author-script", script)
		    ?: put_line(writer, "message", commit.message)
		       ?: put_text(writer->edit, writer->work->git_dir, "MERGE_MSG", commit.message);
}

static int put_state(const struct rebase_writer *writer, struct ref_moves *moves)
{
	const struct rebase *rebase = writer->rebase;
	const struct head *now = &writer->work->now.head;
	auto_free char *tried = xformat("%zu", rebase->tried);
	auto_free char *count = xformat("%zu", rebase->picks.count);
	const char *const files[][2] = {
		{ "head-name", now->branch ?: "detached HEAD" },
		{ "orig-head", now->id.hex },
		{ "onto", writer->work->host.head.id.hex },
		{ "msgnum", tried },
		{ "end", count },
		{ "interactive", "" },
		{ "drop_redundant_commits", "" },
	};
	int r = put_picks(writer, "done", 0, rebase->tried)
			?: put_picks(writer, "git-rebase-todo", rebase->tried, rebase->picks.count);

	for (size_t i = 0; r == 0 && i < countof(files); i++)
		r = put_line(writer, files[i][0], files[i][1]);
	if (r == 0 && oid_is_set(&writer->stash))
		r = put_line(writer, "autostash", writer->stash.hex);
	if (r == 0 && rebase->conflicts.count)
		r = put_stopped_pick(writer, moves);
	ref_moves_set(moves, "ORIG_HEAD", &(struct oid){ 0 }, &now->id);
	head_set(&moves->head_from, now->branch, &now->id);
	head_set(&moves->head_to, NULL, &rebase->head);
	return r;
}

int put_rebase(struct edit *edit, const struct workspace *workspace, const struct session_repo *work,
	       const struct rebase *rebase, struct ref_moves *moves)
{
	auto_with(rebase_writer_free) struct rebase_writer writer = { edit, workspace, work, rebase,
								      .blobs = blobs_open(work->repo) };
	auto_buf struct buf objects = { 0 };
	int r = commit_tree(work->repo, &work->now.head.id, &writer.now_tree)
			?: view_differences(workspace->view, DIFFERENCES_WITH_UNCHANGED, &writer.held);

	session_index_read(work->files, SIDE_SESSION, work->git_dir, &writer.index);
	if (r == 0)
		r = list_names(&writer) ?: put_files(&writer, true) ?: put_files(&writer, false) ?: make_stash(&writer);
	buf_printf(&objects, "^%s\n%s\n%s\n%s\n", work->host.head.id.hex, rebase->head.hex, rebase->tree.hex,
		   writer.stash.hex);
	return r ?: put_objects(edit, work->repo, &objects) ?: put_index(&writer) ?: put_state(&writer, moves)
									    ?: put_refs(edit, work, moves);
}

static int find_repo(struct unmerged *unmerged, const char *root, struct unmerged_files **ret)
{
	struct repo *repo = NULL;

	for (*ret = unmerged->repos; *ret && *ret < unmerged->repos + unmerged->count; ++*ret)
		if (streq((*ret)->repo->root, root))
			return 0;

	int r = repo_open(&unmerged->workspace->project, root, &repo);
	if (r != 0)
		return r;
	*ret = array_push(unmerged->repos, unmerged->count);
	**ret = (struct unmerged_files){ repo, blobs_open(repo) };
	return 0;
}

int unmerged_add(struct unmerged *unmerged, const char *root, const char *path,
		 const struct record *const sides[3])
{
	const char *name = path_below(path, root);
	struct unmerged_files *files = NULL;
	struct git_entry entry = { 0 };
	int r = find_repo(unmerged, root, &files);

	if (r == 0)
		strings_add(&files->names, name);
	for (int i = 0; r == 0 && i < 3; i++) {
		r = blobs_store_record(files->blobs, name, unmerged->workspace->store, sides[i],
				       &(struct git_entry){ 0 }, &entry);
		if (r < 0 || !entry.mode)
			continue;
		buf_printf(&files->stages, "%o %s %d\t%s", entry.mode, entry.id.hex, i + 1, name);
		buf_putc(&files->stages, '\0');
		buf_printf(&files->objects, "%s\n", entry.id.hex);
	}
	return r;
}

static int put_stages(struct edit *edit, const struct workspace *workspace,
		      const struct unmerged_files *files)
{
	struct repo *repo = files->repo;
	auto_free char *copy = path_join(repo->scratch, "unmerged-index");
	struct git_files now = { workspace->store, NULL, &workspace->project };
	int r = edit_freeze_git(edit, repo->git_dir) ?: edit_freeze_git(edit, repo->common_dir)
						     ?: edit_view(edit, &now.view);
	if (r < 0)
		return r;

	const struct record *index = git_file(&now, SIDE_SESSION, repo->git_dir, "index");
	return (index->mode ? git_file_copy(&now, index, copy) : 0)
		       ?: index_add_conflicts(repo, copy, &files->names, &files->stages)
			  ?: put_objects(edit, repo, &files->objects) ?: put_file(edit, repo->git_dir, "index", copy, 0644);
}

int put_unmerged(struct edit *edit, const struct unmerged *unmerged)
{
	int r = 0;

	for (size_t i = 0; r == 0 && i < unmerged->count; i++)
		r = put_stages(edit, unmerged->workspace, &unmerged->repos[i]);
	return r;
}

void unmerged_free(struct unmerged *unmerged)
{
	for (size_t i = 0; i < unmerged->count; i++) {
		struct unmerged_files *files = &unmerged->repos[i];

		blobs_close(&files->blobs);
		repo_close(&files->repo);
		strings_free(&files->names);
		buf_free(&files->stages);
		buf_free(&files->objects);
	}
	free(unmerged->repos);
}
