/* The review screen's first tab: lists the changed files, and lets the user mark them to apply or discard. */
#include "lib/base/error.h"
#include "lib/base/path.h"
#include "tools/changes/conflict.h"
#include "tools/show/describe.h"
#include "tools/tui/glyph.h"
#include "tools/tui/review.h"

#define DEEPEST_INDENT 6
#define CONFLICT_MARKER "<<<<<<< yours"

static const struct outline_entry *current_entry(const struct review *review)
{
	size_t cursor = review->tabs[TAB_CHANGES].list.cursor;

	return cursor < review->outline.count ? &review->outline.entries[cursor] : NULL;
}

static const struct item *current_item(const struct review *review)
{
	const struct outline_entry *entry = current_entry(review);

	return entry && entry->kind == ENTRY_ITEM ? &review->outline.items[entry->first] : NULL;
}

static bool in_conflict(const struct item *item)
{
	return item && item->change && item->change->host == HOST_CONFLICT;
}

static const char *hints(const struct review *review)
{
	if (in_conflict(current_item(review)))
		return "m keep mine  t take session's  e edit  d discard  c carry out  ? help  q quit";
	if (review->tab->in_document && review->tab->document.hunk_count)
		return "a apply hunk  d discard  u leave  ] next  Tab list  c carry out  ? help  q quit";
	if (review->tab->in_document)
		return "a apply  d discard  u leave  Tab list  / search  c carry out  ? help  q quit";
	return "a apply  d discard  u leave  A apply all  Tab diff  c carry out  ? help  q quit";
}

static size_t count(const struct review *review)
{
	return review->outline.count;
}

static bool selectable(const struct review *review, size_t index)
{
	return review->outline.entries[index].kind != ENTRY_REASON;
}

/* ---- Drawing */

static char entry_decision(const struct review *review, const struct outline_entry *entry)
{
	if (entry->section == SECTION_COMMITS)
		return review->marks.commits ? DECIDE_APPLY : DECIDE_LEAVE;
	return marks_decision(&review->marks, &review->outline, entry->first, entry->end);
}

/* At the right edge, if there is room. */
static void draw_aside(struct pen *pen, const char *text)
{
	int x = pen->end - text_width(text);

	if (x <= pen->x)
		return;
	pen_fill(pen, x);
	pen_print(pen, TINT_DIM, "%s", text);
}

static void draw_group(const struct review *review, const struct outline_entry *entry, struct pen *pen)
{
	auto_free char *content = outline_describe(&review->outline, entry->first, entry->end);

	if (entry->kind == ENTRY_SECTION) {
		pen_print(pen, entry->section < SECTION_COMMITS ? TINT_ALARM : TINT_BOLD, "%s%s",
			  entry->closed ? "+ " : "", section_names[entry->section].title);
	} else {
		auto_free char *name = xstrndup(review->outline.items[entry->first].shown + entry->name_from,
						entry->name_to - entry->name_from);

		pen_print(pen, TINT_DIM, "%s", entry->closed ? "+ " : "");
		pen_tail(pen, TINT_PLAIN, name);
	}
	if (entry->closed && entry->first < entry->end)
		draw_aside(pen, content);
}

static void draw_item(const struct review *review, const struct outline_entry *entry, struct pen *pen)
{
	static const char signs[] = { [CHANGE_ADDED] = '+',   [CHANGE_MODIFIED] = '*', [CHANGE_DELETED] = '-',
				      [CHANGE_RENAMED] = '>', [CHANGE_MODE] = '%',     [CHANGE_TYPE] = '%' };
	const struct item *item = &review->outline.items[entry->first];
	const struct change *change = item->change;
	auto_free char *name = xformat("%s%s", item->shown + entry->name_from,
				       !change || change_is_folder(change) ? "/" : "");

	if (!change) {
		pen_tail(pen, TINT_PLAIN, name);
		auto_free char *content = outline_describe(&review->outline, entry->first, entry->end);
		draw_aside(pen, pen->x + text_width(content) < pen->end
					? content
					: counted(item->fold->files, "file").text);
		return;
	}

	const struct command *author = author_of(&review->authors, &review->changes, change);
	pen_print(pen, change_tint(change), "%c ", signs[change->kind]);
	pen_tail(pen, change_tint(change), name);
	if (author && author->argv.count)
		draw_aside(pen, path_name(author->argv.items[0]));
}

