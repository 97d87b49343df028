/* What the changes tab says about a file, a folder or a commit. */
#include "tools/show/describe.h"
#include "tools/show/generated.h"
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
	auto_free char *title = change_title(&review->workspace->project, change);
	auto_free char *author = author_text(&review->authors, &review->changes, change, AUTHOR_LIMIT);
	auto_free char *remark = change_remark(change);

	document_note(document, TINT_BOLD, "%s", title);
	document_note(document, TINT_DIM, "%s%s%s",
		      change->kind == CHANGE_MODE || change->kind == CHANGE_TYPE
			      ? "changed"
			      : change_kind_name(change->kind),
		      author ? " by " : "", author ?: "");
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

static void add_notes(const struct review *review, const char *path, struct document *document)
{
	review_notes_add_remarks(review, path, NULL, document);
	document_diff(document, NULL, NULL);
}

void start_item_part(const struct item *item, struct document *document)
{
	struct document_part *part = document_add_part(document, item->shown);

	part->item = item;
	part->path = item->change->path;
}

int describe_item_diff(struct review *review, const struct item *item, struct document *document)
{
	const enum seen_state state = item_seen(review, item);
	const struct file_stats *stats = review->stats.files[item - review->outline.items];
	const struct change since = seen_since(&review->seen, item->change);
	const bool has_earlier = since.before != item->change->before;
	const bool is_narrowed = has_earlier && !review->from_base;
	struct document_part *part = &document->parts[document->part_count - 1];

	if (state == SEEN_AS_IT_IS)
		document_note(document, TINT_DIM, "You have seen it.");
	else if (is_narrowed)
		document_note(document, TINT_CYAN, "Only what is new since you saw it; o shows all.");
	else if (state == SEEN_EARLIER)
		document_note(document, TINT_CYAN, "It has changed since you saw it%s.",
			      has_earlier ? "; o shows how" : "");
	if (item_has_lines(item))
		part->marking = is_narrowed || review->ignore_space ? PART_NARROWED : PART_LINES;
	if (stats->has_moved && stats->lines.count && !is_narrowed && !review->ignore_space)
		part->moved = &stats->moved;
	return describe_change_diff(review, &review->changes, is_narrowed ? &since : item->change, document);
}

static int describe_file(struct review *review, const struct item *item, bool brief,
			 struct document *document)
{
	struct change *change = item->change;
	int64_t size =
		change->before->size > change->after->size ? change->before->size : change->after->size;
	int r = change_inspect(&review->changes, change);
	const char *generated = r < 0 ? NULL : change_generated(&review->changes, change);
	const bool in_conflict = item_in_conflict(item);

	if (!in_conflict)
		start_item_part(item, document);
	describe_heading(review, change, document);
	if (r < 0)
		return r;
	if (generated && part_stays_closed(review, document->parts, true)) {
		add_notes(review, change->path, document);
		document_gap(document);
		document_note(document, TINT_PLAIN, "%s. Press Enter to open it.",
			      streq(generated, "generated") ? "Generated code" : "A lock file");
		return 0;
	}
	if (brief && size > QUICK_BYTES) {
		document_gap(document);
		document_note(document, TINT_PLAIN, "It holds %s. Press Enter to load it.",
			      size_text(size).text);
		return 0;
	}
	return in_conflict ? describe_conflict(review, item, document)
			   : describe_item_diff(review, item, document);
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
	add_notes(review, item->fold->path, document);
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
	document_note(document, TINT_DIM,
		      "Each commit keeps its message, and holds the files and lines that you mark.");
}

static void list_items(const struct review *review, const struct outline_entry *entry,
		       struct document *document)
{
	const struct outline *outline = &review->outline;

	for (size_t i = entry->first; i < entry->end && i - entry->first < LISTED_LIMIT; i++) {
		const struct change *change = outline->items[i].change;
		auto_free char *line = item_line(review, &outline->items[i]);

		document_note(document,
			      change && change->kind != CHANGE_MODIFIED ? change_tint(change) : TINT_PLAIN,
			      "%s  %s", line, counts_text(diff_stats_sum(&review->stats, i, i + 1)).text);
		if (change && change_stands_out(change) &&
		    !(i + 1 < entry->end && items_share_reason(&outline->items[i], &outline->items[i + 1])))
			document_note(document, TINT_DIM, "%10s%s", "",
				      change->risk ? change->risk_reason : change->conflict_reason);
	}
}

static int describe_group(struct review *review, const struct outline_entry *entry, struct document *document)
{
	const struct outline *outline = &review->outline;
	auto_free char *content = outline_describe(outline, entry->first, entry->end);
	auto_free char *path = entry_path(review, entry);
	const size_t deleted = entry->kind == ENTRY_FOLDER ? outline->items[entry->first].deleted_with : 0;
	const bool is_deleted = deleted && deleted <= entry->name_to;
	int r = 0;

	if (entry->kind == ENTRY_SECTION)
		document_note(document, TINT_BOLD, "%s", section_names[entry->section].title);
	else
		document_note(document, TINT_BOLD, "%.*s", (int)entry->name_to,
			      outline->items[entry->first].shown);
	if (entry->section != SECTION_COMMITS)
		document_note(document, TINT_DIM, "%s%s. Enter %s it.", content,
			      is_deleted ? ", deleted with their folder" : "",
			      entry->closed ? "opens" : "closes");
	add_notes(review, path, document);
	document_gap(document);
	if (entry->section == SECTION_COMMITS)
		describe_refs(review, document);
	if (entry->section != SECTION_PROJECT || is_deleted)
		list_items(review, entry, document);
	else
		for (size_t i = entry->first;
		     r >= 0 && !document->incomplete && i < entry->end && i - entry->first < LISTED_LIMIT;
		     i++)
			r = describe_item_part(review, &outline->items[i], document);
	note_rest(document, entry->end - entry->first);
	return r;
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

	const struct commit_files files = commit_files_of(&review->choices.files, commit->id);
	if (files.count)
		return describe_commit_files(review, &files, document);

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
		return describe_group(review, entry, document);
	if (review->outline.items[entry->first].change)
		return describe_file(review, &review->outline.items[entry->first], brief, document);
	describe_fold(review, &review->outline.items[entry->first], document);
	return 0;
}
