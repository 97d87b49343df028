#include "lib/session/project.h"

#include <ctype.h>
#include <inttypes.h>
#include <limits.h>
#include <pwd.h>
#include <sys/file.h>

#include "lib/base/error.h"
#include "lib/base/hash.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/git/committed.h"
#include "lib/session/moved.h"

static bool holds(const char *folder, const char *name)
{
	auto_free char *path = path_join(folder, name);
	struct stat st;

	return lstat(path, &st) == 0;
}

static char *find_git_dir(const char *work_tree)
{
	auto_free char *named = git_dir_of(work_tree);
	auto_free char *git_dir = named ? realpath(named, NULL) : NULL;

	if (!git_dir || !holds(git_dir, "HEAD"))
		return NULL;
	return holds(git_dir, "objects") || holds(git_dir, "commondir") ? take(git_dir) : NULL;
}

static int find_home(char **ret)
{
	const char *home = getenv("HOME");

	if (!home || *home != '/') {
		const struct passwd *user = getpwuid(getuid());

		if (!user || *user->pw_dir != '/')
			return fail(-ENOENT, "cannot find your home: HOME is not set to an absolute path");
		home = user->pw_dir;
	}
	*ret = resolve_links(home);
	return 0;
}

/* Readable for people, and unique by its hash. */
static char *state_folder_name(const char *root)
{
	char *name = xformat("%.40s-%016" PRIx64, path_name(root), hash_text(root));

	for (char *at = name; *at; at++)
		if (!isascii(*at) || (!isalnum((unsigned char)*at) && *at != '-'))
			*at = '_';
	return name;
}

int project_at(const char *root, struct project *ret)
{
	struct project project = { 0 };
	int r = find_home(&project.home);
	if (r < 0)
		return r;

	const char *xdg = getenv("XDG_STATE_HOME");
	auto_free char *state = xdg && *xdg == '/' ? path_absolute(xdg, "cowl")
						   : path_join(project.home, ".local/state/cowl");
	auto_free char *name = state_folder_name(root);

	project.root = xstrdup(root);
	project.cwd = xstrdup(root);
	project.state_root = resolve_links(state);
	project.state_dir = xformat("%s/projects/%s", project.state_root, name);
	project.git_dir = find_git_dir(root);
	if (project.git_dir) {
		auto_free char *common = git_common_dir_of(project.git_dir);

		project.git_common_dir = realpath(common, NULL) ?: xstrdup(project.git_dir);
	}
	*ret = project;
	return 0;
}

static char *find_work_tree(const char *start)
{
	for (char *folder = xstrdup(start);;) {
		auto_free char *git_dir = find_git_dir(folder);
		auto_free char *current = folder;

		if (git_dir)
			return take(current);
		if (streq(current, "/"))
			return NULL;
		folder = path_parent(current);
	}
}

static int locate(struct project *ret)
{
	auto_free char *cwd = getcwd(NULL, 0);
	if (!cwd)
		return fail_errno(last_error(), "cannot find the current folder");

	auto_free char *work_tree = find_work_tree(cwd);
	int r = project_at(work_tree ? work_tree : cwd, ret);
	if (r < 0)
		return r;
	free(ret->cwd);
	ret->cwd = take(cwd);
	return 0;
}

int project_find(struct project *ret)
{
	auto_free char *old_root = NULL;
	int r = locate(ret);

	return r < 0 ? r : project_follow_move(ret, &old_root);
}

int project_find_even_if_moved(struct project *ret)
{
	auto_free char *old_root = NULL;
	int r = locate(ret);

	if (r == 0)
		r = project_follow_move(ret, &old_root);
	if (!old_root)
		return r;
	error_clear();
	project_free(ret);
	return project_at(old_root, ret);
}

void project_free(struct project *project)
{
	free(project->root);
	free(project->home);
	free(project->cwd);
	free(project->git_dir);
	free(project->git_common_dir);
	free(project->state_root);
	free(project->state_dir);
	*project = (struct project){ 0 };
}

int project_list_all(const struct project *any, struct strings *out)
{
	auto_free char *folder = path_join(any->state_root, "projects");
	auto_strings struct strings names = { 0 };
	int r = list_folder(AT_FDCWD, folder, &names);

	if (r < 0 && r != -ENOENT)
		return fail_errno(r, "cannot list '%s'", folder);
	strings_foreach(name, &names) {
		auto_free char *path = xformat("%s/%s/root", folder, *name);
		auto_buf struct buf root = { 0 };

		if (read_file(AT_FDCWD, path, PATH_MAX, &root) == 0 && *buf_text(&root) == '/')
			strings_add(out, root.data);
	}
	strings_sort_unique(out);
	return 0;
}

