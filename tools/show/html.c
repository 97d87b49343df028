#include "tools/show/html.h"

#include "lib/base/error.h"
#include "lib/base/escape.h"
#include "lib/base/install.h"
#include "lib/base/io.h"
#include "lib/policy/mask.h"
#include "tools/changes/texts.h"
#include "tools/show/authors.h"
#include "tools/show/describe.h"
#include "tools/show/outline.h"
#include "tools/show/side_effects.h"
#include "tools/show/timeline.h"
#include "tools/text/words.h"

/* A browser must still be able to open the page. What is left out is counted on it. */
#define LINES_PER_FILE 5000
#define BYTES_PER_LINE 4000
#define DIFF_BYTES (24UL * 1024 * 1024)
#define ENTRIES_PER_STEP 50
#define STEP_LIMIT 5000
#define COMMAND_LIMIT 400
/* Longer diffs start closed. */
#define OPEN_LINES 400
#define STYLE_LIMIT (1024UL * 1024)

struct html_page {
	struct buf html;
	struct workspace *workspace;
	struct changes changes;
	struct outline outline;
	struct authors authors;
	struct timeline timeline;
	struct side_effects effects;
};

static void page_free(struct html_page *page)
{
	side_effects_free(&page->effects);
	timeline_free(&page->timeline);
	authors_free(&page->authors);
	outline_free(&page->outline);
	changes_free(&page->changes);
	buf_free(&page->html);
}

/* The one way by which anything from the session gets onto the page. */
static void add_bytes(struct html_page *page, const char *bytes, size_t length)
{
	auto_buf struct buf shown = { 0 };

	escape_into(&shown, bytes, length, "\t");
	for (const char *at = buf_text(&shown); *at; at++)
		if (strchr("<>&\"'", *at))
			buf_printf(&page->html, "&#%d;", *at);
		else
			buf_putc(&page->html, *at);
}

/* Adds @markup, with the next argument, a string, as text in place of each '%'. */
static void add(struct html_page *page, const char *markup, ...)
{
	va_list arguments;

	va_start(arguments, markup);
	for (; *markup; markup++) {
		const char *text = *markup == '%' ? va_arg(arguments, const char *) : NULL;

		if (text)
			add_bytes(page, text, strlen(text));
		else
			buf_putc(&page->html, *markup);
	}
	va_end(arguments);
}

static const char *tint_class(enum tint tint)
{
	static const char *const names[] = { "", "file", "dim", "old", "new", "changed", "moved", "risk" };

	return names[tint];
}

static int add_head(struct html_page *page)
{
	auto_free char *file = install_data("review.css");
	const char *name = page->workspace->session->name;

	add(page,
	    "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
	    "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src "
	    "'unsafe-inline'\">\n"
	    "<meta name=\"viewport\" content=\"width=device-width\">\n<title>cowl review: "
	    "%</title>\n<style>\n",
	    name);

	int r = read_file(AT_FDCWD, file, STYLE_LIMIT, &page->html);
	if (r < 0)
		return fail_errno(r, "cannot read the page's style in '%s'", file);
	add(page,
	    "</style></head><body>\n<h1>Session %</h1>\n<nav><a href=\"#summary\">Summary</a> <a "
	    "href=\"#risks\">Risks</a> "
	    "<a href=\"#diffs\">Diffs</a> <a href=\"#timeline\">Timeline</a></nav>\n",
	    name);
	return 0;
}

static void add_fact(struct html_page *page, const char *label, const struct strings *values)
{
	if (!values->count)
		return;
	add(page, "<tr><th>%</th><td>", label);
	strings_foreach(value, values)
		add(page, "<code>%</code> ", *value);
	add(page, "</td></tr>\n");
}

