/* The report of `run --learn`. */
#pragma once

#include "lib/base/json.h"
#include "lib/session/session.h"

/* Prints to standard error the smallest profile that covers the journal from entry @since on. */
int learn_report(const struct session *session, const json_t *policy, int64_t since);
