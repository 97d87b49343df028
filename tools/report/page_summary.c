/* The top of the HTML report: the four answers of its summary, and the turns. */
#include "tools/report/page.h"
#include "tools/ui/terminal.h"

#define PROMPTS_IN_SUMMARY 5
#define SHORT_PROMPT 240
#define LARGEST_PARTS 6
#define NAMES_OPEN 12
#define FILES_PER_TURN 200
#define OPEN_TURN_FILES 6

static void add_prompt(struct html_page *page, const struct turn *turn, size_t limit)
{
	page_add(page, "<span dir=\"auto\" class=\"%s\">",
		 !*turn->prompt              ? "dim"
		 : turn->kind == TURN_OF_RUN ? "prompt command"
					     : "prompt");
	page_add_lines(page, *turn->prompt ? turn->prompt : "No prompt is on record.", limit);
	page_add(page,
		 turn->taken_back ? " <span class=\"badge warning\">taken back</span></span>" : "</span>");
}

static void add_asked(struct html_page *page)
{
	const struct turns *turns = &page->facts.all_turns;

	page_add(page, "<section><h3>What was asked</h3>\n<ul class=\"rows asked\">\n");
	for (size_t i = 0; i < turns->count && i < PROMPTS_IN_SUMMARY; i++) {
		const char *prompt = turns->items[i].prompt;
		const char *gap = strstr(prompt + strspn(prompt, "\n"), "\n\n");
		size_t number = turns->items[i].number;

		page_add(page, "<li><a href=\"#turn-%z\">Turn %z</a> ", number, number);
		add_prompt(page, &turns->items[i],
			   gap && gap - prompt < SHORT_PROMPT ? gap - prompt : SHORT_PROMPT);
		page_add(page, "</li>\n");
	}
	if (turns->count > PROMPTS_IN_SUMMARY)
		page_add(page, "<li><a href=\"#turn-%z\">%s</a></li>\n",
			 (size_t)turns->items[PROMPTS_IN_SUMMARY].number,
			 counted(turns->count - PROMPTS_IN_SUMMARY, "more turn").text);
	if (!turns->count)
		page_add(page, "<li>No turn is on record. The timeline has the commands.</li>\n");
	page_add(page, "</ul></section>\n");
}

static void add_names(struct html_page *page, const char *label, const struct strings *names)
{
	if (!names->count)
		return;
	page_add(page, "<details class=\"names\"%s><summary>%s <span class=\"count\">%s</span></summary><p>",
		 names->count <= NAMES_OPEN ? " open" : "", label, count_text(names->count).text);
	strings_foreach(name, names)
		page_add(page, "<code>%s</code> ", *name);
	page_add(page, "</p></details>\n");
}

static size_t lines_of(const struct report_facts *facts, const struct outline_entry *entry)
{
	struct change_size size = report_size(facts, entry->first, entry->end);

	return size.added + size.removed;
}

/* Ends a row that has its name. */
static void add_figures(struct html_page *page, const struct outline_entry *entry)
{
	auto_free char *content = outline_describe(&page->facts.outline, entry->first, entry->end);

	page_add(page, "</a> <span>%s</span>", content);
	page_add_size(page, report_size(&page->facts, entry->first, entry->end));
	page_add(page, "</li>\n");
}

/* The project's top folders and files in which most lines changed. */
static void add_largest(struct html_page *page)
{
	const struct outline *outline = &page->facts.outline;
	auto_free bool *shown = xalloc(outline->count + 1);

	for (int row = 0; row < LARGEST_PARTS; row++) {
		const struct outline_entry *best = NULL;

		for (const struct outline_entry *entry = outline->entries;
		     entry < outline->entries + outline->count; entry++)
			if (entry->section == SECTION_PROJECT && entry->kind != ENTRY_SECTION &&
			    !entry->depth && !shown[entry - outline->entries] &&
			    (!best || lines_of(&page->facts, entry) > lines_of(&page->facts, best)))
				best = entry;
		if (!best)
			return;
		shown[best - outline->entries] = true;
		page_add(page, "<li><a href=\"#f%z\"><code>", best->first);
		page_add_text(page, outline->items[best->first].shown, best->name_to);
		page_add(page, "</code>");
		add_figures(page, best);
	}
}

