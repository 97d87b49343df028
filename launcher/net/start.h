/* The launcher's side of the network and of questions. Every run makes these calls, whatever --net says.
 *
 * A run pays for a few sockets; cowl-gate starts when the jail first uses one of them.
 *
 *   1. Before it forks the jail, the supervisor calls gate_open().
 *   2. Whoever builds the jail calls gate_enter(), and binds what gate_files lists.
 *   3. After gate_await_ports(), commands get gate_environment() on top of their other variables.
 *   4. The supervisor polls gate_fd(), and calls gate_serve() each time that is readable.
 *   5. Once the jail is empty, and before it stops the daemon, the supervisor calls gate_close().
 *
 * The gate reads the values of secrets from the supervisor's environment. No process that the jail can
 * inspect may keep that environment.
 */
#pragma once

#include "lib/base/json.h"
#include "lib/session/session.h"

#define GATE_FOLDER "/run/cowl-gate"

struct gate;

/* Checks the network keys of @policy and takes the host's ports for --publish. Only a run that
 * @has_terminal shows prompts. Describes failure. */
int gate_open(const struct session *session, const json_t *policy, bool has_terminal, struct gate **ret);

/* Lets other cowl commands see the ports of the jail, in which the process @jail is. */
void gate_record_ports(struct gate *gate, pid_t jail);

/* False under --net host, where the jail must be made without CLONE_NEWNET. */
bool gate_wants_namespace(const struct gate *gate);
/* Call it in a child of the supervisor that has all capabilities in the jail's user and network namespaces,
 * and still sees the host's /etc. @folder_fd is an empty tmpfs folder, which the jail will see read-only as
 * GATE_FOLDER, and @run_fd the jail's /run. Brings up loopback, makes the sockets and fills the folder. Its
 * descriptors are close-on-exec; a child that executes nothing must close them, like all that it inherits. */
int gate_enter(const struct gate *gate, int run_fd, int folder_fd);
/* Names, ending with NULL, that are in GATE_FOLDER and must also be what the jail finds in /etc. The host's
 * files of these names may be links to anywhere, or missing. */
extern const char *const gate_files[];
/* The host's files in whose place the jail must find BUNDLE_NAME, or NULL, and JAVA_STORE_NAME. */
void gate_certificate_files(const struct gate *gate, const char **ret_bundle, struct strings *java_stores);

/* If a rule allows a bare address, waits until the gate listens there. Describes failure. */
int gate_await_ports(struct gate *gate);
/* Adds NAME=VALUE words, which replace any others of those names: placeholders, certificates and the like. */
void gate_environment(const struct gate *gate, struct strings *out);

int gate_fd(const struct gate *gate);
/* Starts what is called for, as a child that ends with the caller. The caller must be outside the jail's
 * namespaces, free to execute programs, and without threads. It may reap these children like any others.
 * After a failure, which is described, the network is closed and the run can go on. */
int gate_serve(struct gate *gate);
/* Returns when every connection is in the journal and the children have ended. Harmless on NULL. */
void gate_close(struct gate **pointer);
