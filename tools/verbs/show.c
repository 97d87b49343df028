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

int show_find_turn(const struct args *args, struct workspace *workspace, struct turn *ret)
{
	return store_now(workspace->store, &workspace->point)
		       ?: turn_load_named(workspace->store, args_value(args, "turn"), ret);
}

int show_load_turn(const struct args *args, struct workspace *workspace, struct turn_changes *set,
		   struct changes *ret)
{
	auto_turn struct turn turn = { 0 };
	int r = show_find_turn(args, workspace, &turn) ?: turn_changes_load(workspace, &turn, set);

	*ret = set->changes;
	set->changes = (struct changes){ 0 };
	return r;
}