static void add_changed(struct html_page *page)
{
	const struct report_facts *facts = &page->facts;
	const struct outline *outline = &facts->outline;

	page_add(page, "<section><h3>What changed</h3>\n<p class=\"total\">");
	if (outline->count)
		page_add(page, "%s in the project", counted(facts->total.files, "file").text);
	else
		page_add(page, "No pending changes.");
	page_add_size(page, facts->total);
	page_add(page, "</p>\n<ul class=\"rows parts\">\n");
	add_largest(page);
	for (const struct outline_entry *entry = outline->entries; entry < outline->entries + outline->count;
	     entry++) {
		if (entry->kind != ENTRY_SECTION || entry->section <= SECTION_PROJECT)
			continue;
		page_add(page, "<li><a href=\"#section-%z\">%s", (size_t)entry->section,
			 section_names[entry->section].title);
		add_figures(page, entry);
	}
	page_add(page, "</ul>\n");
	add_names(page, "Branches and tags", &outline->git->refs);
	add_names(page, "Left behind by an apply", &outline->git->left_behind);
	add_names(page, "Already written, to shared files", &facts->effects.shared);
	page_add(page, "</section>\n");
}

static void add_concern(struct html_page *page, const struct concern *concern)
{
	page_add(page, "<li><span class=\"badge %s\">%s</span> <span>",
		 streq(concern->level, "worth a look") ? "warning" : "alarm", concern->level);
	if (concern->item != NO_ITEM)
		page_add(page, "<a href=\"#f%z\"><code>%s</code></a> ", concern->item, concern->subject);
	else if (concern->subject)
		page_add(page, "<code>%s</code>: ", concern->subject);
	if (concern->more)
		page_add(page, "and %s: ", counted(concern->more, "more file").text);
	page_add(page, "%s</span></li>\n", concern->reason);
}

static void add_risky(struct html_page *page)
{
	const struct report_facts *facts = &page->facts;

	page_add(page, "<section id=\"risks\" class=\"%s\"><h3>What is risky</h3>\n<ul class=\"rows\">\n",
		 facts->concern_count ? "risky" : "");
	for (size_t i = 0; i < facts->concern_count; i++)
		add_concern(page, &facts->concerns[i]);
	if (!facts->concern_count)
		page_add(page, "<li>No rule matched, and nothing conflicts.</li>\n");
	page_add(page, "</ul></section>\n");
}

static void add_connected(struct html_page *page)
{
	const struct report_facts *facts = &page->facts;

	page_add(page, "<section><h3>Where it connected</h3>\n");
	if (facts->is_unwatched)
		page_add(page, "<p class=\"risk\">" UNWATCHED_TEXT "</p>\n");
	else if (!facts->effects.hosts.count)
		page_add(page, "<p>No connection is on record.</p>\n");
	add_names(page, "Reached", &facts->effects.hosts);
	add_names(page, "Refused hosts and files", &facts->effects.refused);
	page_add(page, "</section>\n");
}

void page_add_summary(struct html_page *page)
{
	page_add(page, "<section id=\"summary\"><h2>Summary</h2>\n<div class=\"cards\">\n");
	add_asked(page);
	add_changed(page);
	add_risky(page);
	add_connected(page);
	page_add(page, "</div></section>\n");
}

static void add_turn_files(struct html_page *page, const struct report_turn *turn)
{
	size_t count = turn->size.files;

	page_add(page, "<details%s><summary>%s", count <= OPEN_TURN_FILES ? " open" : "",
		 counted(count, "file").text);
	page_add_size(page, turn->size);
	page_add(page, "</summary><ul>\n");
	for (const struct report_turn_file *file = turn->files;
	     file < turn->files + count && file < turn->files + FILES_PER_TURN; file++) {
		page_add(page, "<li>");
		page_add_kind(page, file->kind);
		if (file->item != NO_ITEM)
			page_add(page, "<a href=\"#f%z\"><code>%s</code></a>", file->item, file->title);
		else
			page_add(page, "<code>%s</code> <span class=\"badge\">not pending</span>",
				 file->title);
		page_add_size(page, file->size);
		page_add(page, "</li>\n");
	}
	if (count > FILES_PER_TURN)
		page_add(page, "<li class=\"dim\">and %s</li>\n",
			 counted(count - FILES_PER_TURN, "more file").text);
	page_add(page, "</ul></details>\n");
}

static void add_turn(struct html_page *page, const struct report_turn *turn)
{
	size_t number = turn->turn->number;

	page_add(page, "<article class=\"turn\" id=\"turn-%z\"><h3>Turn %z ", number, number);
	page_add_time(page, turn->turn->time, true);
	page_add(page, "%s</h3>\n<p>", turn->turn->open ? " (under way)" : "");
	add_prompt(page, turn->turn, SIZE_MAX);
	page_add(page, "</p>\n");
	if (turn->size.files)
		add_turn_files(page, turn);
	else if (turn->is_known)
		page_add(page, "<p class=\"dim\">It changed none of these files.</p>\n");
	page_add(page, "</article>\n");
}

void page_add_turns(struct html_page *page)
{
	if (!page->facts.all_turns.count)
		return;
	page_add(page, "<section id=\"turns\"><h2>Turns</h2>\n");
	for (size_t i = 0; i < page->facts.all_turns.count; i++)
		add_turn(page, &page->facts.turns[i]);
	page_add(page, "</section>\n");
}
