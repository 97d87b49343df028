#include "tools/git/objects.h"

#include <git2.h>
#include <sys/param.h>

#include "lib/base/error.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "tools/git/process.h"
#include "tools/text/hunks.h"

struct objects {
	/* NULL for SHA-256. */
	git_odb *database;
	struct git_server *reader;
	struct git_server *writers[OBJECT_TYPES];
};

static const char *const type_names[OBJECT_TYPES] = { "blob", "tree", "commit", "tag" };

int version_write_to(const struct version *version, int fd)
{
	if (version->bytes)
		return write_all(fd, version->bytes->data, version->bytes->length);
	return record_write_to(version->store, version->record, fd);
}

int version_write_file(const struct version *version, const char *path)
{
	auto_free char *parent = path_parent(path);
	int r = make_folders(AT_FDCWD, parent, 0700) ?: remove_tree(AT_FDCWD, path);
	auto_close int fd = r < 0 ? r : or_errno(open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));

	return fd < 0 ? fd : version_write_to(version, fd);
}

static struct objects *objects_of(struct repo *repo)
{
	if (repo->objects)
		return repo->objects;
	repo->objects = xalloc(sizeof(*repo->objects));
	if (repo->hex_length == SHA1_HEX_LENGTH) {
		auto_free char *folder = path_join(repo->scratch, "objects");

		libgit2_start();
		if (git_odb_open(&repo->objects->database, folder) < 0)
			repo->objects->database = NULL;
	}
	return repo->objects;
}

void objects_close(struct repo *repo)
{
	auto_free struct objects *objects = take(repo->objects);

	if (!objects)
		return;
	git_odb_free(objects->database);
	git_server_stop(&objects->reader);
	for (size_t i = 0; i < OBJECT_TYPES; i++)
		git_server_stop(&objects->writers[i]);
}

static int type_named(const char *name)
{
	for (int type = 0; type < OBJECT_TYPES; type++)
		if (after_prefix(name, type_names[type]))
			return type;
	return -ENOENT;
}

static int too_large(const struct oid *id)
{
	return fail(-EFBIG, "git's object %s is too large to read", id->hex);
}

static int read_with_library(git_odb *database, const struct oid *id, struct buf *out)
{
	git_odb_object *object;
	git_object_t type;
	git_oid name;
	size_t size;

	if (!database || git_oid_fromstr(&name, id->hex) < 0 ||
	    git_odb_read_header(&size, &type, database, &name) < 0)
		return -ENOENT;
	if (size > OBJECT_LIMIT)
		return too_large(id);
	if (git_odb_read(&object, database, &name) < 0)
		return -ENOENT;
	buf_add(out, git_odb_object_data(object), git_odb_object_size(object));
	git_odb_object_free(object);
	return type_named(git_object_type2string(type));
}

static int read_with_git(struct repo *repo, const struct oid *id, struct buf *out)
{
	const struct git_call call = { WORDS("cat-file", "--batch"), .may_fetch = true };
	struct git_server **reader = &repo->objects->reader;
	const char *answer = "";
	int r = git_server_ask(repo, &call, reader, id->hex, &answer);

	if (r != 0)
		return r;

	const char *rest = strchr(answer, ' ');
	int type = rest ? type_named(rest + 1) : -ENOENT;
	if (type < 0)
		return fail(type, "git's object %s is missing", id->hex);

	size_t size = strtoull(rest + 1 + strlen(type_names[type]), NULL, 10);
	if (size > OBJECT_LIMIT) {
		git_server_stop(reader);
		return too_large(id);
	}
	r = git_server_read(*reader, size + 1, out);
	if (r < 0)
		return r;
	buf_resize(out, out->length - 1);
	return type;
}

int object_read(struct repo *repo, const struct oid *id, struct buf *out)
{
	int r = read_with_library(objects_of(repo)->database, id, out);

	return r == -ENOENT ? read_with_git(repo, id, out) : r;
}

int object_read_as(struct repo *repo, const struct oid *id, enum object_type type, struct buf *out)
{
	int r = object_read(repo, id, out);

	if (r >= 0 && r != (int)type)
		return fail(-EINVAL, "git's object %s is no %s", id->hex, type_names[type]);
	return MIN(r, 0);
}

static int write_with_git(struct repo *repo, enum object_type type, const struct version *version,
			  struct oid *ret)
{
	const struct git_call call = { WORDS("hash-object", "-w", "--no-filters", "--stdin-paths", "-t",
					     type_names[type]),
				       .work_tree = repo->scratch };
	auto_free char *file = path_join(repo->scratch, "object");
	const char *answer = "";
	int r = version_write_file(version, file);

	if (r < 0)
		return fail_errno(r, "cannot write in '%s'", repo->scratch);
	r = git_server_ask(repo, &call, &repo->objects->writers[type], "object", &answer);
	if (r == 0 && !oid_parse(answer, ret))
		return fail(-EIO, "git hash-object answered '%s'", answer);
	return r;
}

static int library_result(int result, const git_oid *name, struct oid *ret)
{
	if (result < 0)
		return fail(-EIO, "cannot write a git object: %s",
			    git_error_last() ? git_error_last()->message : "unknown error");
	git_oid_tostr(ret->hex, sizeof(ret->hex), name);
	return 0;
}

int object_write(struct repo *repo, enum object_type type, const struct buf *bytes, struct oid *ret)
{
	git_odb *database = objects_of(repo)->database;
	git_oid name;

	if (!database)
		return write_with_git(repo, type, &(struct version){ .bytes = bytes }, ret);
	int result = git_odb_write(&name, database, buf_text(bytes), bytes->length,
				   git_object_string2type(type_names[type]));
	return library_result(result, &name, ret);
}

int object_write_version(struct repo *repo, const struct version *version, struct oid *ret)
{
	auto_buf struct buf bytes = { 0 };

	/* Git streams what is too large for memory. */
	if ((!objects_of(repo)->database && S_ISREG(version->mode)) ||
	    version_size(version) > (int64_t)OBJECT_LIMIT)
		return write_with_git(repo, OBJECT_BLOB, version, ret);

	int r = version_read(version, OBJECT_LIMIT, &bytes);
	return r < 0 ? fail_errno(r, "cannot read it") : object_write(repo, OBJECT_BLOB, &bytes, ret);
}
