/* Reads and writes git objects for tools/git and tools/apply: with libgit2, or with git where libgit2 cannot.
 * New objects go to a private folder, the quarantine, from which checked ones move to the host's repository.
 * Reads see both. */
#pragma once

#include "tools/git/repo.h"
#include "tools/git/version.h"

enum object_type {
	OBJECT_BLOB,
	OBJECT_TREE,
	OBJECT_COMMIT,
	OBJECT_TAG,
	OBJECT_TYPES,
};

/* Larger objects are never held in memory. */
#define OBJECT_LIMIT (256UL * 1024 * 1024)

/* Appends the object's bytes to @out and returns its type, or -EFBIG. */
int object_read(struct repo *repo, const struct oid *id, struct buf *out);
/* The same for an object that must be of @type; returns 0. */
int object_read_as(struct repo *repo, const struct oid *id, enum object_type type, struct buf *out);
int object_write(struct repo *repo, enum object_type type, const struct buf *bytes, struct oid *ret);
/* A blob of any size, as it is. */
int object_write_version(struct repo *repo, const struct version *version, struct oid *ret);
void objects_close(struct repo *repo);

/* In the two calls below, @revisions has an object's name on each line, or ^NAME for what to leave out. */

/* Copies what @revisions reach from the folder of objects @untrusted into the quarantine. Every object is
 * named anew by its content and checked as git fsck does; it fails if anything is then missing. */
int objects_admit(struct repo *repo, const char *untrusted, const struct buf *revisions);
/* Moves what @revisions reach from the quarantine into the repository, and has it on disk. */
int objects_import(struct repo *repo, const struct buf *revisions);
/* Packs what @revisions reach in the quarantine, and adds the paths of the pack and of its index. */
int objects_pack(struct repo *repo, const struct buf *revisions, struct strings *out);
