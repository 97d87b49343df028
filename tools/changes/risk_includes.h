/* Finds what the files of a risk rule source, include or run, so that the rule covers those too. */
#pragma once

#include "tools/changes/risk_rules.h"

/* Adds to @files the scripts that lie directly in the host's @folder. */
void list_scripts(const char *folder, struct strings *files);
/* Adds to @files each @name that the host has around the project, in its upper folders or above a change. */
void list_nested(const struct changes *changes, const char *name, struct strings *files);
/* Adds absolute globs for what the rule's includers lead to, on the host or as the session leaves them. */
void follow_includes(const struct changes *changes, const struct risk_rule *rule, struct strings *patterns);
