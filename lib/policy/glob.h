/* Globs as git has them: '*', '?' and "[a-z]" match within one name, "**" as a whole part matches any number
 * of folders, and a backslash quotes. Dots are not special. Matching never backtracks exponentially. */
#pragma once

#include "lib/base/alloc.h"
#include "lib/base/glob_quote.h"

bool glob_has_wildcards(const char *pattern);
/* Whether the first @length bytes of @name match @pattern. A slash is a byte like any other here, as in git's
 * pathspecs, where "*.c" also matches "src/a.c". */
bool glob_match_text(const char *pattern, const char *name, size_t length);

/* The first @length bytes of @text without letter case, in one Unicode form. Two names that a file system may
 * take for the same give the same result. */
never_null char *glob_fold(const char *text, size_t length);
/* glob_match_text() for a pattern and a name from glob_fold(). '?' and a class take a whole character. */
bool glob_match_folded(const char *pattern, const char *name, size_t length);

/* Many patterns, matched in one pass over a path. Once filled, any number of threads may match. */
struct globset;

#define auto_globset auto_with(globset_free)

never_null struct globset *globset_new(void);
void globset_free(struct globset **set);

/* Adds @pattern, which starts at the root whether or not it has a leading slash. With a trailing slash it
 * matches only folders. @id and @tags are the caller's. */
void globset_add(struct globset *set, const char *pattern, size_t id, unsigned tags);
/* The same, whatever the letter case and the Unicode form. For rules that restrict: people do not type either
 * with care, and some file systems open a file under all its spellings. */
void globset_add_folded(struct globset *set, const char *pattern, size_t id, unsigned tags);
/* Turns a line of a .gitignore in @folder, without its '!', into such a pattern: with no slash but a trailing
 * one it matches at any depth. @folder may be "/". */
never_null char *glob_in_folder(const char *folder, const char *line);

/* Calls @visit for each pattern that matches @path or a folder above it, topmost first, with the length of
 * the part of @path that matched. Returns the tags of the patterns that could match strictly below @path. */
unsigned globset_match(const struct globset *set, const char *path, bool is_folder,
		       void (*visit)(size_t id, size_t length, void *context), void *context);
/* Whether any pattern matches @path or a folder above it. */
bool globset_covers(const struct globset *set, const char *path, bool is_folder);
