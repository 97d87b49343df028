#include "lib/session/moved.h"

#include <limits.h>
#include <sys/file.h>
#include <sys/sysmacros.h>

#include "lib/base/clock.h"
#include "lib/base/error.h"
#include "lib/base/glob_quote.h"
#include "lib/base/io.h"
#include "lib/base/json.h"
#include "lib/base/path.h"
#include "lib/base/process.h"
#include "lib/session/session.h"

/* In the state folder: {"inode", "born", "device"} of the root, and {"witness": NAME, "written": TIME} of a
 * sample file in it. Where "born" is not known, "seen" is a time by which the folder existed. */
#define IDENTITY_FILE "identity"
#define IDENTITY_LIMIT 8192
/* git writes it once, when it makes the repository. */
#define GIT_SAMPLE ".git/description"
#define SAMPLES_TRIED 50

struct folder_identity {
	int64_t inode;
	/* 0 on a file system that does not tell. */
	int64_t born;
	int64_t device;
};

static struct folder_identity identify(const char *folder)
{
	struct statx st;

	if (statx(AT_FDCWD, folder, AT_SYMLINK_NOFOLLOW, STATX_INO | STATX_BTIME, &st) < 0)
		return (struct folder_identity){ 0 };
	return (struct folder_identity){ (int64_t)st.stx_ino,
					 st.stx_mask & STATX_BTIME
						 ? st.stx_btime.tv_sec * NS_PER_SECOND + st.stx_btime.tv_nsec
						 : 0,
					 (int64_t)makedev(st.stx_dev_major, st.stx_dev_minor) };
}

/* 0 for a whole second, as an archive gives it to every copy of a file. */
static int64_t time_written(const char *root, const char *name)
{
	auto_free char *path = path_join(root, name);
	struct stat st;

	return lstat(path, &st) == 0 && S_ISREG(st.st_mode) && st.st_mtim.tv_nsec ? time_to_ns(st.st_mtim)
										  : 0;
}

static json_t *load_identity(const char *state_dir)
{
	auto_free char *path = path_join(state_dir, IDENTITY_FILE);

	return read_json(AT_FDCWD, path, IDENTITY_LIMIT);
}

static bool has_sample_file(const json_t *identity, const char *root)
{
	auto_free char *name = json_exact_value(json_object_get(identity, "witness"));

	return name && time_written(root, name) == json_get_integer(identity, "written");
}

/* The file that is least likely to be written again. */
static char *choose_sample_file(const char *root)
{
	auto_strings struct strings names = { 0 };
	const char *oldest = NULL;
	int64_t oldest_time = INT64_MAX;

	if (time_written(root, GIT_SAMPLE))
		return xstrdup(GIT_SAMPLE);
	list_folder(AT_FDCWD, root, &names);
	for (size_t i = 0; i < names.count && i < SAMPLES_TRIED; i++) {
		const int64_t time = time_written(root, names.items[i]);

		if (time && time < oldest_time) {
			oldest = names.items[i];
			oldest_time = time;
		}
	}
	return xstrdup_or_null(oldest);
}

static void save_identity(const struct project *project, const json_t *identity)
{
	auto_free char *path = path_join(project->state_dir, IDENTITY_FILE);

	(void)write_json(AT_FDCWD, path, identity, false);
}

void project_note_identity(const struct project *project)
{
	const struct folder_identity now = identify(project->root);
	auto_json json_t *known = load_identity(project->state_dir);
	auto_free char *sample = has_sample_file(known, project->root)
					 ? json_exact_value(json_object_get(known, "witness"))
					 : choose_sample_file(project->root);
	auto_json json_t *identity =
		json_pack("{sI sI sI so* sI}", "inode", (json_int_t)now.inode, "born", (json_int_t)now.born,
			  "device", (json_int_t)now.device, "witness", sample ? json_exact(sample) : NULL,
			  "written", (json_int_t)(sample ? time_written(project->root, sample) : 0));

	if (!json_equal(known, identity))
		save_identity(project, identity);
}

void project_note_past_identity(const struct project *project, const struct host_id *seen)
{
	auto_json json_t *identity = json_pack("{sI sI sI}", "inode", (json_int_t)seen->ino, "device",
					       (json_int_t)seen->dev, "seen", (json_int_t)seen->ctime);

	save_identity(project, identity);
}

