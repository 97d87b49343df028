#include "tools/report/html.h"

#include "lib/base/clock.h"
#include "lib/base/error.h"
#include "lib/base/install.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/policy/mask.h"
#include "tools/report/page.h"
#include "tools/ui/terminal.h"

#define STYLE_LIMIT (1024UL * 1024)

static void page_free(struct html_page *page)
{
	authors_free(&page->authors);
	report_facts_free(&page->facts);
	buf_free(&page->html);
}

static int add_head(struct html_page *page)
{
	const struct workspace *workspace = page->facts.workspace;
	auto_free char *file = install_data("review.css");

	page_add(page,
		 "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
		 "<meta http-equiv=\"Content-Security-Policy\" "
		 "content=\"default-src 'none'; style-src 'unsafe-inline'; img-src data:\">\n"
		 "<meta name=\"viewport\" content=\"width=device-width\">\n"
		 "<title>%s: cowl session %s</title>\n<style>\n",
		 path_name(workspace->project.root), workspace->session->name);

	int r = read_file(AT_FDCWD, file, STYLE_LIMIT, &page->html);
	if (r < 0)
		return fail_errno(r, "cannot read the page's style in '%s'", file);
	page_add(page, "</style></head><body>\n");
	return 0;
}

static void add_tab(struct html_page *page, const char *id, const char *title, size_t count)
{
	if (count)
		page_add(page, "<a href=\"#%s\">%s <span class=\"count\">%s</span></a>\n", id, title,
			 count_text(count).text);
}

static void add_header(struct html_page *page)
{
	const struct report_facts *facts = &page->facts;

	page_add(page,
		 "<header><h1>%s <span class=\"dim\">session %s</span></h1>\n<p class=\"dim\">Written by "
		 "cowl on ",
		 path_name(facts->workspace->project.root), facts->workspace->session->name);
	page_add_time(page, clock_ns(CLOCK_REALTIME), true);
	page_add(page, "%s</p></header>\n",
		 session_is_running(facts->workspace->session) ? ", while the session ran" : "");
	page_add(page, "<nav class=\"tabs\" aria-label=\"Parts\"><a href=\"#summary\">Summary</a>\n");
	add_tab(page, "turns", "Turns", facts->all_turns.count);
	add_tab(page, "files", "Files", facts->outline.item_count);
	add_tab(page, "commits", "Commits", facts->outline.git->commit_count);
	page_add(page, "<a href=\"#timeline\">Timeline</a>\n"
		       "<label><input type=\"checkbox\" id=\"split\" checked> Side by side</label></nav>\n");
}

static int add_body(struct html_page *page)
{
	add_header(page);
	page_add(page, "<main>\n");
	page_add_summary(page);
	page_add_turns(page);
	page_add_tree(page);

	int r = page_add_files(page);
	if (r >= 0)
		r = page_add_commits(page);
	if (r >= 0)
		r = page_add_timeline(page);
	page_add(page, "</main></body></html>\n");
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
	auto_with(page_free) struct html_page page = { .facts = { workspace } };

	int r = report_facts_load(&page.facts, args);
	if (r >= 0)
		r = authors_find(&page.facts.changes, change_stands_out, &page.authors);
	for (size_t i = 0; i < page.authors.commands.count; i++)
		mask_words(&page.authors.commands.items[i].argv);
	if (r >= 0)
		r = add_head(&page);
	if (r >= 0)
		r = add_body(&page);
	return r < 0 ? r : save(&page.html, file);
}