static void add_summary(struct html_page *page)
{
	const struct outline *outline = &page->outline;

	add(page, "<h2 id=\"summary\">Summary</h2>\n<table class=\"facts\">\n");
	for (const struct outline_entry *entry = outline->entries; entry < outline->entries + outline->count;
	     entry++) {
		if (entry->kind != ENTRY_SECTION)
			continue;

		auto_free char *content = outline_describe(outline, entry->first, entry->end);
		add(page, "<tr><th class=\"%\">%</th><td>%</td></tr>\n",
		    entry->section < SECTION_COMMITS ? "risk" : "", section_names[entry->section].title,
		    entry->section == SECTION_COMMITS ? counted(outline->git->commit_count, "commit").text
						      : content);
	}
	if (!outline->count)
		add(page, "<tr><td>No pending changes.</td></tr>\n");
	add_fact(page, "Refs", &outline->git->refs);
	add_fact(page, "Not applied", &outline->git->left_behind);
	add_fact(page, "Shared files written", &page->effects.shared);
	add_fact(page, "Reached", &page->effects.hosts);
	add_fact(page, "Denied", &page->effects.refused);
	add(page, "</table>\n");
}

static void add_reasons(struct html_page *page, const struct change *change)
{
	const struct command *author = author_of(&page->authors, &page->changes, change);
	auto_free char *command = command_text(author, COMMAND_LIMIT);

	if (change->risk)
		add(page, " <span class=\"risk\">%%</span>", change->risk_reason,
		    change->risk == RISK_HELD ? " (held back)" : "");
	if (change->host == HOST_CONFLICT)
		add(page, " <span class=\"risk\">conflicts: %</span>", change->conflict_reason);
	if (author)
		add(page, " <span class=\"dim\">% by <code>%</code></span>", change_participle(change),
		    command);
}

static void add_risks(struct html_page *page)
{
	const struct item *items = page->outline.items;
	size_t i = 0;

	add(page, "<h2 id=\"risks\">Risks and conflicts</h2>\n<ul>\n");
	for (; i < page->outline.item_count && items[i].section < SECTION_COMMITS; i++) {
		buf_printf(&page->html, "<li><a href=\"#file-%zu\">", i);
		add(page, "<code>%</code></a>", items[i].shown);
		add_reasons(page, items[i].change);
		add(page, "</li>\n");
	}
	for (size_t n = 0; n < page->outline.git->commit_count; n++) {
		const struct session_commit *commit = &page->outline.git->commits[n];
		auto_strings struct strings risks = { 0 };

		describe_commit_risks(&page->changes, commit, &risks);
		strings_foreach(line, &risks)
			add(page, "<li>In the commit <b>%</b>: <span class=\"risk\">%</span></li>\n",
			    commit->subject, *line);
		i += risks.count;
	}
	strings_foreach(line, &page->changes.commit_conflicts)
		add(page, "<li><span class=\"risk\">%</span></li>\n", *line);
	add(page, i || page->changes.commit_conflicts.count
			  ? "</ul>\n"
			  : "<li>No rule matched, and nothing conflicts.</li></ul>\n");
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

		add_bytes(page, line->text + at, words.items[i].from - at);
		add(page, "<mark>");
		add_bytes(page, line->text + words.items[i].from, to - words.items[i].from);
		add(page, "</mark>");
		at = to;
	}
	add_bytes(page, line->text + at, length - at);
	if (length < whole)
		add(page, "<em> and % more</em>", size_text(whole - length).text);
	else if (whole == line->length)
		add(page, "<em> no line break at the end</em>");
}

static void add_line(struct html_page *page, const struct diff_line *line, const struct diff_line *partner)
{
	const char *class = line->sign == '+' ? "new" : line->sign == '-' ? "old" : "";

	/* With a precision of 0, the number 0 prints as nothing. */
	buf_printf(&page->html, "<tr class=\"%s\"><th>%.0u</th><th>%.0u</th><td>%c", class, line->old_number,
		   line->new_number, line->sign);
	add_words(page, line, partner);
	add(page, "</td></tr>\n");
}

static bool has_room(const struct html_page *page, size_t lines)
{
	return lines < LINES_PER_FILE && page->html.length < DIFF_BYTES;
}

