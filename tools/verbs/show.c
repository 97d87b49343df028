#include "tools/verbs/show.h"

#include "lib/base/error.h"
#include "tools/ui/terminal.h"

int show_open(const struct args *args, struct workspace *workspace)
{
	int r = colour_choose(args_value(args, "color"));

	if (r >= 0)
		r = workspace_open_here(args, workspace);
	if (r == -ENOENT && workspace->project.root && !workspace->session && !args_has(args, "session")) {
		error_report(r);
		return 0;
	}
	return r;
}

void show_paged(const struct args *args)
{
	if (!args_has(args, "no-pager") && !args_has(args, "json") && !args_has(args, "follow"))
		pager_start();
}
