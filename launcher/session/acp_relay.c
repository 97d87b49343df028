#include "launcher/session/acp_relay.h"

#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>

#include "launcher/inside/acp_messages.h"
#include "launcher/inside/response.h"
#include "launcher/session/paste.h"
#include "lib/base/clock.h"
#include "lib/base/error.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/base/process.h"
#include "lib/edit/marks.h"
#include "lib/session/agent_state.h"

#define CHUNK 65536
#define MAX_LINE_MB 64
#define MAX_LINE_BYTES ((size_t)MAX_LINE_MB << 20)
#define MAX_COMPLAINTS 100
#define MAX_NEWS_BYTES ((size_t)1 << 20)

/* One side's output. */
struct acp_source {
	int fd;
	void (*judge)(struct acp_exchange *exchange, char *line, size_t length, struct acp_effects *out);
	/* The unfinished line. */
	struct buf line;
	bool too_long;
};

struct acp_relay {
	struct session *session;
	struct acp_exchange exchange;
	struct acp_source editor;
	struct acp_source agent;
	int to_agent_fd;
	/* How much of what waits for the agent it has taken. */
	size_t sent;
	/* That of the turn that is under way. */
	char *turn_key;
	unsigned complaints;
};

/* The agent works on without its turn, rather than not at all. */
static void mark_turn(struct acp_relay *relay, const char *prompt)
{
	auto_store struct store *store = NULL;

	if (prompt) {
		free(relay->turn_key);
		relay->turn_key = xformat(EDITOR_TURN_KEY "%" PRId64, clock_ns(CLOCK_REALTIME));
	}

	const struct turn_mark mark = { prompt, relay->turn_key, .from_jail = true };
	int r = store_open(relay->session, &store)
			?: (prompt ? mark_turn_begin : mark_turn_end)(store, &mark);
	if (r < 0)
		error_report(r);
}

/* Most agents that an editor starts run none of cowl's hooks. */
static char *fetch_news(const struct session *session)
{
	auto_response struct response response = { 0 };
	auto_request struct request request = { request_find("news") };

	strings_add(&request.options, "--of-tools");

	int r = response_make(&request, session, true, MAX_NEWS_BYTES, &response);
	if (r < 0)
		error_report(r);
	fputs(buf_text(&response.err), stderr);
	return response.out.length ? xformat("[cowl]\n%s", buf_text(&response.out)) : NULL;
}

static void check_folder(const struct project *project, const char *folder)
{
	auto_free char *real = resolve_links(folder);

	if (!path_below(real, project->root))
		notice("warning: the editor works in '%s', but the project is '%s'; start cowl there, or "
		       "name it with -C",
		       folder, project->root);
}

static void act_on(struct acp_relay *relay, const struct acp_effects *effects)
{
	if (effects->complaint && relay->complaints++ < MAX_COMPLAINTS)
		notice("%s", effects->complaint);
	if (effects->folder && *effects->folder == '/')
		check_folder(relay->session->project, effects->folder);
	if (effects->attached.count)
		paste_attached(relay->session, &effects->attached);
	if (effects->prompt || effects->finished)
		mark_turn(relay, effects->prompt);
	if (effects->prompt || effects->answered || effects->asked || effects->finished)
		agent_state_set(relay->session, effects->finished ? AGENT_FINISHED
						: effects->asked  ? AGENT_WAITING
								  : AGENT_WORKING);
}

static void take_line(struct acp_relay *relay, struct acp_source *source)
{
	auto_with(acp_effects_free) struct acp_effects effects = { 0 };

	if (source->too_long)
		effects.complaint = xformat("a message of over %d MB was dropped", MAX_LINE_MB);
	else if (source->line.length)
		source->judge(&relay->exchange, source->line.data, source->line.length, &effects);
	source->too_long = false;
	buf_free(&source->line);
	act_on(relay, &effects);
}

static void read_from(struct acp_relay *relay, struct acp_source *source)
{
	char bytes[CHUNK];
	const ssize_t length = read(source->fd, bytes, sizeof(bytes));

	if (length == 0 || (length < 0 && errno != EAGAIN && errno != EINTR)) {
		take_line(relay, source);
		source->fd = -EBADF;
	}
	for (ssize_t at = 0; at < length;) {
		const char *end = memchr(bytes + at, '\n', length - at);
		const ssize_t part = end ? end - bytes - at : length - at;

		source->too_long |= source->line.length + part > MAX_LINE_BYTES;
		if (!source->too_long)
			buf_add(&source->line, bytes + at, part);
		if (end)
			take_line(relay, source);
		at += part + 1;
	}
}

