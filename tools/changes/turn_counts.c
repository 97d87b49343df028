/* Counts the files, lines and risks of each turn; see turn_changes.h. */
#include "tools/changes/texts.h"
#include "tools/changes/turn_changes.h"

static void count_risk(const struct changes *changes, const struct change *change, struct turn_counts *counts)
{
	if (!change->risk || !change->listed)
		return;
	if (counts->risks++ && (counts->held || change->risk != RISK_HELD))
		return;

	auto_free char *path = project_show_path(&changes->workspace->project, change->path);
	free(counts->risk);
	counts->risk = xformat("%s %s", path, change->risk_reason);
	counts->held = change->risk == RISK_HELD;
}

static int count_changes(struct changes *changes, struct turn_counts *counts)
{
	for (const struct change *change = changes->items; change < changes->items + changes->count;
	     change++) {
		auto_file_diff struct file_diff diff = { 0 };

		count_risk(changes, change, counts);
		if (!change_is_committable(change) || change_is_folder(change))
			continue;

		int r = change_diff(changes, change, 0, &diff);
		if (r < 0)
			return r;
		counts->files++;
		counts->added += diff.added;
		counts->removed += diff.removed;
	}
	return 0;
}

int turns_count(struct workspace *workspace, const struct turns *turns, struct turn_figures *ret)
{
	auto_turn_changes struct turn_changes set = { 0 };
	auto_close int pin_fd = store_pin(workspace->store, POINT_START, INT64_MAX);
	int r = pin_fd < 0 ? pin_fd : 0;

	*ret = (struct turn_figures){ xalloc((turns->count + 1) * sizeof(*ret->items)), turns->count };
	for (size_t i = turns->count; r == 0 && i-- > 0;)
		r = turn_changes_load(workspace, &turns->items[i], &set)
			    ?: count_changes(&set.changes, &ret->items[i]);
	if (r < 0)
		turn_figures_free(ret);
	return r;
}

void turn_figures_free(struct turn_figures *figures)
{
	while (figures->count)
		free(figures->items[--figures->count].risk);
	free(take(figures->items));
}
