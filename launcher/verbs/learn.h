/* Prints, for `cowl run --learn`, a profile that would allow what the run used and was refused. */
#pragma once

#include "lib/base/json.h"
#include "lib/session/session.h"

/* Prints to standard error the smallest profile that covers the journal from entry @since on. */
int learn_report(const struct session *session, const json_t *policy, int64_t since);
