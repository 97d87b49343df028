/* `cowl-gate prompt`: puts questions to the user in a tmux popup or on the desktop, one at a time. */
#pragma once

#include "lib/session/session.h"

/* Runs until @wire is shut, or until it turns out that no prompt can be shown. */
int prompt_serve(const struct session *session, int wire, int listener_fd);
