/* What the changes tab says about a file, a conflict, a folder or a commit. */
#include "tools/changes/conflict.h"
#include "tools/changes/texts.h"
#include "tools/show/describe.h"
#include "tools/tui/review.h"

/* Passing over a larger file in the list does not load it. */
#define QUICK_BYTES (2L * 1024 * 1024)
#define LISTED_LIMIT 1000
#define AUTHOR_LIMIT 120

static char *change_line(const struct review *review, const struct change *change)
{
	auto_free char *title = change_title(&review->workspace->project, change);

	return xformat("%-9s %s", change_kind_name(change->kind), title);
}

char *item_line(const struct review *review, const struct item *item)
{
	if (item->change)
		return change_line(review, item->change);

	auto_free char *content = fold_describe(item->fold);
	return xformat("%-9s %s/  %s", "folder", item->shown, content);
}

static void describe_heading(const struct review *review, const struct change *change,
			     struct document *document)
{
	const struct command *author = author_of(&review->authors, &review->changes, change);
	auto_free char *title = change_title(&review->workspace->project, change);
	auto_free char *command = command_text(author, AUTHOR_LIMIT);
	auto_free char *remark = change_remark(change);

	document_note(document, TINT_BOLD, "%s", title);
	document_note(document, TINT_DIM, "%s%s%s",
		      change->kind == CHANGE_MODE || change->kind == CHANGE_TYPE
			      ? "changed"
			      : change_kind_name(change->kind),
		      author ? " by " : "", author ? command : "");
	if (*remark)
		document_note(document, TINT_YELLOW, "%s", remark);
	if (change->risk)
		document_note(document, TINT_ALARM, "%s: it %s",
			      change->risk == RISK_HELD ? "Held back" : "Risky", change->risk_reason);
	if (change->host == HOST_CONFLICT)
		document_note(document, TINT_ALARM, "Conflict: %s", change->conflict_reason);
	else if (change->host == HOST_WITHHELD)
		document_note(document, TINT_YELLOW, "Never applied: %s.", change->conflict_reason);
	else if (change->host == HOST_MERGES)
		document_note(document, TINT_YELLOW, "You changed it too; the two merge cleanly.");
	else if (change->host == HOST_SAME)
		document_note(document, TINT_DIM, "Your disk has this change already.");
}

static int describe_diff(struct review *review, const struct change *change, struct document *document)
{
	auto_file_diff struct file_diff diff = { 0 };

	int r = change_diff(&review->changes, change, DEFAULT_CONTEXT, &diff);
	if (r < 0)
		return r;

	auto_free char *instead = diff_remark(change, &diff);
	if (instead) {
		document_gap(document);
		document_note(document, TINT_PLAIN, "%s", instead);
	} else {
		document_diff(document, &diff,
			      S_ISREG(change->before->mode) && S_ISREG(change->after->mode) &&
				      change->host != HOST_CONFLICT);
	}
	return 0;
}

/* ---- Conflicts */

static void add_title(struct document *document, const char *title)
{
	document_gap(document);
	document_note(document, TINT_BOLD, "%s", title);
}

static int describe_texts(const struct buf *before, const struct buf *after, struct document *document)
{
	auto_file_diff struct file_diff diff = { 0 };

	buf_add(&diff.before, buf_text(before), before->length);
	buf_add(&diff.after, buf_text(after), after->length);

	int r = file_diff_compute(&diff, DEFAULT_CONTEXT);
	if (r >= 0 && !diff.hunk_count)
		document_note(document, TINT_DIM,
			      diff.form == DIFF_TEXT ? "No lines differ." : "It is binary.");
	if (r >= 0)
		document_diff(document, &diff, false);
	return r;
}

static void describe_clashes(const struct buf *merged, struct document *document)
{
	static const struct {
		const char *marker;
		const char *title;
		enum tint tint;
	} parts[] = {
		{ "<<<<<<< yours", "Yours", TINT_CYAN },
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
		return describe_texts(mine, &mark->text, document);
	}

	bool keep_mine = mark->resolution == RESOLVE_KEEP_MINE;
	add_title(document, keep_mine ? "Settled: yours wins." : "Settled: the session's wins.");

	int r = change_merge(&review->changes, item->change, keep_mine ? MERGE_MINE : MERGE_SESSION, &merged);
	if (r != MERGE_CLEAN)
		return r < 0 ? r : 0;
	document_note(document, TINT_BOLD, "Your file will change so:");
	return describe_texts(mine, &merged, document);
}

static int describe_conflict(struct review *review, const struct item *item, struct document *document)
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
		r = describe_texts(&base, &mine, document);
	}
	if (r < 0)
		return r;
	add_title(document, "What the session changed");
	return describe_diff(review, change, document);
}

/* ---- Entries */

static int describe_file(struct review *review, const struct item *item, bool brief,
			 struct document *document)
{
	struct change *change = item->change;
	int64_t size =
		change->before->size > change->after->size ? change->before->size : change->after->size;

