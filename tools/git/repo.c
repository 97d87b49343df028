#include "tools/git/repo.h"

#include <strings.h>
#include <sys/file.h>
#include <sys/statvfs.h>
#include <time.h>

#include "lib/base/error.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "tools/git/objects.h"
#include "tools/git/process.h"
#include "tools/git/tree.h"

/* A younger scratch folder may be one that its maker has not locked yet. */
#define SCRATCH_GRACE_SECONDS 60
#define SCRATCH_ROOM (1024ULL * 1024 * 1024)

const struct oid no_oid;

const char *oid_parse(const char *text, struct oid *ret)
{
	size_t length = strspn(text, "0123456789abcdef");

	if (length != SHA1_HEX_LENGTH && length != SHA256_HEX_LENGTH)
		return NULL;
	*ret = (struct oid){ 0 };
	if (strspn(text, "0") < length)
		memcpy(ret->hex, text, length);
	return text + length;
}

struct oid oid_of(const char *text)
{
	struct oid id = { 0 };

	oid_parse(text, &id);
	return id;
}

static void sweep_scratch(const char *folder)
{
	auto_strings struct strings names = { 0 };

	list_folder(AT_FDCWD, folder, &names);
	strings_foreach(name, &names) {
		auto_free char *path = path_join(folder, *name);
		auto_close int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
		struct stat st;

		if (fd >= 0 && fstat(fd, &st) == 0 && st.st_mtime < time(NULL) - SCRATCH_GRACE_SECONDS &&
		    flock(fd, LOCK_EX | LOCK_NB) == 0)
			remove_tree(AT_FDCWD, path);
	}
}

static uint64_t free_bytes(const char *folder)
{
	struct statvfs room;

	return statvfs(folder, &room) < 0 ? 0 : (uint64_t)room.f_bavail * room.f_frsize;
}

/* Makes a private folder, which a later call removes if this process is killed. The returned descriptor keeps
 * it locked until then. */
static int scratch_create(const struct project *project, char **ret_path)
{
	auto_free char *folder = path_join(project->state_dir, "scratch");
	auto_free char *path = path_join(folder, "XXXXXX");
	const char *temporary = getenv("TMPDIR") ?: "/tmp";
	uint64_t room = free_bytes(project->state_dir);

	sweep_scratch(folder);
	/* A session that has filled its disk can still be looked at and applied. */
	if ((room < SCRATCH_ROOM && *temporary == '/' && free_bytes(temporary) > 2 * room) ||
	    make_folders(AT_FDCWD, folder, 0700) < 0 || !mkdtemp(path)) {
		free(path);
		path = path_join(temporary, "cowl-XXXXXX");
		if (!mkdtemp(path))
			return fail_errno(last_error(), "cannot make a folder in '%s' or in '%s'", folder,
					  temporary);
	}

	int fd = lock_folder(AT_FDCWD, path, LOCK_SH);
	if (fd < 0)
		return fail_errno(fd, "cannot open '%s'", path);
	*ret_path = take(path);
	return fd;
}

/* Each setting is "KEY\nVALUE" or a bare "KEY", and ends with a NUL. */
static const char *next_setting(const struct repo *repo, const char *setting)
{
	const char *next = setting ? setting + strlen(setting) + 1 : repo->settings.data;

	return next && next < repo->settings.data + repo->settings.length ? next : NULL;
}

const char *repo_setting(const struct repo *repo, const char *key)
{
	const char *value = NULL;

	for (const char *setting = NULL; (setting = next_setting(repo, setting));) {
		const char *rest = after_prefix(setting, key);

		if (rest && *rest == '\n')
			value = rest + 1;
		else if (rest && !*rest)
			value = "true";
	}
	return value;
}

bool repo_flag(const struct repo *repo, const char *key, bool fallback)
{
	static const char *const denials[] = { "false", "no", "off", "0", "" };
	const char *value = repo_setting(repo, key);

	for (size_t i = 0; value && i < countof(denials); i++)
		if (strcasecmp(value, denials[i]) == 0)
			return false;
	return value ? true : fallback;
}

void repo_sections(const struct repo *repo, const char *prefix, const char *suffix, struct strings *out)
{
	for (const char *setting = NULL; (setting = next_setting(repo, setting));) {
		auto_free char *key = xstrndup(setting, strcspn(setting, "\n"));
		const char *name = after_prefix(key, prefix);

		if (name && has_suffix(name, suffix))
			strings_push(out, xstrndup(name, strlen(name) - strlen(suffix)));
	}
	strings_sort_unique(out);
}

void repo_filters(const struct repo *repo, struct strings *out)
{
	repo_sections(repo, "filter.", ".clean", out);
	repo_sections(repo, "filter.", ".process", out);
}

static int prepare_quarantine(const struct repo *repo)
{
	auto_free char *objects = path_join(repo->common_dir, "objects");
	auto_free char *line = strchr(objects, '\n') ? git_quote(objects) : xstrdup(objects);
	int r = make_folders(repo->scratch_fd, "objects/info", 0700);

	if (r == 0)
		r = make_folders(repo->scratch_fd, "objects/pack", 0700);
	if (r == 0)
		r = write_file(repo->scratch_fd, "objects/info/alternates", line, strlen(line), false);
	return r < 0 ? fail_errno(r, "cannot write in '%s'", repo->scratch) : 0;
}

