/* The lines of a diff in the HTML report. They stand in the order of a patch, and the style alone lays them
 * out side by side, so that one page serves a desktop and a phone. */
#include "tools/report/page.h"
#include "tools/text/line_runs.h"
#include "tools/text/words.h"
#include "tools/ui/terminal.h"

/* A browser must still be able to open the page. What is left out is counted on it. */
#define LINES_PER_FILE 5000
#define BYTES_PER_LINE 4000
#define DIFF_BYTES (24UL * 1024 * 1024)

bool page_has_room(const struct html_page *page, size_t lines)
{
	return lines < LINES_PER_FILE && page->html.length - page->image_bytes < DIFF_BYTES;
}

static void add_words(struct html_page *page, const struct diff_line *line, const struct diff_line *partner)
{
	size_t whole = line->length - (line->text[line->length - 1] == '\n');
	size_t length = whole < BYTES_PER_LINE ? whole : BYTES_PER_LINE;
	struct changed_words words;
	size_t at = 0;

	words_compare(line, partner, &words);
	for (size_t i = 0; i < words.count && words.items[i].from < length; i++) {
		size_t to = words.items[i].to < length ? words.items[i].to : length;

		page_add_text(page, line->text + at, words.items[i].from - at);
		page_add(page, "<mark>");
		page_add_text(page, line->text + words.items[i].from, to - words.items[i].from);
		page_add(page, "</mark>");
		at = to;
	}
	page_add_text(page, line->text + at, length - at);
	if (length < whole)
		page_add(page, "<em>and %s more</em>", size_text(whole - length).text);
	else if (whole == line->length)
		page_add(page, "<em>no line break at the end</em>");
}

/* The Tab key would otherwise stop at every line. */
static void add_number(struct html_page *page, size_t index, const char *side, size_t number)
{
	page_add(page, "<a id=\"f%z%s%z\" href=\"#f%z%s%z\" tabindex=\"-1\">%z</a>", index, side, number,
		 index, side, number, number);
}

static void add_half(struct html_page *page, size_t index, const char *side, const struct line_run *run,
		     const struct diff_line *line)
{
	const char *tag = line->sign == '+' ? "ins" : line->sign == '-' ? "del" : "span";

	page_add(page, "<p class=\"%s%s\"", side, line->sign == ' ' ? "" : " changed");
	if (run->removed_rows != run->added_rows)
		page_add(page, " style=\"grid-row:%z\"", line_run_row(run, line) + 1);
	page_add(page, ">");
	add_number(page, index, side, *side == 'L' ? line->old_number : line->new_number);
	page_add(page, "<%s>", tag);
	add_words(page, line, line_run_partner(run, line));
	page_add(page, "</%s></p>", tag);
}

/* A run is a grid of its own. */
static void add_run(struct html_page *page, size_t index, const struct line_run *run, size_t *shown)
{
	page_add(page, "<div>");
	for (const struct diff_line *line = run->removed; line < run->end && page_has_room(page, *shown);
	     line++, ++*shown) {
		if (line->sign != '+')
			add_half(page, index, "L", run, line);
		if (line->sign != '-')
			add_half(page, index, "R", run, line);
		page_add(page, "\n");
	}
	page_add(page, "</div>");
}

void page_add_hunks(struct html_page *page, size_t index, const struct file_diff *diff)
{
	size_t shown = 0;

	page_add(page, "<div class=\"diff%s\">\n", diff->before.length && diff->after.length ? " two" : "");
	for (const struct hunk *hunk = diff->hunks;
	     hunk < diff->hunks + diff->hunk_count && page_has_room(page, shown); hunk++) {
		const struct diff_line *line = diff->lines + hunk->first_line;
		const struct diff_line *end = line + hunk->line_count;
		auto_free char *title = hunk_title(hunk);

		if (hunk->old_start > 1 || hunk > diff->hunks)
			page_add(page, "<p class=\"hunk\">%s</p>\n", title);
		while (line < end && page_has_room(page, shown)) {
			struct line_run run = line_run_at(line, end);

			line_run_align(&run, diff);
			add_run(page, index, &run, &shown);
			line = run.end;
		}
	}
	page_add(page, "</div>\n");
	if (shown < diff->line_count)
		page_add(page, "<p class=\"risk\">%s left out; 'cowl diff' shows all.</p>\n",
			 counted(diff->line_count - shown, "more line").text);
}
