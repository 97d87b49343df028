#include "lib/store/view.h"

#include "lib/base/error.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/store/hostfile.h"
#include "lib/store/image.h"

/* One transaction, so that a running daemon's next batch is seen whole or not at all. */
static int load(struct view *view, int64_t point)
{
	struct store *store = view->store;
	bool own_transaction = !store->db || sqlite3_get_autocommit(store->db);
	int r = own_transaction ? db_begin(store, false) : 0;

	if (r == 0)
		r = rows_each_current(store, image_set_node, image_set_entry, &view->image);
	if (r == 0)
		r = rows_each_history(store, point, INT64_MAX, image_set_node, image_set_entry, &view->image);
	if (own_transaction)
		db_abort(store);
	return r;
}

int view_open(struct store *store, int64_t point, struct view **ret)
{
	auto_view struct view *view = xalloc(sizeof(*view));

	view->store = store;
	view->point = point;
	view->generation = 1;
	view->pin_fd = point == INT64_MAX ? -EBADF : store_pin(store, point, point);
	int r = point != INT64_MAX && view->pin_fd < 0 ? view->pin_fd
						       : host_load_rules(store->session, &view->paths);
	if (r == 0)
		r = load(view, point);
	if (r == 0)
		*ret = take(view);
	return r;
}

int view_go_back(struct view *view, int64_t point)
{
	const int64_t until = view->point;

	view->point = point;
	return point == until ? 0
			      : rows_each_history(view->store, point, until, image_set_node, image_set_entry,
						  &view->image);
}

int64_t view_point(const struct view *view)
{
	return view->point;
}

void view_close(struct view **view)
{
	if (!*view)
		return;
	close_fd(&(*view)->pin_fd);
	image_free(&(*view)->image);
	if ((*view)->paths)
		paths_free(&(*view)->paths);
	free(take(*view));
}

bool view_is_tool_data(const struct view *view, const char *path, mode_t mode)
{
	return view->paths && !path_below(path, view->store->session->project->root) &&
	       (paths_folded(view->paths, path, mode) || paths_routine(view->paths, path, mode));
}

bool view_holds_something(struct view *view, const struct image_node *folder)
{
	auto_free const struct image_node **pending = NULL;
	size_t count = 0;

	*array_push(pending, count) = folder;
	/* The bound ends a cycle, which only a damaged store has. */
	for (size_t i = 0; i < count && i < view->image.node_count; i++) {
		for (const struct image_entry *entry = pending[i]->entries; entry; entry = entry->hh.next) {
			const struct record *child = image_record(&view->image, entry->binding);

			if (child && !record_is_anchor(child))
				return true;
			if (child)
				*array_push(pending, count) = image_find(&view->image, child->id);
		}
	}
	return false;
}

static int describe_host(const struct paths *paths, const char *path, struct record *ret,
			 struct verdict *ret_verdict)
{
	int r = host_describe_with_verdict(paths, path, ret, ret_verdict);

	/* The jail could not see into such a folder either. */
	if (r == -EACCES)
		*ret = no_record;
	return r < 0 && r != -EACCES ? fail_errno(r, "cannot look at '%s'", path) : 0;
}

/* Sets what an anchor shows now. It lasts while the host has the folder or the session needs it. */
static int check_anchor(struct view *view, struct image_node *node, const char *origin)
{
	auto_with(record_free) struct record host = { 0 };

	if (node->shown_at == view->generation)
		return 0;

	int r = describe_host(NULL, origin, &host, &(struct verdict){ 0 });
	if (r < 0)
		return r;
	host.id = node->id;
	if (S_ISDIR(host.mode))
		node->shown = image_keep(&view->image, &host);
	else
		node->shown = view_holds_something(view, node) ? node->record : NULL;
	node->shown_at = view->generation;
	return 0;
}

static int fixed_place(struct view *view, int64_t id, struct place *ret)
{
	const char *path = fixed_node_path(view->store->session->project, id);
	struct image_node *node = image_get(&view->image, id);

	if (node->record && !record_is_anchor(node->record)) {
		*ret = (struct place){ node->record, node };
		return 0;
	}

	int r = check_anchor(view, node, path);
	if (r == 0 && !node->shown) {
		const struct record missing = { id, S_IFDIR | 0755, RECORD_ON_HOST, .origin = (char *)path };

		node->shown = image_keep(&view->image, &missing);
	}
	if (r == 0)
		*ret = (struct place){ node->shown, node };
	return r;
}

static int host_child(struct view *view, const char *folder, const char *name, struct place *ret)
{
	auto_free char *path = path_join(folder, name);
	auto_with(record_free) struct record host = { 0 };
	struct verdict verdict;

	int r = describe_host(view->paths, path, &host, &verdict);
	if (r < 0 || !host.mode)
		return r;

	struct image_node *linked =
		host_name_joins_others(&host, &verdict) ? image_find_linked(&view->image, &host.host) : NULL;
	*ret = (struct place){ linked ? linked->record : image_keep(&view->image, &host), linked };
	return 0;
}

