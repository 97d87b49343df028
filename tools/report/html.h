/* The report of `cowl review --html`: one page that loads nothing and runs nothing. */
#pragma once

#include "tools/changes/workspace.h"

/* Writes the page to @file, which "-" makes standard output. */
int html_write(struct workspace *workspace, const struct args *args, const char *file);