static void draw_entry(const struct review *review, size_t index, struct pen *pen)
{
	const struct outline_entry *entry = &review->outline.entries[index];
	char decision = entry->kind == ENTRY_REASON ? DECIDE_LEAVE : entry_decision(review, entry);
	int depth = entry->depth < DEEPEST_INDENT ? entry->depth : DEEPEST_INDENT;

	pen_print(pen, decision_tint(decision) | EMPHASIS_BOLD, "%c ",
		  decision == DECIDE_LEAVE ? ' ' : decision);
	pen_fill(pen, pen->x + (entry->kind != ENTRY_SECTION) + depth);
	if (entry->kind == ENTRY_COMMIT) {
		const struct session_commit *commit = &review->outline.git->commits[entry->first];

		pen_print(pen, commit->swept.count ? TINT_ALARM : TINT_YELLOW, "%.7s ", commit->id);
		pen_head(pen, TINT_PLAIN, commit->subject);
	} else if (entry->kind == ENTRY_REASON) {
		const struct change *change = review->outline.items[entry->first].change;

		pen_fill(pen, pen->x + 2);
		pen_head(pen, TINT_DIM, change->risk ? change->risk_reason : change->conflict_reason);
	} else if (entry->kind == ENTRY_ITEM) {
		draw_item(review, entry, pen);
	} else {
		draw_group(review, entry, pen);
	}
}

static int describe(struct review *review, size_t index, bool brief, struct document *document)
{
	if (index < review->outline.count)
		return describe_entry(review, &review->outline.entries[index], brief, document);
	document_note(document, TINT_PLAIN, "No pending changes.");
	return 0;
}

static char *hunk_marks(const struct review *review)
{
	return marks_of_hunks(&review->marks, current_item(review), review->tab->document.hunk_count);
}

/* ---- Marking */

static void go_past(struct review *review, const struct outline_entry *entry)
{
	const struct outline *outline = &review->outline;

	for (size_t i = entry + 1 - outline->entries; i < outline->count; i++)
		if (outline->entries[i].kind == ENTRY_ITEM && outline->entries[i].first >= entry->end) {
			browser_select(review, i, 1);
			return;
		}
}

static void mark_commits(struct review *review, bool wanted)
{
	const struct git_findings *git = review->outline.git;

	free(take(review->marks.commits));
	if (wanted && git->commit_count)
		review->marks.commits = xstrdup(git->commits[git->commit_count - 1].id);
}

/* What a plain apply takes, less what the user must look at or has decided otherwise. */
static void mark_project(struct review *review)
{
	size_t passed_over = 0;

	for (size_t i = 0; i < review->outline.item_count; i++) {
		const struct item *item = &review->outline.items[i];

		if (!item_is_committable(item))
			continue;
		if (marks_decision(&review->marks, &review->outline, i, i + 1) != DECIDE_LEAVE)
			continue;
		if (item->section == SECTION_HELD || in_conflict(item))
			passed_over++;
		else
			marks_set(&review->marks, item, DECIDE_APPLY);
	}
	mark_commits(review, true);
	if (passed_over)
		review_say(review, TINT_YELLOW, "Marked the project, but for %s held back or in conflict",
			   counted(passed_over, "file").text);
}

static void mark_all(struct review *review, size_t first, size_t end, char decision)
{
	for (size_t i = first; i < end; i++)
		marks_set(&review->marks, &review->outline.items[i], decision);
}

static void mark_commit_entry(struct review *review, char decision)
{
	if (decision == DECIDE_APPLY)
		mark_project(review);
	else if (decision == DECIDE_LEAVE)
		mark_commits(review, false);
	else
		review_say(review, TINT_YELLOW,
			   "To drop a commit, roll back in the timeline (2), or squash when you carry out");
}

/* Between hunks, the cursor counts as being on the one that follows. */
static size_t current_hunk(const struct tab *tab)
{
	for (size_t i = tab->reading.cursor; i < tab->document.count; i++)
		if (tab->document.rows[i].hunk != NO_HUNK)
			return tab->document.rows[i].hunk;
	return tab->document.hunk_count - 1;
}

