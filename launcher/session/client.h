/* Stands in for the command on the host, for `cowl run`: passes on streams and signals, stops when the
 * command stops, and ends with its status. */
#pragma once

#include "launcher/jail/command.h"
#include "launcher/session/detached.h"
#include "lib/base/json.h"

/* Has the leader of @found run @command, under the "timeout" and "terminal" of its policy. Returns the exit
 * status or -errno. If the supervisor ended the session meanwhile, @ret_ended is its last message. Unless
 * @detached is NULL, that takes the place of the user's terminal and streams. */
int client_run(const struct found_session *found, const struct jail_command *command,
	       struct detached *detached, json_t **ret_ended);
