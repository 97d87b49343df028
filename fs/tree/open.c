/* Opening and closing the tree, its lock, and lending the store to another writer. */
#include "fs/tree/state.h"
#include "lib/base/error.h"
#include "lib/store/hostfile.h"

static void await_lease_end(struct tree *tree)
{
	while (tree->leased)
		pthread_cond_wait(&tree->progress, &tree->lock);
}

struct tree *tree_lock(struct tree *tree)
{
	pthread_mutex_lock(&tree->lock);
	await_lease_end(tree);
	return tree;
}

void tree_unlock(struct tree **tree)
{
	pthread_mutex_unlock(&(*tree)->lock);
}

void tree_step_out(struct tree *tree, const struct node *node)
{
	if (!node || node_is_foreign(node))
		tree->options.about_to_wait();
	pthread_mutex_unlock(&tree->lock);
}

void tree_wait(struct tree *tree)
{
	tree->options.about_to_wait();
	pthread_cond_wait(&tree->progress, &tree->lock);
	await_lease_end(tree);
}

static int load_rules(struct tree *tree)
{
	struct paths *paths = NULL;
	int r = host_load_rules(tree->store->session, &paths);

	if (r < 0 || !paths)
		return r < 0 ? r
			     : fail(-ENOENT, "the session '%s' has no policy", tree->store->session->name);
	*array_push(tree->all_paths, tree->all_paths_count) = paths;
	tree->paths = paths;
	return 0;
}

static int64_t device_of(const char *path)
{
	struct stat st;

	return stat(path, &st) == 0 ? (int64_t)st.st_dev : 0;
}

static int become_writer(struct tree *tree)
{
	int r = store_become_writer(tree->store);

	tree->has_rows = tree->store->db;
	tree->versions_since = tree->store->counters.seq;
	return r == 0 && tree->has_rows ? rows_has_linked_nodes(tree->store, &tree->has_linked) : r;
}

static int make_root(struct tree *tree)
{
	auto_with(sight_free) struct sight sight = { 0 };
	bool made_up = !skeleton_is_root(tree, "/");
	int r = 0;

	if (made_up)
		skeleton_describe(tree, "/", &sight);
	else
		r = record_from_host("/", &sight.record);
	if (r < 0)
		return r;
	sight.record.id = fixed_node_at(tree->project, "/");
	tree->root = node_new(tree, &sight.record);
	tree->root->access = made_up ? ACCESS_READ_ONLY : paths_decide(tree->paths, "/", S_IFDIR).access;
	tree->root->folder->made_up = made_up;
	return 0;
}

int tree_open(struct session *session, struct tree_options *options, struct tree **ret)
{
	struct tree *tree = xalloc(sizeof(*tree));

	*tree = (struct tree){
		.lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP,
		.progress = PTHREAD_COND_INITIALIZER,
		.stale_added = PTHREAD_COND_INITIALIZER,
		.options = *options,
		.project = session->project,
		.by_id = INDEX_OF(struct node, record.id, next_by_id),
		.by_host_ino = INDEX_OF(struct node, record.host.ino, next_by_host_ino),
		.by_name = INDEX_OF(struct entry, key, next_by_name),
		.by_watch = INDEX_OF(struct folder, watch, next_by_watch),
		.project_dev = device_of(session->project->root),
		.home_dev = device_of(session->project->home),
		.uid = getuid(),
		.gid = getgid(),
		.inotify_fd = -EBADF,
	};
	*options = (struct tree_options){ 0 };

	int r = store_open_lazily(session, &tree->store);
	if (r == 0)
		r = become_writer(tree);
	if (r == 0)
		r = load_rules(tree);
	if (r == 0)
		r = committer_open(tree);
	if (r == 0)
		r = make_root(tree);
	if (r < 0) {
		tree_free(tree);
		return r;
	}
	space_open(tree);
	watch_open(tree);
	*ret = tree;
	return 0;
}

void tree_close_store(struct tree *tree)
{
	with_lock(tree);

	tree->has_rows = false;
	db_disconnect(tree->store);
	db_disconnect(committer_store(tree));
}

static void destroy_nodes(struct tree *tree)
{
	struct nodes folders = { 0 };

	while (tree->stale)
		tree_stale_done(tree, tree->stale);
	nodes_add_folders(&folders, tree->root);
	while (folders.count)
		node_destroy(folders.items[--folders.count]);
	free(folders.items);
	while (tree->nameless)
		node_destroy(tree->nameless->node);
}

void tree_free(struct tree *tree)
{
	committer_free(tree);
	/* Closed first, so that the watches go at one stroke. */
	close_fd(&tree->inotify_fd);
	if (tree->root)
		destroy_nodes(tree);
	index_free(&tree->by_id);
	index_free(&tree->by_host_ino);
	index_free(&tree->by_name);
	index_free(&tree->by_watch);
	denials_free(tree);
	git_forget(tree);
	free(tree->space);
	while (tree->all_paths_count)
		paths_free(&tree->all_paths[--tree->all_paths_count]);
	free(tree->all_paths);
	store_close(&tree->store);
	strings_free(&tree->options.folders);
	strings_free(&tree->options.links);
	free(tree);
}

int tree_mark_point(struct tree *tree, int64_t *ret_point)
{
	*ret_point = tree->versions_since = tree->store->counters.seq;
	return tree_flush(tree, false);
}

int tree_lease(struct tree *tree, int64_t *ret_point)
{
	tree->options.about_to_wait();
	tree->leased = true;
	*ret_point = tree->versions_since = tree->store->counters.seq;

	int r = committer_drain(tree);
	if (r < 0) {
		tree->leased = false;
		pthread_cond_broadcast(&tree->progress);
		return r;
	}
	pthread_mutex_unlock(&tree->lock);
	return 0;
}

void tree_end_lease(struct tree *tree, int64_t point)
{
	pthread_mutex_lock(&tree->lock);
	tree->leased = false;
	pthread_cond_broadcast(&tree->progress);
	git_forget_frozen(tree);

	int r = become_writer(tree);
	if (r == 0)
		r = refresh_from_store(tree, point);
	/* Going on would write over what the other writer did. */
	if (r < 0) {
		error_report(r);
		_exit(EXIT_FAILED);
	}
}

int tree_reload_policy(struct tree *tree)
{
	int r = load_rules(tree);

	if (r == 0) {
		denials_free(tree);
		refresh_folder(tree->root);
	}
	return r;
}
