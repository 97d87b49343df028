/* Keeps the answers to an agent's first questions from one session of a project to the next, so that each is
 * asked once. They lie in the project's state folder, and never reach the user's own settings. A run
 * calls both; so does the hook of an agent's start, for the sake of sessions that begin while it runs.
 * Neither describes a failure, which costs only a question. */
#pragma once

#include "lib/base/json.h"
#include "lib/session/session.h"

void answers_remember(struct session *session, const json_t *policy);
/* Puts those that the jail's files lack into the session. */
void answers_supply(struct session *session, const json_t *policy);
