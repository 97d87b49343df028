/* The end of the HTML report: the session's commits, and the timeline of its commands. */
#include "lib/policy/mask.h"
#include "tools/report/page.h"
#include "tools/show/describe.h"
#include "tools/show/timeline.h"

#define ENTRIES_PER_STEP 50
#define STEP_LIMIT 5000
#define OPEN_STEPS 30
#define DEEPEST_STEP 8
#define PATCH_LINE_BYTES 4000

static const char *tint_class(enum tint tint)
{
	static const char *const names[] = {
		"", "strong", "dim", "old", "new", "modified", "renamed", "risk"
	};

	return names[tint];
}

static int add_commit(struct html_page *page, const struct session_commit *commit)
{
	auto_free char *id = xstrndup(commit->id, 12);
	auto_buf struct buf patch = { 0 };

	int r = git_summary_patch(page->facts.changes.git_summary, commit, PATCH_PLAIN, &patch);
	if (r < 0)
		return r;
	mask_patch(&patch);
	page_add(page,
		 "<details class=\"file\"><summary><span class=\"name\"><b dir=\"auto\">%s</b> <span "
		 "class=\"dim\">%s%s</span></span> "
		 "<code class=\"size\">%s</code></summary>\n<div class=\"diff patch\">\n",
		 commit->subject, commit->author,
		 commit->swept.count ? " (holds work that was not the session's)" : "", id);
	char *rest = patch.data;
	for (size_t shown = 0; rest && *rest && page_has_room(page, shown); shown++) {
		const char *line = strsep(&rest, "\n");

		page_add(page, "<p class=\"%s\">", tint_class(patch_line_tint(line)));
		page_add_lines(page, line, PATCH_LINE_BYTES);
		page_add(page, "</p>\n");
	}
	page_add(page, "</div>\n");
	if (rest && *rest)
		page_add(page,
			 "<p class=\"risk\">The rest is left out; 'cowl diff --commits' shows all.</p>\n");
	page_add(page, "</details>\n");
	return 0;
}

int page_add_commits(struct html_page *page)
{
	const struct git_findings *git = page->facts.outline.git;
	int r = 0;

	if (!git->commit_count)
		return 0;
	page_add(page, "<section id=\"commits\"><h2>Commits</h2>\n");
	for (size_t i = 0; r >= 0 && i < git->commit_count; i++)
		r = add_commit(page, &git->commits[i]);
	page_add(page, "</section>\n");
	return r;
}

static void add_entry(const struct journal_entry *entry, void *context)
{
	struct html_page *page = context;
	auto_free char *subject = entry_subject(&page->facts.workspace->project, entry);

	if (entry->host)
		mask_in_place(&subject);
	page_add(page, "<li><span class=\"%s\">%s</span> <code>%s</code></li>\n",
		 tint_class(entry_tint(entry)), op_name(entry->op), subject);
}

static void add_count(struct html_page *page, const char *class, size_t count, const char *noun)
{
	if (count)
		page_add(page, " <span class=\"%s\">%s</span>", class, counted(count, noun).text);
}

static int add_step(struct html_page *page, const struct timeline *timeline, const struct step *step)
{
	auto_free char *title = step_title(timeline, step, COMMAND_LIMIT);
	const bool has_entries = step->changes || step->connections || step->refusals;
	struct phrase rest;

	if (step->label)
		mask_in_place(&title);
	page_add(page, has_entries ? "<details class=\"step\"%s><summary>" : "<p class=\"step\">",
		 step->refusals ? " open" : "");
	page_add_time(page, step->time, false);
	page_add(page, "<span style=\"margin-left:%zem\"><code class=\"%s\">%s</code>",
		 (size_t)(step->depth < DEEPEST_STEP ? step->depth : DEEPEST_STEP),
		 step->label ? "modified" : "", title);
	add_count(page, "dim", step->changes, "change");
	add_count(page, "renamed", step->connections, "connection");
	add_count(page, "risk", step->refusals, "refusal");
	page_add(page, has_entries ? "</span></summary><ul>\n" : "</span></p>\n");
	if (!has_entries)
		return 0;

	int r = step_each_entry(page->facts.workspace->store, step, ENTRIES_PER_STEP, add_entry, page, &rest);
	if (*rest.text)
		page_add(page, "<li class=\"dim\">%s</li>\n", rest.text);
	page_add(page, "</ul></details>\n");
	return r;
}

static int add_steps(struct html_page *page, const struct timeline *timeline)
{
	const struct turn *previous = NULL;
	int r = 0;

	for (size_t i = 0; r >= 0 && i < timeline->count && i < STEP_LIMIT; i++) {
		const struct turn *turn = turns_find(&page->facts.all_turns, timeline->steps[i].first);

		if (turn && turn != previous)
			page_add(page, "<h3>Turn %z</h3>\n", (size_t)turn->number);
		previous = turn ?: previous;
		r = add_step(page, timeline, &timeline->steps[i]);
	}
	if (timeline->count > STEP_LIMIT)
		page_add(page, "<p>%s left out; 'cowl log' shows all.</p>\n",
			 counted(timeline->count - STEP_LIMIT, "later step").text);
	return r;
}

int page_add_timeline(struct html_page *page)
{
	const struct workspace *workspace = page->facts.workspace;
	auto_with(timeline_free) struct timeline timeline = { 0 };

	int r = timeline_load(&timeline, workspace->store, workspace->point);
	if (r < 0)
		return r;
	for (size_t i = 0; i < timeline.commands.count; i++)
		mask_words(&timeline.commands.items[i].argv);
	page_add(page,
		 "<section id=\"timeline\"><h2>Timeline</h2>\n<details%s><summary>%s, with times in "
		 "UTC</summary>\n",
		 timeline.count <= OPEN_STEPS ? " open" : "", counted(timeline.count, "step").text);
	r = add_steps(page, &timeline);
	page_add(page, "</details></section>\n");
	return r;
}