static void add_hunks(struct html_page *page, const struct file_diff *diff)
{
	size_t shown = 0;

	add(page, "<table class=\"diff\">\n");
	for (const struct hunk *hunk = diff->hunks;
	     hunk < diff->hunks + diff->hunk_count && has_room(page, shown); hunk++) {
		const struct diff_line *line = diff->lines + hunk->first_line;
		const struct diff_line *end = line + hunk->line_count;
		auto_free char *title = hunk_title(hunk);
		struct line_run run = { .end = line };

		add(page, "<tr class=\"hunk\"><th></th><th></th><td>%</td></tr>\n", title);
		for (; line < end && has_room(page, shown); line++, shown++) {
			if (line == run.end)
				run = line_run_at(line, end);
			add_line(page, line, line_run_partner(&run, line));
		}
	}
	add(page, "</table>\n");
	if (shown < diff->line_count)
		add(page, "<p class=\"risk\">% left out; 'cowl diff' shows all.</p>\n",
		    counted(diff->line_count - shown, "more line").text);
}

static int add_file(struct html_page *page, size_t index)
{
	const struct change *change = page->outline.items[index].change;
	auto_free char *title = change_title(&page->workspace->project, change);
	auto_free char *remark = change_remark(change);
	auto_file_diff struct file_diff diff = { 0 };

	int r = change_diff(&page->changes, change, DEFAULT_CONTEXT, &diff);
	if (r < 0)
		return r;

	auto_free char *instead = diff_remark(change, &diff);
	bool open = change_stands_out(change) || (diff.line_count <= OPEN_LINES && !change->ignored);
	buf_printf(&page->html, "<details id=\"file-%zu\"%s><summary>", index, open ? " open" : "");
	add(page, "<span class=\"%\">%</span> <code class=\"file\">%</code> %",
	    tint_class(change_tint(change)), change_kind_name(change->kind), title, remark);
	if (!instead)
		add(page, " <span class=\"new\">+%</span> <span class=\"old\">-%</span>",
		    count_text(diff.added).text, count_text(diff.removed).text);
	add_reasons(page, change);
	add(page, "</summary>\n");
	if (instead)
		add(page, "<p>%</p>\n", instead);
	else
		add_hunks(page, &diff);
	add(page, "</details>\n");
	return 0;
}

static int add_commit(struct html_page *page, const struct session_commit *commit)
{
	auto_free char *id = xstrndup(commit->id, 12);
	auto_buf struct buf patch = { 0 };

	int r = git_summary_patch(page->changes.git_summary, commit, PATCH_PLAIN, &patch);
	if (r < 0)
		return r;

	add(page,
	    "<details><summary><code>%</code> <b>%</b> <span class=\"dim\">%</span>%</summary>\n<table "
	    "class=\"diff\">\n",
	    id, commit->subject, commit->author,
	    commit->swept.count ? " (holds work that was not the session's)" : "");
	char *rest = patch.data;
	for (size_t shown = 0; rest && *rest && has_room(page, shown); shown++) {
		const char *line = strsep(&rest, "\n");

		add(page, "<tr class=\"%\"><td>%</td></tr>\n", tint_class(patch_line_tint(line)), line);
	}
	add(page, "</table>\n");
	if (rest && *rest)
		add(page, "<p class=\"risk\">The rest is left out; 'cowl diff --commits' shows all.</p>\n");
	add(page, "</details>\n");
	return 0;
}

static int add_section(struct html_page *page, const struct outline_entry *section)
{
	const struct outline *outline = &page->outline;
	int r = 0;

	add(page, "<h3>%</h3>\n", section_names[section->section].title);
	for (size_t i = 0; r >= 0 && section->section == SECTION_COMMITS && i < outline->git->commit_count;
	     i++)
		r = add_commit(page, &outline->git->commits[i]);
	for (size_t i = section->first; r >= 0 && i < section->end; i++) {
		auto_free char *content =
			outline->items[i].fold ? fold_describe(outline->items[i].fold) : NULL;

		if (content)
			add(page, "<p><code class=\"file\">%/</code> <span class=\"dim\">%</span></p>\n",
			    outline->items[i].shown, content);
		else
			r = add_file(page, i);
	}
	return r;
}

