/* Talking to cowl-fs, in the messages of lib/base/wire.h. Paths in them are json_exact().
 *
 * The launcher saves the session's policy.json, then starts cowl-fs with no arguments, its own end of a wire
 * on DAEMON_WIRE_FD and the session's lock on DAEMON_LOCK_FD. On that wire, in this order:
 *
 *   {"op": "open", "project": ROOT, "session": NAME, "folders": [PATH...], "links": [[PATH, TARGET]...],
 *    "disk": BYTES, "rm": BOOL, "read_ahead": BOOL}
 *       "folders" and "links" are made up in the root, as mount points and as the host's /bin and the like.
 *       The last three are optional. The reply is {} once the store is open; the launcher may build the jail
 * meanwhile.
 *   {"op": "serve", "pid": INIT}, with the mounted /dev/fuse descriptor and then one for the mount's root.
 *       No reply. Mount with default_permissions. Commands are the descendants of INIT.
 *   {"op": "stop"}, once every process of the jail has been reaped. The reply, sent when all is committed, is
 *       {"since": N, "until": N, "pending": BOOL, "notable": BOOL}: this run's journal entries, whether the
 *       session may hold changes, and whether the run changed, reached or was refused anything.
 *       If writes were lost, "lost_writes" counts them and "lost" describes the latest, here and in "stats".
 *       The daemon then exits, as it does when the wire closes.
 *
 * On the session's control socket, each with a reply:
 *
 *   {"op": "now"}     Commits everything and starts new versions: {"point": N}.
 *   {"op": "lease"}   The same, then holds the jail's requests until {"op": "release"} or a hang-up.
 *                     Meanwhile the holder must send {"renew": true}, which has no reply, or it is killed.
 *   {"op": "ping"}    {"activity": N}, a number that changes while the daemon gets work done.
 *   {"op": "record", "entry": {"op": "connect", "request" or "denied", "pid" or "command": N, "host", "port",
 *    "bytes", "bytes_received", "path", "rule", "detail"}}
 *                     Adds a journal entry: {"seq": N, "command": N}. All but "op" is optional.
 *   {"op": "count", "seq": N, "bytes": N, "bytes_received": N}  Sets the totals of a connection's entry.
 *   {"op": "run", "words": [WORD...]}  A run of this command begins: {"run": N}. See fs/tree/runs.h.
 *   {"op": "run-end", "run": N}        It has ended, and others go on.
 *   {"op": "policy"}  Reads policy.json again and applies it to what the jail has seen.
 *   {"op": "stats"}   {"requests": {"LOOKUP": N, ...}, "nodes": N, "pid": N}. At exit the same is left in the
 *                     session's folder as stats.json.
 */
#pragma once

#include "lib/base/wire.h"
#include "lib/session/session.h"

/* In the session's folder. Runs join through it, and the daemon sends {"op": "host-head", "git_dir": PATH}
 * there when the user has moved HEAD; see fs/tree/host_head.h. */
#define SUPERVISOR_SOCKET "join.sock"

#define DAEMON_WIRE_FD 3
#define DAEMON_LOCK_FD 4

#define LEASE_RENEW_MS 500
/* For how long a daemon may show no sign of life before it counts as stuck. */
#define DAEMON_PATIENCE_MS 5000

/* Returns a descriptor for wire_send(), -ESRCH if the session is not running, or -EAGAIN if the daemon has
 * stopped taking connections. */
int daemon_connect(const struct session *session);
/* Returns the daemon's activity, -ETIMEDOUT if it does not tell within @ms, or another error. Describes
 * nothing. */
int64_t daemon_ping(const struct session *session, int ms);
/* Waits until @fd is readable. -ETIMEDOUT, described, once the daemon has got nothing done for @ms. */
int daemon_await(const struct session *session, int fd, int ms);
/* One request, which it releases, on a connection of its own. @ret may be NULL. Gives -ESRCH as
 * daemon_connect() does, and -ETIMEDOUT, described, if the daemon is stuck. */
int daemon_call(const struct session *session, json_t *request, json_t **ret);

/* Makes this process the writer of a running session, whose jail waits meanwhile. So Ctrl-Z is put off until
 * the release, and a holder that does no work for a minute is killed. Fails as daemon_call() does. */
struct lease;
int lease_take(const struct session *session, struct lease **ret);
/* Returns once the jail sees what the holder did. */
void lease_release(struct lease **variable);
