/* Keeps a bounded number of descriptors open for the store and the daemon. Content files have positive
 * numbers, and the daemon keeps host files under negative ones. The caller serialises all calls; a descriptor
 * may be used between them while it is held. */
#pragma once

#include "lib/base/hash.h"

#define FILES_CACHED_LIMIT 2048UL

struct open_file {
	int64_t number;
	int fd;
	unsigned holders;
	/* Closed only when nothing else is left to close. */
	bool close_last;
	bool cached;
	/* For a content file: its length, and whether no fork shares it. */
	bool exclusive;
	int64_t size;
	/* Owned. Set if this is the host file that stands in for a copy which was put off. */
	struct copy_source *source;
	struct open_file *prev, *next;
	UT_hash_handle hh;
};

struct file_cache {
	struct open_file *by_number;
	size_t capacity;
	/* Least recently used first; those to close last are the second list. */
	struct open_file *by_age[2];
};

/* Both return the file held. files_add() takes @fd, and replaces a file of that number. */
struct open_file *files_find(struct file_cache *cache, int64_t number);
never_null struct open_file *files_add(struct file_cache *cache, int64_t number, int fd, bool close_last);
/* Holds @fd outside any cache. */
never_null struct open_file *files_wrap(int fd);
void files_release(struct open_file **file);
#define auto_release auto_with(files_release)

/* A file that is held closes when it is released. */
void files_drop(struct file_cache *cache, int64_t number);
/* Drops every file whose number is at least @lowest. */
void files_drop_from(struct file_cache *cache, int64_t lowest);
