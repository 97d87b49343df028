/* A running session's supervisor: the parent of its daemon, jail and gate. It belongs to no terminal and
 * lasts until the last client has left, which need not be the one that started it. Every `run` and `shell` is
 * a client, and speaks in the messages of lib/base/wire.h:
 *
 *   {"op": "join"}, with one end of a wire for a leader.  {"op": "joined", "environment": [NAME=VALUE...]}
 *   {"op": "leave"}   Implied by a hang-up. While others stay, the answer is {"op": "ended"}.
 *   {"op": "stop"}    Asks every process to end, and soon kills them. Answered by "ended".
 *   {"op": "root"}    From one that has not joined. Answered by {} with the jail's root, and a hang-up.
 *
 * At any time the supervisor may send {"op": "notice", "text": TEXT} for the user, or end the session. Then
 * each client gets a failure or {"op": "ended"}, after the session's lock is free. For the one client that is
 * to report on the run, that has "last": true, "rm": BOOL and the keys of the daemon's reply to "stop".
 */
#pragma once

#include "lib/base/wire.h"
#include "lib/session/session.h"

/* How long a process has between SIGTERM and SIGKILL. */
#define GRACE_MS 2000

/* Forks the supervisor of @session and hands it the lock. Returns a wire to it, on which a failure to start
 * comes as the answer to "join". */
int supervisor_start(struct session *session, const json_t *policy, pid_t *ret_pid);
/* Returns a wire to the supervisor of a running session, or -ESRCH, not described. */
int supervisor_connect(const struct session *session);
/* Returns a descriptor for the root of the running session's jail. All below it is hostile. Describes
 * failure. */
int supervisor_jail_root(const struct session *session);
/* Receives one message. It prints a notice itself, and then leaves @ret NULL. -EPIPE is not described. */
int supervisor_receive(int fd, json_t **ret);
/* Sends @op, with @passed_fd unless that is negative, and waits for the answer. */
int supervisor_call(int fd, const char *op, int passed_fd, json_t **ret);

/* Ends a session of --rm, given the supervisor's last report. One that may hold work is discarded, so that
 * `undo` brings it back. Any other is deleted, or it would stand in the way of undoing what came before. */
int supervisor_drop_session(struct session *session, const json_t *ended);