int view_child(struct view *view, const struct place *folder, const char *path, struct place *ret)
{
	const char *name = path_name(path);
	const struct record *parent = folder->record;
	struct binding binding =
		folder->node ? image_binding(&view->image, folder->node->id, name) : NO_BINDING;
	const struct record *stored = S_ISDIR(parent->mode) ? image_record(&view->image, binding) : NULL;
	int64_t fixed = fixed_node_at(view->store->session->project, path);

	if (fixed)
		return fixed_place(view, fixed, ret);
	*ret = (struct place){ &no_record };
	if (stored) {
		struct image_node *node = image_find(&view->image, stored->id);
		int r = record_is_anchor(stored) ? check_anchor(view, node, stored->origin) : 0;
		if (r < 0)
			return r;

		if (record_is_anchor(stored))
			stored = node->shown;
		if (stored) {
			*ret = (struct place){ stored, node };
			return 0;
		}
	}
	if (binding.node == BINDING_DELETED || !record_is_open_folder(parent))
		return 0;
	return host_child(view, parent->origin, name, ret);
}

int view_resolve(struct view *view, const char *path, struct place *ret)
{
	const struct project *project = view->store->session->project;
	auto_free char *prefix = xstrdup(path);
	int64_t start = NODE_ROOT;
	struct place place;

	if (*path != '/')
		return fail(-EINVAL, "'%s' is not an absolute path", path);
	for (int64_t id = NODE_HOME; id <= NODE_PROJECT; id++)
		if (path_below(path, fixed_node_path(project, id)) &&
		    strlen(fixed_node_path(project, id)) >= strlen(fixed_node_path(project, start)))
			start = id;

	int r = fixed_place(view, start, &place);
	for (const char *rest = path_below(path, fixed_node_path(project, start)); r == 0 && *rest;) {
		const char *end = strchrnul(rest, '/');
		const struct place folder = place;

		prefix[end - path] = '\0';
		r = view_child(view, &folder, prefix, &place);
		prefix[end - path] = *end;
		rest = *end ? end + 1 : end;
	}
	if (r == 0)
		*ret = place;
	return r;
}

int view_stat(struct view *view, const char *path, const struct record **ret)
{
	struct place place;
	int r = view_resolve(view, path, &place);

	if (r == 0)
		*ret = place.record;
	return r;
}

int view_names(const struct place *folder, struct strings *out)
{
	if (record_is_open_folder(folder->record)) {
		auto_close int fd = open_without_links(folder->record->origin, O_PATH | O_DIRECTORY);
		int r = fd < 0 ? fd : list_folder(fd, ".", out);

		if (r < 0 && r != -ENOENT && r != -ENOTDIR && r != -ELOOP && r != -EACCES)
			return fail_errno(r, "cannot list '%s'", folder->record->origin);
	}
	for (const struct image_entry *entry = folder->node ? folder->node->entries : NULL; entry;
	     entry = entry->hh.next)
		if (entry->binding.node > 0 && name_is_valid(entry->name))
			strings_add(out, entry->name);
	strings_sort_unique(out);
	return 0;
}

int view_list(struct view *view, const char *path, struct strings *out)
{
	auto_strings struct strings names = { 0 };
	struct place folder;
	struct place child;

	int r = view_resolve(view, path, &folder);
	if (r == 0 && S_ISDIR(folder.record->mode))
		r = view_names(&folder, &names);
	for (size_t i = 0; r == 0 && i < names.count; i++) {
		auto_free char *child_path = path_join(path, names.items[i]);

		r = view_child(view, &folder, child_path, &child);
		if (r == 0 && child.record->mode)
			strings_add(out, names.items[i]);
	}
	return r;
}

const struct record *view_base(struct view *view, const char *path)
{
	return image_record(&view->image, image_binding(&view->image, NODE_BASES, path));
}

bool view_git_is_frozen(struct view *view, const char *git_dir)
{
	auto_free char *head = path_join(git_dir, FREEZE_MARK);
	const struct record *base = view_base(view, head);

	return base && base->flags & RECORD_FROZEN;
}

int view_host_moved(struct view *view, const char *path, const struct record *before)
{
	const struct verdict as_seen = { ACCESS_STAGED, .scrub = record_scrub(before) };
	auto_with(record_free) struct record host = { 0 };

	int r = record_from_host(path, &host);
	if (r < 0)
		return fail_errno(r, "cannot look at '%s'", path);
	if (host.mode != before->mode)
		return 1;
	if (!host.mode || S_ISDIR(host.mode) ||
	    (host_id_untouched(&host.host, &before->host) && as_seen.scrub != SCRUB_LOCAL_EDIT))
		return 0;
	if (before->flags & (RECORD_SUBSTITUTED | RECORD_UNREADABLE))
		return !host_id_same_content(&host.host, &before->host);
	r = host_apply_verdict(path, &as_seen, &host);
	if (r == 0)
		r = record_same_content(view->store, before, &host);
	return r < 0 ? r : !r;
}
