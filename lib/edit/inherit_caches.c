#include "lib/edit/inherit_caches.h"

#include <inttypes.h>

#include "lib/base/error.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/edit/cache_sources.h"
#include "lib/edit/fork.h"
#include "lib/edit/internal.h"
#include "lib/store/content.h"

/* No cache is nested deeper, and the source's tree was made by a jail. */
#define MAX_DEPTH 64

struct cache_transfer {
	struct store *source;
	struct store *store;
	struct edit *edit;
	int64_t last_shared;
};

struct children {
	struct child {
		char *name;
		int64_t node;
	} * items;
	size_t count;
};

static void children_free(struct children *children)
{
	while (children->count)
		free(children->items[--children->count].name);
	free(children->items);
}

static void add_child(int64_t parent, const char *name, struct binding binding, void *context)
{
	struct children *children = context;

	if (binding.node >= NODE_FIRST_FREE && name_is_valid(name))
		*array_push(children->items, children->count) = (struct child){ xstrdup(name), binding.node };
}

/* The source's node for the folder @path in the home, or 0. Loads nothing but the way there. */
static int64_t find_folder(struct store *source, const char *path)
{
	auto_strings struct strings parts = { 0 };
	const char *rest = path_below(path, source->session->project->home);
	struct binding binding = { NODE_HOME };

	if (!rest || !*rest)
		return 0;
	strings_split(&parts, rest, "/");
	strings_foreach(part, &parts)
		if (rows_get_entry(source, binding.node, *part, &binding) < 0 || binding.node <= 0)
			return 0;
	return binding.node;
}

static int share_bytes(struct cache_transfer *transfer, struct content *content)
{
	auto_release struct open_file *file = NULL;
	const struct content theirs = *content;

	if (!theirs.file || theirs.file == transfer->last_shared)
		return 0;
	if (theirs.offset != CONTENT_LAYER) {
		auto_free char *name = xformat("%" PRId64, theirs.file);

		transfer->last_shared = theirs.file;
		return store_share_content(transfer->source, transfer->store->content_fd, name);
	}

	int r = content_create(transfer->store, &file);
	if (r == 0)
		r = content_copy_to(transfer->source, &theirs, file->fd);
	return r < 0 ? r : content_filled(transfer->store, file, theirs.length, content);
}

/* What began on the host is the host's to show, under the new session's rules. */
static bool is_download(const struct record *record)
{
	if (S_ISDIR(record->mode))
		return true;
	return record_has_bytes(record) && !record->origin && !(record->flags & RECORD_PRUNED);
}

static int add_node(struct cache_transfer *transfer, int64_t parent, const char *name,
		    const struct record *theirs, int64_t *ret_id)
{
	struct record record = *theirs;

	record.flags = S_ISDIR(record.mode) ? RECORD_OWN_MODE : 0;
	record.nlink = 1;
	record.origin = NULL;
	record.xattrs = (struct content){ 0 };
	record.host = (struct host_id){ 0 };
	int r = share_bytes(transfer, &record.content);
	if (r == 0)
		r = edit_add_node(transfer->edit, &record);
	*ret_id = record.id;
	return r < 0 ? r : edit_set_entry(transfer->edit, parent, name, (struct binding){ record.id });
}

/* Where the host has a folder, the source's entries are added to it; where it has anything else, that stays.
 * Gives 1 with @ret_parent if @path is free, and 0 with @ret_is_folder if not. */
static int find_room(struct cache_transfer *transfer, const char *path, int64_t *ret_parent,
		     bool *ret_is_folder)
{
	auto_free char *folder = path_parent(path);
	struct place place;
	int r = view_resolve(transfer->edit->view, path, &place);

	if (r < 0 || place.record->mode) {
		*ret_is_folder = r == 0 && S_ISDIR(place.record->mode);
		return r;
	}
	r = edit_anchor(transfer->edit, folder, ret_parent);
	return r < 0 ? r : 1;
}

