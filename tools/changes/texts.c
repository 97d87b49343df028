#include "tools/changes/texts.h"

#include "lib/base/error.h"
#include "tools/ui/terminal.h"

static bool is_closed_to_jail(const struct workspace *workspace, const char *path, mode_t mode)
{
	if (!path)
		return false;

	struct verdict verdict = paths_decide(workspace->paths, path, mode);
	return verdict.ask || verdict.access <= ACCESS_UNREADABLE;
}

bool change_is_withheld(const struct changes *changes, const struct change *change)
{
	const struct workspace *workspace = changes->workspace;
	const char *old_path = change->from ? change->from : change->path;

	return answering_jail() &&
	       ((change->before->mode && is_closed_to_jail(workspace, old_path, change->before->mode)) ||
		is_closed_to_jail(workspace, change->before->origin, change->before->mode) ||
		is_closed_to_jail(workspace, change->after->origin, change->after->mode));
}

/* Reads no more of a binary file than it takes to tell. */
static int read_side(struct store *store, const struct record *record, struct file_diff *diff,
		     struct buf *out)
{
	char start[BINARY_PROBE];

	if (!record_has_bytes(record))
		return 0;
	if (record->size > BINARY_PROBE) {
		ssize_t length = record_pread(store, record, start, sizeof(start), 0);
		if (length < 0)
			return (int)length;
		if ((!diff->as_text && shows_as_binary(start, length)) || (uint64_t)record->size > TEXT_LIMIT)
			diff->form = DIFF_BINARY;
	}
	return diff->form == DIFF_TEXT ? record_read(store, record, TEXT_LIMIT, out) : 0;
}

int change_read_texts(struct changes *changes, const struct change *change, struct file_diff *diff)
{
	struct store *store = changes->workspace->store;
	bool moved = change->kind == CHANGE_RENAMED || change->kind == CHANGE_MODE;

	if (change_is_withheld(changes, change)) {
		diff->form = DIFF_UNAVAILABLE;
		return 0;
	}

	int r = read_side(store, change->before, diff, &diff->before);
	if (r >= 0)
		r = read_side(store, change->after, diff, &diff->after);
	if (r == -ESTALE || r == -ENODATA || r == -EACCES || r == -ENOENT) {
		error_clear();
		diff->form = DIFF_UNAVAILABLE;
		return 0;
	}
	if (r < 0)
		return fail_errno(r, "cannot read '%s'", change->path);
	if (diff->form == DIFF_TEXT)
		diff->same_bytes = buf_equal(&diff->before, &diff->after);
	else
		diff->same_bytes = moved && record_same_content(store, change->before, change->after) == 1;
	return 0;
}

int change_diff(struct changes *changes, const struct change *change, unsigned context,
		struct file_diff *diff)
{
	int r = change_read_texts(changes, change, diff);

	if (r < 0 || diff->form != DIFF_TEXT)
		return r;
	r = file_diff_compute(diff, context);
	return r < 0 ? fail_errno(r, "cannot compare the versions of '%s'", change->path) : 0;
}

int change_measure(struct changes *changes, const struct change *change, struct change_size *sum)
{
	auto_file_diff struct file_diff diff = { .only_counts = true };
	int r = change_diff(changes, change, 0, &diff);

	sum->files++;
	sum->added += diff.added;
	sum->removed += diff.removed;
	return r;
}
