/* Reads the words of a shell script far enough to tell which files it names, without running anything. It is
 * lenient enough for sh, zsh, fish and csh, and for the like syntax of vim and tmux. includes.c calls it. */
#pragma once

#include "lib/base/strings.h"

struct script_variable;

struct script_scope {
	const char *home;
	/* The file that is being read. */
	const char *file;
	/* The folder in which the scripts run, or NULL if that is not known. */
	const char *folder;
	struct script_variable *variables;
};

void script_scope_free(struct script_scope *scope);
/* Gives @name each of @values, which are patterns and which it takes. */
void script_set(struct script_scope *scope, const char *name, size_t length, struct strings *values);

/* Adds the words of the next command in *@text as they are written, and steps past it. False at the end. */
bool script_next_command(const char **text, struct strings *words);
/* Adds the globs that @word can stand for: none if only a shell could tell, and several for braces or the
 * variable of a loop. A variable that the scripts have not set comes from the environment. */
void script_expand(const struct script_scope *scope, const char *word, struct strings *out);