/* Never waits, since the agent may itself be waiting to write. */
static void send_to_agent(struct acp_relay *relay)
{
	struct buf *waiting = &relay->exchange.to_agent;
	const size_t left = waiting->length - relay->sent;
	const ssize_t sent =
		left ? send(relay->to_agent_fd, waiting->data + relay->sent, left, MSG_DONTWAIT) : 0;

	relay->sent += sent >= 0 ? (size_t)sent : errno == EAGAIN ? 0 : left;
	if (relay->sent < waiting->length)
		return;
	buf_free(waiting);
	relay->sent = 0;
	if (relay->editor.fd < 0)
		close_fd(&relay->to_agent_fd);
}

static void send_to_editor(struct acp_relay *relay)
{
	auto_buf struct buf waiting = relay->exchange.to_editor;

	relay->exchange.to_editor = (struct buf){ 0 };
	for (size_t at = 0; at < waiting.length;) {
		const ssize_t sent = write(STDOUT_FILENO, waiting.data + at, waiting.length - at);

		if (sent < 0 && errno != EAGAIN && errno != EINTR) {
			relay->editor.fd = -EBADF;
			return;
		}
		if (sent < 0)
			poll(&(struct pollfd){ STDOUT_FILENO, POLLOUT }, 1, -1);
		at += sent < 0 ? 0 : sent;
	}
}

static _Noreturn void serve(struct acp_relay *relay)
{
	static const int ignored[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGPIPE };

	/* These are the agent's, whose last words must still arrive. */
	for (size_t i = 0; i < countof(ignored); i++)
		signal(ignored[i], SIG_IGN);
	while (relay->agent.fd >= 0) {
		const size_t waiting = relay->exchange.to_agent.length;
		/* An agent that reads none of its refusals has to wait. */
		struct pollfd watched[] = { { waiting > MAX_LINE_BYTES ? -1 : relay->editor.fd, POLLIN },
					    { relay->agent.fd, waiting > 4 * MAX_LINE_BYTES ? 0 : POLLIN },
					    { waiting ? relay->to_agent_fd : -1, POLLOUT } };

		poll(watched, countof(watched), -1);
		if (watched[0].revents)
			read_from(relay, &relay->editor);
		if (watched[1].revents)
			read_from(relay, &relay->agent);
		send_to_editor(relay);
		send_to_agent(relay);
	}
	_exit(EXIT_DONE);
}

/* The session's wires must close when their owner does, so it keeps none. */
static _Noreturn void become_relay(const struct session *session, int to_agent_fd, int from_agent_fd)
{
	struct acp_relay relay = { .editor = { STDIN_FILENO, acp_from_editor } };
	const int high_fd = fcntl(from_agent_fd, F_DUPFD, 5);

	relay.to_agent_fd = dup2(to_agent_fd, 3);
	relay.agent = (struct acp_source){ dup2(high_fd, 4), acp_from_agent };
	close_range(5, ~0U, 0);
	process_title_set("cowl-acp");

	int r = session_open(session->project, session->name, &relay.session);
	if (r < 0)
		_exit(error_report(r));
	relay.exchange = (struct acp_exchange){ .fetch_news = fetch_news, .session = relay.session };
	serve(&relay);
}

/* Sockets, since shutdown() ends one even if a process that the agent has left behind still holds it. */
pid_t acp_relay_start(const struct session *session)
{
	int input[2];
	int output[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, input) < 0 ||
	    socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, output) < 0)
		return fail_errno(last_error(), "cannot connect the editor");

	pid_t pid = fork();
	if (pid == 0)
		become_relay(session, input[0], output[0]);
	if (pid < 0 || dup2(input[1], STDIN_FILENO) < 0 || dup2(output[1], STDOUT_FILENO) < 0)
		pid = fail_errno(last_error(), "cannot connect the editor");
	for (int end = 0; end < 2; end++) {
		close(input[end]);
		close(output[end]);
	}
	return pid;
}

void acp_relay_finish(pid_t relay)
{
	shutdown(STDOUT_FILENO, SHUT_WR);
	process_wait(relay);
}
