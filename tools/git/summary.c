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

static void site_free(struct summarized_repo *site)
{
	blobs_close(&site->blobs);
	index_free(&site->index);
	entry_edits_free(&site->committed);
	strings_free(&site->swept);
	session_repo_close(&site->work);
	repo_close(&site->own_repo);
	free(site->root);
	free(site);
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
	for (size_t i = 0; i < git_summary->site_count; i++)
		site_free(git_summary->sites[i]);
	free(git_summary->sites);
	free(git_summary->last_folder);
	git_files_free(&git_summary->files);
}

static struct summarized_repo *find_site(const struct git_summary *git_summary, const char *root)
{
	for (size_t i = 0; i < git_summary->site_count; i++)
		if (streq(git_summary->sites[i]->root, root))
			return git_summary->sites[i];
	return NULL;
}

static struct summarized_repo *add_site(struct git_summary *git_summary, const char *root)
{
	struct summarized_repo *site = xalloc(sizeof(*site));

	site->root = xstrdup(root);
	*array_push(git_summary->sites, git_summary->site_count) = site;
	return site;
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

		struct summarized_repo *site = add_site(git_summary, *root);
		r = session_repo_open(&git_summary->files, *root, &site->work);
		if (r < 0) {
			strings_push(&git_summary->findings.left_behind,
				     xformat("commits that cannot be read: %s", error_message(r)));
			git_summary->findings.holds_work = true;
			error_clear();
		}
		site->repo = site->work ? site->work->repo : NULL;
	}
	return 0;
}

static struct summarized_repo *site_at(struct git_summary *git_summary, const char *folder)
{
	struct summarized_repo *site = find_site(git_summary, folder);

	if (site)
		return site;
	if (repo_exists(folder)) {
		site = add_site(git_summary, folder);
		if (repo_open(git_summary->project, folder, &site->own_repo) < 0)
			error_clear();
		site->repo = site->own_repo;
		return site;
	}
	auto_free char *parent = path_parent(folder);
	return streq(parent, folder) || streq(folder, git_summary->project->root)
		       ? NULL
		       : site_at(git_summary, parent);
}

int summary_repo_of(struct git_summary *git_summary, const char *path, struct summarized_repo **ret)
{
	auto_free char *folder = path_parent(path);
	int r = summary_load_works(git_summary);
	if (r < 0)
		return r;

	if (!git_summary->last_folder || !streq(git_summary->last_folder, folder)) {
		git_summary->last_site = site_at(git_summary, folder);
		free(git_summary->last_folder);
		git_summary->last_folder = take(folder);
	}
	*ret = git_summary->last_site && git_summary->last_site->repo ? git_summary->last_site : NULL;
	return 0;
}

int summary_load_trees(struct summarized_repo *site)
{
	struct oid tree;

	if (site->has_trees)
		return 0;
	site->has_trees = true;
	site->blobs = blobs_open(site->repo);
	if (!site->work) {
		const struct git_call call = { WORDS("rev-parse", "-q", "--verify", "HEAD^{tree}"),
					       .may_deny = true };
		int r = git_run_oid(site->repo, call, &site->base_tree);

		site->host_tree = site->shared_tree = site->base_tree;
		return r;
	}

	int r = commit_tree(site->repo, &site->work->base.head.id, &site->base_tree);
	if (r == 0)
		r = commit_tree(site->repo, &site->work->host.head.id, &site->host_tree);
	if (r == 0)
		r = commit_tree(site->repo, &site->work->now.head.id, &tree)
			    ?: shared_tree(site->work, &site->shared_tree);
	return r < 0 ? r : tree_compare(site->repo, &site->base_tree, &tree, &site->committed);
}

static int is_committed(struct summarized_repo *site, const char *name)
{
	struct git_entry entry = { 0 };
	int r = summary_load_trees(site);

	if (r == 0)
		r = tree_lookup(site->repo, &site->host_tree, name, &entry);
	return r < 0 ? r : entry.mode || entry_edits_find(&site->committed, name);
}

int git_summary_tracks(struct git_summary *git_summary, const char *path, bool is_new)
{
	struct summarized_repo *site = NULL;
	int r = summary_repo_of(git_summary, path, &site);

	if (r < 0 || !site)
		return r;
	if (is_new)
		return is_committed(site, path_below(path, site->root));
	if (!site->has_index)
		r = index_read(site->repo, NULL, &site->index);
	site->has_index = true;
	if (r == 0 && site->work)
		r = summary_load_trees(site);

	const char *name = path_below(path, site->root);
	return r < 0 ? r
		     : index_find(&site->index, name)->entry.mode || entry_edits_find(&site->committed, name);
}

static int add_commit(struct git_summary *git_summary, struct summarized_repo *site,
		      const struct own_commit *own)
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
	commit->root = site->root;
	return summary_find_swept(git_summary, site, own, &commit->swept);
}

