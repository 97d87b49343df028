#include "tools/show/difftool.h"

#include <ctype.h>

#include "lib/base/error.h"
#include "lib/base/escape.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/base/spawn.h"
#include "tools/git/process.h"
#include "tools/text/hunks.h"
#include "tools/ui/editor.h"

#define NAME_BYTES 200

struct side_copies {
	struct workspace *workspace;
	char *before;
	char *after;
	size_t differing;
};

/* The number keeps the order, and keeps a copy from being a file that editors and git obey, such as
 * .dir-locals.el or .git. The ending stays, for the tool's colours. git prints the name unescaped. */
static char *copy_name(const char *shown, size_t index, size_t count)
{
	auto_free char *escaped = escape_line(shown);
	char *tail = escaped + (strlen(escaped) > NAME_BYTES ? strlen(escaped) - NAME_BYTES : 0);

	while ((*tail & 0xc0) == 0x80)
		tail++;
	for (char *at = tail; *at; at++)
		if (isascii(*at) && !isalnum(*at) && !strchr(".-", *at))
			*at = '_';
	return xformat("%0*zu-%s", snprintf(NULL, 0, "%zu", count), index + 1, tail);
}

static int write_copy(const char *folder, const char *name, const struct buf *bytes)
{
	auto_free char *path = path_join(folder, name);
	auto_close int fd = or_errno(open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0400));

	int r = fd < 0 ? fd : write_all(fd, buf_text(bytes), bytes->length);
	return r < 0 ? fail_errno(r, "cannot write the copy '%s'", path) : 0;
}

/* A link becomes a file that holds its target, so that the tool follows none. A missing side becomes an empty
 * file, or git would announce each new file as /dev/null. */
static int copy_change(struct side_copies *copies, const struct change *change, size_t index, size_t count)
{
	struct store *store = copies->workspace->store;
	auto_free char *shown = project_show_path(&copies->workspace->project, change->path);
	auto_free char *name = copy_name(shown, index, count);
	auto_buf struct buf before = { 0 };
	auto_buf struct buf after = { 0 };

	int r = record_read(store, change->before, TEXT_LIMIT, &before);
	if (r >= 0)
		r = record_read(store, change->after, TEXT_LIMIT, &after);
	if (r == -EFBIG || r == -ESTALE || r == -ENODATA || r == -EACCES || r == -ENOENT) {
		error_clear();
		notice("'%s' is left out: %s", shown,
		       r == -EFBIG ? "it is too large" : "its content is not available");
		return 0;
	}
	if (r < 0)
		return fail_errno(r, "cannot read '%s'", shown);
	if (buf_equal(&before, &after)) {
		notice("'%s' is left out: %s", shown,
		       after.length ? "its content is the same" : "it is empty");
		return 0;
	}
	copies->differing++;
	r = write_copy(copies->before, name, &before);
	return r < 0 ? r : write_copy(copies->after, name, &after);
}

/* It runs in the project, whose git configuration may name the tool. */
static int open_tool(const struct side_copies *copies)
{
	const struct project *project = &copies->workspace->project;
	auto_free char *git = spawn_find("git", project_untrusted_folder(project));

	if (!git)
		return fail(-ENOEXEC, "cannot open your difftool: git is not on your PATH");

	const char *const *words =
		WORDS("git", "difftool", "--no-index", "--no-renames", "--", copies->before, copies->after);
	int status = run_in_foreground(&(struct spawn){ words, git, .folder = project->root });
	/* git ends with 1 if the sides differ. */
	if (status == 0 || status == 1)
		return 0;

	int r = fail(-ECANCELED, "'git difftool' failed");
	hint("'git difftool --tool-help' lists the tools, and 'git config --global diff.tool NAME' chooses "
	     "one");
	return r;
}

static int fill_and_open(struct side_copies *copies, const struct change *const *chosen, size_t count)
{
	int r = 0;

	if (mkdir(copies->before, 0700) < 0 || mkdir(copies->after, 0700) < 0)
		return fail_errno(last_error(), "cannot make a folder for the copies");
	for (size_t i = 0; r >= 0 && i < count; i++)
		r = copy_change(copies, chosen[i], i, count);
	return r < 0 || !copies->differing ? r : open_tool(copies);
}

int difftool_run(struct changes *changes, const struct change *const *chosen, size_t count)
{
	auto_free char *folder = NULL;

	int r = make_copies_folder(&folder);
	if (r < 0)
		return r;

	auto_free char *before = path_join(folder, "before");
	auto_free char *after = path_join(folder, "after");
	r = fill_and_open(&(struct side_copies){ changes->workspace, before, after }, chosen, count);
	(void)remove_tree(AT_FDCWD, folder);
	return r;
}
