/* A project's .cowl.json may loosen the jail only while it is exactly what the user accepted. */
#pragma once

#include "lib/base/json.h"
#include "lib/session/project.h"

#define PROJECT_CONFIG ".cowl.json"

/* Checks the file and accepts it as it is now, with the srt file that it names. Gives what it holds. */
int trust_accept(const struct project *project, json_t **ret);
/* -ENOENT, described, if nothing was accepted. */
int trust_revoke(const struct project *project);
