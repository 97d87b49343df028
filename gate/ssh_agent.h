/* Under --ssh-agent, relays listing and signing to the user's ssh agent, and asks before each signature.
 * main.c starts it. */
#pragma once

/* Takes over the listening socket. It reads earlier answers, so call it before files are out of reach. */
void ssh_agent_serve(int fd);