static void add_entry(const struct journal_entry *entry, void *context)
{
	struct html_page *page = context;
	auto_free char *subject = entry_subject(&page->workspace->project, entry);

	add(page, "<li><span class=\"%\">%</span> <code>%</code></li>\n", tint_class(entry_tint(entry)),
	    op_name(entry->op), subject);
}

static int add_step(struct html_page *page, const struct step *step)
{
	auto_free char *title = step_title(&page->timeline, step, COMMAND_LIMIT);
	struct phrase rest;

	buf_printf(&page->html, "<details class=\"step\" style=\"margin-left:%dem\"%s><summary>",
		   step->depth < 10 ? step->depth : 10, step->refusals ? " open" : "");
	add(page, "<span class=\"dim\">%</span> <code class=\"%\">%</code>", time_text(step->time).text,
	    step->label ? "changed" : "", title);
	if (step->changes)
		add(page, " <span class=\"dim\">%</span>", counted(step->changes, "change").text);
	if (step->connections)
		add(page, " <span class=\"moved\">%</span>", counted(step->connections, "connection").text);
	if (step->refusals)
		add(page, " <span class=\"risk\">%</span>", counted(step->refusals, "refusal").text);
	add(page, "</summary><ul>\n");

	int r = step_each_entry(page->workspace->store, step, ENTRIES_PER_STEP, add_entry, page, &rest);
	if (*rest.text)
		add(page, "<li class=\"dim\">%</li>\n", rest.text);
	add(page, "</ul></details>\n");
	return r;
}

static void mask_commands(struct commands *commands)
{
	for (size_t i = 0; i < commands->count; i++)
		mask_words(&commands->items[i].argv);
}

static int add_body(struct html_page *page)
{
	int r = 0;

	mask_commands(&page->authors.commands);
	mask_commands(&page->timeline.commands);
	add_summary(page);
	add_risks(page);
	add(page, "<h2 id=\"diffs\">Diffs</h2>\n");
	for (size_t i = 0; r >= 0 && i < page->outline.count; i++)
		if (page->outline.entries[i].kind == ENTRY_SECTION)
			r = add_section(page, &page->outline.entries[i]);
	add(page, "<h2 id=\"timeline\">Timeline</h2>\n");
	for (size_t i = 0; r >= 0 && i < page->timeline.count && i < STEP_LIMIT; i++)
		r = add_step(page, &page->timeline.steps[i]);
	if (page->timeline.count > STEP_LIMIT)
		add(page, "<p>% left out; 'cowl log' shows all.</p>\n",
		    counted(page->timeline.count - STEP_LIMIT, "later step").text);
	add(page, "</body></html>\n");
	return r;
}

static int save(const struct buf *html, const char *file)
{
	auto_close int fd =
		or_errno(streq(file, "-") ? dup(STDOUT_FILENO)
					  : open(file, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));

	int r = fd < 0 ? fd : write_all(fd, html->data, html->length);
	return r < 0 ? fail_errno(r, "cannot write the page to '%s'", file) : 0;
}

int html_write(struct workspace *workspace, const struct args *args, const char *file)
{
	auto_with(page_free) struct html_page page = { .workspace = workspace };

	int r = changes_load(workspace, CHANGES_SKIM_FOLDED, &page.changes);
	if (r >= 0)
		r = outline_build(&page.outline, args, &page.changes);
	if (r >= 0)
		r = authors_find(&page.changes, change_has_line, &page.authors);
	if (r >= 0)
		r = timeline_load(&page.timeline, workspace->store, workspace->point);
	if (r >= 0)
		r = side_effects_collect(workspace->store, 0, NULL, &page.effects);
	if (r >= 0)
		r = add_head(&page);
	if (r >= 0)
		r = add_body(&page);
	return r < 0 ? r : save(&page.html, file);
}
