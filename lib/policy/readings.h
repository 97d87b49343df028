/* What a person may have meant by a glob that restricts. A rule that matches nothing leaks without a word, so
 * it stands for each of its readings at once. Used for the options and keys that take a glob, and for the
 * lines of ignore files. */
#pragma once

#include "lib/base/strings.h"

struct written_glob {
	const char *text;
	/* Where a relative path starts. */
	const char *folder;
	bool in_ignore_file;
};

/* Adds the text and then its other readings: without quotes, spaces or a comment around it, as a list, with
 * braces expanded, with backslashes as slashes, with brackets as themselves. -EINVAL, described, if it is
 * written in a notation that no reading would match, such as a regular expression, or past a limit.
 * @others_so_far counts the other readings of all rules of a file. */
int glob_readings(const struct written_glob *glob, size_t *others_so_far, struct strings *out);
/* @text with each "**" that stands next to other text spanning folders: "a/" "**.pem" is any depth in a. */
never_null char *glob_widen_stars(const char *text);
/* Whether @text, relative to @folder, names nothing there, not even by its parts before the first wildcard.
 */
bool glob_starts_nowhere(const char *folder, const char *text);
