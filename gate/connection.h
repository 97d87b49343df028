/* Takes each connection that the gate accepts through its steps: decide or ask, dial, journal, relay,
 * count. No byte passes before its entry is written. */
#pragma once

/* Each takes over an accepted socket, and goes by the port that it came in on. */
void connection_to_name(int fd, const char *host);
void connection_to_host_port(int fd);
/* This one goes to the jail's @port. */
void connection_to_published_port(int fd, int port);

/* Cuts those between the two localhosts that go through the jail's @port. */
void connections_cut_port(int port);
/* Cuts those that the rules no longer allow. */
void connections_follow_rules(void);
/* Once the jail has ended: gives them a moment to deliver what it sent, and then closes all. */
void connections_finish(void);
