/* The tree of files beside the diffs of the HTML report. */
#include "tools/report/page.h"

static void add_name(struct html_page *page, const struct outline_entry *entry)
{
	const char *shown = page->facts.outline.items[entry->first].shown;

	page_add(page, "<span class=\"name\">");
	page_add_text(page, shown + entry->name_from, entry->name_to - entry->name_from);
	page_add(page, "%s</span>",
		 entry->kind == ENTRY_ITEM && page->facts.outline.items[entry->first].fold ? "/" : "");
	page_add_size(page, report_size(&page->facts, entry->first, entry->end));
}

/* For a file, or a folder whose files the outline does not list. */
static void add_link(struct html_page *page, const struct outline_entry *entry)
{
	const struct change *change = page->facts.outline.items[entry->first].change;

	page_add(page, "<a href=\"#f%z\">", entry->first);
	if (change)
		page_add_kind(page, change->kind);
	add_name(page, entry);
	page_add(page, "</a>\n");
}

static void add_heading(struct html_page *page, const struct outline_entry *entry)
{
	page_add(page, "<a class=\"part %s\" href=\"#section-%z\"><span class=\"name\">%s</span>",
		 entry->section < SECTION_COMMITS ? "risk" : "", (size_t)entry->section,
		 section_names[entry->section].title);
	page_add(page, "</a>\n");
}

void page_add_tree(struct html_page *page)
{
	const struct outline *outline = &page->facts.outline;
	int depth = 0;

	if (!outline->item_count)
		return;
	page_add(page, "<h2 id=\"files\">Files</h2>\n<nav class=\"tree\" aria-label=\"Files\">\n");
	for (const struct outline_entry *entry = outline->entries; entry < outline->entries + outline->count;
	     entry++) {
		for (; depth > entry->depth; depth--)
			page_add(page, "</div></details>\n");
		if (entry->section == SECTION_COMMITS || entry->kind == ENTRY_REASON)
			continue;
		if (entry->kind == ENTRY_SECTION) {
			add_heading(page, entry);
		} else if (entry->kind == ENTRY_FOLDER && !entry->closed) {
			page_add(page, "<details open><summary>");
			add_name(page, entry);
			page_add(page, "</summary><div>\n");
			depth++;
		} else {
			add_link(page, entry);
		}
	}
	for (; depth; depth--)
		page_add(page, "</div></details>\n");
	page_add(page, "</nav>\n");
}
