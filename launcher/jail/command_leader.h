/* The process cowl-leader, which the jail's init starts to run one client's command. It leads the
 * command's session, as a shell would, so that job control works. The jail never holds the user's
 * terminal, only one of its own that the client relays.
 *
 * From the client, in the messages of lib/base/wire.h:
 *
 *   {"op": "terminal"}   Optional, and first. Answered by {"op": "terminal"} with the master side.
 *   {"op": "start", "foreground": BOOL, "on_terminal": MASK}, with the descriptor from command_pack() and
 *                        the three streams. Those with a bit in MASK are replaced by the terminal. A
 *                        pipe may follow, which gets a byte if the command cannot be executed.
 *   {"op": "signal", "signal": N}            For the command's process group.
 *   {"op": "continue", "foreground": BOOL}   In the background, a command that uses the terminal stops.
 *
 * To the client, which must trust none of it: a failure, {"op": "stopped", "signal": N} or
 * {"op": "exited", "status": N}. If the client hangs up, the command is killed.
 */
#pragma once

#include <stdbool.h>

_Noreturn void leader_main(int client_fd, bool is_first);