/* A decision of 0 turns "apply" on or off. */
static void decide(struct review *review, const struct outline_entry *entry, char decision)
{
	const struct tab *tab = review->tab;
	bool by_hunk = tab->in_document && tab->document.hunk_count;
	auto_free char *hunks = by_hunk ? hunk_marks(review) : NULL;
	bool advance = decision != 0;

	if (!decision) {
		char was = by_hunk ? hunks[current_hunk(tab)] : entry_decision(review, entry);

		decision = was == DECIDE_APPLY ? DECIDE_LEAVE : DECIDE_APPLY;
	}
	if (entry->section == SECTION_COMMITS) {
		mark_commit_entry(review, decision);
	} else if (by_hunk) {
		marks_set_hunk(&review->marks, current_item(review), current_hunk(tab),
			       tab->document.hunk_count, decision);
		if (advance && !browser_next_hunk(review, 1))
			review_say(review, TINT_DIM,
				   "That was this file's last hunk; ] goes on to the next file");
	} else {
		mark_all(review, entry->first, entry->end, decision);
		review->tab->stale = true;
		if (advance && !tab->in_document)
			go_past(review, entry);
	}
}

/* ---- Conflicts */

static void settle_by_rule(struct review *review, const struct outline_entry *entry,
			   enum resolution resolution)
{
	size_t settled = 0;

	for (size_t i = entry->first; i < entry->end; i++) {
		const struct item *item = &review->outline.items[i];
		if (!in_conflict(item) && !(item->fold && entry->kind == ENTRY_ITEM))
			continue;

		struct mark *mark = marks_set(&review->marks, item, DECIDE_APPLY);
		mark->resolution = resolution;
		mark->has_text = false;
		settled++;
	}
	if (!settled)
		review_say(review, TINT_YELLOW, "There is no conflict here");
}

static int settle_in_editor(struct review *review, const struct item *item)
{
	const struct mark *old = item ? marks_find(&review->marks, item) : NULL;
	auto_buf struct buf text = { 0 };
	int r = 0;

	if (!in_conflict(item))
		return fail(-EINVAL, "The editor is for settling a conflict, and there is none here");
	if (old && old->text.length)
		buf_add(&text, old->text.data, old->text.length);
	else
		r = change_merge(&review->changes, item->change, MERGE_MARKERS, &text);
	if (r == MERGE_IMPOSSIBLE)
		return fail(-EINVAL,
			    "These two cannot be merged as text; m keeps yours, t takes the session's");
	if (r >= 0)
		r = dialog_editor(review, item->change->path, &text);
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

static int use_key(struct review *review, int key)
{
	const struct outline_entry *entry = current_entry(review);
	int r = 0;

	if (!entry)
		return 0;
	if (key == PRESS_ENTER && !review->tab->in_document && entry->kind <= ENTRY_FOLDER) {
		outline_toggle(&review->outline, entry - review->outline.entries);
		return 1;
	}
	if (key == 'a' || key == 'd' || key == 'u' || key == ' ') {
		decide(review, entry,
		       key == 'a'   ? DECIDE_APPLY
		       : key == 'd' ? DECIDE_DISCARD
		       : key == 'u' ? DECIDE_LEAVE
				    : 0);
		r = marks_save(&review->marks);
		return r < 0 ? r : 1;
	}

	if (key == 'A') {
		mark_project(review);
	} else if (key == 'U') {
		marks_free(&review->marks);
	} else if (key == 'm' || key == 't') {
		settle_by_rule(review, entry, key == 'm' ? RESOLVE_KEEP_MINE : RESOLVE_TAKE_SESSION);
	} else if (key == 'e') {
		r = settle_in_editor(review, current_item(review));
	} else {
		return 0;
	}
	review->tab->stale = true;
	if (r >= 0)
		r = marks_save(&review->marks);
	return r < 0 ? r : 1;
}

const struct tab_operations changes_tab = {
	.title = "Changes",
	.list_eighths = 3,
	.hints = hints,
	.count = count,
	.selectable = selectable,
	.draw_entry = draw_entry,
	.describe = describe,
	.hunk_marks = hunk_marks,
	.key = use_key,
};
