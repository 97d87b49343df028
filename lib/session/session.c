#include "lib/session/session.h"

#include <inttypes.h>
#include <poll.h>
#include <sys/file.h>

#include "lib/base/clock.h"
#include "lib/base/error.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/session/current.h"
#include "lib/session/daemon.h"
#include "lib/session/made_up_name.h"
#include "lib/session/throwaway.h"

/* The file on which every `cowl run` and `cowl shell` of a running session holds a lock. */
#define CLIENTS_FILE "clients"
/* Longer than the supervisor gives a daemon to end. */
#define ENDING_LIMIT_NS (70 * NS_PER_SECOND)
#define NAME_LIMIT 64
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"

static int check_name(const char *name)
{
	if (*name && *name != '.' && *name != '-' && strlen(name) <= NAME_LIMIT &&
	    !name[strspn(name, NAME_CHARACTERS)])
		return 0;

	int r = fail(-EUSAGE, "'%s' cannot be a session's name", name);
	hint("use up to %d letters, digits, '.', '_' and '-', starting with a letter or digit", NAME_LIMIT);
	return r;
}

static bool has_lost_its_clients(const struct session *session)
{
	auto_close int fd = openat(session->dir_fd, CLIENTS_FILE, O_RDONLY | O_CLOEXEC);
	struct flock lock = { .l_type = F_WRLCK };

	return fd >= 0 && fcntl(fd, F_GETLK, &lock) == 0 && lock.l_type == F_UNLCK;
}

static bool has_client(const struct session *session)
{
	return faccessat(session->dir_fd, CLIENTS_FILE, F_OK, 0) == 0 && !has_lost_its_clients(session);
}

bool session_follow_folder(struct session *session)
{
	auto_free char *link = xformat("/proc/self/fd/%d", session->dir_fd);
	auto_free char *real = realpath(link, NULL);
	struct stat opened;
	struct stat named;

	if (!real)
		return false;

	auto_free char *path = xformat("%s/sessions/%s", session->project->state_dir, path_name(real));
	if (fstat(session->dir_fd, &opened) < 0 || lstat(path, &named) < 0 || opened.st_ino != named.st_ino)
		return false;
	if (!streq(path, session->path)) {
		free(session->name);
		free(session->path);
		session->name = xstrdup(path_name(path));
		session->path = take(path);
	}
	return true;
}

/* Whether @name is the link that a rename has left. One that no run needs any more is removed. */
static bool is_former_name(const struct project *project, const char *name)
{
	auto_free char *path = xformat("%s/sessions/%s", project->state_dir, name);
	struct stat st;

	if (lstat(path, &st) < 0 || !S_ISLNK(st.st_mode))
		return false;

	auto_close int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	const struct session target = { project, .dir_fd = fd };
	if (fd < 0 || !(session_is_running(&target) || has_client(&target)))
		unlink(path);
	return true;
}

static int open_named(const struct project *project, const char *name, struct session **ret)
{
	auto_free char *path = xformat("%s/sessions/%s", project->state_dir, name);
	const bool was_renamed = is_former_name(project, name);
	int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fd < 0)
		return fail_errno(last_error(), "cannot open the session '%s'", name);
	*ret = xalloc(sizeof(**ret));
	**ret = (struct session){ project, xstrdup(name), take(path), fd, -EBADF };
	if (was_renamed)
		session_follow_folder(*ret);
	return 0;
}

static DIR *open_sessions(const struct project *project)
{
	auto_free char *path = path_join(project->state_dir, "sessions");

	return opendir(path);
}

/* Every run that starts a session asks, so this does not list them all. */
static bool has_sessions(const struct project *project)
{
	auto_closedir DIR *folder = open_sessions(project);

	for (const struct dirent *entry; folder && (entry = readdir(folder));)
		if (name_is_valid(entry->d_name) && !name_is_throwaway(entry->d_name))
			return true;
	return false;
}

static int describe_missing(const struct project *project, const char *name)
{
	int r = name ? fail(-ENOENT, "this project has no session named '%s'", name)
		     : fail(-ENOENT, "this project has no current session");
	if (has_sessions(project))
		hint("'cowl list' shows its sessions, and '-s NAME' picks one");
	else
		hint("'cowl run COMMAND' starts one");
	return r;
}

int session_open(const struct project *project, const char *name, struct session **ret)
{
	auto_free char *chosen = name ? xstrdup(name) : current_name(project);
	int r = !chosen ? -ENOENT : name_is_throwaway(chosen) ? 0 : check_name(chosen);

	if (r == 0)
		r = open_named(project, chosen, ret);
	return r == -ENOENT || (r == -EUSAGE && !name) ? describe_missing(project, name) : r;
}

