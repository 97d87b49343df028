/* Reads other programs' configuration, from which lib/policy and certificates.c learn the user's
 * registries, logins and certificates. Only what the user wrote counts: a project must not choose where
 * the jail can connect. */
#pragma once

#include "lib/base/buf.h"

/* Appends the files that @pattern names, or with @first_only one. It may hold globs and braces, and start
 * with ~, $VARIABLE, or %PROGRAM for the folder where that program really lies. */
void settings_read(const char *pattern, bool first_only, struct buf *out);
/* getenv(), except for what a package manager exports from a project's settings when it runs a script. */
const char *settings_variable(const char *name);

struct setting {
	/* The name of its [section] or "", without quotes. */
	char *section;
	/* Counts the section headings before it. */
	int section_number;
	char *key;
	/* Without quotes or a comment, and with ${VARIABLE} replaced. */
	char *value;
};

struct settings {
	struct setting *items;
	size_t count;
};

#define auto_settings auto_with(settings_free)

/* Finds the lines of the form KEY=VALUE, KEY: VALUE or KEY VALUE, as INI, TOML and flat YAML have them. */
void settings_parse(const char *text, struct settings *out);
/* The last value of @key in @section, or NULL. */
const char *settings_find(const struct settings *settings, const char *section, const char *key);
void settings_free(struct settings *settings);
/* @text with ${NAME} and Maven's ${env.NAME} replaced. NULL if one is not set. */
char *settings_expand(const char *text);
