#include "lib/edit/edit.h"

#include "lib/base/clock.h"
#include "lib/base/error.h"
#include "lib/base/path.h"
#include "lib/edit/internal.h"
#include "lib/session/daemon.h"
#include "lib/store/content.h"
#include "lib/store/hostfile.h"
#include "lib/store/turn_rows.h"

static int become_writer(struct edit *edit)
{
	struct session *session = edit->store->session;
	int r = 0;

	/* A run may start or end between the two attempts. */
	while (session->lock_fd < 0 && !edit->lease) {
		error_clear();
		r = lease_take(session, &edit->lease);
		if (r == -ESRCH) {
			r = session_lock(session);
			edit->holds_lock = r == 0;
		}
		if (r < 0 && r != -EBUSY)
			return r;
	}
	/* An edit touches many rows in one transaction, and should not spill them to the log more than once.
	 */
	r = db_run(edit->store, "PRAGMA cache_size = -32000", "");
	if (r == 0)
		r = store_become_writer(edit->store);
	return r < 0 || !edit->holds_lock ? r : turn_rows_close_jail(edit->store, edit->store->counters.seq);
}

int edit_begin(struct store *store, struct edit **ret)
{
	auto_edit struct edit *edit = xalloc(sizeof(*edit));

	*edit = (struct edit){ store };
	int r = become_writer(edit);
	if (r < 0)
		return r;
	store->editing = true;
	*ret = take(edit);
	return 0;
}

int edit_open_transaction(struct edit *edit)
{
	int r = edit->in_transaction ? 0 : db_begin(edit->store, true);

	edit->in_transaction = r == 0;
	return r;
}

static int commit(struct edit *edit, bool durable)
{
	struct store *store = edit->store;

	if (!edit->in_transaction)
		return 0;

	int r = content_sync(store->content_fd, &store->unsynced);
	if (r < 0)
		return fail_errno(r, "cannot write to the store of the session '%s'", store->session->name);
	store->unsynced.count = 0;
	r = rows_put_counters(store, &store->counters);
	if (r == 0)
		r = db_commit(store, durable);
	edit->in_transaction = r < 0;
	return r;
}

int edit_commit(struct edit *edit)
{
	return commit(edit, true);
}

int edit_commit_unsynced(struct edit *edit)
{
	return commit(edit, false);
}

void edit_end(struct edit **variable)
{
	struct edit *edit = take(*variable);

	if (!edit)
		return;
	db_abort(edit->store);
	edit->store->editing = false;
	lease_release(&edit->lease);
	if (edit->holds_lock)
		session_unlock(edit->store->session);
	view_close(&edit->view);
	while (edit->retired_count)
		view_close(&edit->retired[--edit->retired_count]);
	free(edit->retired);
	free(edit->moved);
	free(edit);
}

int64_t edit_journal(struct edit *edit, const struct journal_entry *entry)
{
	struct counters *counters = &edit->store->counters;
	struct journal_entry numbered = *entry;
	bool has_steps = entry->op != OP_CHECKPOINT && entry->op != OP_POLICY && entry->op != OP_NOTE &&
			 entry->op != OP_NEWS;

	int r = edit_open_transaction(edit);
	if (r < 0)
		return r;
	edit->quiet_seq = counters->seq;
	counters->seq += has_steps;
	numbered.seq = edit->seq = counters->seq++;
	numbered.time = clock_ns(CLOCK_REALTIME);
	r = rows_put_journal(edit->store, &numbered);
	return r < 0 ? r : numbered.seq;
}

void edit_unlisted(struct edit *edit)
{
	edit->seq = edit->quiet_seq = edit->store->counters.seq++;
}

int edit_view(struct edit *edit, struct view **ret)
{
	int r = edit->view ? 0 : view_open(edit->store, INT64_MAX, &edit->view);

	if (r < 0)
		return r;
	edit->view->generation++;
	*ret = edit->view;
	return 0;
}

static int begin_step(struct edit *edit)
{
	return edit->seq ? edit_open_transaction(edit)
			 : fail(-EINVAL, "a change to the session has no journal entry");
}

int edit_step(struct edit *edit)
{
	struct view *view;
	int r = begin_step(edit);

	return r < 0 ? r : edit_view(edit, &view);
}

int edit_step_unseen(struct edit *edit)
{
	if (edit->view)
		*array_push(edit->retired, edit->retired_count) = take(edit->view);
	edit->flat = false;
	return begin_step(edit);
}

