/* Opens and closes the tree, and loads its rules. */
#include "fs/tree/committer.h"
#include "fs/tree/copier.h"
#include "fs/tree/events.h"
#include "fs/tree/folder.h"
#include "fs/tree/git.h"
#include "fs/tree/host_head.h"
#include "fs/tree/lease.h"
#include "fs/tree/node.h"
#include "fs/tree/quota.h"
#include "fs/tree/refresh.h"
#include "fs/tree/rules.h"
#include "fs/tree/shared_paths.h"
#include "fs/tree/space.h"
#include "fs/tree/visibility.h"
#include "lib/base/error.h"
#include "lib/store/hostfile.h"
#include "lib/store/turn_rows.h"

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

static int make_root(struct tree *tree)
{
	auto_with(visible_file_free) struct visible_file seen = { 0 };
	bool made_up = !is_visible_root(tree, "/");
	int r = 0;

	if (made_up)
		made_up_describe(tree, "/", &seen);
	else
		r = record_from_host("/", &seen.record);
	if (r < 0)
		return r;
	seen.record.id = fixed_node_at(tree->project, "/");
	tree->root = node_new(tree, &seen.record);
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
		.invalidation_added = PTHREAD_COND_INITIALIZER,
		.event_added = PTHREAD_COND_INITIALIZER,
		.started_at = clock_ns(CLOCK_REALTIME),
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
		.head_helper_fd = -EBADF,
	};
	*options = (struct tree_options){ 0 };

	int r = store_open_lazily(session, &tree->store);
	if (r == 0)
		r = tree_become_writer(tree);
	/* Readers know that a stopped session's turn has ended, so its row is closed by the next writer. A
	 * full disk must not stop the run for that. */
	if (r == 0 && tree->has_rows && turn_rows_close_jail(tree->store, tree->store->counters.seq) < 0)
		error_clear();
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
	tree->first_seq = tree->store->counters.seq;
	space_open(tree);
	watch_open(tree);
	host_head_open(tree);
	*ret = tree;
	return 0;
}

struct run_summary tree_finish_run(struct tree *tree)
{
	const uint32_t notable = OPS_THAT_CHANGE_FILES | OP_BIT(OP_CONNECT) | OP_BIT(OP_DENIED);

	copier_stop(tree, !tree->options.temporary);
	return (struct run_summary){ tree->first_seq, tree->store->counters.seq, quota_finish_run(tree),
				     tree->ops_seen & notable };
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

	while (tree->invalidations)
		tree_invalidation_done(tree);
	events_free(tree);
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
	shared_paths_free(tree);
	git_forget(tree);
	host_head_close(tree);
	space_free(tree);
	while (tree->all_paths_count)
		paths_free(&tree->all_paths[--tree->all_paths_count]);
	free(tree->all_paths);
	store_close(&tree->store);
	strings_free(&tree->options.folders);
	strings_free(&tree->options.links);
	free(tree);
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
