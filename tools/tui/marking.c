/* The keys of the review screen that mark files, commits, hunks and lines to apply or discard. */
#include "lib/base/error.h"
#include "tools/tui/review.h"

char entry_decision(const struct review *review, const struct outline_entry *entry)
{
	char decision = 0;

	if (entry->section != SECTION_COMMITS)
		return marks_decision(&review->marks, &review->outline, entry->first, entry->end);
	if (entry->kind == ENTRY_COMMIT)
		decision = choices_decision(&review->choices, review->outline.git->commits[entry->first].id);
	return (char)(decision ? decision : review->marks.commits ? DECIDE_APPLY : DECIDE_LEAVE);
}

const char *part_decisions(const void *context, const struct document_part *part)
{
	const struct review *review = context;
	const struct mark *mark = part->item ? marks_find(&review->marks, part->item) : NULL;
	const bool is_mixed = mark && mark->decision == DECIDE_MIXED;
	const char *lines = mark_lines(
		mark, is_mixed && part->committed ? choices_commit(&review->choices, part->committed) : NULL);

	if (lines[1] && part->shown &&
	    (part->marking != PART_LINES ||
	     strlen(lines) != part->shown->diff.added + part->shown->diff.removed))
		return "~";
	return lines;
}

/* ---- In the list */

