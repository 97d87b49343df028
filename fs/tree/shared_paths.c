#include "fs/tree/shared_paths.h"

#include "fs/tree/node.h"

const char *const side_file_endings[SIDE_FILE_COUNT] = { "-wal", "-shm", "-journal" };

struct shared_path *shared_path_get(struct tree *tree, const char *path)
{
	const size_t length = strlen(path);
	struct shared_path *known;

	HASH_FIND(hh, tree->shared_paths, path, length, known);
	if (known)
		return known;
	known = xalloc(sizeof(*known) + length + 1);
	known->claim_fd = -EBADF;
	memcpy(known->path, path, length + 1);
	HASH_ADD_KEYPTR(hh, tree->shared_paths, known->path, length, known);
	return known;
}

void shared_paths_free(struct tree *tree)
{
	hash_drain(known, tree->shared_paths) {
		close_fd(&known->claim_fd);
		free(known);
	}
}

char *database_of_side_file(const char *name)
{
	for (size_t i = 0; i < SIDE_FILE_COUNT; i++)
		if (has_suffix(name, side_file_endings[i]))
			return xstrndup(name, strlen(name) - strlen(side_file_endings[i]));
	return NULL;
}

bool is_side_file_of_own_database(const struct node *parent, const char *name)
{
	auto_free char *database = database_of_side_file(name);
	const struct entry *entry = database ? entry_find(parent, database) : NULL;

	return entry && entry->binding.node > 0;
}
