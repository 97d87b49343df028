/* Tells whether a file on the host is still the one that was seen, without reading it. Records and
 * the check of secrets keep one for each host file. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

struct host_id {
	int64_t dev;
	int64_t ino;
	int64_t size;
	int64_t mtime;
	int64_t ctime;
};

struct host_id host_id_from_stat(const struct stat *st);
/* Whether nothing at all has happened to the file. If so, its bytes need no comparing. */
bool host_id_untouched(const struct host_id *a, const struct host_id *b);
/* The same but for the change time, which a new link or mode moves too. */
bool host_id_same_content(const struct host_id *a, const struct host_id *b);
/* Whether @now, which may have been found under any name, is the file that was at @path as @then, with the
 * same content. Its copy in a snapshot is not. */
bool host_id_same_file(const struct host_id *then, const char *path, const struct host_id *now);
