/* Presets such as @packages. Each is a section of data/hosts, whose first lines describe the format. */
#pragma once

#include "lib/policy/hosts.h"

/* @name has no "@". Both describe failure. */
int preset_check(const char *name);
/* Adds the rules of @entry, such as "@npm", for the hosts that this user's configuration names too; and their
 * logins, if @out takes any. To @deny is to deny those hosts whole. Programs below @untrusted are not run. */
int preset_expand(const char *entry, bool deny, const char *untrusted, struct hosts *out);

struct found_hosts {
	/* HOST[:PORT] */
	struct strings hosts;
	/* Gets the logins that addresses hold, unless it is NULL. */
	json_t *logins;
};

/* Adds each http or https address in @text that no comment hides. With @key, only lines that hold it count.
 * Addresses of this machine are left out, since the gate never connects to them by name. */
void hosts_find_in_text(const char *text, const char *key, struct found_hosts *out);
