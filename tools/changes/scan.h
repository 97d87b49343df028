/* Searches a file's new text for what its old text did not hold, such as a host name or a credential.
 * risks.c calls it. */
#pragma once

#include "tools/changes/risk_rules.h"

/* Whether the values under @keys, at any depth, differ. A new text that is not JSON differs if it may name
 * one. */
bool scan_keys_changed(const struct strings *keys, const struct buf *before, const struct buf *after);
/* Whether a line that @before lacks holds one of @words. */
bool scan_new_line(const struct strings *words, const struct buf *before, const struct buf *after);
/* The first host that only @after names, in an address on a line with one of @words; or NULL. */
char *scan_new_host(const struct strings *words, const struct buf *before, const struct buf *after);
/* What the first new credential in the file at @path is, such as "private key"; or NULL. */
const char *scan_new_credential(const char *path, const struct buf *before, const struct buf *after);
/* Whether a new line holds a character that reorders text. */
bool scan_new_bidi(const struct buf *before, const struct buf *after);
