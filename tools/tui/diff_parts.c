/* Puts diffs into the review screen's documents: that of one file, or those of a folder, commit or turn. */
#include "lib/base/clock.h"
#include "lib/base/path.h"
#include "tools/changes/stamps.h"
#include "tools/show/describe.h"
#include "tools/show/generated.h"
#include "tools/tui/review.h"

/* A document of many files is loaded for this long at a time. */
#define LOADING_TIME (3 * NS_PER_MS)
/* Files past these start closed. */
#define OPEN_FILES 300
#define OPEN_BYTES (4L * 1024 * 1024)

static struct document_part *last_part(const struct document *document)
{
	return &document->parts[document->part_count - 1];
}

bool part_stays_closed(const struct review *review, struct document_part *part, bool by_default)
{
	part->closed = by_default != strings_has(&review->toggled, part->name);
	return part->closed && !review->opens_all;
}

static uint64_t key_of(const struct review *review, uint64_t stamp)
{
	return stamp_mix(stamp, review->ignore_space);
}

/* Whether there is time to load one more file. If not, the document is to be tried again. */
static bool may_load(struct review *review, struct document *document)
{
	const int64_t now = clock_ns(CLOCK_MONOTONIC);

	review->loading_until = review->loading_until ?: now + LOADING_TIME;
	document->incomplete |= now > review->loading_until;
	return !document->incomplete;
}

static struct shown_diff *keep(struct review *review, uint64_t key, const struct document *document,
			       struct file_diff *texts)
{
	texts->ignore_space = review->ignore_space;
	return shown_diffs_add(&review->diffs, key, last_part(document)->name, texts);
}

/* Sets *@ret to NULL if there is no time. */
static int load_change(struct review *review, struct changes *changes, const struct change *change,
		       struct document *document, struct shown_diff **ret)
{
	const uint64_t key = key_of(review, change_stamp(change));
	auto_file_diff struct file_diff texts = { 0 };

	if ((*ret = shown_diffs_find(&review->diffs, key)) || !may_load(review, document))
		return 0;

	int r = change_read_texts(changes, change, &texts);
	if (r >= 0)
		*ret = keep(review, key, document, &texts);
	return r;
}

static int load_committed(struct review *review, const struct commit_file *file, struct document *document,
			  struct shown_diff **ret)
{
	const uint64_t key =
		key_of(review, stamp_mix(hash_text(file->commit.hex), (int64_t)hash_text(file->path)));
	auto_file_diff struct file_diff texts = { 0 };

	if ((*ret = shown_diffs_find(&review->diffs, key)) || !may_load(review, document))
		return 0;

	int r = commit_file_read(file, &texts);
	if (r >= 0)
		*ret = keep(review, key, document, &texts);
	return r;
}

/* @change, which may be NULL, has better words for a diff without lines. */
static void add_shown(struct review *review, struct shown_diff *shown, const struct change *change,
		      struct document *document)
{
	struct document_part *part = last_part(document);

	if (part->path)
		review_notes_add_remarks(review, part->path, shown ? &shown->diff.after : NULL, document);
	if (shown && !shown->pending && !shown->failed && shown->diff.hunk_count) {
		shown_diff_set_context(shown, review->context);
		part->shown = shown;
		part->moved = part->moved ?: &shown->moved;
		document_diff(document, &shown->diff, part->moved);
		return;
	}
	document_diff(document, NULL, NULL);
	if (document->count && document->rows[document->count - 1].kind != ROW_FILE)
		document_gap(document);
	if (!shown || shown->pending) {
		document->incomplete = true;
		document->pending = shown;
		document_note(document, TINT_DIM, "Comparing...");
	} else if (shown->failed) {
		document_note(document, TINT_ALARM, "There is not enough memory to compare it.");
	} else if (shown->diff.form == DIFF_TEXT && !buf_equal(&shown->diff.before, &shown->diff.after)) {
		document_note(document, TINT_PLAIN, "Only white space differs; w shows it.");
	} else if (change) {
		auto_free char *instead = diff_remark(change, &shown->diff);

		document_note(document, TINT_PLAIN, "%s", instead);
	} else {
		document_note(document, TINT_DIM,
			      shown->diff.form == DIFF_TEXT ? "No lines differ." : "It is binary.");
	}
}

int describe_change_diff(struct review *review, struct changes *changes, const struct change *change,
			 struct document *document)
{
	struct shown_diff *shown;
	int r = load_change(review, changes, change, document, &shown);

