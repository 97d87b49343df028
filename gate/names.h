/* Answers the jail's DNS queries. Each allowed name gets an address of its own, with a listener on each
 * allowed port, so a connection tells which name it is for. No name is looked up outside until the jail
 * connects to it. main.c starts it. */
#pragma once

/* Both take over the socket of that role. */
void names_serve_dns(int fd);
void names_watch_refusals(int fd);
/* Opens the ports that the rules now allow. */
void names_follow_rules(void);
/* Journals what still waits in those sockets, and reads no more. */
void names_finish(void);