static void go_past(struct review *review, const struct outline_entry *entry)
{
	const struct outline *outline = &review->outline;

	for (size_t i = entry + 1 - outline->entries; i < outline->count; i++)
		if (outline->entries[i].kind == ENTRY_ITEM && outline->entries[i].first >= entry->end) {
			tab_select(review, i, 1);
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
		if (item->section == SECTION_HELD || item_in_conflict(item))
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

/* Like the project, it passes over what needs a decision of its own. */
static void mark_commit(struct review *review, const struct session_commit *commit, char decision)
{
	const struct commit_files files = commit_files_of(&review->choices.files, commit->id);
	size_t passed_over = 0;
	size_t marked = 0;

	for (const struct commit_file *file = files.items; file && file < files.items + files.count; file++) {
		const struct item *item = choices_item(&review->choices, file);

		if (item && decision == DECIDE_APPLY &&
		    (item->section == SECTION_HELD || item_in_conflict(item))) {
			passed_over++;
		} else if (item) {
			choices_set(&review->choices, file, (char[]){ decision, 0 });
			marked++;
		}
	}
	if (passed_over)
		review_say(review, TINT_YELLOW, "Marked the commit, but for %s held back or in conflict",
			   counted(passed_over, "file").text);
	else if (!marked)
		review_say(review, TINT_YELLOW,
			   "This commit changes no listed file; A applies it with the project");
}

static char unless_toggling(char decision, char was)
{
	return (char)(decision ? decision : was == DECIDE_APPLY ? DECIDE_LEAVE : DECIDE_APPLY);
}

static void decide_entry(struct review *review, const struct outline_entry *entry, char wanted)
{
	const char decision = unless_toggling(wanted, entry_decision(review, entry));

	if (entry->kind == ENTRY_COMMIT)
		mark_commit(review, &review->outline.git->commits[entry->first], decision);
	else if (entry->section != SECTION_COMMITS)
		mark_all(review, entry->first, entry->end, decision);
	else if (decision == DECIDE_APPLY)
		mark_project(review);
	else if (decision == DECIDE_LEAVE)
		mark_commits(review, false);
	else
		review_say(review, TINT_YELLOW,
			   "Discard one commit at a time, or roll back in the timeline (2)");
	review->tab->stale |= item_in_conflict(current_item(review));
	if (wanted && !review->tab->in_document && entry->section != SECTION_COMMITS)
		go_past(review, entry);
}

/* ---- In a diff */

/* Between hunks, the cursor counts as being on the one that follows. */
static size_t current_hunk(const struct tab *tab, const struct document_part *part)
{
	for (size_t i = tab->reading.cursor; document_part_at(&tab->document, i) == part; i++)
		if (tab->document.rows[i].kind != ROW_REMARK && tab->document.rows[i].hunk != NO_HUNK)
			return tab->document.rows[i].hunk;
	return part->shown->diff.hunk_count - 1;
}

/* Sets a flag for each changed line that the key is about, and returns the ordinal of one, or -1. */
static ssize_t find_lines(const struct tab *tab, const struct document_part *part, bool *wanted)
{
	const struct file_diff *diff = &part->shown->diff;
	ssize_t found = -1;
	size_t first;
	size_t end;

	if (!tab->selecting) {
		const struct hunk *hunk = &diff->hunks[current_hunk(tab, part)];

		first = diff->lines[hunk->first_line].ordinal;
		memset(wanted + first, true, hunk_end_ordinal(diff, hunk) - first);
		return (ssize_t)first;
	}
	for (tab_selection(tab, &first, &end); first < end; first++) {
		const struct document_row *row = &tab->document.rows[first];

		for (const struct cell *cell = row->cells; cell < row->cells + 2; cell++)
			if (row_has_lines(row) && document_part_at(&tab->document, first) == part &&
			    cell->line && cell->line->sign != ' ')
				wanted[found = cell->line->ordinal] = true;
	}
	return found;
}

static void set_part(struct review *review, const struct document_part *part, const char *lines)
{
	if (part->committed)
		choices_set(&review->choices, part->committed, lines);
	else
		marks_set_lines(&review->marks, part->item, NULL, lines);
}

static int decide_lines(struct review *review, const struct document_part *part, char wanted)
{
	struct tab *tab = review->tab;
	const size_t count = part->shown->diff.added + part->shown->diff.removed;
	const char *old = part_decisions(review, part);
	auto_free bool *meant = xalloc(count + 1);
	auto_free char *lines = xalloc(count + 1);
	const ssize_t one = find_lines(tab, part, meant);

	if (one < 0)
		return fail(-EINVAL, "No added or removed line is selected");
	if (*old == DECIDE_MIXED) {
		if (!dialog_confirm(review, "Start this file's marks afresh? Parts of it are marked %s.",
				    part->committed ? "outside the commits" : "in the commits"))
			return 0;
		old = "-";
	}

	const char decision = unless_toggling(wanted, decision_at(old, one));
	for (size_t i = 0; i < count; i++)
		lines[i] = (char)(meant[i] ? decision : decision_at(old, i));
	set_part(review, part, lines);
	if (tab->selecting)
		tab_selection(tab, &(size_t){ 0 }, &tab->reading.cursor);
	else if (wanted && !tab_next_row(review, ROW_HUNK, 1))
		review_say(review, TINT_DIM, "That was the last hunk here; ] goes on to the next file");
	tab->selecting = false;
	return 0;
}

/* Lines that are not shown must not be decided on unseen. */
static void show_whole_change(struct review *review)
{
	review->from_base = true;
	review->ignore_space = false;
	review->tab->stale = true;
	review_say(review, TINT_YELLOW,
		   "To choose lines you need the whole change, so here it is; nothing is marked");
}

/* A decision of 0 turns "apply" on or off. */
static int decide(struct review *review, const struct outline_entry *entry, char decision)
{
	const struct tab *tab = review->tab;
	const struct document_part *part =
		tab->in_document ? document_part_at(&tab->document, tab->reading.cursor) : NULL;
	const bool has_lines = part && part->shown && part->marking != PART_WHOLE &&
			       (tab->selecting || tab->document.rows[tab->reading.cursor].kind != ROW_FILE);

	if (has_lines && part->marking == PART_NARROWED) {
		show_whole_change(review);
	} else if (has_lines) {
		return decide_lines(review, part, decision);
	} else if (tab->selecting) {
		return fail(-EINVAL, "This file can be marked only as a whole; Esc ends the selection");
	} else if (!part || (!part->committed && entry->kind == ENTRY_ITEM)) {
		decide_entry(review, entry, decision);
	} else if (!part->item) {
		return fail(-ENOENT,
			    "This file is no pending change, so it comes only with the whole project");
	} else {
		set_part(review, part,
			 (char[]){ unless_toggling(decision, decision_between(part_decisions(review, part), 0,
									      SIZE_MAX)),
				   0 });
		if (decision)
			tab_next_row(review, ROW_FILE, 1);
	}
	return 0;
}

static int split_hunk(struct review *review)
{
	const struct tab *tab = review->tab;
	const struct document_part *part = document_part_at(&tab->document, tab->reading.cursor);

	if (!tab->in_document || !part || !part->shown)
		return fail(-EINVAL, "S splits the hunk under the cursor; Tab goes to the diff");

	struct shown_diff *shown = part->shown;
	const size_t hunk = current_hunk(tab, part);
	tab_remake(review);
	return shown_diff_split(shown, hunk)
		       ? 1
		       : fail(-EINVAL, "This hunk is one piece; v selects single lines");
}

static int select_lines(struct review *review)
{
	struct tab *tab = review->tab;

	if (!tab->in_document)
		return fail(-EINVAL, "v selects lines of a diff; Tab goes there");
	tab->selecting ^= true;
	tab->selected_from = tab->reading.cursor;
	return 1;
}

static char decision_of_key(int key)
{
	return (char)(key == 'a'   ? DECIDE_APPLY
		      : key == 'd' ? DECIDE_DISCARD
		      : key == 'u' ? DECIDE_LEAVE
				   : 0);
}

int marking_key(struct review *review, int key)
{
	const struct outline_entry *entry = current_entry(review);
	const bool in_conflict = item_in_conflict(current_item(review));
	int r = 0;

	if (key == 'v' || (key == PRESS_ESCAPE && review->tab->selecting))
		return select_lines(review);
	if (key == 'S')
		return split_hunk(review);
	if (decision_of_key(key) || key == ' ')
		r = decide(review, entry, decision_of_key(key));
	else if (key == 'A')
		mark_project(review);
	else if (key == 'U')
		marks_free(&review->marks);
	else if (key == 'm' || key == 't')
		settle_by_rule(review, entry, key == 'm' ? RESOLVE_KEEP_MINE : RESOLVE_TAKE_SESSION);
	else if (key == 'e' && in_conflict)
		r = settle_in_editor(review, current_item(review));
	else
		return 0;
	review->tab->stale |= in_conflict;
	if (r >= 0)
		r = marks_save(&review->marks);
	return r < 0 ? r : 1;
}
