#include "fs/tree/host_head.h"

#include <poll.h>

#include "lib/session/daemon.h"
#include "lib/store/journal.h"
#include "lib/store/overlay.h"

/* The helper may be waiting for an apply, and that for the user. */
#define HELPER_WAIT_MS 10000
/* The kernel cannot be told to forget a name in the folder whose request is being held. */
#define CACHE_WAIT_NS (500 * NS_PER_MS)

static void add_identity(struct buf *out, const char *folder, const char *name)
{
	auto_free char *path = path_join(folder, name);
	struct stat st = { 0 };

	stat_without_links(path, &st);
	buf_printf(out, " %ju %jd", (uintmax_t)st.st_ino, (intmax_t)time_to_ns(st.st_mtim));
}

/* A text that changes whenever the host's HEAD does. Git replaces a ref's file to move it. */
static char *describe_head(const struct project *project, const char *git_dir)
{
	auto_free char *path = path_join(git_dir, "HEAD");
	struct buf out = { 0 };

	read_file(AT_FDCWD, path, PATH_MAX, &out);
	buf_resize(&out, strcspn(buf_text(&out), "\r\n"));

	auto_free char *branch = xstrdup(after_prefix(buf_text(&out), "ref: ") ?: "HEAD");
	add_identity(&out,
		     project->git_dir && streq(git_dir, project->git_dir) ? project->git_common_dir : git_dir,
		     branch);
	add_identity(&out, git_dir, "reftable/tables.list");
	return buf_take(&out);
}

/* Where its description is kept. A repository that the session has frozen may have moved before this run. */
static char **known_head(struct tree *tree, const char *git_dir, const char *now)
{
	struct strings *heads = &tree->host_heads;

	for (size_t i = 0; i < heads->count; i += 2)
		if (streq(heads->items[i], git_dir))
			return &heads->items[i + 1];
	strings_add(heads, git_dir);
	strings_add(heads, git_is_frozen(tree, git_dir) ? "" : now);
	return &heads->items[heads->count - 1];
}

void host_head_open(struct tree *tree)
{
	const char *const folders[] = { "", "reftable" };

	if (!tree->project->git_dir)
		return;
	strings_add(&tree->host_heads, tree->project->git_dir);
	strings_push(&tree->host_heads, describe_head(tree->project, tree->project->git_dir));
	for (size_t i = 0; tree->inotify_fd >= 0 && i < countof(folders); i++) {
		auto_free char *path = path_join(tree->project->git_dir, folders[i]);

		inotify_add_watch(tree->inotify_fd, path, IN_MOVED_TO | IN_MASK_ADD);
	}
}

void host_head_close(struct tree *tree)
{
	strings_free(&tree->host_heads);
	close_fd(&tree->head_helper_fd);
}

/* Freezing is always committed at once, so the store knows. */
bool git_is_frozen(struct tree *tree, const char *git_dir)
{
	auto_free char *head = path_join(git_dir, FREEZE_MARK);
	auto_with(record_free) struct record base = { 0 };

	if (strings_has(&tree->frozen_git_dirs, git_dir))
		return true;
	if (!tree->has_rows || rows_get_base(tree->store, head, &base) < 0 || !(base.flags & RECORD_FROZEN))
		return false;
	strings_add(&tree->frozen_git_dirs, git_dir);
	return true;
}

void host_head_note_lease(struct tree *tree, int64_t point)
{
	const struct journal_query query = { point, .ops = OP_BIT(OP_ROLLBACK) | OP_BIT(OP_REVERT) |
							   OP_BIT(OP_DISCARD) | OP_BIT(OP_UNDO) };
	struct strings *heads = &tree->host_heads;

	if (!heads->count || !tree->has_rows || journal_first(tree->store, &query, NULL) <= 0)
		return;
	for (size_t i = 0; i < heads->count; i += 2)
		if (git_is_frozen(tree, heads->items[i]))
			*heads->items[i + 1] = '\0';
}

/* The helper gets the other end of the connection, and closes it when it is done. */
static bool helper_is_done(int fd, int milliseconds)
{
	return fd < 0 || poll(&(struct pollfd){ fd, POLLIN }, 1, milliseconds) > 0;
}

static void start_helper_if_moved(struct tree *tree, const char *git_dir)
{
	tree_unlock_for_io(tree, NULL);
	auto_free char *now = describe_head(tree->project, git_dir);
	tree_lock(tree);

	char **known = known_head(tree, git_dir, now);
	if (streq(now, *known) || !helper_is_done(tree->head_helper_fd, 0))
		return;
	free(*known);
	*known = take(now);
	close_fd(&tree->head_helper_fd);
	tree->head_helper_fd = wire_connect(tree->store->session->dir_fd, SUPERVISOR_SOCKET);
	if (tree->head_helper_fd >= 0 &&
	    wire_send_new(tree->head_helper_fd,
			  json_pack("{ss so}", "op", "host-head", "git_dir", json_exact(git_dir)), NULL) < 0)
		close_fd(&tree->head_helper_fd);
}

void host_head_note_event(struct tree *tree, const struct inotify_event *event)
{
	if (tree->project->git_dir && event->mask & IN_MOVED_TO &&
	    (streq(event->name, "HEAD") || streq(event->name, "tables.list")) &&
	    git_is_frozen(tree, tree->project->git_dir))
		start_helper_if_moved(tree, tree->project->git_dir);
}

static void await_helper(struct tree *tree)
{
	if (tree->head_helper_fd < 0)
		return;

	auto_close int fd = fcntl(tree->head_helper_fd, F_DUPFD_CLOEXEC, 0);
	if (!helper_is_done(fd, 0)) {
		tree_unlock_for_io(tree, NULL);
		helper_is_done(fd, HELPER_WAIT_MS);
		tree_lock(tree);
		tree_await_caches(tree, CACHE_WAIT_NS);
	}
}

void host_head_await(struct tree *tree, const char *git_dir)
{
	if (!tree->has_rows)
		return;
	await_helper(tree);
	start_helper_if_moved(tree, git_dir);
	await_helper(tree);
}
