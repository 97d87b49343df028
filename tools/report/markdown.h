/* The summary of `cowl review --markdown`, for a pull request's description. */
#pragma once

#include "tools/changes/workspace.h"

/* Prints it to standard output. Describes failure. */
int markdown_print(struct workspace *workspace, const struct args *args);
