/* Tells which project an agent's transcript is about, where all projects' transcripts lie in one folder. The
 * rules for paths share the project's own and hide the rest. */
#pragma once

#include <stdbool.h>

/* A transcript starts by naming the folder that it was held in, in JSON or YAML. A new one is empty. */
bool is_conversation_of(const char *path, const char *project);
