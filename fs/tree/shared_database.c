#include "fs/tree/shared_database.h"

#include <sys/file.h>

#include "fs/tree/batch.h"
#include "fs/tree/copy_up.h"
#include "fs/tree/lookup.h"
#include "fs/tree/shared_paths.h"

#define SQLITE_HEADER "SQLite format 3"
#define COPY_TRIES 20

bool starts_like_database(const void *bytes, size_t length)
{
	return length >= sizeof(SQLITE_HEADER) && memcmp(bytes, SQLITE_HEADER, sizeof(SQLITE_HEADER)) == 0;
}

static bool is_named_database(const char *path)
{
	return has_suffix(path, ".db") || has_suffix(path, ".sqlite") || has_suffix(path, ".sqlite3");
}

/* SQLite itself uses only fcntl() locks, so flock() is free to stand for a session. Without the tree's lock.
 */
static enum database_claim claim_on_host(const char *path, bool is_database, int *ret_fd)
{
	auto_close int fd = open_without_links(path, O_RDWR | O_NONBLOCK | O_NOCTTY);
	struct flock other = { .l_type = F_WRLCK, .l_whence = SEEK_SET };
	char header[sizeof(SQLITE_HEADER)];

	if (fd < 0)
		return fd == -ENOENT ? CLAIM_UNTRIED : CLAIM_NO_DATABASE;

	ssize_t length = pread_all(fd, header, sizeof(header), 0);
	if (!is_database && !is_named_database(path) && (length < 0 || !starts_like_database(header, length)))
		return CLAIM_NO_DATABASE;
	if ((fcntl(fd, F_OFD_GETLK, &other) == 0 && other.l_type != F_UNLCK) ||
	    (flock(fd, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK))
		return CLAIM_REFUSED;
	*ret_fd = take_fd(&fd);
	return CLAIM_HELD;
}

/* The session's own version of a shared log must never meet the host's database. A side file that no rule
 * shares is always the session's, and belongs to the host's database while that is in use. */
static bool has_staged_side_file(const struct node *parent, const char *database)
{
	for (size_t i = 0; i < SIDE_FILE_COUNT; i++) {
		auto_free char *name = xformat("%s%s", database, side_file_endings[i]);
		const struct entry *entry = entry_find(parent, name);
		auto_free char *path =
			entry && entry->binding.node != BINDING_NONE ? node_path(parent, name) : NULL;

		if (path && paths_decide(parent->tree->paths, path, S_IFREG).access == ACCESS_SHARED)
			return true;
	}
	return false;
}

static void try_claim(struct tree *tree, struct shared_path *known, bool is_database)
{
	auto_close int fd = -EBADF;

	tree_unlock_for_io(tree, NULL);
	enum database_claim claim = claim_on_host(known->path, is_database, &fd);
	tree_lock(tree);
	known->claim = claim;
	known->claim_fd = take_fd(&fd);
}

bool database_claim(struct node *parent, const char *name, bool is_database)
{
	/* Two threads of this session would refuse one another. */
	static pthread_mutex_t one_at_a_time = PTHREAD_MUTEX_INITIALIZER;
	auto_free char *database = database_of_side_file(name) ?: xstrdup(name);
	auto_free char *path = *database ? node_path(parent, database) : NULL;
	if (!path)
		return true;
	if (is_side_file_of_own_database(parent, name) || has_staged_side_file(parent, database))
		return false;

	struct shared_path *known = shared_path_get(parent->tree, path);
	if (known->claim == CLAIM_UNTRIED || (known->claim == CLAIM_NO_DATABASE && is_database)) {
		tree_unlock_for_io(parent->tree, NULL);
		pthread_mutex_lock(&one_at_a_time);
		tree_lock(parent->tree);
		if (known->claim != CLAIM_HELD && known->claim != CLAIM_REFUSED)
			try_claim(parent->tree, known, is_database);
		pthread_mutex_unlock(&one_at_a_time);
	}
	return known->claim != CLAIM_REFUSED;
}

void database_release(struct tree *tree, const char *path)
{
	struct shared_path *known = shared_path_get(tree, path);

	close_fd(&known->claim_fd);
	known->claim = CLAIM_UNTRIED;
}

/* The side files and then the database. A node is NULL if the host has no such file, or the session its own.
 */
struct database_copy {
	struct node *nodes[SIDE_FILE_COUNT + 1];
	struct host_copy copies[SIDE_FILE_COUNT + 1];
};

static void database_copy_drop(struct database_copy *copy)
{
	for (size_t i = 0; i < countof(copy->nodes); i++) {
		host_copy_drop(&copy->copies[i]);
		node_unpin(&copy->nodes[i]);
	}
}

static struct host_id look_at_host(struct tree *tree, const char *path)
{
	struct stat st = { 0 };

	tree_unlock_for_io(tree, NULL);
	stat_without_links(path, &st);
	tree_lock(tree);
	return host_id_from_stat(&st);
}

/* While the database itself stands still, its side files are at all times as after a crash, which SQLite
 * recovers from. Gives -EAGAIN if it did not. */
static int copy_files(struct node *parent, const char *database, struct database_copy *copy)
{
	auto_free char *path = node_path(parent, database);
	const struct host_id before = look_at_host(parent->tree, path ?: "/");

	for (size_t i = 0; i < countof(copy->nodes); i++) {
		auto_free char *name =
			xformat("%s%s", database, i < SIDE_FILE_COUNT ? side_file_endings[i] : "");
		int r = tree_resolve(parent, name, -1, &copy->nodes[i]);

		if (r == 0 && copy->nodes[i]->access != ACCESS_SHARED)
			node_unpin(&copy->nodes[i]);
		else if (r == 0)
			r = node_copy_up(copy->nodes[i], true, &copy->copies[i]);
		if (r == -ESTALE || (r == -ENOENT && copy->nodes[i]))
			return -EAGAIN;
		if (r < 0 && r != -ENOENT)
			return r;
	}

	const struct host_id after = look_at_host(parent->tree, path ?: "/");
	return host_id_untouched(&before, &after) ? 0 : -EAGAIN;
}

int database_take_copy(struct node *parent, const char *name, int64_t command)
{
	auto_free char *database = database_of_side_file(name) ?: xstrdup(name);
	auto_with(database_copy_drop) struct database_copy copy = { 0 };
	int r = -EAGAIN;

	for (int tries = 0; r == -EAGAIN && tries < COPY_TRIES; tries++) {
		database_copy_drop(&copy);
		r = copy_files(parent, database, &copy);
	}
	for (size_t i = 0; r == 0 && i < countof(copy.nodes); i++) {
		struct node *node = copy.nodes[i];

		if (!node || node->record.id || node->gone || !copy.copies[i].made)
			continue;
		journal_change(OP_WRITE, node, "", command);
		node_begin_change(node, &copy.copies[i]);
		journal_set_node(node);
	}
	return r == -EAGAIN ? -EBUSY : r;
}
