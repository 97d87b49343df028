/* cowl review: loading, keeping up with a running session, and the loop of drawing and keys. */
#include "tools/tui/review.h"

#include "lib/base/clock.h"
#include "lib/base/error.h"
#include "tools/apply/select.h"

#define POLL_MS 200
/* While there is work to do between keys. Keys that come faster keep it from starting. */
#define BUSY_POLL_MS 10
/* A reload waits this many times as long as the last one took, so that a busy jail cannot stall the keys. */
#define RELOAD_RESTRAINT 5
#define LEAST_RELOAD_GAP (500 * NS_PER_MS)

static void review_free(struct review *review)
{
	for (size_t i = 0; i < TAB_COUNT; i++) {
		document_clear(&review->tabs[i].document);
		reading_place_free(&review->tabs[i].place);
	}
	/* The program ends sooner than a long comparison would. */
	if (worker_collect(&review->worker, false))
		diff_stats_free(&review->stats);
	else
		pthread_detach(review->worker.thread);
	shown_diffs_free(&review->diffs);
	syntax_close(&review->syntax);
	strings_free(&review->toggled);
	notes_free(&review->drafts);
	notes_free(&review->sent_notes);
	seen_free(&review->seen);
	choices_free(&review->choices);
	questions_free(&review->questions);
	ask_listener_close(&review->listener);
	timeline_free(&review->timeline);
	turn_list_free(&review->turn_list);
	authors_free(&review->authors);
	marks_free(&review->marks);
	outline_free(&review->outline);
	changes_free(&review->changes);
	buf_free(&review->query);
	free(review->message);
	free(review->commit_message);
}

void review_say(struct review *review, enum tint tint, const char *format, ...)
{
	char *text = xformat_rest(format, format);

	free(review->message);
	review->message = text;
	review->message_tint = tint;
}

void review_report(struct review *review, int error)
{
	review_say(review, TINT_ALARM, "%s", error_message(error));
	error_clear();
}

/* Looks no further back than the last reload, however many reads there have been. */
static int64_t newest_entry(const struct review *review, int64_t until)
{
	const struct journal_query query = { review->newest_entry, until, ~OP_BIT(OP_READ), true };
	struct journal_entry newest = { review->newest_entry };

	(void)journal_first(review->workspace->store, &query, &newest);
	return newest.seq;
}

static void return_to_entry(struct review *review, const char *key)
{
	struct tab *tab = &review->tabs[TAB_CHANGES];

	for (size_t i = 0; i < review->outline.count; i++) {
		auto_free char *other = outline_key(&review->outline, &review->outline.entries[i]);

		if (streq(key, other)) {
			size_t row = tab->list.cursor - tab->list.top;

			tab->list = (struct position){ i, i > row ? i - row : 0 };
			return;
		}
	}
	reading_place_free(&tab->place);
	tab->reading = (struct position){ 0 };
	tab->in_document = false;
}

static int load(struct review *review)
{
	tab_remake(review);
	choices_free(&review->choices);
	outline_clear(&review->outline);
	authors_free(&review->authors);
	changes_free(&review->changes);
	review->timeline_loaded = false;
	turn_list_free(&review->turn_list);
	for (size_t i = 0; i < TAB_COUNT; i++)
		review->tabs[i].place.text_may_differ = true;

	int r = workspace_look(review->workspace);
	if (r >= 0)
		r = changes_load(review->workspace, CHANGES_SKIM_FOLDED, &review->changes);
	if (r >= 0)
		r = outline_build(&review->outline, review->args, &review->changes);
	if (r < 0)
		return r;
	diff_stats_begin(&review->stats, &review->outline);
	return choices_load(&review->choices) ?: seen_load(&review->seen, &review->changes) ?: review_notes_load(review);
}

int review_reload(struct review *review)
{
	const struct outline *outline = &review->outline;
	size_t cursor = review->tabs[TAB_CHANGES].list.cursor;
	auto_free char *key =
		cursor < outline->count ? outline_key(outline, &outline->entries[cursor]) : NULL;
	int64_t started = clock_ns(CLOCK_MONOTONIC);

	int r = load(review);
	if (r < 0) {
		review->done = true;
		return r;
	}
	if (key)
		return_to_entry(review, key);
	review->busy = true;
	review->running = session_is_running(review->workspace->session);
	review->newest_entry = newest_entry(review, review->workspace->point);

	int64_t now = clock_ns(CLOCK_MONOTONIC);
	review->next_reload = now + LEAST_RELOAD_GAP + RELOAD_RESTRAINT * (now - started);

	size_t dropped = marks_prune(&review->marks, outline, selection_is_given(review->args));
	if (!dropped)
		return 0;
	review_say(review, TINT_YELLOW, "%s changed again, and %s dropped",
		   counted(dropped, "marked file").text, dropped == 1 ? "its mark was" : "their marks were");
	return marks_save(&review->marks);
}