	int r = change_inspect(&review->changes, change);
	describe_heading(review, change, document);
	if (r < 0)
		return r;
	if (brief && size > QUICK_BYTES) {
		document_gap(document);
		document_note(document, TINT_PLAIN, "It holds %s. Press Enter to load it.",
			      size_text(size).text);
		return 0;
	}
	return change->host == HOST_CONFLICT ? describe_conflict(review, item, document)
					     : describe_diff(review, change, document);
}

static void note_rest(struct document *document, size_t total)
{
	if (total > LISTED_LIMIT)
		document_note(document, TINT_DIM, "and %s more", count_text(total - LISTED_LIMIT).text);
}

static void describe_fold(const struct review *review, const struct item *item, struct document *document)
{
	auto_free char *content = fold_describe(item->fold);
	size_t listed = 0;

	document_note(document, TINT_BOLD, "%s/", item->shown);
	document_note(document, TINT_DIM, "%s", content);
	document_note(document, TINT_DIM, "It is applied whole or not at all.");
	document_gap(document);
	for (size_t i = item->fold->first; i < item->fold->end && listed < LISTED_LIMIT; i++) {
		const struct change *change = &review->changes.items[i];
		if (!fold_holds(item->fold, change) || change_is_folder(change))
			continue;

		auto_free char *line = change_line(review, change);
		document_note(document, change_tint(change), "%s", line);
		listed++;
	}
	note_rest(document, item->fold->files);
}

static void describe_refs(const struct review *review, struct document *document)
{
	const struct git_findings *git = review->outline.git;

	for (size_t i = 0; i < git->commit_count; i++)
		document_note(document, TINT_PLAIN, "%.7s %s", git->commits[i].id, git->commits[i].subject);
	strings_foreach(line, &git->refs)
		document_note(document, TINT_YELLOW, "%s", *line);
	strings_foreach(line, &review->changes.commit_conflicts)
		document_note(document, TINT_ALARM, "Conflict: %s", *line);
	strings_foreach(line, &git->left_behind)
		document_note(document, TINT_YELLOW, "not applied: %s", *line);
	document_gap(document);
	document_note(document, TINT_DIM, "Commits arrive as they are when all of their files are applied.");
}

static void describe_group(const struct review *review, const struct outline_entry *entry,
			   struct document *document)
{
	const struct outline *outline = &review->outline;
	auto_free char *content = outline_describe(outline, entry->first, entry->end);

	if (entry->kind == ENTRY_SECTION)
		document_note(document, TINT_BOLD, "%s", section_names[entry->section].title);
	else
		document_note(document, TINT_BOLD, "%.*s", (int)entry->name_to,
			      outline->items[entry->first].shown);
	if (entry->section != SECTION_COMMITS)
		document_note(document, TINT_DIM, "%s. Enter %s it.", content,
			      entry->closed ? "opens" : "closes");
	document_gap(document);
	if (entry->section == SECTION_COMMITS)
		describe_refs(review, document);
	for (size_t i = entry->first; i < entry->end && i - entry->first < LISTED_LIMIT; i++) {
		const struct change *change = outline->items[i].change;
		auto_free char *line = item_line(review, &outline->items[i]);

		document_note(document, change ? change_tint(change) : TINT_PLAIN, "%s", line);
		if (change && change_stands_out(change))
			document_note(document, TINT_DIM, "%10s%s", "",
				      change->risk ? change->risk_reason : change->conflict_reason);
	}
	note_rest(document, entry->end - entry->first);
}

static int describe_commit(struct review *review, const struct session_commit *commit,
			   struct document *document)
{
	auto_buf struct buf patch = { 0 };
	auto_strings struct strings risks = { 0 };

	document_note(document, TINT_BOLD, "%s", commit->subject);
	document_note(document, TINT_DIM, "%.12s by %s at %s", commit->id, commit->author,
		      time_text(commit->time).text);
	strings_foreach(swept, &commit->swept) {
		auto_free char *path = project_show_path(&review->workspace->project, *swept);

		document_note(document, TINT_ALARM, "It swept in your uncommitted work in %s", path);
	}
	describe_commit_risks(&review->changes, commit, &risks);
	strings_foreach(line, &risks)
		document_note(document, TINT_ALARM, "! %s", *line);
	document_gap(document);

	int r = git_summary_patch(review->changes.git_summary, commit, PATCH_PLAIN, &patch);
	if (r >= 0)
		document_patch(document, &patch);
	return r;
}

int describe_entry(struct review *review, const struct outline_entry *entry, bool brief,
		   struct document *document)
{
	if (entry->kind == ENTRY_COMMIT)
		return describe_commit(review, &review->outline.git->commits[entry->first], document);
	if (entry->kind != ENTRY_ITEM)
		describe_group(review, entry, document);
	else if (review->outline.items[entry->first].fold)
		describe_fold(review, &review->outline.items[entry->first], document);
	else
		return describe_file(review, &review->outline.items[entry->first], brief, document);
	return 0;
}
