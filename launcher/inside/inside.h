/* The cowl that runs inside the jail, and the channel over which it asks the one outside.
 *
 * A run pays for one socket and two bind mounts; no process is started until the jail first connects.
 *
 *   1. Before it forks the jail, the supervisor calls inside_open().
 *   2. Whoever builds the jail mounts a tmpfs on INSIDE_FOLDER, binds (read-only) install_program("cowl") on
 *      INSIDE_PROGRAM and install_data("hooks") on INSIDE_HOOKS, calls inside_listen(), and makes the tmpfs
 *      read-only. Commands get INSIDE_BIN on their PATH, and COWL_SESSION.
 *   3. The supervisor polls inside.listen_fd. Once that is readable it calls inside_serve().
 *   4. Before it stops the daemon, the supervisor calls inside_close().
 */
#pragma once

#include "lib/base/verb.h"
#include "lib/session/session.h"

#define INSIDE_FOLDER "/run/cowl"
#define INSIDE_BIN INSIDE_FOLDER "/bin"
#define INSIDE_PROGRAM INSIDE_BIN "/cowl"
#define INSIDE_HOOKS INSIDE_FOLDER "/hooks"
#define INSIDE_SOCKET_NAME "channel"
/* For a moment after the user's paste key: a line with the image's type, and then the image. */
#define INSIDE_CLIPBOARD "/run/cowl-clipboard"

struct inside {
	/* Negative once the server has taken it over. */
	int listen_fd;
	pid_t server;
};

/* Makes the socket, close-on-exec and not yet bound. A child that inherits it binds it for both. */
int inside_open(struct inside *ret);
/* Binds the socket in @folder_fd, which the jail will see as INSIDE_FOLDER. */
int inside_listen(const struct inside *inside, int folder_fd);
/* Forks the server, which ends with the caller. It executes cowl and cowl-review on the host, so the caller
 * must be outside the jail's namespaces, free to execute them, and without threads. */
int inside_serve(struct inside *inside, const struct session *session);
/* Ends the server and what it has started, and waits for it. Harmless if there is none. */
void inside_close(struct inside *inside);

/* Whether this process runs in a jail. It goes by the socket, since agents clear the environment. */
bool inside_jail(void);
/* All of cowl's main() in that case. Returns the exit status. */
int inside_main(char **argv);

/* The prompt that @words give: themselves, or with "-" standard input. It is cut to TURN_TEXT_READ. */
int prompt_from_words(char *const *words, char **ret);

/* The links in INSIDE_BIN under which cowl stands in for the clipboard's programs. Ends with NULL. */
extern const char *const inside_clipboard_programs[];
bool inside_is_clipboard_program(const char *name);
/* All of main() for those. Returns the exit status. */
int inside_clipboard_main(char **argv);

/* `cowl mcp`, for the table of verbs outside the jail. */
extern const struct verb mcp_verb;