	if (r >= 0)
		add_shown(review, shown, change, document);
	return r;
}

void describe_texts(struct review *review, const struct buf *before, const struct buf *after,
		    struct document *document)
{
	auto_file_diff struct file_diff texts = { 0 };
	uint64_t key =
		key_of(review, stamp_mix(hash_text(buf_text(before)), (int64_t)hash_text(buf_text(after))));
	struct shown_diff *shown;

	/* The jail could make two texts of one hash. */
	while ((shown = shown_diffs_find(&review->diffs, key)) && !shown->pending &&
	       !(buf_equal(before, &shown->diff.before) && buf_equal(after, &shown->diff.after)))
		key++;
	if (!shown) {
		buf_add(&texts.before, buf_text(before), before->length);
		buf_add(&texts.after, buf_text(after), after->length);
		shown = keep(review, key, document, &texts);
	}
	add_shown(review, shown, NULL, document);
}

/* ---- Many files */

static struct line_counts counts_of(const struct shown_diff *shown)
{
	return shown ? (struct line_counts){ shown->diff.added, shown->diff.removed, true }
		     : (struct line_counts){ 0 };
}

static void add_title(const struct review *review, struct document *document, enum tint tint,
		      const char *words, struct line_counts counts)
{
	const struct document_part *part = last_part(document);
	const struct phrase lines = counts_text(counts);

	document_file_title(document, tint, "%s%s%s%s%s%s", part->name, *words ? "  " : "", words,
			    *lines.text ? "  " : "", lines.text,
			    part->closed && !review->opens_all ? "  (Enter opens)" : "");
}

/* The gap belongs to the part before, so that each part begins with its title. */
static struct document_part *start_file(struct document *document, const char *name)
{
	if (!document->count || document->rows[document->count - 1].kind != ROW_FILE)
		document_gap(document);
	return document_add_part(document, name);
}

static bool is_crowded(const struct document *document, int64_t more_bytes)
{
	for (size_t i = 0; i < document->part_count && i < OPEN_FILES; i++)
		if (document->parts[i].shown)
			more_bytes += (int64_t)(document->parts[i].shown->diff.before.length +
						document->parts[i].shown->diff.after.length);
	return document->part_count > OPEN_FILES || more_bytes > OPEN_BYTES;
}

static const char *generated_kind(struct review *review, struct changes *changes, const struct change *change)
{
	struct shown_diff *shown = shown_diffs_find(&review->diffs, key_of(review, change_stamp(change)));
	const char *kind = shown && shown->is_handwritten ? NULL : change_generated(changes, change);

	if (shown)
		shown->is_handwritten = !kind;
	return kind;
}

/* Adds the part of @change, gives the words for its title, and returns whether it is open. With a @reason,
 * such as "seen", it starts closed. */
static bool start_change(struct review *review, struct changes *changes, const struct change *change,
			 const char *reason, struct document *document, char **ret_words)
{
	auto_free char *title = change_title(&review->workspace->project, change);
	auto_free char *remark = change_remark(change);
	struct document_part *part = start_file(document, title);
	const bool crowded = is_crowded(document, change->before->size + change->after->size);

	if (!reason && !crowded)
		reason = generated_kind(review, changes, change);
	if (reason || *remark)
		*ret_words = xstrdup(reason ?: remark);
	else
		*ret_words = xstrdup(change->kind == CHANGE_MODIFIED ? "" : change_kind_name(change->kind));
	part->path = change->path;
	return !part_stays_closed(review, part, crowded || reason);
}

static int add_change(struct review *review, struct changes *changes, const struct change *change,
		      struct document *document)
{
	auto_free char *words = NULL;
	struct shown_diff *shown = NULL;
	const bool is_open = start_change(review, changes, change, NULL, document, &words);

	int r = is_open ? load_change(review, changes, change, document, &shown) : 0;
	add_title(review, document, change->risk ? TINT_ALARM : TINT_PLAIN, words, counts_of(shown));
	if (change->risk)
		document_note(document, TINT_ALARM, "Risky: it %s", change->risk_reason);
	if (r >= 0 && is_open)
		add_shown(review, shown, change, document);
	return r;
}

