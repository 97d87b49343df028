#include "tools/git/summary.h"

#include "lib/base/clock.h"
#include "lib/base/error.h"
#include "lib/base/path.h"
#include "lib/base/sorted.h"
#include "tools/git/process.h"
#include "tools/git/shared.h"
#include "tools/git/summary_state.h"

struct git_summary *git_summary_open(struct store *store, struct view *view)
{
	struct git_summary *git_summary = xalloc(sizeof(*git_summary));

	*git_summary = (struct git_summary){ store, view, store_session(store)->project };
	return git_summary;
}

static void known_repo_free(struct known_repo *known)
{
	blobs_close(&known->blobs);
	index_free(&known->index);
	entry_edits_free(&known->committed);
	strings_free(&known->swept);
	session_repo_close(&known->work);
	repo_close(&known->own_repo);
	free(known->root);
	free(known);
}

void git_summary_close(struct git_summary **variable)
{
	auto_free struct git_summary *git_summary = take(*variable);

	if (!git_summary)
		return;
	for (size_t i = 0; i < git_summary->findings.commit_count; i++) {
		struct session_commit *commit = &git_summary->findings.commits[i];

		free(commit->id);
		free(commit->subject);
		free(commit->author);
		strings_free(&commit->swept);
	}
	free(git_summary->findings.commits);
	corrections_free(&git_summary->corrections);
	strings_free(&git_summary->findings.refs);
	strings_free(&git_summary->findings.left_behind);
	for (size_t i = 0; i < git_summary->repo_count; i++)
		known_repo_free(git_summary->repos[i]);
	free(git_summary->repos);
	free(git_summary->last_folder);
	git_files_free(&git_summary->files);
}

static struct known_repo *find_known_repo(const struct git_summary *git_summary, const char *root)
{
	for (size_t i = 0; i < git_summary->repo_count; i++)
		if (streq(git_summary->repos[i]->root, root))
			return git_summary->repos[i];
	return NULL;
}

static struct known_repo *add_known_repo(struct git_summary *git_summary, const char *root)
{
	struct known_repo *known = xalloc(sizeof(*known));

	known->root = xstrdup(root);
	*array_push(git_summary->repos, git_summary->repo_count) = known;
	return known;
}

/* A repository that git refuses is no reason to show nothing of the session. */
int summary_load_works(struct git_summary *git_summary)
{
	auto_strings struct strings roots = { 0 };

	if (git_summary->has_works)
		return 0;
	int r = git_files_load(git_summary->store, git_summary->view, &git_summary->files);
	if (r < 0)
		return r;
	git_summary->has_works = true;
	git_files_roots(&git_summary->files, &roots);
	strings_foreach(root, &roots) {
		if (view_is_tool_data(git_summary->view, *root, S_IFDIR))
			continue;

		struct known_repo *known = add_known_repo(git_summary, *root);
		r = session_repo_open(&git_summary->files, *root, &known->work);
		if (r < 0) {
			strings_push(&git_summary->findings.left_behind,
				     xformat("commits that cannot be read: %s", error_message(r)));
			git_summary->findings.holds_work = true;
			error_clear();
		}
		known->repo = known->work ? known->work->repo : NULL;
	}
	return 0;
}

static struct known_repo *known_repo_at(struct git_summary *git_summary, const char *folder)
{
	struct known_repo *known = find_known_repo(git_summary, folder);

	if (known)
		return known;
	if (repo_exists(folder)) {
		known = add_known_repo(git_summary, folder);
		if (repo_open(git_summary->project, folder, &known->own_repo) < 0)
			error_clear();
		known->repo = known->own_repo;
		return known;
	}
	auto_free char *parent = path_parent(folder);
	return streq(parent, folder) || streq(folder, git_summary->project->root)
		       ? NULL
		       : known_repo_at(git_summary, parent);
}

int summary_repo_of(struct git_summary *git_summary, const char *path, struct known_repo **ret)
{
	auto_free char *folder = path_parent(path);
	int r = summary_load_works(git_summary);
	if (r < 0)
		return r;

	if (!git_summary->last_folder || !streq(git_summary->last_folder, folder)) {
		git_summary->last_repo = known_repo_at(git_summary, folder);
		free(git_summary->last_folder);
		git_summary->last_folder = take(folder);
	}
	*ret = git_summary->last_repo && git_summary->last_repo->repo ? git_summary->last_repo : NULL;
	return 0;
}

