#include "lib/store/record.h"

#include "lib/base/clock.h"
#include "lib/base/io.h"

const struct record no_record = { 0 };

struct record record_from_stat(const struct stat *st)
{
	return (struct record){
		.mode = st->st_mode,
		.flags = RECORD_ON_HOST,
		.nlink = st->st_nlink,
		.uid = st->st_uid,
		.gid = st->st_gid,
		.size = st->st_size,
		.blocks = st->st_blocks,
		.atime = time_to_ns(st->st_atim),
		.mtime = time_to_ns(st->st_mtim),
		.ctime = time_to_ns(st->st_ctim),
		.host = host_id_from_stat(st),
	};
}

bool content_equal(const struct content *a, const struct content *b)
{
	return a->file == b->file && a->offset == b->offset && a->length == b->length;
}

int record_from_host(const char *path, struct record *ret)
{
	auto_close int fd = open_without_links(path, O_PATH | O_NOFOLLOW);
	struct stat st;

	if (fd == -ENOENT || fd == -ENOTDIR || fd == -ELOOP) {
		*ret = (struct record){ 0 };
		return 0;
	}
	int r = fd < 0 ? fd : or_errno(fstat(fd, &st));
	if (r < 0)
		return r;

	struct record record = record_from_stat(&st);
	if (S_ISLNK(st.st_mode) && (r = read_link(fd, "", &record.target)) < 0)
		return r;
	record.origin = xstrdup(path);
	*ret = record;
	return 0;
}

struct record record_copy(const struct record *record)
{
	struct record copy = *record;

	copy.origin = xstrdup_or_null(record->origin);
	copy.target = xstrdup_or_null(record->target);
	return copy;
}

void record_free(struct record *record)
{
	free(take(record->origin));
	free(take(record->target));
}

bool record_has_bytes(const struct record *record)
{
	return S_ISREG(record->mode) || S_ISLNK(record->mode);
}

bool record_is_same_version(const struct record *a, const struct record *b)
{
	if (a->mode != b->mode || !a->mode || S_ISDIR(a->mode))
		return a->mode == b->mode;
	return a->id == b->id && a->host.ino == b->host.ino && a->size == b->size && a->mtime == b->mtime &&
	       content_equal(&a->content, &b->content);
}