static int prepare_state(const struct project *project)
{
	int r = make_folders(AT_FDCWD, project->state_dir, 0700);
	if (r < 0)
		return r;

	auto_close int fd = open(project->state_dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (fd < 0 || faccessat(fd, ".", W_OK, 0) < 0)
		return last_error();
	if (faccessat(fd, "root", F_OK, 0) < 0) {
		if (chmod(project->state_root, 0700) < 0)
			return last_error();
		r = write_file(fd, "root", project->root, strlen(project->root), false);
		project_note_identity(project);
	}
	return r < 0 ? r : take_fd(&fd);
}

int project_open_state(const struct project *project)
{
	int r = prepare_state(project);

	if (r < 0) {
		r = fail_errno(r, "cannot write to the state folder '%s'", project->state_root);
		hint("make it writable, or set XDG_STATE_HOME to a folder that is");
	}
	return r;
}

int project_lock(const struct project *project)
{
	auto_close int dir_fd = project_open_state(project);
	if (dir_fd < 0)
		return dir_fd;

	auto_close int fd = openat(dir_fd, "lock", O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	if (fd < 0 || TEMP_FAILURE_RETRY(flock(fd, LOCK_EX)) < 0)
		return fail_errno(last_error(), "cannot lock '%s'", project->state_dir);
	return take_fd(&fd);
}

/* A file system that ignores case would take any of these for .git. */
static bool has_git_part(const char *path)
{
	for (const char *at = path; (at = strcasestr(at, "/.git")); at++)
		if (at[5] == '/' || !at[5])
			return true;
	return false;
}

bool is_bare_repository(const char *folder)
{
	return holds(folder, "HEAD") && holds(folder, "objects") && holds(folder, "refs") &&
	       !has_git_part(folder);
}

/* The disk is asked only where @path goes on with a name that a git directory has. */
static size_t bare_repository_length(const char *path)
{
	static const char *const names[] = { "HEAD",        "FETCH_HEAD", "config",   "hooks",
					     "info",        "logs",       "lfs",      "objects",
					     "packed-refs", "refs",       "reftable", "shallow" };

	for (const char *at = path; (at = strchr(at + 1, '/'));)
		for (size_t i = 0; i < countof(names); i++) {
			auto_free char *folder =
				path_below(at + 1, names[i]) ? xstrndup(path, at - path) : NULL;

			if (folder && is_bare_repository(folder))
				return at - path;
		}
	return 0;
}

char *project_other_git_dir(const struct project *project, const char *path)
{
	const char *name = strstr(path, "/.git/") ?: has_suffix(path, "/.git") ? strrchr(path, '/') : NULL;

	if (path_below(path, project->root) ||
	    (project->git_dir && path_below(path, project->git_common_dir)))
		return NULL;

	const size_t length = name ? name - path + strlen("/.git") : bare_repository_length(path);
	return length ? xstrndup(path, length) : NULL;
}

enum area project_area(const struct project *project, const char *path)
{
	const char *in_project = path_below(path, project->root);
	const char *in_home = path_below(path, project->home);

	if (project->git_dir &&
	    (path_below(path, project->git_dir) || path_below(path, project->git_common_dir)))
		return AREA_GIT;
	if (in_project)
		return *in_project && has_git_part(in_project - 1) ? AREA_GIT : AREA_PROJECT;
	if (has_git_part(path) || bare_repository_length(path))
		return AREA_GIT;
	return in_home ? AREA_HOME : AREA_OTHER;
}

const char *area_name(enum area area)
{
	static const char *const names[] = { "project", "home", "git", "other" };

	return names[area];
}

static char *relative_to(const char *folder, const char *path)
{
	auto_free char *common = xstrdup(folder);
	struct buf out = { 0 };

	while (!path_below(path, common)) {
		auto_free char *child = common;

		common = path_parent(child);
		buf_puts(&out, "../");
	}

	const char *rest = path_below(path, common);
	/* It would pass for the home, an option or a pathspec's magic. */
	if (!out.length && (path_below(rest, "~") || *rest == '-' || *rest == ':' || !*rest))
		buf_puts(&out, "./");
	buf_puts(&out, rest);
	if (!*rest)
		buf_resize(&out, out.length - 1);
	return buf_take(&out);
}

char *project_show_path(const struct project *project, const char *path)
{
	const char *rest = path_below(path, project->root);

	if (rest && project->shows_from_cwd)
		return relative_to(project->cwd, path);
	/* A folder named ~ in the project must not pass for the home. */
	if (rest && path_below(rest, "~"))
		return path_join(".", rest);
	if (rest)
		return xstrdup(*rest ? rest : ".");
	rest = path_below(path, project->home);
	return rest ? path_join("~", rest) : xstrdup(path);
}

const char *project_untrusted_folder(const struct project *project)
{
	return path_below(project->home, project->root) ? NULL : project->root;
}

char *project_config_home(const struct project *project)
{
	const char *chosen = getenv("XDG_CONFIG_HOME");

	return chosen && *chosen == '/' ? xstrdup(chosen) : path_join(project->home, ".config");
}
