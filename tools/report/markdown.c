#include "tools/report/markdown.h"

#include "lib/base/escape.h"
#include "tools/apply/select.h"
#include "tools/report/facts.h"
#include "tools/show/describe.h"

/* GitHub takes a description of 65,536 characters. There are eight lists, and the last row of each may pass
 * its limit. */
#define LIST_BYTES 5000
#define TEXT_BYTES 300
#define PROMPT_BYTES 1000

struct markdown {
	struct buf text;
	struct report_facts facts;
	/* Where the list that is being written began, and how many of its rows had no room. */
	size_t list_start;
	size_t left_out;
};

static void markdown_free(struct markdown *markdown)
{
	report_facts_free(&markdown->facts);
	buf_free(&markdown->text);
}

static size_t longest_run(const char *text, const char *sign)
{
	size_t longest = 0;

	for (size_t run; (text = strstr(text, sign)); text += run) {
		run = strspn(text, sign);
		longest = run > longest ? run : longest;
	}
	return longest;
}

/* The one way by which anything from the session gets into the text: as code, on one line. Backslashes and
 * entities would not do, since forges find mentions, issue numbers and addresses in the rendered text. There
 * are no tables, whose cells a '|' ends even within code. */
static void add_code(struct markdown *markdown, const char *text, size_t limit)
{
	auto_buf struct buf shown = { 0 };

	escape_into(&shown, text, strlen(text), "");
	if (shown.length > limit) {
		buf_resize(&shown, utf8_start(shown.data, limit));
		buf_puts(&shown, "…");
	}

	size_t ticks = longest_run(buf_text(&shown), "`");
	auto_free char *fence = memset(xalloc(ticks + 2), '`', ticks + 1);
	const char *space = ticks || !shown.length ? " " : "";
	buf_printf(&markdown->text, "%s%s%s%s%s", fence, space, buf_text(&shown), space, fence);
}

static void begin_list(struct markdown *markdown)
{
	buf_putc(&markdown->text, '\n');
	markdown->list_start = markdown->text.length;
	markdown->left_out = 0;
}

/* Returns false if the list is full. */
static bool begin_row(struct markdown *markdown, const char *start)
{
	bool is_full = markdown->text.length - markdown->list_start > LIST_BYTES;

	markdown->left_out += is_full;
	if (!is_full)
		buf_printf(&markdown->text, "- %s", start);
	return !is_full;
}

static void end_list(struct markdown *markdown)
{
	if (markdown->left_out)
		buf_printf(&markdown->text, "- and %s more\n", count_text(markdown->left_out).text);
}

static void add_size(struct markdown *markdown, struct change_size size)
{
	if (size.added)
		buf_printf(&markdown->text, " +%s", count_text(size.added).text);
	if (size.removed)
		buf_printf(&markdown->text, " −%s", count_text(size.removed).text);
}

static void add_names(struct markdown *markdown, const char *label, const struct strings *names)
{
	if (!names->count)
		return;
	buf_printf(&markdown->text, "\n%s:\n", label);
	begin_list(markdown);
	strings_foreach(name, names)
		if (begin_row(markdown, "")) {
			add_code(markdown, *name, TEXT_BYTES);
			buf_putc(&markdown->text, '\n');
		}
	end_list(markdown);
}

static void add_turn(struct markdown *markdown, const struct turn *turn)
{
	auto_free char *start =
		xformat("Turn %lld%s: ", (long long)turn->number, turn->taken_back ? " (taken back)" : "");
	auto_free char *prompt = xstrdup(turn->prompt);

	if (!*prompt || !begin_row(markdown, start))
		return;
	for (char *at = prompt; (at = strpbrk(at, "\n\r\t"));)
		*at = ' ';
	add_code(markdown, prompt, PROMPT_BYTES);
	buf_putc(&markdown->text, '\n');
}

static void add_asked(struct markdown *markdown)
{
	const struct turns *turns = &markdown->facts.all_turns;

	buf_puts(&markdown->text, "## What was asked\n");
	begin_list(markdown);
	for (size_t i = 0; i < turns->count; i++)
		add_turn(markdown, &turns->items[i]);
	end_list(markdown);
	if (markdown->text.length == markdown->list_start)
		buf_puts(&markdown->text, "No prompt is on record.\n");
}

