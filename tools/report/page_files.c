/* The files of the HTML report: each with its heading, and its diff or its pictures. */
#include "lib/base/base64.h"
#include "lib/base/error.h"
#include "lib/base/path.h"
#include "tools/report/page.h"
#include "tools/show/describe.h"
#include "tools/show/generated.h"

/* A longer diff starts closed, and so do all once the browser has this many lines to lay out. */
#define OPEN_LINES_PER_FILE 600
#define OPEN_LINES 10000
#define IMAGE_LIMIT (4UL * 1024 * 1024)
#define IMAGE_BYTES (16UL * 1024 * 1024)

/* An SVG file is text, and may hold scripts and links, so it gets a diff like any other. */
static const char *image_type(const struct buf *bytes)
{
	static const struct image_signature {
		size_t offset;
		const char *start;
		const char *type;
	} signatures[] = {
		{ 0, "\x89PNG\r\n", "png" }, { 0, "\xff\xd8\xff", "jpeg" }, { 0, "GIF8", "gif" },
		{ 8, "WEBPVP8", "webp" },    { 4, "ftypavif", "avif" },
	};

	for (const struct image_signature *known = signatures; known < signatures + countof(signatures);
	     known++)
		if (bytes->length > known->offset && after_prefix(bytes->data + known->offset, known->start))
			return known->type;
	return NULL;
}

static void add_image(struct html_page *page, const struct record *record, const char *side)
{
	auto_buf struct buf bytes = { 0 };
	size_t start = page->html.length;

	if (!S_ISREG(record->mode) || page->image_bytes > IMAGE_BYTES)
		return;
	if (record_read(page->facts.workspace->store, record, IMAGE_LIMIT, &bytes) < 0)
		error_clear();
	if (!image_type(&bytes))
		return;
	page_add(page,
		 "<figure class=\"%s\"><figcaption>%s</figcaption><img alt=\"The image %s the change\" "
		 "src=\"data:image/%s;base64,",
		 side, side, side, image_type(&bytes));
	base64_encode(bytes.data, bytes.length, false, &page->html);
	page_add(page, "\"></figure>\n");
	page->image_bytes += page->html.length - start;
}

static void add_no_lines(struct html_page *page, const struct change *change, const struct file_diff *diff)
{
	auto_free char *remark = diff_remark(change, diff);

	page_add(page, "<p class=\"dim\">%s</p>\n", remark);
	if (diff->form != DIFF_BINARY || diff->same_bytes)
		return;
	page_add(page, "<div class=\"images\">");
	add_image(page, change->before, "before");
	add_image(page, change->after, "after");
	page_add(page, "</div>\n");
}

static void add_reasons(struct html_page *page, const struct change *change)
{
	auto_free char *author = author_text(&page->authors, &page->facts.changes, change, COMMAND_LIMIT);

	if (!change->risk && change->host != HOST_CONFLICT)
		return;
	page_add(page, "<p class=\"reasons\">");
	if (change->risk)
		page_add(page, "<span class=\"risk\">%s%s</span> ", change->risk_reason,
			 change->risk == RISK_HELD ? " (held back)" : "");
	if (change->host == HOST_CONFLICT)
		page_add(page, "<span class=\"risk\">conflicts: %s</span> ", change->conflict_reason);
	if (author)
		page_add(page, "<span>%s by <code>%s</code></span>", change_participle(change), author);
	page_add(page, "</p>\n");
}

static void add_turn_numbers(struct html_page *page, size_t index)
{
	const struct item_turns *turns = &page->facts.item_turns[index];
	size_t kept = turns->count < countof(turns->numbers) ? turns->count : countof(turns->numbers);

	if (!kept || page->facts.all_turns.count == 1)
		return;
	page_add(page, " <span class=\"badge\">turn%s %s", kept > 1 ? "s" : "",
		 turns->count > kept ? "…, " : "");
	while (kept--)
		page_add(page, kept ? "%z, " : "%z</span>", (size_t)turns->numbers[kept]);
}

/* Why the diff starts closed, or NULL. */
static const char *reason_to_close(struct html_page *page, const struct change *change, size_t lines)
{
	const char *generated = change_generated(&page->facts.changes, change);

	if (generated || !lines)
		return generated;
	if (change->kind == CHANGE_DELETED)
		return "deleted";
	if (change_stands_out(change))
		return NULL;
	if (change->ignored)
		return "ignored";
	return lines > OPEN_LINES_PER_FILE || page->open_lines > OPEN_LINES ? "long" : NULL;
}

