#include "launcher/session/find_session.h"

#include <poll.h>

#include "launcher/session/supervisor.h"
#include "lib/base/error.h"
#include "lib/base/process.h"
#include "lib/edit/inherit_caches.h"
#include "lib/policy/policy.h"
#include "lib/session/current.h"
#include "lib/session/moved.h"
#include "lib/store/applied.h"
#include "lib/store/db.h"
#include "lib/store/tie.h"
#include "lib/store/view.h"

/* Another run may be creating or ending the very session that was picked. */
#define MAX_ATTEMPTS 500
#define RETRY_MS 10

void found_session_close(struct found_session *found)
{
	close_fd(&found->client_lock_fd);
	close_fd(&found->leader_fd);
	close_fd(&found->supervisor_fd);
	json_decref(take(found->policy));
	json_decref(take(found->welcome));
	strings_free(&found->variables);
	free(take(found->branch));
	free(take(found->busy));
	session_close(&found->session);
	throwaway_end(&found->copy);
}

static int ask_to_join(struct found_session *found)
{
	int wire[2];
	int r = wire_pair(wire);
	if (r < 0)
		return fail_errno(r, "cannot reach the session");

	auto_close int other_end = wire[1];
	found->leader_fd = wire[0];
	/* It takes a millisecond, in which the jail is still being built. */
	strings_free(&found->variables);
	policy_environment(found->policy, &found->variables);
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
static int make_current(struct found_session *found)
{
	if (found->is_side_command || policy_flag(found->policy, "rm"))
		return 0;
	return session_make_current_unless_busy(found->session, &found->busy);
}

/* Replacing the file that names the current session waits for the disk, so it is done while the jail is
 * built, and taken back if that fails. */
static int become_current_and_join(struct found_session *found)
{
	auto_session struct session *previous = NULL;

	if (session_open(found->session->project, NULL, &previous) < 0)
		error_clear();

	found->client_lock_fd = session_add_client(found->session);
	project_note_identity(found->session->project);

	int r = make_current(found);
	if (r == 0)
		r = ask_to_join(found);
	if (r < 0 && previous)
		session_make_current(previous);
	return r;
}

/* Gives NULL for a session that has stored nothing, since opening its database would make one. */
static int open_store(struct session *session, struct store **ret)
{
	if (faccessat(session->dir_fd, STORE_DATABASE, F_OK, 0) < 0 && errno == ENOENT)
		return 0;
	return store_open(session, ret);
}

static int read_branch(struct session *session, char **ret)
{
	auto_store struct store *store = NULL;
	int r = open_store(session, &store);

	return r < 0 || !store ? r : store_tied_branch(store, ret);
}

/* Has cowl-review, which needs the session's lock, do @verb. Returns its exit status or -errno. */
static int hand_over(struct session *session, const char *verb, const char *option)
{
	session_unlock(session);

	int status = process_run((const char *[]){ "cowl-review", verb, "-s", session->name, option, NULL });
	return status < 0 ? status : session_lock(session) ?: status;
}

static int tie_to_branch(struct found_session *found, const char *branch)
{
	auto_free char *option = xformat("--branch=%s", branch);
	int r = hand_over(found->session, "tie", option);

	found->branch = xstrdup(branch);
	return r > 0 ? fail(-ECANCELED, "cannot start a session on the branch '%s'", branch) : r;
}

static int needs_sync(struct found_session *found)
{
	auto_store struct store *store = NULL;
	int r = open_store(found->session, &store);

	return r < 0 || !store ? r : store_tied_branch(store, &found->branch) ?: store_host_moved(store);
}

static int sync_with_host(struct found_session *found)
{
	int r = needs_sync(found);

	if (r > 0)
		r = hand_over(found->session, "sync", "-q");
	if (r == EXIT_DECISION) {
		notice("the run goes on without a sync");
		return 0;
	}
	if (r > 0)
		r = fail(-ECANCELED, "cannot continue the session '%s' on what the host has now",
			 found->session->name);
	if (r < 0 && r != -EBUSY)
		hint("'cowl run --new' starts a fresh session, and leaves this one as it is");
	return r;
}

static int start(struct found_session *found, json_t *policy)
{
	found->policy = json_incref(policy);

	int r = found->kind == FOUND_NEW ? 0 : policy_continue(policy, found->session->dir_fd);
	if (r == 0 && found->is_side_command)
		r = policy_inherit(policy, found->session->dir_fd);
	if (name_is_throwaway(found->session->name))
		policy_make_throwaway(policy);
	if (r == 0)
		r = policy_save(policy, found->session->dir_fd);
	if (r < 0)
		return r;
	if (found->kind == FOUND_NEW)
		inherit_caches(found->session, policy);
	else
		session_drop_former_names(found->session->project);
	if (found->kind == FOUND_NEW && policy_text(policy, "branch") &&
	    (r = tie_to_branch(found, policy_text(policy, "branch"))) < 0)
		return r;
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
	free(take(found->branch));
	error_clear();

	/* With several agents at work, the user knows each by its branch. */
	const char *branch = policy_text(policy, "branch");
	int r = session_create(project,
			       name
				       ?: branch && session_name_is_free(project, branch) ? branch
											  : NULL,
			       &found->session);
	if (r < 0)
		return r;

	found->kind = FOUND_NEW;
	r = start(found, policy);
	if (r < 0 && r != -EPIPE)
		remove_keeping_failure(found->session);
	return r;
}

static int join_running(struct found_session *found, const json_t *policy)
{
	found->kind = FOUND_JOINED;
	found->supervisor_fd = supervisor_connect(found->session);
	if (found->supervisor_fd < 0)
		return fail(-EAGAIN, "the session '%s' is in use, and cannot be joined",
			    found->session->name);

	found->client_lock_fd = session_add_client(found->session);

	int r = policy_load(found->session->dir_fd, &found->policy);
	if (r == 0)
		r = policy_join(found->policy, policy);
	if (r == 0)
		r = ask_to_join(found);
	if (r == 0 && policy_restore_values(found->policy, json_object_get(found->welcome, "env"))) {
		strings_free(&found->variables);
		policy_environment(found->policy, &found->variables);
	}
	return r == -EPIPE ? fail(-EAGAIN, "the session '%s' is stopping", found->session->name) : r;
}

/* Opens the session @name, or with NULL the current one, if it is tied to @branch. Else gives -EUSAGE. */
static int open_if_tied(const struct project *project, const char *name, const char *branch,
			struct session **ret)
{
	auto_session struct session *session = NULL;
	auto_free char *tied = NULL;
	int r = session_open(project, name, &session) ?: read_branch(session, &tied);

	if (r == 0 && !streq(tied ?: "", branch)) {
		r = fail(-EUSAGE, "the session '%s' is not on the branch '%s'", name ?: "", branch);
		hint("a session is tied to a branch only from its start; 'cowl apply --branch NAME' puts its "
		     "work on one");
	}
	if (r == 0)
		*ret = take(session);
	return r;
}

/* With no @name, it takes any session on @branch, the current one first; -ENOENT if there is none. */
static int open_tied(const struct project *project, const char *name, const char *branch,
		     struct session **ret)
{
	auto_strings struct strings names = { 0 };
	int r = open_if_tied(project, name, branch, ret);

	if (r == 0 || name)
		return r;
	session_list(project, &names);
	for (size_t i = 0; r < 0 && i < names.count; i++)
		r = open_if_tied(project, names.items[i], branch, ret);
	error_clear();
	return r < 0 ? -ENOENT : 0;
}

static int try_to_enter(const struct project *project, const char *name, bool joins_current, json_t *policy,
			struct found_session *found)
{
	if (policy_flag(policy, "new") || policy_flag(policy, "rm"))
		return start_new(project, name, policy, found);

	const char *branch = policy_text(policy, "branch");
	int r = branch ? open_tied(project, name, branch, &found->session)
		       : session_open(project, name, &found->session);
	if (r == 0)
		r = session_lock(found->session);
	if (r == 0 && !name && session_is_finished(found->session))
		return start_new(project, NULL, policy, found);
	if (r == 0)
		r = sync_with_host(found);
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

static void mention_busy(const struct found_session *found, bool asked_for_own)
{
	if (asked_for_own)
		notice("'%s' is running and stays the current session; '-s %s' picks this one", found->busy,
		       found->session->name);
	else
		notice("'%s' is running and stays the current session; to join it instead: cowl exec -s %s "
		       "-- "
		       "COMMAND",
		       found->busy, found->busy);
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
	if (r == 0 && out->kind == FOUND_JOINED)
		r = make_current(out);
	if (r == 0 && out->busy && !policy_flag(policy, "quiet"))
		mention_busy(out, name || policy_text(policy, "branch") || policy_flag(policy, "new"));
	return r;
}

static int join_or_continue(const struct project *project, const char *name, bool syncs, json_t *policy,
			    struct found_session *found)
{
	int r = session_open(project, name, &found->session) ?: session_lock(found->session);

	if (r == 0 && syncs)
		r = sync_with_host(found);
	if (r == -EBUSY) {
		error_clear();
		return join_running(found, policy);
	}
	found->kind = FOUND_CONTINUED;
	return r < 0 ? r : start(found, policy);
}

int enter_session(const struct project *project, const char *name, bool syncs, json_t *policy,
		  struct found_session *out)
{
	int r = join_or_continue(project, name, syncs, policy, out);

	for (int attempt = 1; r == -EAGAIN && !out->copy.session && attempt < MAX_ATTEMPTS; attempt++) {
		found_session_close(out);
		poll(NULL, 0, RETRY_MS);
		r = join_or_continue(project, name, syncs, policy, out);
	}
	return r;
}
