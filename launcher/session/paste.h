/* Acts on the user's pastes before the command gets them: a file whose path is pasted becomes readable, and
 * the paste key brings the clipboard's image into the jail. Only the process that reads the user's terminal
 * calls it, with what keys.h has found there, and nothing in the jail can ask for either. */
#pragma once

#include "launcher/tty/terminal.h"
#include "lib/base/json.h"
#include "lib/session/session.h"

/* The key of the policy that sets images_as_paths. */
#define PASTE_AS_PATHS "paste-images-as-paths"

struct paste {
	const struct session *session;
	/* The command reads the clipboard in a way that no jail can serve, so it is pasted the image's path.
	 */
	bool images_as_paths;
	/* The process that will take the image away again, or 0. */
	pid_t remover;
	/* What is to be said once the command no longer draws on the terminal. */
	struct strings problems;
};

/* Has @terminal, which is open, report to @paste. */
void paste_watch(struct paste *paste, struct terminal *terminal);
/* Does the same for the file:// @addresses that the user has attached to a prompt in an editor. */
void paste_attached(const struct session *session, const struct strings *addresses);
/* For when the terminal is closed. Says what could not be pasted. */
void paste_close(struct paste *paste);