static int add_file(struct html_page *page, size_t index)
{
	const struct change *change = page->facts.outline.items[index].change;
	auto_free char *title = change_title(&page->facts.workspace->project, change);
	auto_free char *remark = change_remark(change);
	auto_file_diff struct file_diff diff = { 0 };

	int r = change_diff(&page->facts.changes, change, DEFAULT_CONTEXT, &diff);
	if (r < 0)
		return r;
	if (diff.hunk_count)
		mask_diff(change, &diff);

	const char *closed = reason_to_close(page, change, diff.line_count);
	bool is_long = closed && streq(closed, "long");
	page->open_lines += closed ? 0 : diff.line_count;
	page_add(page, "<details class=\"file%s\" id=\"f%z\"%s><summary>", is_long ? " long" : "", index,
		 closed ? "" : " open");
	page_add_kind(page, change->kind);
	page_add(page, "<span class=\"name\"><code>%s</code> <span class=\"dim\">%s</span>", title, remark);
	if (closed && !is_long)
		page_add(page, " <span class=\"badge\">%s</span>", closed);
	add_turn_numbers(page, index);
	page_add(page, "</span>");
	page_add_size(page, page->facts.sizes[index]);
	page_add(page, "</summary>\n");
	add_reasons(page, change);
	if (diff.hunk_count)
		page_add_hunks(page, index, &diff);
	else
		add_no_lines(page, change, &diff);
	page_add(page, "</details>\n");
	return 0;
}

static void add_fold(struct html_page *page, size_t index)
{
	const struct item *item = &page->facts.outline.items[index];
	auto_free char *content = fold_describe(item->fold);

	page_add(page, "<p class=\"file\" id=\"f%z\"><code>%s/</code> <span class=\"dim\">%s</span></p>\n",
		 index, item->shown, content);
}

/* The end of the items from @first on that are deleted files below @folder, within its section. */
static size_t end_of_deleted(const struct outline *outline, size_t first, const char *folder)
{
	const struct item *items = outline->items;
	size_t end = first;

	while (end < outline->item_count && items[end].section == items[first].section && items[end].change &&
	       items[end].change->kind == CHANGE_DELETED && path_below(items[end].change->path, folder))
		end++;
	return end;
}

/* The outermost folder above @change that the session deleted, or NULL. */
static const struct change *deleted_folder_of(const struct changes *changes, const struct change *change)
{
	auto_free char *path = xstrdup(change->path);
	const struct change *found = NULL;

	for (char *slash; (slash = strrchr(path, '/'));) {
		*slash = '\0';

		const struct change *parent = changes_find(changes, path);
		if (!parent || parent->kind != CHANGE_DELETED)
			break;
		found = parent;
	}
	return found;
}

/* Adds the item *@index, or the whole deleted folder that it begins, and moves on. */
static int add_next(struct html_page *page, size_t *index)
{
	const struct report_facts *facts = &page->facts;
	const struct change *change = facts->outline.items[*index].change;
	const struct change *folder = change ? deleted_folder_of(&facts->changes, change) : NULL;
	size_t end = folder ? end_of_deleted(&facts->outline, *index, folder->path) : *index;
	int r = 0;

	if (!change) {
		add_fold(page, (*index)++);
		return 0;
	}
	if (end - *index < 2)
		return add_file(page, (*index)++);

	auto_free char *title = change_title(&facts->workspace->project, folder);
	page_add(page, "<details class=\"file folder\"><summary>");
	page_add_kind(page, CHANGE_DELETED);
	page_add(page, "<span class=\"name\"><code>%s</code> <span class=\"badge\">%s deleted</span></span>",
		 title, counted(end - *index, "file").text);
	page_add_size(page, report_size(facts, *index, end));
	page_add(page, "</summary>\n");
	while (r >= 0 && *index < end)
		r = add_file(page, (*index)++);
	page_add(page, "</details>\n");
	return r;
}

int page_add_files(struct html_page *page)
{
	const struct item *items = page->facts.outline.items;
	int r = 0;

	page_add(page, "<div id=\"diffs\">\n");
	for (size_t i = 0; r >= 0 && i < page->facts.outline.item_count;) {
		if (!i || items[i].section != items[i - 1].section)
			page_add(page, "<h3 id=\"section-%z\">%s</h3>\n", (size_t)items[i].section,
				 section_names[items[i].section].title);
		r = add_next(page, &i);
	}
	page_add(page, "</div>\n");
	return r;
}