int summary_load_trees(struct known_repo *known)
{
	struct oid tree;

	if (known->has_trees)
		return 0;
	known->has_trees = true;
	known->blobs = blobs_open(known->repo);
	if (!known->work) {
		const struct git_call call = { WORDS("rev-parse", "-q", "--verify", "HEAD^{tree}"),
					       .may_deny = true };
		int r = git_run_oid(known->repo, call, &known->base_tree);

		known->host_tree = known->shared_tree = known->base_tree;
		return r;
	}

	int r = commit_tree(known->repo, &known->work->base.head.id, &known->base_tree);
	if (r == 0)
		r = commit_tree(known->repo, &known->work->host.head.id, &known->host_tree);
	if (r == 0)
		r = commit_tree(known->repo, &known->work->now.head.id, &tree)
			    ?: shared_tree(known->work, &known->shared_tree);
	return r < 0 ? r : tree_compare(known->repo, &known->base_tree, &tree, &known->committed);
}

static int is_committed(struct known_repo *known, const char *name)
{
	struct git_entry entry = { 0 };
	int r = summary_load_trees(known);

	if (r == 0)
		r = tree_lookup(known->repo, &known->host_tree, name, &entry);
	return r < 0 ? r : entry.mode || entry_edits_find(&known->committed, name);
}

int git_summary_tracks(struct git_summary *git_summary, const char *path, bool is_new)
{
	struct known_repo *known = NULL;
	int r = summary_repo_of(git_summary, path, &known);

	if (r < 0 || !known)
		return r;
	if (is_new)
		return is_committed(known, path_below(path, known->root));
	if (!known->has_index)
		r = index_read(known->repo, NULL, &known->index);
	known->has_index = true;
	if (r == 0 && known->work)
		r = summary_load_trees(known);

	const char *name = path_below(path, known->root);
	return r < 0 ? r
		     : index_find(&known->index, name)->entry.mode ||
			       entry_edits_find(&known->committed, name);
}

static int add_commit(struct git_summary *git_summary, struct known_repo *known, const struct own_commit *own)
{
	struct session_commit *commit =
		array_push(git_summary->findings.commits, git_summary->findings.commit_count);
	const char *author = own->commit.author;
	const char *time = strrchr(author, '>') ? strrchr(author, '>') + 1 : strchr(author, '\0');
	int64_t seconds = strtoll(time, NULL, 10);

	commit->id = xstrdup(own->id.hex);
	commit->subject = commit_subject(own->commit.message);
	commit->author = xstrndup(author, time - author);
	commit->time = time_to_ns((struct timespec){ seconds });
	commit->root = known->root;
	return summary_find_swept(git_summary, known, own, &commit->swept);
}

static void add_lines(const struct git_summary *git_summary, const struct known_repo *known,
		      const struct strings *lines, struct strings *out)
{
	auto_free char *place = project_show_path(git_summary->project, known->root);

	strings_foreach(line, lines)
		strings_push(out, !streq(known->root, git_summary->project->root)
					  ? xformat("%s in %s", *line, place)
					  : xstrdup(*line));
}

static int add_findings(struct git_summary *git_summary, struct known_repo *known)
{
	struct git_findings *findings = &git_summary->findings;
	const struct session_repo *work = known->work;
	bool is_nested = !streq(known->root, git_summary->project->root);
	auto_strings struct strings refs = { 0 };
	auto_strings struct strings damage = { 0 };

	if (work->is_new)
		strings_add(&refs, "new repository");
	if (work->damage)
		strings_push(&damage, xformat("commits that cannot be read (%s)", work->damage));
	int r = session_repo_describe_refs(work, &refs);
	for (const struct own_commit *own = work->commits; r == 0 && own && !work->damage; own = own->hh.next)
		if (!own->published || !work->is_new || (!is_nested && !own->hh.next))
			r = add_commit(git_summary, known, own);
	add_lines(git_summary, known, &refs, &findings->refs);
	add_lines(git_summary, known, &damage, &findings->left_behind);
	add_lines(git_summary, known, &work->left_behind, &findings->left_behind);
	strings_sort_unique(&known->swept);
	findings->holds_work |= work->commits || refs.count || work->has_strays || work->damage;
	return r;
}

