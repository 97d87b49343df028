#include "lib/session/daemon.h"

int daemon_connect(const struct session *session)
{
	int fd = wire_connect(session->dir_fd, SESSION_CONTROL);

	return fd == -ENOENT || fd == -ECONNREFUSED ? -ESRCH : fd;
}

int daemon_call(const struct session *session, json_t *request, json_t **ret)
{
	auto_close int fd = daemon_connect(session);

	if (fd < 0) {
		json_decref(request);
		return fd;
	}

	/* A daemon that hangs up instead of answering has stopped. */
	int r = wire_call(fd, request, ret);
	return r == -EPIPE ? -ESRCH : r;
}
