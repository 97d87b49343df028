#include "tools/git/summary.h"

#include <git2.h>

#include "lib/base/clock.h"
#include "lib/base/error.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "tools/git/blobs.h"
#include "tools/git/index.h"
#include "tools/git/objects.h"
#include "tools/git/process.h"
#include "tools/git/renames.h"
#include "tools/git/session_repo.h"
#include "tools/text/hunks.h"

/* One repository, of which each part is loaded when it is first needed. */
struct summarized_repo {
	char *root;
	/* NULL unless the session moved HEAD or a ref. */
	struct work *work;
	struct repo *own_repo;
	/* NULL if there is none that git can open. */
	struct repo *repo;
	struct blobs *blobs;
	struct git_index index;
	bool has_index;
	/* The tree of HEAD as the session found it, and what the session's commits changed in it. */
	struct oid base_tree;
	struct entry_edits committed;
	/* The tree of the host's HEAD now. */
	struct oid host_tree;
	bool has_trees;
	struct strings swept;
};

struct git_summary {
	struct store *store;
	struct view *view;
	const struct project *project;
	struct git_files files;
	struct summarized_repo **sites;
	size_t site_count;
	bool has_works;
	struct git_findings findings;
	bool has_findings;
	/* The folder that was last asked about, and its repository. */
	char *last_folder;
	struct summarized_repo *last_site;
};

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
	work_close(&site->work);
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
static int load_works(struct git_summary *git_summary)
{
	auto_strings struct strings roots = { 0 };

	if (git_summary->has_works)
		return 0;
	int r = git_files_load(git_summary->store, git_summary->view, &git_summary->files);
	if (r < 0)
		return r;
	git_summary->has_works = true;
	git_files_roots(&git_summary->files, false, &roots);
	strings_foreach(root, &roots) {
		if (view_is_tool_data(git_summary->view, *root, S_IFDIR))
			continue;

		struct summarized_repo *site = add_site(git_summary, *root);
		r = work_open(&git_summary->files, *root, &site->work);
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

/* Gives NULL if @path is in no repository. */
static int site_of(struct git_summary *git_summary, const char *path, struct summarized_repo **ret)
{
	auto_free char *folder = path_parent(path);
	int r = load_works(git_summary);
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

static int load_trees(struct summarized_repo *site)
{
	auto_free char *name = NULL;
	struct oid tree;

	if (site->has_trees)
		return 0;
	site->has_trees = true;
	site->blobs = blobs_open(site->repo);
	if (!site->work) {
		const struct git_call call = { WORDS("rev-parse", "-q", "--verify", "HEAD^{tree}"),
					       .may_deny = true };
		int r = git_run_line(site->repo, &call, &name);

		if (r == 0)
			oid_parse(name, &site->base_tree);
		site->host_tree = site->base_tree;
		return r < 0 ? r : 0;
	}

	int r = commit_tree(site->repo, &site->work->base.head.id, &site->base_tree);
	if (r == 0)
		r = commit_tree(site->repo, &site->work->host.head.id, &site->host_tree);
	if (r == 0)
		r = commit_tree(site->repo, &site->work->now.head.id, &tree);
	return r < 0 ? r : tree_compare(site->repo, &site->base_tree, &tree, &site->committed);
}

static int is_committed(struct summarized_repo *site, const char *name)
{
	struct git_entry entry = { 0 };
	int r = load_trees(site);

	if (r == 0)
		r = tree_lookup(site->repo, &site->host_tree, name, &entry);
	return r < 0 ? r : entry.mode || entry_edits_find(&site->committed, name);
}

int git_summary_tracks(struct git_summary *git_summary, const char *path, bool is_new)
{
	struct summarized_repo *site = NULL;
	int r = site_of(git_summary, path, &site);

	if (r < 0 || !site)
		return r;
	if (is_new)
		return is_committed(site, path_below(path, site->root));
	if (!site->has_index)
		r = index_read(site->repo, NULL, &site->index);
	site->has_index = true;
	if (r == 0 && site->work)
		r = load_trees(site);

	const char *name = path_below(path, site->root);
	return r < 0 ? r
		     : index_find(&site->index, name)->entry.mode || entry_edits_find(&site->committed, name);
}

/* Most files are byte for byte what was committed, and telling so takes no process for their attributes. */
static bool is_exactly(struct store *store, const struct record *file, const struct git_entry *entry)
{
	auto_buf struct buf bytes = { 0 };
	git_oid id;

	if (!S_ISREG(file->mode) || entry->mode != (file->mode & S_IXUSR ? MODE_PROGRAM : MODE_FILE) ||
	    record_read(store, file, OBJECT_LIMIT, &bytes) < 0)
		return false;
	libgit2_start();
	return git_odb_hash(&id, buf_text(&bytes), bytes.length, GIT_OBJECT_BLOB) == 0 &&
	       streq(git_oid_tostr_s(&id), entry->id.hex);
}

/* Whether the user's file @before is neither in the commit that the session found nor in the host's: 1, 0 or
 * -errno. */
static int find_users_work(struct git_summary *git_summary, struct summarized_repo *site, const char *name,
			   const struct record *before, struct git_entry *ret_clean,
			   struct git_entry *ret_dirty)
{
	const struct version version = version_of(git_summary->store, before);
	int r = load_trees(site);

	if (r == 0)
		r = tree_lookup(site->repo, &site->base_tree, name, ret_clean);
	if (r < 0)
		return r;
	if (ret_clean->mode == MODE_SUBMODULE || before->flags & (RECORD_SUBSTITUTED | RECORD_UNREADABLE))
		return 0;
	/* What a sparse checkout leaves out was not deleted by anyone. */
	if (!before->mode && repo_flag(site->repo, "core.sparsecheckout", false))
		return 0;
	if (is_exactly(git_summary->store, before, ret_clean))
		return 0;
	if (blobs_store(site->blobs, name, &version, ret_clean, ret_dirty) < 0) {
		error_clear();
		return 0;
	}
	if (entry_equal(ret_clean, ret_dirty))
		return 0;

	struct git_entry committed;
	r = tree_lookup(site->repo, &site->host_tree, name, &committed);
	return r < 0 ? r : !entry_equal(&committed, ret_dirty);
}

/* Whether @later lacks all that @dirty had changed in @clean: 1, 0 or -errno. */
static int lacks_work(struct repo *repo, const struct git_entry *clean, const struct git_entry *dirty,
		      const struct git_entry *later)
{
	struct git_entry without;

	if (!later->mode)
		return dirty->mode != 0;

	int r = entry_merge(repo, dirty, clean, later, MERGE_MARKERS, &without);
	if (r == 0)
		return entry_equal(&without, later);
	return r < 0 ? r : 0;
}

/* Whether the host's file still holds, uncommitted, what @before had as @work. A base may differ from HEAD
 * only because there have been commits since. */
static int host_has_work(struct git_summary *git_summary, struct summarized_repo *site, const char *path,
			 const struct record *before, const struct git_entry *work)
{
	auto_with(record_free) struct record host = { 0 };
	struct git_entry clean = { 0 };
	struct git_entry dirty = { 0 };
	int r = view_host_moved(git_summary->view, path, before);

	if (r <= 0)
		return r < 0 ? r : 1;
	r = record_from_host(path, &host);
	if (r < 0)
		return fail_errno(r, "cannot look at '%s'", path);
	r = find_users_work(git_summary, site, path_below(path, site->root), &host, &clean, &dirty);
	if (r <= 0)
		return r;
	r = lacks_work(site->repo, &clean, work, &dirty);
	return r < 0 ? r : !r;
}

int git_summary_wiped(struct git_summary *git_summary, const char *path, const struct record *before,
		      const struct record *after)
{
	const struct version version = version_of(git_summary->store, after);
	struct summarized_repo *site = NULL;
	struct git_entry clean = { 0 };
	struct git_entry dirty = { 0 };
	struct git_entry later = { 0 };
	int r = site_of(git_summary, path, &site);

	if (r < 0 || !site || (site->work && site->work->is_new))
		return r;

	const char *name = path_below(path, site->root);
	if (!after->mode && (S_ISREG(before->mode) || S_ISLNK(before->mode))) {
		/* An untracked file needs no reading, however large it is. */
		r = load_trees(site);
		if (r == 0)
			r = tree_lookup(site->repo, &site->base_tree, name, &clean)
				    ?: tree_lookup(site->repo, &site->host_tree, name, &later);
		if (r < 0 || (!clean.mode && !later.mode))
			return r < 0 ? r : 1;
	}
	r = find_users_work(git_summary, site, name, before, &clean, &dirty);
	if (r > 0)
		r = host_has_work(git_summary, site, path, before, &dirty);
	if (r <= 0)
		return r;
	r = blobs_store(site->blobs, name, &version, &clean, &later);
	return r < 0 ? r : lacks_work(site->repo, &clean, &dirty, &later);
}

/* What the user had at @path when the session came to it; NULL if the session put something there itself. */
static int find_users_file(struct git_summary *git_summary, const char *path, const struct record **ret)
{
	const struct record *seen = NULL;
	struct stat st;

	*ret = view_base(git_summary->view, path);
	int r = *ret ? 0 : view_stat(git_summary->view, path, &seen);
	if (r == 0 && seen &&
	    (seen->mode ? !seen->id && streq(seen->origin ?: "", path) : stat_without_links(path, &st) < 0))
		*ret = seen;
	return r;
}

/* Whether the commit's @edit holds work that the user had not committed: 1, 0 or -errno. */
static int sweeps(struct git_summary *git_summary, struct summarized_repo *site, struct renames *renames,
		  const struct entry_edit *edit)
{
	struct git_entry after = edit->after;
	auto_free char *path = path_join(site->root, edit->path);
	const struct record *before = NULL;
	struct git_entry clean = { 0 };
	struct git_entry dirty = { 0 };
	int r = find_users_file(git_summary, path, &before);

	if (r < 0 || !before || edit->after.mode == MODE_SUBMODULE)
		return r;
	r = find_users_work(git_summary, site, edit->path, before, &clean, &dirty);
	if (r <= 0 || !entry_equal(&clean, &edit->before))
		return r < 0 ? r : 0;

	const char *moved = NULL;
	r = dirty.mode && !after.mode ? renames_follow(renames, edit->path, &moved) : 0;
	if (r == 0 && moved)
		r = tree_lookup(site->repo, &renames->after, moved, &after);
	if (r < 0 || !dirty.mode || !after.mode)
		return r < 0 ? r : entry_equal(&dirty, &after);
	r = lacks_work(site->repo, &clean, &dirty, &after);
	return r < 0 ? r : !r;
}

static int find_swept(struct git_summary *git_summary, struct summarized_repo *site,
		      const struct own_commit *own, struct strings *out)
{
	auto_entry_edits struct entry_edits edits = { 0 };
	struct oid parent_tree = { 0 };

	if (own->published || own->commit.parent_count > 1)
		return 0;
	int r = own->commit.parent_count ? commit_tree(site->repo, own->commit.parents, &parent_tree) : 0;
	if (r == 0)
		r = tree_compare(site->repo, &parent_tree, &own->commit.tree, &edits);

	auto_renames struct renames renames = { site->repo, parent_tree, own->commit.tree };
	for (size_t i = 0; r >= 0 && i < edits.count; i++)
		if ((r = sweeps(git_summary, site, &renames, &edits.items[i])) > 0) {
			const char *moved = NULL;

			r = edits.items[i].after.mode ? 0
						      : renames_follow(&renames, edits.items[i].path, &moved);
			strings_push(out, path_join(site->root, moved ?: edits.items[i].path));
			strings_add(&site->swept, out->items[out->count - 1]);
		}
	return r < 0 ? r : 0;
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
	return find_swept(git_summary, site, own, &commit->swept);
}

static void add_lines(const struct git_summary *git_summary, const struct summarized_repo *site,
		      const struct strings *lines, struct strings *out)
{
	auto_free char *place = project_show_path(git_summary->project, site->root);

	strings_foreach(line, lines)
		strings_push(out, !streq(place, ".") ? xformat("%s in %s", *line, place) : xstrdup(*line));
}

static int add_findings(struct git_summary *git_summary, struct summarized_repo *site)
{
	struct git_findings *findings = &git_summary->findings;
	const struct work *work = site->work;
	bool is_nested = !streq(site->root, git_summary->project->root);
	auto_strings struct strings refs = { 0 };
	auto_strings struct strings damage = { 0 };

	if (work->is_new)
		strings_add(&refs, "new repository");
	if (work->damage)
		strings_push(&damage, xformat("commits that cannot be read (%s)", work->damage));
	int r = work_describe_refs(work, &refs);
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
	int r = load_works(git_summary);

	for (size_t i = 0; r == 0 && !git_summary->has_findings && i < git_summary->site_count; i++)
		if (git_summary->sites[i]->work)
			r = add_findings(git_summary, git_summary->sites[i]);
	git_summary->has_findings = true;
	*ret = &git_summary->findings;
	return r;
}

int git_summary_commits_change(struct git_summary *git_summary, const char *path)
{
	struct summarized_repo *site = NULL;
	int r = load_works(git_summary);

	if (r < 0 || !git_summary->site_count)
		return r;
	r = site_of(git_summary, path, &site);
	if (r < 0 || !site || !site->work)
		return r;
	return load_trees(site) ?: entry_edits_find(&site->committed, path_below(path, site->root)) != NULL;
}

static int compare_text(const void *text, const void *item)
{
	return strcmp(text, *(char *const *)item);
}

int git_summary_swept(struct git_summary *git_summary, const char *path)
{
	const struct git_findings *findings;
	int r = git_summary_find(git_summary, &findings);

	for (size_t i = 0; r == 0 && i < git_summary->site_count; i++) {
		const struct strings *swept = &git_summary->sites[i]->swept;

		r = swept->count && bsearch(path, swept->items, swept->count, sizeof(char *), compare_text);
	}
	return r;
}

int git_summary_patch(struct git_summary *git_summary, const struct session_commit *commit,
		      enum patch_form form, struct buf *out)
{
	struct oid id = { 0 };

	oid_parse(commit->id, &id);
	return commit_patch(find_site(git_summary, commit->root)->repo, &id, form, out);
}

const struct repo *git_summary_repo(struct git_summary *git_summary, const char *root)
{
	auto_free char *inside = path_join(root, ".git");
	struct summarized_repo *site = NULL;

	if (site_of(git_summary, inside, &site) < 0)
		error_clear();
	return site ? site->repo : NULL;
}

const char *git_summary_setting(struct git_summary *git_summary, const char *key)
{
	const struct repo *repo = git_summary_repo(git_summary, git_summary->project->root);

	return repo ? repo_setting(repo, key) : NULL;
}
