/* Finds the project that a verb works on and the folder of its sessions, and says where a path lies
 * relative to it. Every verb starts here. */
#pragma once

#include "lib/base/strings.h"

enum area {
	AREA_PROJECT,
	AREA_HOME,
	AREA_GIT,
	AREA_OTHER,
};

/* Every path here is absolute, with links resolved. */
struct project {
	char *root;
	char *home;
	char *cwd;
	/* NULL outside a repository. They differ in a linked worktree. */
	char *git_dir;
	char *git_common_dir;
	/* $XDG_STATE_HOME/cowl, and this project's folder in it. Neither need exist yet. */
	char *state_root;
	char *state_dir;
	/* Set by a verb whose text the user may paste paths from; see project_show_path(). */
	bool shows_from_cwd;
};

#define auto_project auto_with(project_free)

/* The project that holds the current folder. Creates nothing, but see moved.h. */
int project_find(struct project *ret);
/* The same, but gives the project at its old path if it was moved while a session runs there. */
int project_find_even_if_moved(struct project *ret);
/* The project whose root is @root, which need not exist any more. */
int project_at(const char *root, struct project *ret);
void project_free(struct project *project);

/* Adds the root of every project that has a folder in the state folder. */
int project_list_all(const struct project *any, struct strings *out);
/* Makes the project's state folder if need be, and returns a descriptor for it. */
int project_open_state(const struct project *project);
/* Waits for the lock that puts applies, undos and discards in order. Closing the descriptor releases it. */
int project_lock(const struct project *project);

enum area project_area(const struct project *project, const char *path);
/* Whether the host has a repository with no work tree at @folder. One inside the project counts as plain
 * files. */
bool is_bare_repository(const char *folder);
/* The ".git" or bare repository outside the project that holds @path, or NULL. */
char *project_other_git_dir(const struct project *project, const char *path);
const char *area_name(enum area area);
/* @path as users see it: relative to the project, as ~/... in the home, else absolute. With
 * shows_from_cwd, one in the project is relative to the current folder, as the verbs take it. Not escaped. */
never_null char *project_show_path(const struct project *project, const char *path);

/* The folder from which the host must not start programs; NULL for a project that holds the whole home. */
const char *project_untrusted_folder(const struct project *project);
/* $XDG_CONFIG_HOME, or its default. */
never_null char *project_config_home(const struct project *project);
