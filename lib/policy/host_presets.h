/* Presets such as @packages. Each is a section of data/hosts, whose first lines describe the format. */
#pragma once

#include "lib/base/strings.h"

/* @name has no "@". Both describe failure. */
int preset_check(const char *name);
/* Adds the preset's patterns, with those that this user's configuration names. */
int preset_expand(const char *name, struct strings *out);

/* Adds HOST[:PORT] for each http or https address in @text that no comment hides. With @key, only lines that
 * hold it count. Addresses of this machine are left out, since the gate never connects to them by name. */
void hosts_find_in_text(const char *text, const char *key, struct strings *out);
