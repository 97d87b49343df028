/* What the steps of add_visible() share: the one place that decides whether a path that the machine's links,
 * variables or files name may be added to what the jail sees. */
#pragma once

#include "lib/policy/builder.h"
#include "lib/policy/home_list.h"
#include "lib/policy/needed.h"

struct revealer {
	struct builder *builder;
	const struct project *project;
	struct home_list *list;
	struct needed needed;
	bool home_is_empty;
	bool home_is_full;
	/* The folders on PATH that have been shown. */
	struct strings on_path;
	/* Pairs: a listed place, from the top of the home, and where it has moved to. */
	struct strings moved;
	/* The folders of programs whose links are yet to be followed, and those whose links have been. */
	struct strings to_search;
	struct strings searched;
};

/* What data/home says of the absolute @path, which may lie in a place that has moved. */
enum home_place place_of(const struct revealer *revealer, const char *path);
/* Whether the jail sees all of @path without a further rule. A full home does not count, since the
 * check by content is stricter on what a rule names. */
bool is_shown_anyway(const struct revealer *revealer, const char *path);
/* Whether @path exists and is narrow enough to be shown: no home, disk or folder that holds many tools' data.
 */
bool may_reveal(const struct revealer *revealer, const char *path);
/* Shows @path, which has no links in it, if it may be. */
void reveal_exactly(struct revealer *revealer, const char *path);
/* Shows the links that lead to @path. Returns where it really is, or NULL if a link in the
 * project decides that or it lies in a dead mount. */
char *reveal_links_to(struct revealer *revealer, const char *path);
/* Both of those. */
char *reveal(struct revealer *revealer, const char *path);

/* In programs.c. Shows a program with the installation that it is part of and, if @path is a link, with the
 * package around its target. */
void reveal_program(struct revealer *revealer, const char *path);
/* Shows a folder on PATH, with its installation and what its links need. */
void reveal_path_folder(struct revealer *revealer, const char *folder);
/* reveal_program() for each link in @folder. */
void reveal_linked_programs(struct revealer *revealer, const char *folder);
/* Shows the run's @command, which may be NULL, and unless the home is empty all that is on PATH. */
void reveal_programs(struct revealer *revealer, const char *command);

/* In reveal_included.c. Shows what the files of @group include. */
void reveal_group(struct revealer *revealer, const struct includer_group *group);
/* Shows the files that @program itself sources, if it is a shell script outside the project. */
void reveal_sourced_by(struct revealer *revealer, const char *program);
