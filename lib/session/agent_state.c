#include "lib/session/agent_state.h"

#include "lib/base/clock.h"
#include "lib/base/io.h"

static const char *const names[] = { "unknown", "working", "waiting", "ready", "finished" };

/* Each run makes its control socket anew, so an older file was left by an earlier run. */
static bool is_of_this_run(const struct session *session)
{
	struct stat state;
	struct stat socket;

	return fstatat(session->dir_fd, SESSION_AGENT_STATE, &state, 0) == 0 &&
	       fstatat(session->dir_fd, SESSION_CONTROL, &socket, 0) == 0 &&
	       time_to_ns(state.st_mtim) >= time_to_ns(socket.st_mtim);
}

static enum agent_state read_state(const struct session *session)
{
	auto_buf struct buf text = { 0 };

	if (!is_of_this_run(session) || read_file(session->dir_fd, SESSION_AGENT_STATE, 64, &text) < 0)
		return AGENT_UNKNOWN;
	for (enum agent_state state = 0; state < countof(names); state++)
		if (streq(buf_text(&text), names[state]))
			return state;
	return AGENT_UNKNOWN;
}

enum agent_state agent_state_get(const struct session *session)
{
	return session_is_running(session) ? read_state(session) : AGENT_UNKNOWN;
}

int agent_state_set(const struct session *session, enum agent_state state)
{
	if (read_state(session) == state)
		return 0;
	return write_file(session->dir_fd, SESSION_AGENT_STATE, names[state], strlen(names[state]), false);
}
