#include "launcher/session/desktop_notices.h"

#include <sys/inotify.h>
#include <sys/param.h>
#include <sys/wait.h>

#include "lib/base/clock.h"
#include "lib/base/escape.h"
#include "lib/base/path.h"
#include "lib/base/spawn.h"
#include "lib/session/agent_state.h"

/* The jail can change its state as often as it likes, and must not flood the desktop. */
#define BURST 5
#define SECONDS_EACH 10

void desktop_notices_watch(struct desktop_notices *notices)
{
	notices->fd = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
	inotify_add_watch(notices->fd, notices->session->path, IN_MOVED_TO);
}

static void show(struct desktop_notices *notices, const char *what)
{
	struct session *session = notices->session;
	auto_free char *program = spawn_find("notify-send", project_untrusted_folder(session->project));
	auto_free char *project = escape_line(path_name(session->project->root));
	/* Only the body is read as markup, and a session's name holds none. */
	auto_free char *title = xformat("%s in %s %s", notices->command, project, what);
	auto_free char *body = session_follow_folder(session) ? xformat("cowl attach -s %s", session->name)
							      : xstrdup("'cowl' lists the sessions");
	const char *argv[] = { "notify-send", "--app-name=cowl", "--", title, body, NULL };

	/* It is never waited for, since a desktop that hangs must not hold up the command. */
	if (notices->sender > 0)
		waitpid(notices->sender, NULL, WNOHANG);
	if (program)
		notices->sender = spawn_start(&(struct spawn){
			argv, program, SPAWN_FDS(SPAWN_NULL, SPAWN_NULL, SPAWN_NULL), .detached = true });
}

static bool state_has_changed(int inotify_fd)
{
	_Alignas(struct inotify_event) char events[4096];
	const ssize_t length = read(inotify_fd, events, sizeof(events));
	bool changed = false;

	for (ssize_t at = 0; at < length;) {
		const struct inotify_event *event = (const struct inotify_event *)(events + at);

		changed |= event->len && streq(event->name, SESSION_AGENT_STATE);
		at += (ssize_t)(sizeof(*event) + event->len);
	}
	return changed;
}

void desktop_notices_follow(struct desktop_notices *notices, bool wanted)
{
	const int64_t price = SECONDS_EACH * NS_PER_SECOND;
	const int64_t now = clock_ns(CLOCK_MONOTONIC);

	if (!state_has_changed(notices->fd) || !wanted || notices->paid_until - now > (BURST - 1) * price)
		return;

	const enum agent_state state = agent_state_get(notices->session);
	if (state != AGENT_FINISHED && state != AGENT_WAITING)
		return;
	notices->paid_until = MAX(notices->paid_until, now) + price;
	show(notices, state == AGENT_FINISHED ? "has finished a turn" : "has a question");
}

void desktop_notices_end(struct desktop_notices *notices, int status)
{
	auto_free char *what = status ? xformat("has ended with status %d", status) : xstrdup("has finished");

	show(notices, what);
}
