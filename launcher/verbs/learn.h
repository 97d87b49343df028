/* The verbs that show and change policy, and the report of `run --learn`. */
#pragma once

#include "lib/base/json.h"
#include "lib/base/verb.h"
#include "lib/session/session.h"

extern const struct verb explain_verb;
extern const struct verb trust_verb;
extern const struct verb allow_verb;
extern const struct verb deny_verb;
extern const struct verb restore_verb;

/* Prints to standard error the smallest profile that covers the journal from entry @since on. */
int learn_report(const struct session *session, const json_t *policy, int64_t since);
