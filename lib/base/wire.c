#include "lib/base/wire.h"

#include <signal.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "lib/base/error.h"

union ancillary_data {
	struct cmsghdr header;
	char bytes[CMSG_SPACE(sizeof(int) * WIRE_MAX_FDS)];
};

void wire_fds_close(struct wire_fds *fds)
{
	while (fds->count)
		close_fd(&fds->items[--fds->count]);
}

int wire_pair(int ret_fds[2])
{
	return or_errno(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ret_fds));
}

/* In the queue of a socket that holds itself, they wait for the collector of such cycles. */
void wire_abandon(struct wire_fds *fds)
{
	int pair[2] = { -EBADF, -EBADF };

	if (fds->count < WIRE_MAX_FDS && wire_pair(pair) == 0) {
		fds->items[fds->count++] = pair[1];
		wire_send_new(pair[0], json_object(), fds);
	}
	wire_fds_close(fds);
	/* The end of any socket starts the collector, so this comes last. */
	close_fd(&pair[0]);
}

static int socket_for(int dir_fd, const char *name, int type, struct sockaddr_un *ret)
{
	*ret = (struct sockaddr_un){ .sun_family = AF_UNIX };
	if (snprintf(ret->sun_path, sizeof(ret->sun_path), "/proc/self/fd/%d/%s", dir_fd, name) >=
	    (int)sizeof(ret->sun_path))
		return -ENAMETOOLONG;
	return or_errno(socket(AF_UNIX, type | SOCK_CLOEXEC, 0));
}

int unix_listen(int dir_fd, const char *name, int type)
{
	struct sockaddr_un address;
	auto_close int fd = socket_for(dir_fd, name, type, &address);

	if (fd < 0)
		return fd;
	unlinkat(dir_fd, name, 0);
	if (bind(fd, (struct sockaddr *)&address, sizeof(address)) < 0 || listen(fd, 64) < 0)
		return last_error();
	return take_fd(&fd);
}

int wire_connect(int dir_fd, const char *name)
{
	struct sockaddr_un address;
	auto_close int fd = socket_for(dir_fd, name, SOCK_SEQPACKET, &address);

	if (fd < 0)
		return fd;
	/* Without a limit, connect() waits for ever once a stopped listener's queue is full. */
	setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &(struct timeval){ .tv_sec = 1 }, sizeof(struct timeval));
	if (TEMP_FAILURE_RETRY(connect(fd, (struct sockaddr *)&address, sizeof(address))) < 0)
		return last_error();
	setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &(struct timeval){ 0 }, sizeof(struct timeval));
	return take_fd(&fd);
}

void wire_signal_peer(int fd, int signal)
{
	struct ucred peer = { 0 };

	if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof(peer) }) == 0 && peer.pid > 0)
		kill(peer.pid, signal);
}

int wire_send(int fd, const json_t *message, const struct wire_fds *fds)
{
	auto_free char *text = json_dumps(message, JSON_COMPACT);
	if (!text)
		return -EINVAL;

	union ancillary_data control = { 0 };
	struct iovec part = { text, strlen(text) };
	struct msghdr packet = { .msg_iov = &part, .msg_iovlen = 1 };
	if (part.iov_len > WIRE_MAX_BYTES)
		return -EMSGSIZE;
	if (fds && fds->count) {
		packet.msg_control = &control;
		packet.msg_controllen = CMSG_SPACE(sizeof(int) * fds->count);
		control.header.cmsg_level = SOL_SOCKET;
		control.header.cmsg_type = SCM_RIGHTS;
		control.header.cmsg_len = CMSG_LEN(sizeof(int) * fds->count);
		memcpy(CMSG_DATA(&control.header), fds->items, sizeof(int) * fds->count);
	}
	return TEMP_FAILURE_RETRY(sendmsg(fd, &packet, MSG_NOSIGNAL)) < 0 ? last_error() : 0;
}

int wire_send_new(int fd, json_t *message, const struct wire_fds *fds)
{
	auto_json json_t *owned = message;

	return fd < 0 ? fd : wire_send(fd, owned, fds);
}

int wire_receive(int fd, json_t **ret, struct wire_fds *ret_fds)
{
	/* Room for the largest message would make the heap grow and shrink each time. */
	const ssize_t size = TEMP_FAILURE_RETRY(recv(fd, NULL, 0, MSG_PEEK | MSG_TRUNC));
	if (size < 0)
		return errno == ECONNRESET ? -EPIPE : last_error();

	auto_free char *text = xresize(NULL, MIN(size, WIRE_MAX_BYTES) + 1, 1);
	auto_with(wire_fds_close) struct wire_fds fds = { 0 };
	union ancillary_data control;
	struct iovec part = { text, MIN(size, WIRE_MAX_BYTES) };
	struct msghdr packet = {
		.msg_iov = &part, .msg_iovlen = 1, .msg_control = &control, .msg_controllen = sizeof(control)
	};

	ssize_t length = TEMP_FAILURE_RETRY(recvmsg(fd, &packet, MSG_CMSG_CLOEXEC));
	if (length < 0)
		return errno == ECONNRESET ? -EPIPE : last_error();

	const struct cmsghdr *header = CMSG_FIRSTHDR(&packet);
	if (header && header->cmsg_level == SOL_SOCKET && header->cmsg_type == SCM_RIGHTS) {
		fds.count = (header->cmsg_len - CMSG_LEN(0)) / sizeof(int);
		memcpy(fds.items, CMSG_DATA(header), sizeof(int) * fds.count);
	}
	if (length == 0)
		return -EPIPE;

	auto_json json_t *message = json_loadb(text, length, 0, NULL);
	if (packet.msg_flags & (MSG_TRUNC | MSG_CTRUNC) || !json_is_object(message))
		return -EBADMSG;
	*ret = take(message);
	if (ret_fds) {
		*ret_fds = fds;
		fds.count = 0;
	}
	return 0;
}

int wire_send_error(int fd, int error)
{
	const char *text = error_message(error);
	const char *advice = error_hints();
	auto_json json_t *reply = json_pack("{so so si}", "error", json_text(text, strlen(text)), "hint",
					    json_text(advice, strlen(advice)), "errno", -error);

	error_clear();
	return wire_send(fd, reply, NULL);
}

int wire_reply(int fd, int result, json_t *reply)
{
	auto_json json_t *owned = reply;

	return result < 0 ? wire_send_error(fd, result) : wire_send(fd, owned, NULL);
}

int wire_receive_reply(int fd, json_t **ret)
{
	auto_json json_t *reply = NULL;
	int r = wire_receive(fd, &reply, NULL);
	if (r < 0)
		return r;

	if (json_get_string(reply, "error")) {
		auto_strings struct strings advice = { 0 };
		int64_t code = json_get_integer(reply, "errno");

		r = fail(code > 0 && code < 4096 ? (int)-code : -EIO, "%s", json_get_string(reply, "error"));
		if (json_get_string(reply, "hint"))
			strings_split(&advice, json_get_string(reply, "hint"), "\n");
		strings_foreach(line, &advice)
			hint("%s", *line);
		return r;
	}
	if (ret)
		*ret = take(reply);
	return 0;
}