/* Inode numbers are used again, so one alone proves nothing. */
static bool is_same_folder(const json_t *identity, const char *root, const struct folder_identity *now)
{
	if (!now->inode || now->inode != json_get_integer(identity, "inode"))
		return false;
	if (!now->born)
		return has_sample_file(identity, root);
	return now->born == json_get_integer(identity, "born") ||
	       (now->born <= json_get_integer(identity, "seen") &&
		now->device == json_get_integer(identity, "device"));
}

/* Whether @project is the folder that @identity was taken of, at @old_root. A move to another disk is a copy
 * that keeps the files' times. On the same disk, that is only a copy. */
static bool has_moved_here(const json_t *identity, const char *old_root, const struct project *project,
			   const struct folder_identity *here)
{
	const bool is_same = is_same_folder(identity, project->root, here);

	if (!is_same && (here->device == json_get_integer(identity, "device") ||
			 !has_sample_file(identity, project->root)))
		return false;

	/* A bind mount shows one folder in two places. */
	const struct folder_identity there = identify(old_root);
	return is_same ? !is_same_folder(identity, old_root, &there) : !there.inode;
}

/* For a project that was moved before this release had seen it. */
static json_t *recover_identity(const char *state_dir, const char *root)
{
	if (identify(root).inode)
		return NULL;
	process_run((const char *[]){ "cowl-review", "identify", root, NULL });
	error_clear();
	return load_identity(state_dir);
}

static char *find_old_root(const struct project *project, const struct folder_identity *here)
{
	auto_strings struct strings root_files = { 0 };

	glob_below(project->state_root, "/projects/*/root", &root_files);
	strings_foreach(root_file, &root_files) {
		auto_free char *state_dir = path_parent(*root_file);
		auto_buf struct buf root = { 0 };
		if (streq(state_dir, project->state_dir) ||
		    read_file(AT_FDCWD, *root_file, PATH_MAX, &root) < 0 || *buf_text(&root) != '/')
			continue;

		auto_json json_t *identity =
			load_identity(state_dir) ?: recover_identity(state_dir, root.data);
		if (identity && has_moved_here(identity, root.data, project, here))
			return buf_take(&root);
	}
	return NULL;
}

/* The two roots, each as a path and as a glob. */
struct root_change {
	const char *from[2];
	const char *to[2];
};

static bool holds_globs(const char *key)
{
	return streq(key, "patterns") || streq(key, "also") || streq(key, "lists");
}

/* Returns a copy of @value in which every path below the old root lies below the new one. */
static json_t *with_new_root(json_t *value, const struct root_change *change, bool is_glob)
{
	auto_free char *text = json_is_string(value) || json_is_integer(json_array_get(value, 0))
				       ? json_exact_value(value)
				       : NULL;
	const char *rest = text ? path_below(text, change->from[is_glob]) : NULL;
	auto_free char *path = rest ? path_join(change->to[is_glob], rest) : NULL;
	json_t *copy = path ? json_exact(path) : json_copy(value);
	const char *key;
	json_t *item;
	size_t i;

	if (rest)
		return copy;
	json_array_foreach(value, i, item)
		json_array_set_new(copy, i, with_new_root(item, change, is_glob));
	json_object_foreach(value, key, item)
		json_object_set_new(copy, key,
				    streq(key, "home") && !json_is_array(item)
					    ? json_incref(item)
					    : with_new_root(item, change, is_glob || holds_globs(key)));
	return copy;
}

/* What is missing or damaged is left to those who read it. */
static int rewrite(const char *path, const struct root_change *change)
{
	auto_buf struct buf text = { 0 };
	int r = read_file(AT_FDCWD, path, SIZE_MAX - 1, &text);
	auto_json json_t *old = r < 0 ? NULL : json_loads(buf_text(&text), 0, NULL);

	if (old) {
		auto_json json_t *new = with_new_root(old, change, false);

		r = write_json(AT_FDCWD, path, new, true);
	}
	return r < 0 && r != -ENOENT && r != -ENOTDIR ? fail_errno(r, "cannot rewrite '%s'", path) : 0;
}