static int make_session_folder(const struct project *project, const char *name)
{
	auto_free char *path = xformat("%s/sessions/%s", project->state_dir, name);
	const bool was_renamed = is_former_name(project, name);
	int r = or_errno(mkdir(path, 0700));

	if (r == -EEXIST && was_renamed)
		return fail(r, "the name '%s' is taken until the run that began under it has ended", name);
	if (r == -EEXIST)
		return fail(r, "this project already has a session named '%s'", name);
	return r < 0 ? fail_errno(r, "cannot create a session in '%s'", project->state_dir) : 0;
}

static int create_named(const struct project *project, int state_fd, const char *name, struct session **ret)
{
	auto_session struct session *session = NULL;

	int r = make_folders(state_fd, "sessions", 0700);
	if (r < 0)
		return fail_errno(r, "cannot create a session in '%s'", project->state_dir);

	r = make_session_folder(project, name);
	if (r == 0)
		r = open_named(project, name, &session);
	if (r == 0)
		r = session_lock(session);
	if (r == 0)
		*ret = take(session);
	return r;
}

int session_create(const struct project *project, const char *name, struct session **ret)
{
	int r = name ? check_name(name) : 0;
	if (r < 0)
		return r;

	auto_close int state_fd = project_open_state(project);
	if (state_fd < 0)
		return state_fd;
	throwaways_sweep(project);
	for (unsigned attempt = 0;; attempt++) {
		auto_free char *candidate = name ? xstrdup(name) : made_up_name(attempt);

		r = create_named(project, state_fd, candidate, ret);
		if (name || r != -EEXIST)
			return r;
		error_clear();
	}
}

void session_close(struct session **session)
{
	if (!*session)
		return;
	close_fd(&(*session)->lock_fd);
	close_fd(&(*session)->dir_fd);
	free((*session)->name);
	free((*session)->path);
	free(take(*session));
}

static int list_sorted(const struct project *project, const char *folder, struct strings *out)
{
	auto_free char *path = path_join(project->state_dir, folder);
	int r = list_folder(AT_FDCWD, path, out);

	strings_sort_unique(out);
	return r < 0 && r != -ENOENT ? fail_errno(r, "cannot list '%s'", path) : 0;
}

int session_list(const struct project *project, struct strings *out)
{
	auto_strings struct strings names = { 0 };
	int r = list_sorted(project, "sessions", &names);

	strings_foreach(name, &names)
		if (name_is_throwaway(*name))
			throwaways_sweep(project);
		else if (!is_former_name(project, *name))
			strings_add(out, *name);
	return r;
}

void session_drop_former_names(const struct project *project)
{
	auto_closedir DIR *folder = open_sessions(project);

	for (const struct dirent *entry; folder && (entry = readdir(folder));)
		if (entry->d_type != DT_DIR)
			is_former_name(project, entry->d_name);
}

bool session_name_is_free(const struct project *project, const char *name)
{
	auto_free char *path = xformat("%s/sessions/%s", project->state_dir, name);
	const bool is_free = check_name(name) == 0 && access(path, F_OK) < 0;

	error_clear();
	return is_free;
}

/* Makes an empty folder at @path, in whose place the session's can then be moved. */
static int claim_name(const struct session *session, const char *name, const char *path)
{
	auto_session struct session *holder = NULL;

	/* It may take back a former name of its own. */
	if (open_named(session->project, name, &holder) == 0 && streq(holder->name, session->name))
		unlink(path);
	error_clear();
	return make_session_folder(session->project, name);
}

int session_rename(struct session *session, const char *name)
{
	int r = check_name(name) ?: session_lock(session);
	if (r < 0 && r != -EBUSY)
		return r;
	if (streq(name, session->name))
		return 0;

	auto_free char *old_name = xstrdup(session->name);
	auto_free char *path = xformat("%s/sessions/%s", session->project->state_dir, name);
	const bool in_use = r == -EBUSY || has_client(session);
	r = claim_name(session, name, path);
	if (r < 0)
		return r;
	if (rename(session->path, path) < 0) {
		r = fail_errno(last_error(), "cannot rename the session '%s'", old_name);
		rmdir(path);
		return r;
	}
	if (in_use && symlink(name, session->path) < 0) {
		r = fail_errno(last_error(), "cannot rename the session '%s' while it runs", old_name);
		(void)rename(path, session->path);
		return r;
	}
	session_follow_folder(session);
	return current_replace(session->project, old_name, name);
}

int session_list_discarded(const struct project *project, struct strings *out)
{
	return list_sorted(project, "discarded", out);
}

bool session_is_running(const struct session *session)
{
	auto_close int fd = daemon_connect(session);

	return fd >= 0 || fd == -EAGAIN;
}

