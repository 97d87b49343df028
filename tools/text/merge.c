#include "tools/text/merge.h"

#include <git2.h>

#include "lib/base/error.h"
#include "tools/text/hunks.h"

static git_merge_file_input merge_input(const struct buf *text)
{
	return (git_merge_file_input){ GIT_MERGE_FILE_INPUT_VERSION, buf_text(text), text->length };
}

static int merge_lines(const struct buf *base, const struct buf *mine, const struct buf *session,
		       enum merge_favor favor, struct buf *out)
{
	static const git_merge_file_favor_t favors[] = {
		[MERGE_MARKERS] = GIT_MERGE_FILE_FAVOR_NORMAL,
		[MERGE_MINE] = GIT_MERGE_FILE_FAVOR_OURS,
		[MERGE_SESSION] = GIT_MERGE_FILE_FAVOR_THEIRS,
		[MERGE_UNION] = GIT_MERGE_FILE_FAVOR_UNION,
	};
	const git_merge_file_input inputs[] = { merge_input(base), merge_input(mine), merge_input(session) };
	git_merge_file_options options = GIT_MERGE_FILE_OPTIONS_INIT;
	git_merge_file_result result;

	options.ancestor_label = "base";
	options.our_label = "yours";
	options.their_label = "session";
	options.flags = GIT_MERGE_FILE_STYLE_DIFF3;
	options.favor = favors[favor];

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
	bool session_wins = buf_equal(base, mine) || buf_equal(mine, session);

	if (session_wins || buf_equal(base, session)) {
		const struct buf *winner = session_wins ? session : mine;

		buf_add(out, buf_text(winner), winner->length);
		return MERGE_CLEAN;
	}
	if (!is_comparable(base) || !is_comparable(mine) || !is_comparable(session))
		return MERGE_IMPOSSIBLE;
	return merge_lines(base, mine, session, favor, out);
}