static int keep_up(struct review *review)
{
	review->running = session_is_running(review->workspace->session);
	if (review->listener.fd >= 0)
		ask_listener_drain(&review->listener);
	questions_free(&review->questions);
	if (review->running && ask_list(review->workspace->session, &review->questions) < 0)
		error_clear();

	if (clock_ns(CLOCK_MONOTONIC) < review->next_reload || review->tab->selecting ||
	    newest_entry(review, 0) == review->newest_entry)
		return 0;
	return review_reload(review);
}

/* Reading the journal for them may take longer than all else, so the screen is drawn without them first. */
static int find_authors(struct review *review)
{
	review->tabs[TAB_CHANGES].stale = true;
	return authors_find(&review->changes, change_has_line, &review->authors);
}

/* Has the highlighter start on the first line on the screen that lacks its colours. Returns whether one does.
 */
static bool colour_screen(struct review *review)
{
	const struct tab *tab = review->tab;
	const size_t end = tab->reading.top + frame_panes(review).document.height;

	/* The new text comes first, since most lines are of it. */
	for (size_t side = 2; side--;)
		for (size_t i = tab->reading.top; i < end && i < tab->document.count; i++) {
			const struct document_row *row = &tab->document.rows[i];
			const struct diff_line *line = row->cells[row->kind == ROW_SPLIT ? side : 0].line;
			if (!row_has_lines(row) || !line || (line->sign != '-') != side)
				continue;

			struct syntax_text *text = &document_part_at(&tab->document, i)->shown->sides[side];
			if (syntax_ask(&review->syntax, text, line->text - text->text->data))
				return true;
		}
	return false;
}

/* One short step of all that is done between keys: what is on the screen first. */
static void work(struct review *review)
{
	struct tab *tab = review->tab;
	struct shown_diff *awaited = tab->document.pending;
	bool is_idle = worker_collect(&review->worker, false);

	review->busy = syntax_collect(&review->syntax);
	review->busy |= colour_screen(review) || !is_idle || tab->document.incomplete;
	if (awaited && awaited->pending && is_idle)
		shown_diffs_compare(&review->diffs, awaited);
	else if (!tab->document.incomplete && is_idle)
		review->busy |= diff_stats_step(&review->stats, &review->changes, &review->outline);
	if (tab->selecting)
		return;
	tab->stale |= review->stats.has_news || (tab->document.incomplete && !(awaited && awaited->pending));
	review->stats.has_news = false;
}

static int draw_and_answer(struct review *review)
{
	int r = tab_prepare(review);

	if (r < 0)
		review_report(review, r);
	if (!keyboard_has_input() || !review->authors.ids)
		frame_draw(review);
	if (!review->authors.ids)
		return find_authors(review);

	struct input input = keyboard_read(review->busy ? BUSY_POLL_MS : POLL_MS, review->listener.fd);
	review->hurried = input.key != PRESS_NONE;
	if (input.key == PRESS_NONE) {
		work(review);
		return keep_up(review);
	}
	review->busy = true;
	free(take(review->message));
	return keys_handle(review, input);
}

static int run_screen(struct review *review)
{
	int r = screen_open();
	if (r < 0)
		return r;

	marks_load(&review->marks, review->workspace->session);
	r = review_reload(review);
	if (r >= 0) {
		/* Without a listener the review works all the same; the jail then has nobody to ask. */
		if (ask_listen(review->workspace->session, false, &review->listener) < 0)
			error_clear();
		rounds_begin(review);
		syntax_open(&review->syntax,
			    git_summary_setting(review->changes.git_summary, "interactive.difffilter"),
			    review->workspace);
		if (syntax_is_on(&review->syntax))
			theme_ask();
	}
	while (!review->done) {
		if (r < 0)
			review_report(review, r);
		r = draw_and_answer(review);
	}
	screen_close();
	return r < 0 ? r : 0;
}

int review_run(struct workspace *workspace, const struct args *args)
{
	auto_with(review_free) struct review review = {
		.workspace = workspace,
		.marks = { &review.changes },
		.choices = { &review.marks, &review.outline },
		.outline = { .closes_deleted = true },
		.diffs = { &review.syntax, &review.worker },
		.stats = { &review.worker },
		.context = DEFAULT_CONTEXT,
		.tabs = { { &changes_tab }, { &timeline_tab }, { &turns_tab } },
		.tab = review.tabs,
		.args = args,
		.side_by_side = args_has(args, "side-by-side"),
		.listener = { .fd = -1 },
	};

	return run_screen(&review);
}
