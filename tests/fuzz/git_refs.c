/* A session's HEAD, packed-refs, logs and configuration: the input holds them in that order, parted by 0xff.
 */
// fuzz-link: -Wl,--wrap=git_file,--wrap=git_file_read,--wrap=git_files_below,--wrap=view_list
#include "lib/base/error.h"
#include "tests/fuzz/fuzz.h"
#include "tools/git/session_repo.h"

static struct strings parts;

__typeof__(git_file) WRAPPED(git_file);
__typeof__(git_file_read) WRAPPED(git_file_read);
__typeof__(git_files_below) WRAPPED(git_files_below);
__typeof__(view_list) WRAPPED(view_list);

const struct record *WRAPPED(git_file)(const struct git_files *files, enum repo_side side, const char *folder,
				       const char *name)
{
	static const struct record absent;

	return &absent;
}

void WRAPPED(git_file_read)(const struct git_files *files, enum repo_side side, const char *folder,
			    const char *name, struct buf *out)
{
	size_t part = streq(name, "HEAD")           ? 0
		      : streq(name, "packed-refs")  ? 1
		      : after_prefix(name, "logs/") ? 2
						    : 3;

	buf_puts(out, side == SIDE_SESSION && part < parts.count ? parts.items[part] : "");
}

struct differences WRAPPED(git_files_below)(const struct git_files *files, const char *path)
{
	return (struct differences){ 0 };
}

int WRAPPED(view_list)(struct view *view, const char *path, struct strings *out)
{
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	auto_free char *text = xstrndup((const char *)data, size);
	const struct git_files files = { 0 };
	struct session_repo work = { &files, "/p", "/p/.git", "/p/.git" };

	strings_split(&parts, text, "\xff");
	if (session_repo_read_refs(&work, SIDE_SESSION, &work.now) == 0)
		session_repo_find_strays(&work);
	/* These names become words of git's command line. */
	for (size_t i = 0; i < work.now.count; i++)
		if (!after_prefix(work.now.items[i].name, "refs/") ||
		    strpbrk(work.now.items[i].name, " \n~^:"))
			abort();
	refs_free(&work.now);
	strings_free(&work.left_behind);
	strings_free(&parts);
	error_clear();
	return 0;
}
