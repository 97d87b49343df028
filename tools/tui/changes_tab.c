/* The review screen's first tab: lists the changed files, and hands its keys to those who act on them. */
#include "tools/show/describe.h"
#include "tools/tui/glyph.h"
#include "tools/tui/review.h"

#define DEEPEST_INDENT 6
/* A list of this width indents each level by two cells. */
#define WIDE_LIST 40
/* A name keeps this many cells, if it needs them, before anything is put beside it. */
#define LEAST_NAME 14

const struct outline_entry *current_entry(const struct review *review)
{
	size_t cursor = review->tab->list.cursor;

	return review->tab == &review->tabs[TAB_CHANGES] && cursor < review->outline.count
		       ? &review->outline.entries[cursor]
		       : NULL;
}

const struct item *current_item(const struct review *review)
{
	const struct outline_entry *entry = current_entry(review);

	return entry && entry->kind == ENTRY_ITEM ? &review->outline.items[entry->first] : NULL;
}

const struct item *item_being_read(const struct review *review)
{
	const struct tab *tab = review->tab;
	const struct document_part *part = document_part_at(&tab->document, tab->reading.cursor);

	return tab->in_document && part && !part->committed ? part->item : NULL;
}

char *entry_path(const struct review *review, const struct outline_entry *entry)
{
	if (entry->kind != ENTRY_ITEM && entry->kind != ENTRY_FOLDER)
		return NULL;

	const struct item *item = &review->outline.items[entry->first];
	const char *path = item->change ? item->change->path : item->fold->path;
	size_t below = entry->kind == ENTRY_FOLDER ? strlen(item->shown + entry->name_to) + 1 : 0;
	return xstrndup(path, below < strlen(path) ? strlen(path) - below : 1);
}

bool item_in_conflict(const struct item *item)
{
	return item && item->change && item->change->host == HOST_CONFLICT;
}

static const char *hints(const struct review *review)
{
	const struct tab *tab = review->tab;
	const struct document_part *part = document_part_at(&tab->document, tab->reading.cursor);

	if (tab->selecting)
		return "j k select more  a apply  d discard  u leave  i note  Esc stop  ? help  q quit";
	if (item_in_conflict(current_item(review)))
		return "m keep mine  t take session's  e edit  d discard  c carry out  x seen  ? help  q "
		       "quit";
	if (tab->in_document && part && part->shown && part->marking != PART_WHOLE)
		return "a apply  d discard  v lines  S split  i note  e edit  Tab list  x seen  c carry out  "
		       "] next  "
		       "u leave  + context  w spaces  ? help  q quit";
	if (tab->in_document)
		return "a apply  d discard  x seen  i note  Tab list  c carry out  u leave  / search  ? help "
		       " q quit";
	return "a apply  d discard  A apply all  x seen  Tab diff  c carry out  u leave  i note  e edit  / "
	       "search  "
	       "? help  q quit";
}

static size_t count(const struct review *review)
{
	return review->outline.count;
}

static bool selectable(const struct review *review, size_t index)
{
	return review->outline.entries[index].kind != ENTRY_REASON;
}

static bool gathers(const struct review *review, size_t index)
{
	const struct outline_entry *entry = &review->outline.entries[index];

	return entry->section == SECTION_PROJECT && entry->kind != ENTRY_ITEM && !entry->closed;
}

/* Draws @name, and at the right edge @words and @counts, or as much of those as there is room for. */
static void draw_name(struct pen *pen, int style, const char *name, const char *words,
		      struct line_counts counts)
{
	const int room = pen->end - pen->x;
	int counts_width = text_width(counts_text(counts).text);
	int words_width = *words ? text_width(words) + (counts_width > 0) : 0;

	if (text_width(name) + 1 + words_width + counts_width > room)
		words_width = 0;
	if (text_width(name) + 1 + counts_width > room && LEAST_NAME + 1 + counts_width > room)
		counts_width = 0;
	pen->end -= counts_width + (counts_width > 0);
	pen_tail(pen, style, name);
	pen->end += counts_width + (counts_width > 0);
	pen_fill(pen, pen->end - words_width - counts_width);
	if (words_width)
		pen_print(pen, TINT_DIM, "%s%s", words, counts_width ? " " : "");
	if (counts_width)
		draw_counts(pen, counts);
}