static void add_lines(const struct git_summary *git_summary, const struct summarized_repo *site,
		      const struct strings *lines, struct strings *out)
{
	auto_free char *place = project_show_path(git_summary->project, site->root);

	strings_foreach(line, lines)
		strings_push(out, !streq(site->root, git_summary->project->root)
					  ? xformat("%s in %s", *line, place)
					  : xstrdup(*line));
}

static int add_findings(struct git_summary *git_summary, struct summarized_repo *site)
{
	struct git_findings *findings = &git_summary->findings;
	const struct session_repo *work = site->work;
	bool is_nested = !streq(site->root, git_summary->project->root);
	auto_strings struct strings refs = { 0 };
	auto_strings struct strings damage = { 0 };

	if (work->is_new)
		strings_add(&refs, "new repository");
	if (work->damage)
		strings_push(&damage, xformat("commits that cannot be read (%s)", work->damage));
	int r = session_repo_describe_refs(work, &refs);
	for (const struct own_commit *own = work->commits; r == 0 && own && !work->damage; own = own->hh.next)
		if (!own->published || !work->is_new || (!is_nested && !own->hh.next))
			r = add_commit(git_summary, site, own);
	add_lines(git_summary, site, &refs, &findings->refs);
	add_lines(git_summary, site, &damage, &findings->left_behind);
	add_lines(git_summary, site, &work->left_behind, &findings->left_behind);
	strings_sort_unique(&site->swept);
	findings->holds_work |= work->commits || refs.count || work->has_strays || work->damage;
	return r;
}

int git_summary_find(struct git_summary *git_summary, const struct git_findings **ret)
{
	int r = summary_load_works(git_summary);

	for (size_t i = 0; r == 0 && !git_summary->has_findings && i < git_summary->site_count; i++)
		if (git_summary->sites[i]->work)
			r = add_findings(git_summary, git_summary->sites[i]);
	git_summary->has_findings = true;
	*ret = &git_summary->findings;
	return r;
}

int git_summary_corrections(struct git_summary *git_summary, const struct corrections **ret)
{
	int r = summary_load_works(git_summary);

	for (size_t i = 0; r == 0 && !git_summary->has_corrections && i < git_summary->site_count; i++) {
		struct summarized_repo *site = git_summary->sites[i];
		struct session_repo *work = site->work;

		if (work && !work->is_gone && !work->damage)
			r = summary_load_trees(site)
				    ?: corrections_find(work, &site->shared_tree, &git_summary->corrections);
	}
	if (!git_summary->has_corrections)
		corrections_sort(&git_summary->corrections);
	git_summary->has_corrections = true;
	*ret = &git_summary->corrections;
	return r;
}

int git_summary_commits_change(struct git_summary *git_summary, const char *path)
{
	struct summarized_repo *site = NULL;
	int r = summary_load_works(git_summary);

	if (r < 0 || !git_summary->site_count)
		return r;
	r = summary_repo_of(git_summary, path, &site);
	if (r < 0 || !site || !site->work)
		return r;
	return summary_load_trees(site)
		       ?: entry_edits_find(&site->committed, path_below(path, site->root)) != NULL;
}

int git_summary_swept(struct git_summary *git_summary, const char *path)
{
	const struct git_findings *findings;
	int r = git_summary_find(git_summary, &findings);

	for (size_t i = 0; r == 0 && i < git_summary->site_count; i++) {
		const struct strings *swept = &git_summary->sites[i]->swept;

		r = find_by_text(swept->items, swept->count, path) != NULL;
	}
	return r;
}

int git_summary_patch(struct git_summary *git_summary, const struct session_commit *commit,
		      enum patch_form form, struct buf *out)
{
	const struct oid id = oid_of(commit->id);

	return commit_patch(find_site(git_summary, commit->root)->repo, &id, form, out);
}

struct repo *git_summary_repo_of(struct git_summary *git_summary, const char *path)
{
	struct summarized_repo *site = NULL;

	if (summary_repo_of(git_summary, path, &site) < 0)
		error_clear();
	return site ? site->repo : NULL;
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

int git_summary_head_file(struct git_summary *git_summary, const char *path, const struct record *known,
			  struct record *ret)
{
	struct summarized_repo *site = NULL;
	struct git_entry entry = { 0 };
	struct git_entry same = { 0 };
	int r = summary_repo_of(git_summary, path, &site);

	if (r < 0 || !site)
		return r ?: fail(-ENOENT, "'%s' is in no repository", path);

	const char *name = path_below(path, site->root);
	r = summary_load_trees(site) ?: tree_lookup_any(site->repo, &site->host_tree, name, &entry);
	if (r < 0)
		return r;
	if (entry.mode == MODE_TREE || entry.mode == MODE_SUBMODULE) {
		*ret = (struct record){ .mode = S_ISDIR(known->mode) ? known->mode : S_IFDIR | 0755 };
		return 0;
	}
	if (blobs_store_record(site->blobs, name, git_summary->store, known, &entry, &same) < 0 ||
	    !entry_equal(&same, &entry))
		return blobs_check_out(site->blobs, name, &entry, known->mode, ret);
	*ret = record_copy(known);
	ret->uid = geteuid();
	return 0;
}