static int read_settings(struct repo *repo)
{
	buf_resize(&repo->settings, 0);

	int r = git_run(repo, &(struct git_call){ WORDS("config", "--list", "-z", "--show-scope"),
						  .output = &repo->settings });
	if (r < 0)
		return r;

	/* Scopes and settings alternate. Those of the command line are cowl's own, and not the user's. */
	struct buf kept = { 0 };
	for (const char *scope = NULL, *setting = NULL;
	     (scope = next_setting(repo, setting)) && (setting = next_setting(repo, scope));)
		if (!streq(scope, "command") || !after_prefix(setting, "core."))
			buf_add(&kept, setting, strlen(setting) + 1);
	buf_free(&repo->settings);
	repo->settings = kept;
	repo_sections(repo, "hook.", ".event", &repo->hooks);

	const char *format = repo_setting(repo, "extensions.objectformat");
	repo->hex_length = format && streq(format, "sha256") ? SHA256_HEX_LENGTH : SHA1_HEX_LENGTH;
	return 0;
}

static int begin(const struct project *project, const char *root, struct repo **ret)
{
	auto_repo struct repo *repo = xalloc(sizeof(*repo));

	repo->root = xstrdup(root);
	repo->scratch_fd = scratch_create(project, &repo->scratch);
	int r = repo->scratch_fd < 0 ? repo->scratch_fd : git_find_program(project, &repo->program);
	if (r == 0)
		*ret = take(repo);
	return r;
}

bool repo_exists(const char *root)
{
	auto_project struct project found = { 0 };
	auto_free char *dot_git = path_join(root, ".git");
	struct stat st;

	return stat_without_links(dot_git, &st) == 0 && project_at(root, &found) == 0 && found.git_dir;
}

/* Naming a git directory turns off git's check of who owns it, and its settings can run programs. */
static int check_owner(const struct repo *repo)
{
	struct stat st;

	if (stat(repo->git_dir, &st) == 0 && st.st_uid == geteuid())
		return 0;
	return git_run(repo, &(struct git_call){ WORDS("rev-parse", "--git-dir"), .discover = true });
}

int repo_open(const struct project *project, const char *root, struct repo **ret)
{
	auto_project struct project found = { 0 };
	auto_repo struct repo *repo = NULL;
	int r = project_at(root, &found);

	if (r == 0 && !found.git_dir && is_bare_repository(root)) {
		found.git_dir = xstrdup(root);
		found.git_common_dir = xstrdup(root);
	}
	if (r == 0 && !found.git_dir)
		return fail(-ENOENT, "'%s' is not a git repository", root);
	if (r == 0)
		r = begin(project, root, &repo);
	if (r != 0)
		return r;
	repo->git_dir = take(found.git_dir);
	repo->common_dir = take(found.git_common_dir);
	r = check_owner(repo);
	if (r == 0)
		r = prepare_quarantine(repo) ?: read_settings(repo);
	if (r == 0)
		*ret = take(repo);
	return r;
}

int repo_create(const struct project *project, const char *root, size_t hex_length, struct repo **ret)
{
	const char *format =
		hex_length == SHA256_HEX_LENGTH ? "--object-format=sha256" : "--object-format=sha1";
	auto_repo struct repo *repo = NULL;
	int r = begin(project, root, &repo);
	if (r != 0)
		return r;

	repo->git_dir = path_join(repo->scratch, "made/.git");
	repo->common_dir = xstrdup(repo->git_dir);
	/* Making a repository runs the hooks of the user's own configuration. */
	r = read_settings(repo)
		    ?: git_run(repo, &(struct git_call){ WORDS("init", "-q", format, "made"),
							 .work_tree = repo->scratch, .discover = true });
	if (r == 0)
		r = prepare_quarantine(repo) ?: read_settings(repo);
	if (r == 0)
		*ret = take(repo);
	return r;
}

char *repo_submodule_root(const struct project *project, const char *git_dir)
{
	auto_free char *program = NULL;
	auto_free char *relative = NULL;

	if (git_find_program(project, &program) < 0)
		return NULL;
	const struct repo repo = { .root = (char *)git_dir, .program = program };
	const struct git_call call = { WORDS("config", "--file", "config", "core.worktree"),
				       .work_tree = git_dir, .discover = true };
	return git_run_line(&repo, &call, &relative) == 0 ? path_absolute(git_dir, relative) : NULL;
}

void repo_close(struct repo **variable)
{
	auto_free struct repo *repo = take(*variable);

	if (!repo)
		return;
	trees_forget(repo);
	objects_close(repo);
	git_server_stop(&repo->merge_rules);
	git_server_stop(&repo->generated_marks);
	strings_free(&repo->hooks);
	if (repo->scratch)
		remove_tree(AT_FDCWD, repo->scratch);
	free(repo->scratch);
	close_fd(&repo->scratch_fd);
	buf_free(&repo->settings);
	free(repo->root);
	free(repo->git_dir);
	free(repo->common_dir);
	free(repo->program);
	free(repo->author);
	free(repo->committer);
}