int edit_set_node(struct edit *edit, const struct record *record)
{
	const struct image_node *node = image_get(&edit->view->image, record->id);
	const struct record none = { record->id };

	int r = rows_put_node_history(edit->store, edit->seq, node->record ? node->record : &none);
	if (r == 0)
		r = rows_put_node(edit->store, record);
	if (r == 0)
		image_set_node(record, &edit->view->image);
	return r;
}

int edit_set_entry(struct edit *edit, int64_t parent, const char *name, struct binding binding)
{
	struct binding before = image_binding(&edit->view->image, parent, name);

	if (before.node == binding.node && before.covers == binding.covers)
		return 0;

	int r = rows_put_entry_history(edit->store, edit->seq, parent, name, before);
	if (r == 0)
		r = rows_put_entry(edit->store, parent, name, binding);
	if (r == 0)
		image_set_entry(parent, name, binding, &edit->view->image);
	return r;
}

int edit_add_node(struct edit *edit, struct record *record)
{
	record->id = edit->store->counters.node++;
	return edit_set_node(edit, record);
}

int edit_bind(struct edit *edit, int64_t parent, const char *name, struct binding binding)
{
	struct image *image = &edit->view->image;
	const struct record *old = image_record(image, image_binding(image, parent, name));

	int r = edit_set_entry(edit, parent, name, binding);
	if (r < 0 || !old || old->id == binding.node)
		return r;

	/* A name that goes back to the host would lead to a linked node again. */
	struct record rest = *old;
	if (binding.node == BINDING_NONE)
		rest.flags &= ~RECORD_LINKED;
	rest.nlink = image_find(image, old->id)->references;
	if (rest.flags & RECORD_LINKED)
		rest.nlink = old->nlink - 1;
	if (rest.nlink == 0)
		rest.mode = 0;
	return edit_set_node(edit, &rest);
}

int edit_place(struct edit *edit, int64_t parent, const char *path, struct record *record, bool covers)
{
	int r = record->id ? edit_set_node(edit, record) : edit_add_node(edit, record);

	return r < 0 ? r : edit_bind(edit, parent, path_name(path), (struct binding){ record->id, covers });
}

int edit_store_base(struct edit *edit, const char *path, const struct record *record)
{
	struct record base = record_as_base(record, record->flags & RECORD_ON_HOST ? record->origin : path);

	int r = base.mode ? edit_add_node(edit, &base) : 0;
	return r < 0 ? r
		     : edit_bind(edit, NODE_BASES, path,
				 base.mode ? (struct binding){ base.id } : NO_BINDING);
}

int edit_keep_bytes(struct edit *edit, struct record *record)
{
	if (!(record->flags & RECORD_ON_HOST) || S_ISDIR(record->mode))
		return 0;
	if (S_ISREG(record->mode)) {
		auto_close int fd = host_open(record->origin, record, true);
		int r = fd < 0 ? fd : content_add_file(edit->store, fd, record->size, &record->content);

		if (r < 0)
			return fail_errno(r, "cannot keep a copy of '%s'", record->origin);
		record->target = NULL;
	}
	record->flags &= ~RECORD_ON_HOST;
	return 0;
}

static int describe_new_file(struct edit *edit, int result, const struct content *content, mode_t mode,
			     struct record *ret)
{
	if (result < 0)
		return fail_errno(result, "cannot write to the store of the session '%s'",
				  edit->store->session->name);
	*ret = record_new(S_IFREG | (mode & 07777), NULL);
	ret->content = *content;
	ret->size = content->length;
	ret->blocks = content_blocks(edit->store, content);
	return edit_open_transaction(edit);
}

int edit_store_bytes(struct edit *edit, const void *bytes, size_t length, mode_t mode, struct record *ret)
{
	struct content content = { 0 };
	int64_t sealed = 0;
	int r = content_write(edit->store, (struct draft){ &content, &sealed }, bytes, length, 0);

	return describe_new_file(edit, r, &content, mode, ret);
}

int edit_store_file(struct edit *edit, int fd, mode_t mode, struct record *ret)
{
	struct content content = { 0 };
	struct stat st;
	int r = or_errno(fstat(fd, &st));

	if (r == 0)
		r = content_add_file(edit->store, fd, st.st_size, &content);
	return describe_new_file(edit, r, &content, mode, ret);
}
