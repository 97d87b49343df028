/* Answers the session's control socket, through which verbs and the gate reach the daemon.
 * lib/session/daemon.h lists the requests. Each client gets a thread. */
#pragma once

#include "fs/fuse/server.h"

struct control;

/* From here on the session counts as running, though clients wait until control_start(). */
int control_listen(struct server *server, struct control **ret);
int control_start(struct control *control);
/* Waits for the requests that are under way, such as a lease. From here on only pings are answered. */
void control_stop(struct control *control);
/* Only after the last commit: a client that finds no daemon takes the store to be complete. */
void control_close(struct control **variable);
