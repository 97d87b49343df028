/* The few rules that a name cannot settle. Both read the host's file at @path. */
#pragma once

#include <stdbool.h>

/* A transcript starts by naming the folder that it was held in, in JSON or YAML. A new one is empty. */
bool is_conversation_of(const char *path, const char *project);
/* Whether it holds certificates or public keys in PEM form, and no private key. */
bool is_public_pem(const char *path);