/* A store holds no path of the project, but rules and undo records do. */
static int rewrite_all(const struct project *old, const char *new_root)
{
	auto_free char *old_glob = glob_quote(old->root);
	auto_free char *new_glob = glob_quote(new_root);
	const struct root_change change = { { old->root, old_glob }, { new_root, new_glob } };
	auto_strings struct strings files = { 0 };
	int r = 0;

	glob_below(old->state_dir,
		   "/{saved.json,applying,{sessions,discarded}/*/" SESSION_POLICY ",undo/*/record}", &files);
	strings_foreach(file, &files)
		r = r ?: rewrite(*file, &change);
	return r;
}

static int refuse_if_running(const struct project *old)
{
	auto_strings struct strings names = { 0 };

	session_list(old, &names);
	strings_foreach(name, &names) {
		auto_session struct session *session = NULL;

		if (session_open(old, *name, &session) < 0 || session_lock(session) != -EBUSY)
			continue;

		int r = fail(-EBUSY, "this project was moved from '%s' while its session '%s' is running",
			     old->root, *name);
		hint("end that run, as with 'cowl stop -s %s'; the sessions then follow the project", *name);
		return r;
	}
	error_clear();
	return 0;
}

static bool has_sessions(const struct project *project)
{
	auto_strings struct strings names = { 0 };

	return session_list(project, &names) < 0 || names.count;
}

/* What an earlier project left at this path holds no session, but perhaps files for `undo` or `restore`. */
static int set_aside(const struct project *project)
{
	auto_free char *place = xformat("%s/replaced-%s-%lld", project->state_root,
					path_name(project->state_dir), (long long)clock_ns(CLOCK_REALTIME));

	return rename(project->state_dir, place) < 0 && errno != ENOENT ? last_error() : 0;
}

/* The folder is renamed last, so whatever a kill leaves is found and finished the next time. */
static int take_over(const struct project *old, const struct project *project)
{
	auto_free char *root_file = path_join(project->state_dir, "root");
	int r = refuse_if_running(old) ?: rewrite_all(old, project->root);
	if (r < 0)
		return r;

	r = set_aside(project) ?: or_errno(rename(old->state_dir, project->state_dir));
	if (r == 0)
		r = write_file(AT_FDCWD, root_file, project->root, strlen(project->root), true);
	if (r < 0)
		return fail_errno(r, "cannot move the sessions of '%s' here", old->root);
	project_note_identity(project);
	notice("the project was moved from '%s' to '%s', and its sessions have followed it", old->root,
	       project->root);
	return 0;
}

static int move_sessions(const char *old_root, const struct project *project, char **ret_old_root)
{
	auto_project struct project old = { 0 };
	int r = project_at(old_root, &old);
	if (r < 0)
		return r;

	/* Another command may have been first. */
	auto_close int lock = lock_folder(AT_FDCWD, old.state_dir, LOCK_EX);
	if (lock < 0 || access(old.state_dir, F_OK) < 0)
		return 0;
	r = take_over(&old, project);
	if (r == -EBUSY)
		*ret_old_root = xstrdup(old_root);
	return r;
}

/* Another folder has the path by now, as after `mv app app.old; git clone URL app`. If the one that @identity
 * was taken of lies beside it, the sessions go there. */
static int leave_to_renamed(const struct project *project, const json_t *identity, char **ret_old_root)
{
	auto_free char *parent = path_parent(project->root);
	auto_strings struct strings names = { 0 };

	list_folder(AT_FDCWD, parent, &names);
	strings_foreach(name, &names) {
		auto_free char *root = path_join(parent, *name);
		auto_project struct project renamed = { 0 };
		const struct folder_identity there = identify(root);

		if (is_same_folder(identity, root, &there) && project_at(root, &renamed) == 0 &&
		    !has_sessions(&renamed))
			return move_sessions(project->root, &renamed, ret_old_root);
	}
	return 0;
}

int project_follow_move(const struct project *project, char **ret_old_root)
{
	const struct folder_identity here = identify(project->root);
	auto_json json_t *own = load_identity(project->state_dir);

	if (is_same_folder(own, project->root, &here))
		return 0;

	int r = own && has_sessions(project) ? leave_to_renamed(project, own, ret_old_root) : 0;
	if (r < 0)
		return r;
	if (has_sessions(project)) {
		/* An earlier release recorded none. */
		if (!own)
			project_note_identity(project);
		return 0;
	}

	auto_free char *old_root = find_old_root(project, &here);
	return old_root ? move_sessions(old_root, project, ret_old_root) : 0;
}
