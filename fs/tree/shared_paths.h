/* What this run has done to each shared path, for share.c and shared_database.c, and what lookups need to
 * know of databases. */
#pragma once

#include "fs/tree/state.h"
#include "lib/base/hash.h"

enum database_claim {
	CLAIM_UNTRIED,
	CLAIM_NO_DATABASE,
	CLAIM_HELD,
	/* Another session or a program on the host has it open. */
	CLAIM_REFUSED,
};

struct shared_path {
	/* The host had nothing there before this run. */
	bool made;
	/* The version from before the run is safe. */
	bool kept;
	bool written;
	int64_t last_writer;
	enum database_claim claim;
	/* Holds the claim; else negative. */
	int claim_fd;
	UT_hash_handle hh;
	char path[];
};

/* Finds or adds it. It lasts as long as the tree. */
never_null struct shared_path *shared_path_get(struct tree *tree, const char *path);
void shared_paths_free(struct tree *tree);

/* What SQLite appends to a database's name for the files that it keeps beside it. */
#define SIDE_FILE_COUNT 3
extern const char *const side_file_endings[SIDE_FILE_COUNT];
/* The name or path of the database that @name would be a side file of, or NULL. */
char *database_of_side_file(const char *name);
/* Whether the host's @name would be taken for a side file of a database that the session has its own of. */
bool is_side_file_of_own_database(const struct node *parent, const char *name);
