/* Shows the sides of a conflict on the review screen, and keeps the user's way out of it as a mark. */
#include "lib/base/error.h"
#include "tools/changes/conflict.h"
#include "tools/tui/review.h"

#define CONFLICT_MARKER "<<<<<<< yours"

/* ---- Showing */

static void add_title(struct document *document, const char *title)
{
	document_gap(document);
	document_note(document, TINT_BOLD, "%s", title);
}

static int add_texts(struct review *review, const struct item *item, const struct buf *before,
		     const struct buf *after, struct document *document)
{
	document_add_part(document, item->shown);
	describe_texts(review, before, after, document);
	return 0;
}

static void describe_clashes(const struct buf *merged, struct document *document)
{
	static const struct {
		const char *marker;
		const char *title;
		enum tint tint;
	} parts[] = {
		{ CONFLICT_MARKER, "Yours", TINT_CYAN },
		{ "||||||| base", "Base", TINT_PLAIN },
		{ "=======", "The session's", TINT_GREEN },
		{ ">>>>>>> session", NULL, TINT_PLAIN },
	};
	auto_free char *copy = xstrdup(buf_text(merged));
	char *rest = copy;
	size_t expected = 0;

	for (const char *line; (line = strsep(&rest, "\n"));) {
		const char *tail = after_prefix(line, parts[expected].marker);

		if (tail && (!*tail || streq(tail, "\r"))) {
			if (!expected)
				document_gap(document);
			if (parts[expected].title)
				document_note(document, TINT_BOLD, "%s", parts[expected].title);
			expected = (expected + 1) % countof(parts);
		} else if (expected) {
			document_note(document, parts[expected - 1].tint, "  %s", line);
		}
	}
}

static int describe_outcome(struct review *review, const struct item *item, const struct buf *mine,
			    struct document *document)
{
	const struct mark *mark = marks_find(&review->marks, item);
	auto_buf struct buf merged = { 0 };

	if (!mark || (!mark->has_text && !mark->resolution))
		return 0;
	if (mark->has_text) {
		add_title(document, "Settled in your editor. Your file will change so:");
		return add_texts(review, item, mine, &mark->text, document);
	}

	bool keep_mine = mark->resolution == RESOLVE_KEEP_MINE;
	add_title(document, keep_mine ? "Settled: yours wins." : "Settled: the session's wins.");

	int r = change_merge(&review->changes, item->change, keep_mine ? MERGE_MINE : MERGE_SESSION, &merged);
	if (r != MERGE_CLEAN)
		return r < 0 ? r : 0;
	document_note(document, TINT_BOLD, "Your file will change so:");
	return add_texts(review, item, mine, &merged, document);
}

int describe_conflict(struct review *review, const struct item *item, struct document *document)
{
	const struct change *change = item->change;
	auto_buf struct buf base = { 0 };
	auto_buf struct buf mine = { 0 };
	auto_buf struct buf merged = { 0 };
	bool has_mine = change_read_host(&review->changes, change, &mine) >= 0;
	bool has_base = !change->before->mode ||
			record_read(review->workspace->store, change->before, TEXT_LIMIT, &base) >= 0;

	int r = describe_outcome(review, item, &mine, document);
	if (r >= 0)
		r = change_merge(&review->changes, change, MERGE_MARKERS, &merged);
	if (r == MERGE_CONFLICTS)
		describe_clashes(&merged, document);
	if (r >= 0 && has_mine && has_base) {
		add_title(document, "What you changed");
		r = add_texts(review, item, &base, &mine, document);
	}
	if (r < 0)
		return r;
	add_title(document, "What the session changed");
	start_item_part(item, document);
	return describe_change_diff(review, &review->changes, change, document);
}

/* ---- Settling */

void settle_by_rule(struct review *review, const struct outline_entry *entry, enum resolution resolution)
{
	size_t settled = 0;

	for (size_t i = entry->first; i < entry->end; i++) {
		const struct item *item = &review->outline.items[i];
		if (!item_in_conflict(item) && !(item->fold && entry->kind == ENTRY_ITEM))
			continue;

		struct mark *mark = marks_set(&review->marks, item, DECIDE_APPLY);
		mark->resolution = resolution;
		mark->has_text = false;
		settled++;
	}
	if (!settled)
		review_say(review, TINT_YELLOW, "There is no conflict here");
}

int settle_in_editor(struct review *review, const struct item *item)
{
	const struct mark *old = marks_find(&review->marks, item);
	auto_buf struct buf text = { 0 };
	int r = 0;

	if (old && old->text.length)
		buf_add(&text, old->text.data, old->text.length);
	else
		r = change_merge(&review->changes, item->change, MERGE_MARKERS, &text);
	if (r == MERGE_IMPOSSIBLE)
		return fail(-EINVAL,
			    "These two cannot be merged as text; m keeps yours, t takes the session's");
	if (r >= 0)
		r = dialog_editor(review, item->change->path, 0, &text);
	if (r < 0)
		return r;
	if (memchr(buf_text(&text), 0, text.length))
		return fail(-EINVAL, "The edited copy is no longer text, so it was not taken");

	bool finished = !strstr(buf_text(&text), CONFLICT_MARKER);
	struct mark *mark = marks_set(&review->marks, item, finished ? DECIDE_APPLY : DECIDE_LEAVE);
	buf_free(&mark->text);
	mark->text = text;
	text = (struct buf){ 0 };
	mark->has_text = finished;
	mark->resolution = RESOLVE_NOTHING;
	if (!finished)
		review_say(review, TINT_YELLOW,
			   "Conflict markers are left, so it is not settled; e goes on with your copy");
	return 0;
}