int git_summary_find(struct git_summary *git_summary, const struct git_findings **ret)
{
	int r = summary_load_works(git_summary);

	for (size_t i = 0; r == 0 && !git_summary->has_findings && i < git_summary->repo_count; i++)
		if (git_summary->repos[i]->work)
			r = add_findings(git_summary, git_summary->repos[i]);
	git_summary->has_findings = true;
	*ret = &git_summary->findings;
	return r;
}

int git_summary_corrections(struct git_summary *git_summary, const struct corrections **ret)
{
	int r = summary_load_works(git_summary);

	for (size_t i = 0; r == 0 && !git_summary->has_corrections && i < git_summary->repo_count; i++) {
		struct known_repo *known = git_summary->repos[i];
		struct session_repo *work = known->work;

		if (work && !work->is_gone && !work->damage)
			r = summary_load_trees(known)
				    ?: corrections_find(work, &known->shared_tree, &git_summary->corrections);
	}
	if (!git_summary->has_corrections)
		corrections_sort(&git_summary->corrections);
	git_summary->has_corrections = true;
	*ret = &git_summary->corrections;
	return r;
}

int git_summary_commits_change(struct git_summary *git_summary, const char *path)
{
	struct known_repo *known = NULL;
	int r = summary_load_works(git_summary);

	if (r < 0 || !git_summary->repo_count)
		return r;
	r = summary_repo_of(git_summary, path, &known);
	if (r < 0 || !known || !known->work)
		return r;
	return summary_load_trees(known)
		       ?: entry_edits_find(&known->committed, path_below(path, known->root)) != NULL;
}

int git_summary_swept(struct git_summary *git_summary, const char *path)
{
	const struct git_findings *findings;
	int r = git_summary_find(git_summary, &findings);

	for (size_t i = 0; r == 0 && i < git_summary->repo_count; i++) {
		const struct strings *swept = &git_summary->repos[i]->swept;

		r = find_by_text(swept->items, swept->count, path) != NULL;
	}
	return r;
}

int git_summary_patch(struct git_summary *git_summary, const struct session_commit *commit,
		      enum patch_form form, struct buf *out)
{
	const struct oid id = oid_of(commit->id);

	return commit_patch(find_known_repo(git_summary, commit->root)->repo, &id, form, out);
}

struct repo *git_summary_repo_of(struct git_summary *git_summary, const char *path)
{
	struct known_repo *known = NULL;

	if (summary_repo_of(git_summary, path, &known) < 0)
		error_clear();
	return known ? known->repo : NULL;
}

struct repo *git_summary_repo(struct git_summary *git_summary, const char *root)
{
	auto_free char *inside = path_join(root, ".git");

	return git_summary_repo_of(git_summary, inside);
}

const char *git_summary_setting(struct git_summary *git_summary, const char *key)
{
	const struct repo *repo = git_summary_repo(git_summary, git_summary->project->root);

	return repo ? repo_setting(repo, key) : NULL;
}

void git_summary_hook_commands(struct git_summary *git_summary, struct strings *out)
{
	const struct repo *repo = git_summary_repo(git_summary, git_summary->project->root);

	for (size_t i = 0; repo && i < repo->hooks.count; i++) {
		auto_free char *key = xformat("hook.%s.command", repo->hooks.items[i]);

		strings_add(out, repo_setting(repo, key) ?: "");
	}
}

int git_summary_head_file(struct git_summary *git_summary, const char *path, const struct record *like,
			  struct record *ret)
{
	struct known_repo *known = NULL;
	struct git_entry entry = { 0 };
	struct git_entry same = { 0 };
	int r = summary_repo_of(git_summary, path, &known);

	if (r < 0 || !known)
		return r ?: fail(-ENOENT, "'%s' is in no repository", path);

	const char *name = path_below(path, known->root);
	r = summary_load_trees(known) ?: tree_lookup_any(known->repo, &known->host_tree, name, &entry);
	if (r < 0)
		return r;
	if (entry.mode == MODE_TREE || entry.mode == MODE_SUBMODULE) {
		*ret = (struct record){ .mode = S_ISDIR(like->mode) ? like->mode : S_IFDIR | 0755 };
		return 0;
	}
	if (blobs_store_record(known->blobs, name, git_summary->store, like, &entry, &same) < 0 ||
	    !entry_equal(&same, &entry))
		return blobs_check_out(known->blobs, name, &entry, like->mode, ret);
	*ret = record_copy(like);
	ret->uid = geteuid();
	return 0;
}