int describe_item_part(struct review *review, const struct item *item, struct document *document)
{
	const size_t index = item - review->outline.items;
	const bool is_seen = item_seen(review, item) == SEEN_AS_IT_IS;
	auto_free char *words = NULL;
	bool is_open = false;

	if (item->fold) {
		auto_free char *title = xformat("%s/", item->shown);

		start_file(document, title);
		words = fold_describe(item->fold);
	} else {
		is_open = start_change(review, &review->changes, item->change,
				       is_seen              ? "seen"
				       : item->deleted_with ? "deleted"
							    : NULL,
				       document, &words);
	}
	last_part(document)->item = item;
	add_title(review, document, is_seen ? TINT_DIM : TINT_PLAIN, words,
		  diff_stats_sum(&review->stats, index, index + 1));
	return is_open ? describe_item_diff(review, item, document) : 0;
}

/* Returns how many of the changes after @folder need no part, since it is closed. */
static size_t add_deleted_folder(struct review *review, const struct changes *changes,
				 const struct change *folder, struct document *document)
{
	const struct change *end = folder + 1;
	size_t files = 0;

	for (; end < changes->items + changes->count && path_below(end->path, folder->path); end++)
		files += !change_is_folder(end);
	if (!files)
		return 0;

	auto_free char *title = change_title(&review->workspace->project, folder);
	auto_free char *words = xformat("deleted, %s", counted(files, "file").text);
	const bool closed = part_stays_closed(review, start_file(document, title), true);
	add_title(review, document, TINT_RED, words, counts_of(NULL));
	return closed ? end - folder - 1 : 0;
}

int describe_change_set(struct review *review, struct changes *changes, struct document *document)
{
	auto_with(folds_free) struct folds folds = { 0 };
	int r = 0;

	for (size_t i = 0; r >= 0 && i < changes->count && !document->incomplete; i++) {
		const struct change *change = &changes->items[i];

		if (change->kind == CHANGE_DELETED && change_is_folder(change) && !change->folded &&
		    !change->routine && change->area != AREA_GIT && !change->listed)
			i += add_deleted_folder(review, changes, change, document);
		else if (change_has_line(change))
			r = add_change(review, changes, change, document);
	}
	if (!document->incomplete)
		folds_collect(changes, &folds);
	for (size_t i = 0; i < folds.count; i++) {
		auto_free char *shown = project_show_path(&review->workspace->project, folds.items[i].path);
		auto_free char *content = fold_describe(&folds.items[i]);

		start_file(document, shown);
		document_note(document, TINT_DIM, "%s/  %s", shown, content);
	}
	return r;
}

static struct phrase committed_words(const struct commit_file *file)
{
	struct phrase words = { "" };

	if (!file->before.mode || !file->after.mode)
		snprintf(words.text, sizeof(words.text), "%s", file->after.mode ? "added" : "deleted");
	else if (file->before.mode != file->after.mode)
		snprintf(words.text, sizeof(words.text), "mode %o -> %o", file->before.mode,
			 file->after.mode);
	return words;
}

static int add_committed(struct review *review, const struct commit_file *file, struct document *document)
{
	const struct project *project = &review->workspace->project;
	auto_free char *path = project_show_path(project, file->path);
	auto_free char *from = file->from ? project_show_path(project, file->from) : NULL;
	auto_free char *title = from ? xformat("%s -> %s", from, path) : xstrdup(path);
	struct document_part *part = start_file(document, title);
	const struct item *item = choices_item(&review->choices, file);
	const bool crowded =
		is_crowded(document, item ? item->change->before->size + item->change->after->size : 0);
	const char *generated = item && !crowded ? change_generated(&review->changes, item->change) : NULL;
	struct shown_diff *shown = NULL;

	part->path = file->path;
	part->committed = file;
	part->item = item;
	if (item && item_has_lines(item))
		part->marking = review->ignore_space ? PART_NARROWED : PART_LINES;

	const bool closed =
		part_stays_closed(review, part, crowded || generated || (item && item->deleted_with));
	int r = closed ? 0 : load_committed(review, file, document, &shown);
	add_title(review, document, item && item->change->risk ? TINT_ALARM : TINT_PLAIN,
		  generated ?: committed_words(file).text, counts_of(shown));
	if (r < 0 || closed)
		return r;
	add_shown(review, shown, NULL, document);
	return 0;
}

int describe_commit_files(struct review *review, const struct commit_files *files, struct document *document)
{
	int r = 0;

	for (size_t i = 0; r >= 0 && i < files->count && !document->incomplete; i++)
		r = add_committed(review, &files->items[i], document);
	return r;
}
