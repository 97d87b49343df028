/* cowl review: the full screen, or the same as a web page. */
#include "tools/tui/review.h"
#include "tools/apply/select.h"
#include "tools/show/html.h"
#include "tools/verbs/verbs.h"

static int run_review(const struct args *args)
{
	auto_workspace struct workspace workspace = { 0 };

	int r = workspace_open(args, &workspace);
	if (r < 0)
		return r;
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
			{ "side-by-side", 0, NULL, "Start with diffs in two columns" },
			{ "all", 0, NULL, "List the agent's bookkeeping too" },
			OPTIONS_SELECT,
			{ 0 },
		},
	.run = run_review,
};
