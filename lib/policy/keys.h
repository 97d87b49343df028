/* What each key takes. The type follows from the name that help gives the value, so there is one table. */
#pragma once

#include "lib/policy/policy.h"

enum value_kind {
	VALUE_SWITCH,
	/* One of the words between the bars of the value's name. */
	VALUE_CHOICE,
	VALUE_TEXT,
	VALUE_FILE,
	VALUE_PATH,
	VALUE_GLOB,
	VALUE_SUBSTITUTION,
	VALUE_VARIABLE,
	VALUE_HOST,
	VALUE_PORT,
	VALUE_PORT_PAIR,
	VALUE_SECRET,
	VALUE_SIZE,
	VALUE_COUNT,
	VALUE_TIME,
};

/* NULL if there is no such key. */
const struct option_spec *key_find(const char *name);
/* Steps through the options of `run` and then the other keys, starting from NULL. */
const struct option_spec *key_next(const struct option_spec *key);
enum value_kind key_kind(const struct option_spec *key);
/* Whether its values add up. Of other keys, the last value wins. */
bool key_is_list(const struct option_spec *key);
/* Whether no value of it can loosen the jail. */
bool key_only_tightens(const struct option_spec *key);
/* For a key with one value: whether @value leaves the jail no looser than @other, which is NULL if none is
 * set. Both are in their final form. */
bool key_is_as_tight(const struct option_spec *key, const char *value, const char *other);
/* The JSON Schema of a configuration file or profile. */
json_t *keys_schema(void);
