/* Stands in for the command on the host, for `cowl run`: passes on streams and signals, stops when the
 * command stops, and ends with its status. */
#pragma once

#include "launcher/jail/command.h"
#include "lib/base/json.h"

/* Has the leader on @leader_fd run @command, under the "timeout" and "terminal" of @policy. Returns the
 * exit status or -errno. If the supervisor ended the session meanwhile, @ret_ended is its last message. */
int client_attend(int supervisor_fd, int leader_fd, const struct jail_command *command, const json_t *policy,
		  json_t **ret_ended);
