/* Messages between cowl's programs: one JSON object per packet of a SOCK_SEQPACKET socket, with descriptors
 * if need be. A reply that reports a failure is {"error": TEXT, "hint": TEXT, "errno": N}. */
#pragma once

#include <sys/socket.h>

#include "lib/base/json.h"

#define WIRE_MAX_BYTES (192 * 1024)
#define WIRE_MAX_FDS 16

struct wire_fds {
	int items[WIRE_MAX_FDS];
	size_t count;
};

void wire_fds_close(struct wire_fds *fds);

int wire_pair(int ret_fds[2]);
/* The socket @name in @dir_fd, however long that folder's path. Listening replaces a stale socket. */
int unix_listen(int dir_fd, const char *name, int type);
#define wire_listen(dir_fd, name) unix_listen(dir_fd, name, SOCK_SEQPACKET)
/* -EAGAIN if the listener has stopped taking connections. */
int wire_connect(int dir_fd, const char *name);
/* Signals the process at the other end, if that can be told. */
void wire_signal_peer(int fd, int signal);

/* Closes @fds, and leaves it to the kernel's own time to release what they were the last to hold. */
void wire_abandon(struct wire_fds *fds);

/* @fds may be NULL. Never raises SIGPIPE. */
int wire_send(int fd, const json_t *message, const struct wire_fds *fds);
/* The same, but it releases @message, and passes on a negative @fd. */
int wire_send_new(int fd, json_t *message, const struct wire_fds *fds);
/* Returns 0, -EPIPE once the peer has gone, or -EBADMSG. With @ret_fds NULL, descriptors are closed. */
int wire_receive(int fd, json_t **ret, struct wire_fds *ret_fds);
/* Sends this thread's description of @error. */
int wire_send_error(int fd, int error);
/* Sends that if @result is negative, and else @reply. It releases @reply. */
int wire_reply(int fd, int result, json_t *reply);
/* Receives a reply; one that reports a failure becomes this thread's failure. @ret may be NULL. */
int wire_receive_reply(int fd, json_t **ret);
