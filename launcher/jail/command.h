/* Packs the user's command, with its variables, limits and all else that a child inherits, into a file,
 * and executes it from that file in the jail. */
#pragma once

#include "lib/base/strings.h"

struct jail_command {
	struct strings words;
	/* NAME=VALUE; of two with one name, the later counts. */
	struct strings environment;
	const char *folder;
};

void command_free(struct jail_command *command);

/* Returns a descriptor that holds @command, with the caller's umask and ignored signals. */
int command_pack(const struct jail_command *command);
/* Becomes that command, or says why not and exits with 125, 126 or 127. Then it also writes a byte to
 * @failure_fd, which may be negative. */
_Noreturn void command_execute(int packed_fd, int failure_fd);

/* The same by way of the jail's read-only copy of cowl. The caller's /proc/self/exe leads to the host's, and
 * a script that names it as its interpreter would show that to any process that is already in the jail. */
_Noreturn void command_execute_in_company(int packed_fd, int failure_fd);
/* For main(): finishes that, if this process is on its way. */
void command_resume(char **argv);
