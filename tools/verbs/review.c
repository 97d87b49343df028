/* cowl review: the full screen, or a report as a web page or in Markdown. */
#include "tools/tui/review.h"
#include "lib/base/error.h"
#include "tools/apply/select.h"
#include "tools/report/html.h"
#include "tools/report/markdown.h"
#include "tools/verbs/verbs.h"

static int run_review(const struct args *args)
{
	auto_workspace struct workspace workspace = { 0 };

	if (args_has(args, "html") && args_has(args, "markdown"))
		return fail(-EUSAGE, "give either --html or --markdown");

	int r = workspace_open(args, &workspace);
	if (r < 0)
		return r;
	if (args_has(args, "markdown"))
		return markdown_print(&workspace, args);
	return args_has(args, "html") ? html_write(&workspace, args, args_value(args, "html"))
				      : review_run(&workspace, args);
}

const struct verb review_verb = {
	.name = "review",
	.words = "[PATH...]",
	.summary = "Read the changes on the full screen, and choose what to apply or discard",
	.options =
		(const struct option_spec[]){
			{ "html", 0, "FILE", "Write one self-contained page instead; - is standard output" },
			{ "markdown", 0, NULL, "Print a summary for a pull request's description instead" },
			{ "side-by-side", 0, NULL, "Start with diffs in two columns" },
			{ "all", 0, NULL, "List the agent's bookkeeping too" },
			OPTIONS_SELECT,
			{ 0 },
		},
	.run = run_review,
};
