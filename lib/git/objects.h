/* Reads single objects of a repository, loose or packed, without running git. cowl-fs needs this to show the
 * committed version of a secret and to look into stashes; it may start no program, and libgit2 would slow
 * every start. */
#pragma once

#include "lib/base/buf.h"

/* An object's id in hexadecimal, SHA-1 or SHA-256. */
struct object_id {
	char hex[65];
};

/* Reads the id at the start of @text. Returns what follows it, or NULL if none is there. */
const char *object_id_parse(const char *text, struct object_id *ret);
/* Writes the @length bytes of an id in hexadecimal, with no NUL. */
void object_id_spell(const unsigned char *bytes, size_t length, char *ret);
/* Appends the content of an object. -ENOENT, -EBADMSG, or -EFBIG past 16 MiB. */
int git_object_read(const char *common_dir, const struct object_id *id, struct buf *out);
