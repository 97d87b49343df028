/* What a file's new text holds that its old text did not. */
#pragma once

#include "tools/changes/risk_rules.h"

/* Whether the values under @keys, at any depth, differ. A new text that is not JSON differs if it may name
 * one. */
bool scan_keys_changed(const struct strings *keys, const struct buf *before, const struct buf *after);
/* The first host that only @after names, in an address on a line with one of @words; or NULL. */
char *scan_new_host(const struct strings *words, const struct buf *before, const struct buf *after);
/* For a rule of one of the credential kinds. */
bool scan_new_credential(const struct risk_rule *rule, const struct buf *before, const struct buf *after);
bool scan_new_private_key(const struct buf *before, const struct buf *after);
/* Whether a new line holds a character that reorders text. */
bool scan_new_bidi(const struct buf *before, const struct buf *after);
