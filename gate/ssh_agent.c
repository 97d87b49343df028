#include "gate/ssh_agent.h"

#include <pthread.h>
#include <sys/un.h>

#include "gate/jobs.h"
#include "gate/parse/agent_message.h"
#include "gate/record.h"
#include "gate/server.h"
#include "lib/ask/ask.h"
#include "lib/base/io.h"

#define JOURNAL_HOST "ssh-agent"
/* The user's agent may wait for a touch or a PIN. */
#define AGENT_SECONDS 120

/* Each client has a thread, so all here may block. */
struct agent_client {
	int fd;
	pid_t pid;
};

static struct strings granted_keys;
static pthread_mutex_t granted_lock = PTHREAD_MUTEX_INITIALIZER;

static int receive_message(int fd, struct buf *out)
{
	uint32_t prefix;

	if (recv(fd, &prefix, sizeof(prefix), MSG_WAITALL) != sizeof(prefix))
		return -EPIPE;

	size_t length = ntohl(prefix);
	if (!length || length > AGENT_LONGEST_MESSAGE)
		return -EMSGSIZE;
	buf_resize(out, 0);
	if (recv(fd, buf_reserve(out, length), length, MSG_WAITALL) != (ssize_t)length)
		return -EPIPE;
	buf_resize(out, length);
	return 0;
}

static int send_message(int fd, const void *bytes, size_t length)
{
	uint32_t prefix = htonl(length);

	return write_all(fd, &prefix, sizeof(prefix)) ?: write_all(fd, bytes, length);
}

static int call_agent(const void *request, size_t length, struct buf *out)
{
	struct sockaddr_un address = { AF_UNIX };
	struct timeval timeout = { AGENT_SECONDS };
	auto_close int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

	snprintf(address.sun_path, sizeof(address.sun_path), "%s", getenv("SSH_AUTH_SOCK") ?: "");
	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout)) < 0 ||
	    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout)) < 0 ||
	    connect(fd, (struct sockaddr *)&address, sizeof(address)) < 0)
		return last_error();
	return send_message(fd, request, length) ?: receive_message(fd, out);
}

static bool user_agrees(const struct agent_client *client, const char *fingerprint, const char *comment)
{
	pthread_mutex_lock(&granted_lock);
	bool granted = strings_has(&granted_keys, fingerprint);
	pthread_mutex_unlock(&granted_lock);
	if (granted)
		return true;

	auto_free char *command = owner_command(client->pid);
	enum answer answer =
		ask(server.session, &(struct question){ QUESTION_SIGNATURE, fingerprint, command, comment });

	pthread_mutex_lock(&granted_lock);
	if (answer >= ANSWER_SESSION)
		strings_add(&granted_keys, fingerprint);
	pthread_mutex_unlock(&granted_lock);
	return answer != ANSWER_NO;
}

static bool may_sign(const struct agent_client *client, struct reader key)
{
	auto_buf struct buf keys = { 0 };

	if (call_agent((char[]){ AGENT_LIST }, 1, &keys) < 0)
		return false;

	auto_free char *comment = agent_find_comment(keys.data, keys.length, key);
	if (!comment)
		return false;

	auto_free char *fingerprint = agent_fingerprint(key);
	auto_free char *detail = xformat("signature by %s (%s)", fingerprint, comment);
	bool agreed = user_agrees(client, fingerprint, comment);
	struct network_entry entry = { JOURNAL_HOST, 0, agreed ? NULL : "signature not granted", detail,
				       client->pid };
	return record_now(&entry) >= 0 && agreed;
}

static void serve_client(void *context)
{
	const struct agent_client *client = context;
	auto_buf struct buf request = { 0 };
	auto_buf struct buf reply = { 0 };
	struct reader key;

	while (receive_message(client->fd, &request) >= 0) {
		int type = agent_parse_request(request.data, request.length, &key);
		bool passes = type == AGENT_LIST || (type == AGENT_SIGN && may_sign(client, key));

		if (!passes || call_agent(request.data, request.length, &reply) < 0) {
			buf_resize(&reply, 0);
			buf_putc(&reply, AGENT_FAILURE);
		}
		if (send_message(client->fd, reply.data, reply.length) < 0)
			return;
	}
}

static void on_client_gone(void *context)
{
	auto_free struct agent_client *client = context;

	close(client->fd);
}

static void on_accepted(int fd, void *unused)
{
	struct ucred peer = { 0 };

	if (jobs_are_full(QUEUE_SSH_AGENT) || fcntl(fd, F_SETFL, 0) < 0) {
		close(fd);
		return;
	}
	getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof(peer) });

	struct agent_client *client = xalloc(sizeof(*client));
	*client = (struct agent_client){ fd, peer.pid };
	job_start(QUEUE_SSH_AGENT, serve_client, on_client_gone, client);
}

void ssh_agent_serve(int fd)
{
	ask_granted_keys(server.session, &granted_keys);
	listener_add(fd, on_accepted, NULL);
}