/* A record lock, since that is not passed on by fork(), and goes at the very moment its holder is killed. */
int session_add_client(const struct session *session)
{
	auto_close int fd = openat(session->dir_fd, CLIENTS_FILE, O_RDONLY | O_CREAT | O_CLOEXEC, 0600);

	if (fd >= 0 && fcntl(fd, F_SETLK, &(struct flock){ .l_type = F_RDLCK }) == 0)
		return take_fd(&fd);
	unlinkat(session->dir_fd, CLIENTS_FILE, 0);
	return -EBADF;
}

bool session_is_busy(const struct session *session)
{
	auto_close int fd = openat(session->dir_fd, "lock", O_RDONLY | O_CLOEXEC);

	/* A run is still a client while it asks its last question, but has given up the lock by then. */
	return fd >= 0 && has_client(session) && flock(fd, LOCK_SH | LOCK_NB) < 0;
}

int session_lock(struct session *session)
{
	if (session->lock_fd >= 0)
		return 0;

	auto_close int fd = openat(session->dir_fd, "lock", O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	if (fd < 0)
		return fail_errno(last_error(), "cannot lock the session '%s'", session->name);
	/* No blocking wait: the holder may be a run that is about to start, and would last for hours. */
	for (const int64_t began = clock_ns(CLOCK_MONOTONIC); flock(fd, LOCK_EX | LOCK_NB) < 0;) {
		if (errno != EWOULDBLOCK)
			return fail_errno(last_error(), "cannot lock the session '%s'", session->name);
		/* A run that has no client any more is ending, as after a kill. */
		if ((!has_lost_its_clients(session) || clock_ns(CLOCK_MONOTONIC) - began > ENDING_LIMIT_NS) &&
		    session_is_running(session)) {
			int r = fail(-EBUSY, "the session '%s' is running", session->name);

			hint("'cowl stop -s %s' ends it", session->name);
			return r;
		}
		poll(NULL, 0, 5);
	}
	if (!session_follow_folder(session))
		return fail(-ENOENT, "the session '%s' has just been discarded", session->name);
	session->lock_fd = take_fd(&fd);
	return 0;
}

void session_unlock(struct session *session)
{
	close_fd(&session->lock_fd);
}

bool session_was_applied(const struct session *session)
{
	return faccessat(session->dir_fd, "applied", F_OK, 0) == 0;
}

int session_set_applied(const struct session *session, bool applied)
{
	int r = applied ? write_file(session->dir_fd, "applied", "", 0, false)
			: or_errno(unlinkat(session->dir_fd, "applied", 0));

	return r < 0 && r != -ENOENT ? fail_errno(r, "cannot mark the session '%s'", session->name) : 0;
}

int session_discard(struct session *session, int64_t time)
{
	const struct project *project = session->project;
	int r = session_lock(session);
	if (r < 0)
		return r;

	auto_free char *folder = path_join(project->state_dir, "discarded");
	auto_free char *tag = xformat("%019" PRId64 "-%s", time, session->name);
	auto_free char *path = path_join(folder, tag);

	/* On a full disk these make room for the new name. */
	unlinkat(session->dir_fd, SESSION_RESERVE, 0);
	unlinkat(session->dir_fd, SESSION_STATS, 0);
	r = make_folders(AT_FDCWD, folder, 0700);
	if (r == 0)
		r = or_errno(rename(session->path, path));
	if (r < 0)
		return fail_errno(r, "cannot discard the session '%s'", session->name);
	current_replace(project, session->name, NULL);
	free(session->path);
	session->path = take(path);

	return 0;
}

int session_restore(const struct project *project, const char *tag, struct session **ret)
{
	auto_free char *from = xformat("%s/discarded/%s", project->state_dir, tag);
	const char *dash = strchr(tag, '-');

	for (unsigned attempt = 1; dash; attempt++) {
		auto_free char *name =
			attempt == 1 ? xstrdup(dash + 1) : xformat("%.50s-%u", dash + 1, attempt);
		auto_free char *to = xformat("%s/sessions/%s", project->state_dir, name);

		if (is_former_name(project, name) && access(to, F_OK) == 0)
			continue;
		/* A session's folder is never empty, so this cannot replace one. */
		if (rename(from, to) == 0)
			return open_named(project, name, ret);
		if (errno != EEXIST && errno != ENOTEMPTY)
			return fail_errno(last_error(), "cannot bring back the session '%s'", dash + 1);
	}
	return fail(-EINVAL, "'%s' is not a discarded session", tag);
}

int session_purge(const struct project *project, const char *tag)
{
	auto_free char *path = xformat("%s/discarded/%s", project->state_dir, tag);
	int r = name_is_valid(tag) ? remove_tree(AT_FDCWD, path) : -EINVAL;

	return r < 0 ? fail_errno(r, "cannot delete '%s'", path) : 0;
}

int session_destroy(struct session *session)
{
	/* So long ago that what a kill leaves is never brought back, and goes with the next gc. */
	int r = session_discard(session, getpid());

	return r < 0 ? r : session_purge(session->project, path_name(session->path));
}
