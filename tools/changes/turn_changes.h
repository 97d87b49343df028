/* What one turn changed, and the figures of all turns, for whatever shows history by turn. A turn's change is
 * what the jail did in it. What the user did meanwhile, such as an apply or a rollback, is no part of it. */
#pragma once

#include "lib/store/turns.h"
#include "tools/changes/changes.h"
#include "tools/changes/texts.h"

/* Start it as { 0 }. */
struct turn_changes {
	/* With risks, but not compared with the host, so without conflicts. Its view is the turn's end. */
	struct changes changes;

	struct view *early;
	struct view *late;
	/* For the earlier parts of a turn that the user broke into. */
	struct view **more_views;
	size_t more_count;
	struct differences differences;
	struct git_findings commits;
};

#define auto_turn_changes auto_with(turn_changes_free)

/* Describes failure. Call it again with the same @set for another turn, which ends all that the set gave out.
 * That is quick if the turn is an earlier one, so go through many from the newest to the oldest. */
int turn_changes_load(struct workspace *workspace, const struct turn *turn, struct turn_changes *set);
/* Gives the pending commits that were made in the turn of @changes, which came from @set; and no refs. */
int turn_changes_commits(struct turn_changes *set, const struct changes *changes,
			 const struct git_findings **ret);
void turn_changes_free(struct turn_changes *set);

struct turn_counts {
	/* Of the project's files that git does not ignore. */
	struct change_size size;
	/* Risky changes anywhere, and the gravest as "PATH REASON", not escaped; or NULL. */
	size_t risks;
	bool held;
	char *risk;
};

struct turn_figures {
	/* One for each turn, in their order. */
	struct turn_counts *items;
	size_t count;
};

#define auto_turn_figures auto_with(turn_figures_free)

int turns_count(struct workspace *workspace, const struct turns *turns, struct turn_figures *ret);
void turn_figures_free(struct turn_figures *figures);