/* @parent is the folder that was just made for it, or 0 if the host may have something at @path. */
static int inherit(struct cache_transfer *transfer, int64_t node, const char *path, int64_t parent, int depth)
{
	auto_with(record_free) struct record theirs = { 0 };
	auto_with(children_free) struct children children = { 0 };
	bool enter = true;
	int64_t made = 0;

	int r = rows_get_node(transfer->source, node, &theirs);
	if (r < 0 || !is_download(&theirs) || depth > MAX_DEPTH)
		return r;
	r = parent ? 1 : find_room(transfer, path, &parent, &enter);
	if (r > 0)
		r = add_node(transfer, parent, path_name(path), &theirs, &made);
	if (r == 0 && enter && S_ISDIR(theirs.mode))
		r = rows_each_entry_of(transfer->source, node, add_child, &children);
	for (size_t i = 0; r == 0 && i < children.count; i++) {
		auto_free char *child = path_join(path, children.items[i].name);

		r = inherit(transfer, children.items[i].node, child, made, depth + 1);
	}
	return r;
}

/* The new run must be able to write there, and making the folders above must replace nothing: a link to
 * another disk is common at ~/.cache. */
static bool may_fill(const struct cache_transfer *transfer, const char *path)
{
	const struct paths *rules = transfer->edit->view->paths;
	const struct verdict verdict = rules ? paths_decide(rules, path, S_IFDIR) : (struct verdict){ 0 };
	auto_close int fd = open_without_links(path, O_PATH | O_DIRECTORY);

	return (fd >= 0 || fd == -ENOENT) && !verdict.protected && verdict.access != ACCESS_HIDDEN &&
	       verdict.access != ACCESS_SHARED && verdict.access != ACCESS_READ_ONLY;
}

static int inherit_all(struct cache_transfer *transfer, const struct strings *folders)
{
	const struct journal_entry entry = { .op = OP_SYNC, .detail = "inherited the download caches" };
	int64_t seq = edit_journal(transfer->edit, &entry);
	int r = seq < 0 ? (int)seq : edit_step(transfer->edit);

	if (r == 0)
		r = db_begin(transfer->source, false);
	/* Shared files keep their numbers. */
	if (r == 0)
		r = db_integer(transfer->source, &transfer->store->counters.file, "SELECT file FROM counters",
			       "");
	for (size_t i = 0; r == 0 && i < folders->count; i++) {
		int64_t node = find_folder(transfer->source, folders->items[i]);

		if (node && may_fill(transfer, folders->items[i]))
			r = inherit(transfer, node, folders->items[i], 0, 0);
	}
	db_abort(transfer->source);
	if (r == 0)
		r = or_errno(fsync(transfer->store->content_fd));
	return r < 0 ? r : edit_commit(transfer->edit);
}

static int inherit_from(struct store *source, struct session *fresh, const struct strings *folders)
{
	auto_store struct store *store = NULL;
	auto_edit struct edit *edit = NULL;
	int64_t now;

	/* A source that is running must not write over what is about to be shared. */
	int r = store_now(source, &now);
	auto_close int pin = r < 0 ? r : store_pin(source, now, INT64_MAX);
	r = pin < 0 ? pin : 0;
	if (r == 0)
		r = cache_sources_add(fresh, source->session);
	if (r == 0)
		r = store_open(fresh, &store);
	if (r == 0)
		r = edit_begin(store, &edit);
	return r != 0 ? r : inherit_all(&(struct cache_transfer){ source, store, edit }, folders);
}

int session_inherit_caches(struct session *fresh, const struct strings *folders)
{
	auto_session struct session *last = NULL;
	auto_store struct store *source = NULL;
	bool has_any = false;

	if (!folders->count || session_open(fresh->project, NULL, &last) < 0 ||
	    faccessat(last->dir_fd, STORE_DATABASE, F_OK, 0) < 0 || streq(last->path, fresh->path) ||
	    !cache_sources_remain(last)) {
		error_clear();
		return 0;
	}

	int r = store_open(last, &source);
	for (size_t i = 0; r == 0 && !has_any && i < folders->count; i++)
		has_any = find_folder(source, folders->items[i]);
	if (has_any)
		r = inherit_from(source, fresh, folders);
	if (r < 0)
		remove_tree(fresh->dir_fd, STORE_CONTENT);
	return r;
}
