/* `cowl news`: prints what the agent has not been told. It counts as told only if an agent asks. */
#include <inttypes.h>

#include "lib/base/error.h"
#include "lib/edit/edit.h"
#include "tools/show/news.h"
#include "tools/verbs/verbs.h"

/* In the journal, so that the user sees when the agent heard, and a fork or an export does not tell it again.
 */
static int record_telling(struct store *store, int64_t point)
{
	auto_free char *detail = xformat("%" PRId64, point);
	auto_edit struct edit *edit = NULL;
	int r = edit_begin(store, &edit);

	if (r < 0)
		return r;

	const int64_t seq = edit_journal(edit, &(struct journal_entry){ .op = OP_NEWS, .detail = detail });
	return seq < 0 ? (int)seq : edit_commit(edit);
}

static int run_news(const struct args *args)
{
	auto_workspace struct workspace workspace = { 0 };
	auto_news_scan struct news_scan scan = { 0 };
	auto_buf struct buf text = { 0 };

	int r = workspace_open(args, &workspace)
			?: news_scan_start(workspace.store, workspace.paths, args_has(args, "of-tools"),
					   &scan);
	if (r < 0)
		return r;

	/* One thing that cannot be judged must not keep all later news from the agent. */
	const int failure = news_describe(&workspace, &scan, &text);
	fputs(buf_text(&text), stdout);
	if (!getenv("COWL_FOR_AGENT"))
		return failure;
	if (failure < 0)
		error_report(failure);
	return (text.length ? record_telling(workspace.store, scan.to) : 0) ?: news_scan_finish(&scan);
}

const struct verb news_verb = {
	.name = "news",
	.summary = "Show what the agent will be told next; inside the jail, tell it",
	.options =
		(const struct option_spec[]){
			{ "of-tools", 0, NULL,
			  "Leave out what the agent's own program did between its tool calls" },
			{ 0 },
		},
	.run = run_news,
};
