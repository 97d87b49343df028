/* The quarantine is a private folder of objects, laid over the host's. This checks a session's objects into
 * it, and moves those that an apply needs on into the repository. */
#include "lib/base/error.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "tools/git/objects.h"
#include "tools/git/process.h"

/* Up to here, flushing each file costs less than flushing the file system. */
#define FEW_OBJECTS 32
/* Git's own limit for taking a pack apart. */
#define UNPACK_LIMIT 100

static int list_objects(struct repo *repo, const struct buf *revisions, struct strings *out)
{
	const char *const *words =
		WORDS("rev-list", "--objects", "--no-object-names", "--missing=allow-promisor", "--stdin");

	return git_run_lines(repo, (struct git_call){ words, .input = revisions }, out);
}

/* git index-pack refuses what git fsck only warns about, and old histories are full of that. Names such as
 * ".git" and "..", which fsck also only warns about, stay refused. Before git 2.44 only --strict takes such a
 * list, and as that fails in a partial clone it comes second. */
static int check_pack(struct repo *repo, const char *pack)
{
	const char *lenient = "--strict=zeroPaddedFilemode=ignore,badFilemode=ignore,nullSha1=ignore,"
			      "nulInCommit=ignore";

	if (git_run(repo, &(struct git_call){ WORDS("index-pack", "--stdin", "--fsck-objects"),
					      .input_file = pack }) == 0)
		return 0;
	error_clear();
	return git_run(repo,
		       &(struct git_call){ WORDS("index-pack", "--stdin", lenient), .input_file = pack });
}

int objects_admit(struct repo *repo, const char *untrusted, const struct buf *revisions)
{
	auto_free char *pack = path_join(repo->scratch, "admitted.pack");
	auto_free char *source = xformat("GIT_OBJECT_DIRECTORY=%s", untrusted);
	auto_strings struct strings reached = { 0 };
	int r = git_run(repo, &(struct git_call){ WORDS("pack-objects", "-q", "--revs", "--local", "--stdout",
							"--window=0", "--delta-base-offset",
							"--no-use-bitmap-index", "--missing=allow-promisor"),
						  .environment = WORDS(source), .input = revisions,
						  .output_file = pack });

	if (r == 0)
		r = check_pack(repo, pack);
	unlink(pack);
	return r < 0 ? r : list_objects(repo, revisions, &reached);
}

static int copy_object(int from_fd, int to_fd, const char *path)
{
	auto_free char *temporary = xformat("%.2s/tmp_obj_%d", path, getpid());
	auto_close int from = open_beneath(from_fd, path, O_RDONLY, 0);
	struct stat st;

	if (from < 0 || fstat(from, &st) < 0)
		return from < 0 ? from : last_error();
	unlinkat(to_fd, temporary, 0);
	auto_close int to = open_beneath(to_fd, temporary, O_WRONLY | O_CREAT | O_EXCL, 0444);
	int r = to < 0 ? to : copy_whole(from, to, st.st_size);
	if (r == 0)
		r = or_errno(renameat(to_fd, temporary, to_fd, path));
	if (r < 0)
		unlinkat(to_fd, temporary, 0);
	return r;
}

/* Returns -ENOENT if the quarantine has no such loose object. */
static int move_object(int from_fd, int to_fd, const char *name, bool flush)
{
	auto_free char *folder = xstrndup(name, 2);
	auto_free char *path = xformat("%s/%s", folder, name + 2);

	if (faccessat(from_fd, path, F_OK, 0) < 0)
		return -ENOENT;
	int r = or_errno(renameat(from_fd, path, to_fd, path));
	if (r < 0 && make_folders(to_fd, folder, 0777) == 0)
		r = or_errno(renameat(from_fd, path, to_fd, path));
	if (r == -EXDEV)
		r = copy_object(from_fd, to_fd, path);
	if (r < 0 || !flush)
		return r;

	auto_close int fd = openat(to_fd, path, O_RDONLY | O_CLOEXEC);
	return fd < 0 ? last_error() : or_errno(fsync(fd));
}

static int import_packed(struct repo *repo, const struct buf *names, size_t count)
{
	auto_free char *pack = path_join(repo->scratch, "imported.pack");
	auto_strings struct strings settings = { 0 };
	int r = git_run(repo, &(struct git_call){ WORDS("pack-objects", "-q", "--local", "--stdout",
							"--window=0", "--delta-base-offset"),
						  .input = names, .output_file = pack });
	if (r < 0)
		return r;

	strings_add(&settings, "core.fsync=objects");
	return git_run(repo,
		       &(struct git_call){ count < UNPACK_LIMIT ? WORDS("unpack-objects", "-q")
								: WORDS("index-pack", "--stdin"),
					   .settings = &settings, .input_file = pack, .on_host = true });
}

int objects_import(struct repo *repo, const struct buf *revisions)
{
	auto_free char *folder = path_join(repo->common_dir, "objects");
	auto_close int from = open_beneath(repo->scratch_fd, "objects", O_PATH | O_DIRECTORY, 0);
	auto_close int to = or_errno(open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
	auto_strings struct strings names = { 0 };
	auto_strings struct strings packs = { 0 };
	auto_buf struct buf packed = { 0 };
	size_t packed_count = 0;
	/* Only git knows the modes and group that a shared repository wants. */
	bool shared = repo_flag(repo, "core.sharedrepository", false);

	if (from < 0 || to < 0)
		return fail_errno(from < 0 ? from : to, "cannot open '%s'", folder);
	int r = list_objects(repo, revisions, &names);
	if (r < 0)
		return r;

	/* Last to first, so that no commit is there before what it refers to. */
	for (size_t i = names.count; i-- > 0;) {
		r = shared ? -ENOENT : move_object(from, to, names.items[i], names.count <= FEW_OBJECTS);
		if (r < 0 && r != -ENOENT)
			return fail_errno(r, "cannot add an object to '%s'", folder);
		if (r < 0) {
			buf_printf(&packed, "%s\n", names.items[i]);
			packed_count++;
		}
	}
	list_folder(from, "pack", &packs);
	r = packed_count && (packs.count || shared) ? import_packed(repo, &packed, packed_count) : 0;
	if (r == 0 && names.count > FEW_OBJECTS && syncfs(to) < 0)
		return fail_errno(last_error(), "cannot write '%s' to disk", folder);
	return r;
}

int objects_pack(struct repo *repo, const struct buf *revisions, struct strings *out)
{
	auto_free char *prefix = path_join(repo->scratch, "pack");
	auto_free char *name = NULL;
	int r = git_run_line(repo,
			     &(struct git_call){ WORDS("pack-objects", "-q", "--revs", "--local",
						       "--non-empty", "--missing=allow-promisor", prefix),
						 .input = revisions },
			     &name);

	if (r == 0 && *name) {
		strings_push(out, xformat("%s-%s.pack", prefix, name));
		strings_push(out, xformat("%s-%s.idx", prefix, name));
	}
	return r;
}
