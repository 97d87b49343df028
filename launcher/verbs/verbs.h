/* The verbs that cowl carries out itself, for the table in launcher/main.c. */
#pragma once

#include "lib/base/verb.h"

extern const struct verb run_verb;
extern const struct verb shell_verb;
extern const struct verb exec_verb;
extern const struct verb attach_verb;
extern const struct verb acp_verb;
extern const struct verb stop_verb;
extern const struct verb publish_verb;
extern const struct verb ports_verb;
extern const struct verb doctor_verb;
extern const struct verb explain_verb;
extern const struct verb trust_verb;
extern const struct verb init_verb;
extern const struct verb allow_verb;
extern const struct verb deny_verb;
extern const struct verb restore_verb;
extern const struct verb requests_verb;
extern const struct verb turn_verb;
