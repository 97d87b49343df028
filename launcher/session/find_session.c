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

void entry_close(struct entry *entry)
{
	close_fd(&entry->keeper_fd);
	close_fd(&entry->supervisor_fd);
	json_decref(take(entry->policy));
	json_decref(take(entry->welcome));
	session_close(&entry->session);
}

static int ask_to_join(struct entry *entry)
{
	int wire[2];
	int r = wire_pair(wire);
	if (r < 0)
		return fail_errno(r, "cannot reach the session");

	auto_close int other_end = wire[1];
	entry->keeper_fd = wire[0];
	return supervisor_call(entry->supervisor_fd, "join", other_end, &entry->welcome);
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
static int make_current(const struct entry *entry)
{
	return policy_flag(entry->policy, "rm") ? 0 : session_make_current(entry->session);
}

/* Replacing the file that names the current session waits for the disk, so it is done while the jail is
 * built, and taken back if that fails. */
static int become_current_and_join(struct entry *entry)
{
	auto_session struct session *previous = NULL;

	if (session_open(entry->session->project, NULL, &previous) < 0)
		error_clear();

	int r = make_current(entry);
	if (r == 0)
		r = ask_to_join(entry);
	if (r < 0 && previous)
		session_make_current(previous);
	return r;
}

static int start(struct entry *entry, json_t *policy)
{
	entry->policy = json_incref(policy);

	int r = entry->kind == ENTRY_NEW ? 0 : policy_continue(policy, entry->session->dir_fd);
	if (r == 0)
		r = policy_save(policy, entry->session->dir_fd);
	if (r < 0)
		return r;
	if (entry->kind == ENTRY_NEW)
		inherit_caches(entry->session, policy);
	entry->supervisor_fd = supervisor_start(entry->session, policy, &entry->supervisor);
	return entry->supervisor_fd < 0 ? entry->supervisor_fd : become_current_and_join(entry);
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

static int start_new(const struct project *project, const char *name, json_t *policy, struct entry *entry)
{
	session_close(&entry->session);
	error_clear();
	int r = session_create(project, name, &entry->session);
	if (r < 0)
		return r;

	entry->kind = ENTRY_NEW;
	r = start(entry, policy);
	if (r < 0 && r != -EPIPE)
		remove_keeping_failure(entry->session);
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
		if (r == EXIT_DONE)
			return session_lock(session);
		if (r > 0)
			r = fail(-ECANCELED, "cannot continue the session '%s' on what the host has now",
				 session->name);
	}
	if (r < 0)
		hint("'cowl run --new' starts a fresh session, and leaves this one as it is");
	return r;
}

static int join_running(struct entry *entry, const json_t *policy)
{
	entry->kind = ENTRY_JOINED;
	entry->supervisor_fd = supervisor_connect(entry->session);
	if (entry->supervisor_fd < 0)
		return fail(-EAGAIN, "the session '%s' is in use, and cannot be joined",
			    entry->session->name);

	int r = policy_load(entry->session->dir_fd, &entry->policy);
	if (r == 0)
		r = policy_join(entry->policy, policy);
	if (r == 0)
		r = ask_to_join(entry);
	return r == -EPIPE ? fail(-EAGAIN, "the session '%s' is stopping", entry->session->name) : r;
}

static int try_to_enter(const struct project *project, const char *name, bool joins_current, json_t *policy,
			struct entry *entry)
{
	if (policy_flag(policy, "new") || policy_flag(policy, "rm"))
		return start_new(project, name, policy, entry);

	int r = session_open(project, name, &entry->session);
	if (r == 0)
		r = session_lock(entry->session);
	if (r == 0 && !name && session_is_applied(entry->session))
		return start_new(project, NULL, policy, entry);
	if (r == 0)
		r = sync_with_host(entry->session);
	if (r == -EBUSY && (name || joins_current)) {
		error_clear();
		return join_running(entry, policy);
	}
	if (r == -EBUSY || (r == -ENOENT && (!entry->session || entry->session->lock_fd < 0)) ||
	    r == -ENOTDIR) {
		r = start_new(project, name, policy, entry);
		return r == -EEXIST ? -EAGAIN : r;
	}
	entry->kind = ENTRY_CONTINUED;
	return r < 0 ? r : start(entry, policy);
}

int entry_open(const struct project *project, const char *name, bool joins_current, json_t *policy,
	       struct entry *out)
{
	int r = try_to_enter(project, name, joins_current, policy, out);

	for (int attempt = 1; r == -EAGAIN && attempt < MAX_ATTEMPTS; attempt++) {
		entry_close(out);
		poll(NULL, 0, RETRY_MS);
		r = try_to_enter(project, name, joins_current, policy, out);
	}
	return r == 0 && out->kind == ENTRY_JOINED ? make_current(out) : r;
}
