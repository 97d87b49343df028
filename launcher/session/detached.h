/* The background process of `cowl run --detach`. It holds the command's terminal in the user's place, and
 * lends it to one `cowl attach` at a time. run.c starts and ends it, and client.c relays through it.
 *
 * Each such run has a name, from its command. It listens on NAME.sock in the session's DETACHED_FOLDER, which
 * no jail sees, for the messages of lib/base/wire.h:
 *
 *   {"op": "attach", SIZE}   SIZE is "rows", "columns", "width" and "height". The answer is
 *                            {"op": "attached", "terminal": RIGHTS, "paste-images-as-paths": BOOL}, with a
 *                            stream for the terminal's bytes.
 *   {"op": "resize", SIZE}
 *
 * The last message to an attached terminal is {"op": "detached", "why": TEXT} or the run's ending:
 * {"op": "ended", "status": N, "said": TEXT, "since": N}. "said" is what cowl printed last, and "since" is
 * there if a summary is due. With nobody attached, the ending waits in NAME.ended, with the last "output". */
#pragma once

#include <poll.h>

#include "launcher/session/find_session.h"
#include "lib/session/detached_runs.h"

#define DETACHED_WATCHES 7

struct detached;

/* Forks. The child gets @ret. The caller leaves it NULL, and returns 0 once the command runs, or else the
 * child's exit status. Until then the child has the caller's standard error. */
int detached_fork(struct detached **ret);
/* Takes a name in the session of @found, which must outlive it, and starts to listen. */
int detached_listen(struct detached *detached, const struct found_session *found, const char *command);
/* Takes over the terminal's @master_fd. Returns the pipe for the leader's "start", or -errno. */
int detached_connect(struct detached *detached, int master_fd);

/* Returns when detached_relay() is due without any event, on CLOCK_MONOTONIC, or 0. */
int64_t detached_watch(const struct detached *detached, struct pollfd watches[DETACHED_WATCHES]);
void detached_relay(struct detached *detached, const struct pollfd watches[DETACHED_WATCHES]);
/* Gives the attached terminal, if there is one, back to its shell. */
void detached_dismiss(struct detached *detached, const char *why);
/* For when the command has ended: takes its last output, and closes its terminal. */
void detached_disconnect(struct detached *detached);

/* Leaves the summary to whoever gets the ending. */
void detached_defer_summary(struct detached *detached, int64_t since);
/* Passes on the ending, and frees @detached. @status may be a described -errno. Returns the exit status. */
int detached_finish(struct detached *detached, int status);
