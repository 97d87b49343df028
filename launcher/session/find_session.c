#include "launcher/session/find_session.h"

#include <poll.h>

#include "launcher/session/supervisor.h"
#include "lib/base/error.h"
#include "lib/base/process.h"
#include "lib/edit/inherit_caches.h"
#include "lib/policy/policy.h"
#include "lib/store/db.h"
#include "lib/store/view.h"

/* Another run may be creating or ending the very session that was picked. */
#define MAX_ATTEMPTS 500
#define RETRY_MS 10

void found_session_close(struct found_session *found)
{
	close_fd(&found->attendance_fd);
	close_fd(&found->leader_fd);
	close_fd(&found->supervisor_fd);
	json_decref(take(found->policy));
	json_decref(take(found->welcome));
	session_close(&found->session);
}

static int ask_to_join(struct found_session *found)
{
	int wire[2];
	int r = wire_pair(wire);
	if (r < 0)
		return fail_errno(r, "cannot reach the session");

	auto_close int other_end = wire[1];
	found->leader_fd = wire[0];
	found->attendance_fd = session_attend(found->session);
	return supervisor_call(found->supervisor_fd, "join", other_end, &found->welcome);
}

/* Without them the run is only slower, so a failure is none. */
static void inherit_caches(struct session *session, const json_t *policy)
{
	auto_strings struct strings caches = { 0 };

	policy_download_caches(policy, &caches);
	if (caches.count && session_inherit_caches(session, &caches) < 0)
		error_clear();
}

/* A session that is about to vanish must not displace the one with the user's work. */
static int make_current(const struct found_session *found)
{
	return policy_flag(found->policy, "rm") ? 0 : session_make_current(found->session);
}

/* Replacing the file that names the current session waits for the disk, so it is done while the jail is
 * built, and taken back if that fails. */
static int become_current_and_join(struct found_session *found)
{
	auto_session struct session *previous = NULL;

	if (session_open(found->session->project, NULL, &previous) < 0)
		error_clear();

	int r = make_current(found);
	if (r == 0)
		r = ask_to_join(found);
	if (r < 0 && previous)
		session_make_current(previous);
	return r;
}

static int start(struct found_session *found, json_t *policy)
{
	found->policy = json_incref(policy);

	int r = found->kind == FOUND_NEW ? 0 : policy_continue(policy, found->session->dir_fd);
	if (r == 0)
		r = policy_save(policy, found->session->dir_fd);
	if (r < 0)
		return r;
	if (found->kind == FOUND_NEW)
		inherit_caches(found->session, policy);
	found->supervisor_fd = supervisor_start(found->session, policy, &found->supervisor);
	return found->supervisor_fd < 0 ? found->supervisor_fd : become_current_and_join(found);
}

static void remove_keeping_failure(struct session *session)
{
	auto_strings struct strings advice = { 0 };
	auto_free char *message = xstrdup(error_message(-EIO));

	strings_split(&advice, error_hints(), "\n");
	session_destroy(session);
	error_describe(0, "%s", message);
	strings_foreach(line, &advice)
		hint("%s", *line);
}

static int start_new(const struct project *project, const char *name, json_t *policy,
		     struct found_session *found)
{
	session_close(&found->session);
	error_clear();
	int r = session_create(project, name, &found->session);
	if (r < 0)
		return r;

	found->kind = FOUND_NEW;
	r = start(found, policy);
	if (r < 0 && r != -EPIPE)
		remove_keeping_failure(found->session);
	return r;
}

static int host_has_moved(struct session *session)
{
	auto_store struct store *store = NULL;

	/* A session that has stored nothing has no database, and opening would make one. */
	if (faccessat(session->dir_fd, STORE_DATABASE, F_OK, 0) < 0 && errno == ENOENT)
		return 0;

	int r = store_open(session, &store);

	return r < 0 ? r : store_host_moved(store);
}

static int sync_with_host(struct session *session)
{
	int r = host_has_moved(session);

	if (r > 0) {
		session_unlock(session);
		r = process_run((const char *[]){ "cowl-review", "sync", "-s", session->name, "-q", NULL });
		if (r == EXIT_DECISION)
			notice("the run goes on without a sync");
		if (r == EXIT_DONE || r == EXIT_DECISION)
			return session_lock(session);
		if (r > 0)
			r = fail(-ECANCELED, "cannot continue the session '%s' on what the host has now",
				 session->name);
	}
	if (r < 0)
		hint("'cowl run --new' starts a fresh session, and leaves this one as it is");
	return r;
}

static int join_running(struct found_session *found, const json_t *policy)
{
	found->kind = FOUND_JOINED;
	found->supervisor_fd = supervisor_connect(found->session);
	if (found->supervisor_fd < 0)
		return fail(-EAGAIN, "the session '%s' is in use, and cannot be joined",
			    found->session->name);

	int r = policy_load(found->session->dir_fd, &found->policy);
	if (r == 0)
		r = policy_join(found->policy, policy);
	if (r == 0)
		r = ask_to_join(found);
	return r == -EPIPE ? fail(-EAGAIN, "the session '%s' is stopping", found->session->name) : r;
}

static int try_to_enter(const struct project *project, const char *name, bool joins_current, json_t *policy,
			struct found_session *found)
{
	if (policy_flag(policy, "new") || policy_flag(policy, "rm"))
		return start_new(project, name, policy, found);

	int r = session_open(project, name, &found->session);
	if (r == 0)
		r = session_lock(found->session);
	if (r == 0 && !name && session_is_applied(found->session))
		return start_new(project, NULL, policy, found);
	if (r == 0)
		r = sync_with_host(found->session);
	if (r == -EBUSY && (name || joins_current)) {
		error_clear();
		return join_running(found, policy);
	}
	if (r == -EBUSY || (r == -ENOENT && (!found->session || found->session->lock_fd < 0)) ||
	    r == -ENOTDIR) {
		r = start_new(project, name, policy, found);
		return r == -EEXIST ? -EAGAIN : r;
	}
	found->kind = FOUND_CONTINUED;
	return r < 0 ? r : start(found, policy);
}

int find_session(const struct project *project, const char *name, bool joins_current, json_t *policy,
		 struct found_session *out)
{
	int r = try_to_enter(project, name, joins_current, policy, out);

	for (int attempt = 1; r == -EAGAIN && attempt < MAX_ATTEMPTS; attempt++) {
		found_session_close(out);
		poll(NULL, 0, RETRY_MS);
		r = try_to_enter(project, name, joins_current, policy, out);
	}
	return r == 0 && out->kind == FOUND_JOINED ? make_current(out) : r;
}
