#include "tools/text/merge.h"

#include <git2.h>

#include "lib/base/error.h"
#include "lib/base/io.h"
#include "tools/text/hunks.h"

static git_merge_file_input merge_input(const struct buf *text)
{
	return (git_merge_file_input){ GIT_MERGE_FILE_INPUT_VERSION, buf_text(text), text->length };
}

static int merge_lines(const struct buf *base, const struct buf *mine, const struct buf *session,
		       enum merge_favor favor, struct buf *out)
{
	const git_merge_file_input inputs[] = { merge_input(base), merge_input(mine), merge_input(session) };
	git_merge_file_options options = GIT_MERGE_FILE_OPTIONS_INIT;
	git_merge_file_result result;

	options.ancestor_label = "base";
	options.our_label = "yours";
	options.their_label = "session";
	options.flags = GIT_MERGE_FILE_STYLE_DIFF3;
	if (favor != MERGE_MARKERS)
		options.favor = favor == MERGE_MINE ? GIT_MERGE_FILE_FAVOR_OURS : GIT_MERGE_FILE_FAVOR_THEIRS;

	/* It fails for want of memory alone. */
	libgit2_start();
	if (git_merge_file(&result, &inputs[0], &inputs[1], &inputs[2], &options) < 0)
		return fail_errno(-ENOMEM, "cannot merge three texts");

	bool clean = result.automergeable;
	if (result.len)
		buf_add(out, result.ptr, result.len);
	git_merge_file_result_free(&result);
	return clean ? MERGE_CLEAN : MERGE_CONFLICTS;
}

int merge_texts(const struct buf *base, const struct buf *mine, const struct buf *session,
		enum merge_favor favor, struct buf *out)
{
	const struct buf *winner = NULL;

	if (buf_equal(base, mine) || buf_equal(mine, session))
		winner = session;
	else if (buf_equal(base, session))
		winner = mine;
	if (winner) {
		buf_add(out, buf_text(winner), winner->length);
		return MERGE_CLEAN;
	}
	if (!is_comparable(base) || !is_comparable(mine) || !is_comparable(session))
		return MERGE_IMPOSSIBLE;
	return merge_lines(base, mine, session, favor, out);
}

bool host_file_is_hidden(const struct workspace *workspace, const char *path, mode_t mode)
{
	struct verdict verdict = paths_decide(workspace->paths, path, mode);

	return verdict.access <= ACCESS_UNREADABLE || verdict.substitute;
}

int change_read_host(struct changes *changes, const struct change *change, struct buf *out)
{
	const struct workspace *workspace = changes->workspace;
	const char *path = change->from ? change->from : change->path;
	auto_buf struct buf text = { 0 };
	struct stat st;

	int r = stat_without_links(path, &st);
	if (r < 0)
		return r == -ENOTDIR || r == -ELOOP ? -ENOENT : r;
	if (!S_ISREG(st.st_mode))
		return -EINVAL;
	if (host_file_is_hidden(workspace, path, st.st_mode))
		return -EACCES;
	if ((uint64_t)st.st_size > TEXT_LIMIT)
		return -EFBIG;

	auto_close int fd = open_without_links(path, O_RDONLY | O_NONBLOCK);
	if (fd < 0)
		return fd;
	if (!paths_decide(workspace->paths, path, st.st_mode).scrub)
		return read_all(fd, TEXT_LIMIT, out);

	r = read_all(fd, TEXT_LIMIT, &text);
	if (r >= 0)
		scrub_tokens(path, buf_text(&text), text.length, out);
	return r;
}

static bool means_no_text(int error)
{
	return error == -EACCES || error == -ENOENT || error == -EINVAL || error == -EFBIG ||
	       error == -ESTALE || error == -ENODATA;
}

int change_merge(struct changes *changes, const struct change *change, const struct buf *instead,
		 enum merge_favor favor, struct buf *out)
{
	struct store *store = changes->workspace->store;
	auto_buf struct buf base = { 0 };
	auto_buf struct buf mine = { 0 };
	auto_buf struct buf session = { 0 };

	if (!S_ISREG(change->after->mode) || (change->before->mode && !S_ISREG(change->before->mode)))
		return MERGE_IMPOSSIBLE;

	int r = change_read_host(changes, change, &mine);
	if (r >= 0 && change->before->mode)
		r = record_read(store, change->before, TEXT_LIMIT, &base);
	if (r >= 0 && !instead)
		r = record_read(store, change->after, TEXT_LIMIT, &session);
	if (means_no_text(r)) {
		error_clear();
		return MERGE_IMPOSSIBLE;
	}
	if (r < 0)
		return fail_errno(r, "cannot merge '%s'", change->path);
	return merge_texts(&base, &mine, instead ? instead : &session, favor, out);
}
