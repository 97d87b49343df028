/* `cowl hook`, which an agent in the jail runs at each step of its work, with the event as JSON on standard
 * input. The settings in data/hooks have it do so. The half in the jail shortens the event to
 *
 *   {"hook": STEP, "turn": ID, "prompt", "call": ID, "tool", "command", "path", "resumed": BOOL, "subagent":
 * BOOL}
 *
 * and the half outside records it and answers with what the model is to read. */
#pragma once

#include "lib/base/buf.h"
#include "lib/base/json.h"
#include "lib/base/verb.h"
#include "lib/session/session.h"

/* In hook_event.c: the message for the agent's @input, or NULL if cowl has no use for it. It also gives the
 * agent's name for the event. */
json_t *hook_shorten(struct buf *input, char **ret_name);

/* In hook_client.c. */
extern const struct verb hook_verb;

/* In hook_answer.c: acts on the hostile @message, and prints the briefing if that is due. Returns 1 if there
 * may be news. */
int hook_answer(const json_t *message, const struct session *session);