static void add_file(struct markdown *markdown, size_t index)
{
	const struct item *item = &markdown->facts.outline.items[index];
	auto_free char *title = item->change ? change_title(&markdown->facts.workspace->project, item->change)
					     : xformat("%s/", item->shown);
	auto_free char *content = item->fold ? fold_describe(item->fold) : NULL;

	if (!begin_row(markdown, ""))
		return;
	add_code(markdown, title, TEXT_BYTES);
	buf_printf(&markdown->text, " %s",
		   content
			   ?: item->change ? change_kind_name(item->change->kind)
					   : "");
	add_size(markdown, markdown->facts.sizes[index]);
	buf_putc(&markdown->text, '\n');
}

/* With no selection, a pull request is about the project; what lies elsewhere is only counted. */
static void add_files(struct markdown *markdown, bool everywhere)
{
	const struct outline *outline = &markdown->facts.outline;

	if (everywhere ? !outline->item_count : !markdown->facts.total.files)
		return;
	buf_puts(&markdown->text, "\n## Files\n");
	begin_list(markdown);
	for (size_t i = 0; i < outline->item_count; i++)
		if (everywhere || item_is_committable(&outline->items[i]))
			add_file(markdown, i);
	end_list(markdown);
}

static void add_commits(struct markdown *markdown)
{
	const struct git_findings *git = markdown->facts.outline.git;
	auto_strings struct strings subjects = { 0 };

	for (size_t i = 0; i < git->commit_count; i++)
		strings_add(&subjects, git->commits[i].subject);
	add_names(markdown, "Commits", &subjects);
	add_names(markdown, "Branches and tags", &git->refs);
}

static void add_changed(struct markdown *markdown)
{
	const struct report_facts *facts = &markdown->facts;
	size_t elsewhere = report_size(facts, 0, facts->outline.item_count).files - facts->total.files;

	buf_puts(&markdown->text, "\n## What changed\n\n");
	if (!facts->outline.count) {
		buf_puts(&markdown->text, "No pending changes.\n");
		return;
	}
	buf_printf(&markdown->text, "%s in the project", counted(facts->total.files, "file").text);
	add_size(markdown, facts->total);
	if (elsewhere)
		buf_printf(&markdown->text, ", and %s ignored by git or outside it",
			   counted(elsewhere, "file").text);
	buf_putc(&markdown->text, '\n');
	add_commits(markdown);
}

static void add_concern(struct markdown *markdown, const struct concern *concern)
{
	auto_free char *start = xformat("**%s**: ", concern->level);

	if (!begin_row(markdown, start))
		return;
	if (concern->subject) {
		add_code(markdown, concern->subject, TEXT_BYTES);
		if (concern->more)
			buf_printf(&markdown->text, " and %s", counted(concern->more, "more file").text);
		buf_puts(&markdown->text, ": ");
	}
	/* A reason may quote a path or a host. */
	add_code(markdown, concern->reason, TEXT_BYTES);
	buf_putc(&markdown->text, '\n');
}

static void add_risky(struct markdown *markdown)
{
	const struct report_facts *facts = &markdown->facts;

	buf_puts(&markdown->text, "\n## What is risky\n");
	begin_list(markdown);
	for (size_t i = 0; i < facts->concern_count; i++)
		add_concern(markdown, &facts->concerns[i]);
	end_list(markdown);
	if (!facts->concern_count)
		buf_puts(&markdown->text, "No rule matched, and nothing conflicts.\n");
	add_names(markdown, "Already written, to shared files", &facts->effects.shared);
}

static void add_connected(struct markdown *markdown)
{
	const struct report_facts *facts = &markdown->facts;

	buf_puts(&markdown->text, "\n## Where it connected\n");
	if (facts->is_unwatched)
		buf_puts(&markdown->text, "\n" UNWATCHED_TEXT "\n");
	else if (!facts->effects.hosts.count)
		buf_puts(&markdown->text, "\nNo connection is on record.\n");
	add_names(markdown, "Reached", &facts->effects.hosts);
	add_names(markdown, "Refused hosts and files", &facts->effects.refused);
}

int markdown_print(struct workspace *workspace, const struct args *args)
{
	auto_with(markdown_free) struct markdown markdown = { .facts = { workspace } };

	int r = report_facts_load(&markdown.facts, args);
	if (r < 0)
		return r;
	add_asked(&markdown);
	add_changed(&markdown);
	add_risky(&markdown);
	add_connected(&markdown);
	add_files(&markdown, selection_is_given(args));
	fputs(buf_text(&markdown.text), stdout);
	return 0;
}