static void draw_group(const struct review *review, const struct outline_entry *entry, struct pen *pen)
{
	const struct line_counts counts = diff_stats_sum(&review->stats, entry->first, entry->end);
	auto_free char *content = entry->closed && entry->first < entry->end
					  ? outline_describe(&review->outline, entry->first, entry->end)
					  : xstrdup("");

	if (entry->kind == ENTRY_SECTION) {
		pen_print(pen, TINT_DIM, "%s", entry->closed ? "+ " : "");
		draw_name(pen, entry->section < SECTION_COMMITS ? TINT_ALARM : TINT_BOLD,
			  section_names[entry->section].title, content, counts);
		return;
	}

	const struct item *first = &review->outline.items[entry->first];
	const bool is_deleted = first->deleted_with && first->deleted_with <= entry->name_to;
	auto_free char *name = xstrndup(first->shown + entry->name_from, entry->name_to - entry->name_from);
	pen_print(pen, is_deleted ? TINT_RED : TINT_DIM, "%s", is_deleted ? "- " : entry->closed ? "+ " : "");
	draw_name(pen, is_deleted ? TINT_RED : TINT_CYAN, name, content, counts);
}

static void draw_item(const struct review *review, const struct outline_entry *entry, struct pen *pen)
{
	static const char signs[] = { [CHANGE_ADDED] = '+',   [CHANGE_MODIFIED] = '*', [CHANGE_DELETED] = '-',
				      [CHANGE_RENAMED] = '>', [CHANGE_MODE] = '%',     [CHANGE_TYPE] = '%' };
	const struct item *item = &review->outline.items[entry->first];
	const struct change *change = item->change;
	const bool is_seen = item_seen(review, item) == SEEN_AS_IT_IS;
	auto_free char *name = xformat("%s%s%s", item->shown + entry->name_from,
				       !change || change_is_folder(change) ? "/" : "",
				       change && review_notes_concern(review, change->path) ? " \"" : "");

	if (!change) {
		auto_free char *content = outline_describe(&review->outline, entry->first, entry->end);

		draw_name(pen, is_seen ? TINT_DIM : TINT_PLAIN, name,
			  pen->x + text_width(name) + text_width(content) < pen->end
				  ? content
				  : counted(item->fold->files, "file").text,
			  (struct line_counts){ 0 });
		return;
	}
	pen_print(pen, is_seen ? TINT_DIM : change_tint(change), "%c ", signs[change->kind]);
	draw_name(pen,
		  is_seen                                                         ? TINT_DIM
		  : change->kind == CHANGE_MODIFIED && !change_stands_out(change) ? TINT_PLAIN
										  : change_tint(change),
		  name, "", diff_stats_sum(&review->stats, entry->first, entry->end));
}

static char seen_sign(const struct review *review, const struct outline_entry *entry)
{
	if (entry->first == entry->end || (entry->kind != ENTRY_ITEM && !entry->closed))
		return ' ';
	if (count_seen(review, entry->first, entry->end, SEEN_AS_IT_IS) == entry->end - entry->first)
		return 'x';
	return count_seen(review, entry->first, entry->end, SEEN_EARLIER) ? 'o' : ' ';
}

static void draw_entry(const struct review *review, size_t index, struct pen *pen)
{
	const struct outline_entry *entry = &review->outline.entries[index];
	char decision = entry->kind == ENTRY_REASON ? DECIDE_LEAVE : entry_decision(review, entry);
	char seen = seen_sign(review, entry);
	int depth = entry->depth < DEEPEST_INDENT ? entry->depth : DEEPEST_INDENT;

	pen_print(pen, decision_tint(decision) | EMPHASIS_BOLD, "%c",
		  decision == DECIDE_LEAVE ? ' ' : decision);
	pen_print(pen, seen == 'x' ? TINT_DIM : TINT_CYAN | EMPHASIS_BOLD, "%c", seen);
	pen_fill(pen, pen->x + (entry->kind != ENTRY_SECTION) + depth * (pen->end < WIDE_LIST ? 1 : 2));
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

static int use_key(struct review *review, int key)
{
	const struct outline_entry *entry = current_entry(review);

	if (!entry)
		return notes_key(review, key);
	if (key == PRESS_ENTER && !review->tab->in_document && entry->kind <= ENTRY_FOLDER) {
		outline_toggle(&review->outline, entry - review->outline.entries);
		review->tab->stale = true;
		return 1;
	}
	return marking_key(review, key) ?: rounds_key(review, key) ?: notes_key(review, key) ?: key == 'e' || key == 'E' ? edit_current_file(review) : 0;
}

const struct tab_operations changes_tab = {
	.title = "Changes",
	.list_eighths = 3,
	.hints = hints,
	.count = count,
	.selectable = selectable,
	.gathers = gathers,
	.draw_entry = draw_entry,
	.describe = describe,
	.key = use_key,
};
