/* Lets the user mark files as seen on the review screen, and leads a later round to what is new. */
#include "tools/tui/review.h"

/* For a folded folder, any of its changes stands for all. */
static const struct change *change_of(const struct review *review, const struct item *item)
{
	for (size_t i = item->fold ? item->fold->first : 0; item->fold && i < item->fold->end; i++)
		if (fold_holds(item->fold, &review->changes.items[i]))
			return &review->changes.items[i];
	return item->change;
}

enum seen_state item_seen(const struct review *review, const struct item *item)
{
	const struct change *change = review->seen.table ? change_of(review, item) : NULL;

	return change ? seen_state(&review->seen, change) : SEEN_NEVER;
}

size_t count_seen(const struct review *review, size_t first, size_t end, enum seen_state state)
{
	size_t count = 0;

	for (size_t i = first; i < end; i++)
		count += item_seen(review, &review->outline.items[i]) == state;
	return count;
}

/* Goes to the first line from @start on, and round, that stands for something unseen. */
static bool go_to_unseen(struct review *review, size_t start)
{
	const struct outline *outline = &review->outline;

	for (size_t step = 0; step < outline->count; step++) {
		const struct outline_entry *entry = &outline->entries[(start + step) % outline->count];

		if ((entry->kind == ENTRY_ITEM || entry->closed) &&
		    count_seen(review, entry->first, entry->end, SEEN_AS_IT_IS) < entry->end - entry->first) {
			tab_select(review, entry - outline->entries, 1);
			review->tab->seeks_first_hunk = true;
			return true;
		}
	}
	return false;
}

void rounds_begin(struct review *review)
{
	const size_t count = review->outline.item_count;
	const size_t changed = count_seen(review, 0, count, SEEN_EARLIER);
	const size_t unseen = count_seen(review, 0, count, SEEN_NEVER);
	auto_strings struct strings taken_back = { 0 };
	auto_buf struct buf news = { 0 };

	for (size_t i = go_to_unseen(review, 0) ? 0 : review->outline.count; i--;)
		if (review->outline.entries[i].kind == ENTRY_ITEM)
			review->tab->list.cursor = i;
	seen_taken_back(&review->seen, &taken_back);
	if (review->message || (unseen == count && !taken_back.count))
		return;
	if (changed)
		buf_printf(&news, ", %s changed", counted(changed, "file").text);
	if (unseen)
		buf_printf(&news, ", %s not seen yet", counted(unseen, "file").text);
	if (taken_back.count) {
		auto_free char *first = project_show_path(&review->workspace->project, taken_back.items[0]);

		buf_printf(&news, ", %s taken back",
			   taken_back.count > 1 ? counted(taken_back.count, "file").text : first);
	}
	review_say(review, TINT_CYAN, "Since your last review: %s",
		   news.length ? news.data + 2 : "nothing new");
}

static int toggle_seen(struct review *review, const struct outline_entry *entry)
{
	const bool is_seen =
		count_seen(review, entry->first, entry->end, SEEN_AS_IT_IS) < entry->end - entry->first;

	if (entry->first == entry->end) {
		review_say(review, TINT_YELLOW, "It is files that are marked as seen, not commits");
		return 0;
	}
	for (size_t i = entry->first; i < entry->end; i++)
		seen_set(&review->seen, change_of(review, &review->outline.items[i]), is_seen);
	review->tab->stale = true;
	if (is_seen && !go_to_unseen(review, review->tab->list.cursor + 1)) {
		seen_forget_taken_back(&review->seen);
		review_say(review, TINT_GREEN, "You have seen all files");
	}
	return seen_save(&review->seen);
}

/* In the diff of a folder, where the file then takes one line. */
static int toggle_file_seen(struct review *review, const struct item *item)
{
	const bool is_seen = item_seen(review, item) != SEEN_AS_IT_IS;

	seen_set(&review->seen, change_of(review, item), is_seen);
	if (!(is_seen && tab_next_row(review, ROW_FILE, 1)) &&
	    review->tab->document.rows[review->tab->reading.cursor].kind != ROW_FILE)
		tab_next_row(review, ROW_FILE, -1);
	review->tab->stale = true;
	return seen_save(&review->seen);
}

int rounds_key(struct review *review, int key)
{
	if (key == 'o') {
		review->from_base ^= true;
		review->tab->stale = true;
		review_say(review, TINT_DIM,
			   review->from_base ? "Whole changes" : "Only what is new since you saw a file");
	}
	if (key != 'x')
		return key == 'o';
	if (item_being_read(review) && !current_item(review))
		return toggle_file_seen(review, item_being_read(review)) ?: 1;
	return toggle_seen(review, current_entry(review)) ?: 1;
}
