/* `cowl stop` asks the supervisor of a running session to end it, and waits for that. */
#include "launcher/session/supervisor.h"
#include "launcher/verbs/verbs.h"
#include "lib/base/error.h"

static void point_to_running(const struct project *project)
{
	auto_strings struct strings names = { 0 };

	session_list(project, &names);
	strings_foreach(name, &names) {
		auto_session struct session *session = NULL;

		if (session_open(project, *name, &session) == 0 && session_is_running(session))
			notice("'%s' is; 'cowl stop -s %s' ends it", *name, *name);
	}
}

static int stop(const struct args *args)
{
	auto_project struct project project = { 0 };
	auto_session struct session *session = NULL;
	auto_json json_t *ended = NULL;

	int r = project_find_even_if_moved(&project);
	if (r >= 0)
		r = session_open(&project, args_value(args, "session"), &session);
	if (r < 0)
		return r;

	auto_close int fd = supervisor_connect(session);
	if (fd == -ESRCH) {
		notice("the session '%s' is not running", session->name);
		point_to_running(&project);
		return EXIT_DONE;
	}
	r = fd < 0 ? fail_errno(fd, "cannot reach the session '%s'", session->name)
		   : supervisor_call(fd, "stop", -EBADF, &ended);
	/* It hangs up if it was ending anyway. */
	return r == -EPIPE ? EXIT_DONE : r;
}

const struct verb stop_verb = {
	.name = "stop",
	.summary = "End every process of a running session, and keep its changes",
	.run = stop,
};
