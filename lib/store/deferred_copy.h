/* Lets the first write to a large host file go ahead before the file is copied.
 *
 * The copy gets its content number at once. Until content/NUMBER exists, a link in copying/ says which host
 * file has those bytes, and readers take them from there, checking after each read that it has not changed.
 * If it has, they get -ESTALE: nobody ever sees a mixture of two moments. */
#pragma once

#include "lib/store/db.h"

/* The host file as it was when the copy was put off. Release it with free(). */
struct copy_source {
	int64_t number;
	struct host_id id;
	int64_t nlink;
	int64_t mode;
	/* What the copy will take on the disk. */
	int64_t bytes;
	char path[];
};

/* For the writer. Puts off the copy of the host's @path, which is open as @fd. */
int deferred_copy_begin(const struct store *store, int64_t number, int fd, const char *path,
			struct copy_source **ret);
/* Opens the source of the content file @number, and returns its descriptor. -ENOENT if it has none. */
int deferred_copy_open(const struct store *store, int64_t number, struct copy_source **ret);
/* 0 if @fd still holds the bytes that @source describes, else -ESTALE. */
int deferred_copy_check(const struct copy_source *source, int fd);
/* Makes the copy, or waits for whoever is making it. Safe beside other calls on the store, in any process.
 * -ECANCELED if it was cancelled. */
int deferred_copy_finish(const struct store *store, const struct copy_source *source, int fd);
/* Frees what a copy that was killed has written. */
void deferred_copy_drop_part(const struct store *store, int64_t number);
void deferred_copy_cancel(const struct store *store, int64_t number);

struct copy_numbers {
	int64_t *items;
	size_t count;
};

#define auto_copy_numbers auto_with(copy_numbers_free)

/* The copies that are not finished, or never can be. */
struct copy_numbers deferred_copies_list(const struct store *store);
void copy_numbers_free(struct copy_numbers *numbers);
/* Finishes those that can be, before cowl itself changes the host. */
void deferred_copies_finish(const struct store *store);
/* Gives a fork the same ones to make. */
int deferred_copies_share(const struct store *store, const struct session *fork);
