#include "lib/session/current.h"

#include <limits.h>
#include <sys/file.h>

#include "lib/base/error.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/base/suggestions.h"

/* In the project's state folder: the session's name, and an empty file that says the user picked it. */
#define CURRENT_FILE "current"
#define CHOSEN_FILE "chosen"

char *current_name(const struct project *project)
{
	auto_free char *path = path_join(project->state_dir, CURRENT_FILE);
	auto_buf struct buf name = { 0 };

	return read_file(AT_FDCWD, path, NAME_MAX, &name) == 0 && name.length ? buf_take(&name) : NULL;
}

static bool is_current(const struct project *project, const char *name)
{
	auto_free char *current = current_name(project);

	return current && streq(current, name);
}

bool session_is_current(const struct session *session)
{
	return is_current(session->project, session->name);
}

char *session_picker(const struct session *session)
{
	return session_is_current(session) ? xstrdup("") : xformat(" -s %s", session->name);
}

void session_pick_in_suggestions(const struct session *session)
{
	/* In the jail no other session can be meant, and -s is refused. */
	if (!getenv("COWL_FOR_AGENT") && !session_is_current(session))
		suggestions_pick(session->name);
}

/* With @text NULL, removes the file. */
static int put(const struct project *project, const char *name, const char *text)
{
	auto_free char *path = path_join(project->state_dir, name);
	int r = text ? write_file(AT_FDCWD, path, text, strlen(text), false) : or_errno(unlink(path));

	return r < 0 && (text || r != -ENOENT) ? fail_errno(r, "cannot write '%s'", path) : 0;
}

int session_make_current(const struct session *session)
{
	if (session_is_current(session))
		return 0;
	return put(session->project, CHOSEN_FILE, NULL) ?: put(session->project, CURRENT_FILE, session->name);
}

int session_make_current_unless_busy(const struct session *session, char **ret_busy)
{
	if (session_is_current(session))
		return 0;

	/* Of two runs that start at the same moment, the second must see the first. */
	auto_close int lock = lock_folder(AT_FDCWD, session->project->state_dir, LOCK_EX);
	auto_session struct session *current = NULL;
	if (lock < 0)
		return fail_errno(lock, "cannot lock '%s'", session->project->state_dir);
	if (session_open(session->project, NULL, &current) < 0)
		error_clear();
	if (!current || !session_is_busy(current))
		return session_make_current(session);
	*ret_busy = xstrdup(current->name);
	return 0;
}

int session_arrive(const struct session *session)
{
	auto_free char *busy = NULL;
	int r = session_make_current_unless_busy(session, &busy);

	if (busy)
		notice("'%s' is running and stays the current session; '-s %s' picks this one", busy,
		       session->name);
	session_pick_in_suggestions(session);
	return r;
}

int session_choose(const struct session *session)
{
	return session_make_current(session) ?: put(session->project, CHOSEN_FILE, "");
}

bool session_is_chosen(const struct session *session)
{
	auto_free char *path = path_join(session->project->state_dir, CHOSEN_FILE);

	return access(path, F_OK) == 0 && session_is_current(session);
}

int current_replace(const struct project *project, const char *name, const char *new_name)
{
	return is_current(project, name) ? put(project, CURRENT_FILE, new_name) : 0;
}
