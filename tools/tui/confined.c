#include "tools/tui/confined.h"

#include <pthread.h>
#include <sys/stat.h>

#include "lib/base/datafile.h"
#include "lib/base/error.h"
#include "lib/base/path.h"
#include "lib/confine/confine.h"
#include "lib/policy/glob.h"
#include "lib/policy/includes.h"
#include "lib/policy/places.h"
#include "tools/tui/worker.h"

static void allow(struct highlighter_rights *rights, const struct workspace *workspace, const char *path)
{
	auto_free char *real = realpath(path, NULL);
	struct stat st;

	if (real && stat(real, &st) == 0 && !path_below(workspace->project.home, real) &&
	    !(S_ISREG(st.st_mode) && paths_withhold(workspace->paths, real)))
		strings_push(&rights->readable, take(real));
}

/* delta has its theme in git's settings, often in a file that those include. */
static void allow_git_settings(struct highlighter_rights *rights, const struct workspace *workspace,
			       const char *path)
{
	auto_strings struct strings keywords = { 0 };
	auto_includes struct includes includes = { &keywords, .scope.home = workspace->project.home };

	strings_add(&keywords, "path");
	includes_read(&includes, path);
	strings_add(&includes.files, path);
	strings_foreach(file, &includes.files)
		allow(rights, workspace, *file);
}

/* Adds the @usual places in the home, and where a variable such as XDG_CONFIG_HOME has moved them. */
static void find_places(const struct workspace *workspace, const char *const *usual, struct strings *out)
{
	auto_places struct places places = { 0 };
	auto_strings struct strings patterns = { 0 };
	auto_free char *home = glob_quote(workspace->project.home);

	for (int r = places_init(&places, &workspace->project); r == 0 && *usual; usual++) {
		auto_free char *pattern = path_join(home, *usual);

		places_of(&places, pattern, &patterns);
	}
	strings_foreach(pattern, &patterns)
		strings_push(out, pattern_literal_part(*pattern, NULL));
}

void rights_init(struct highlighter_rights *rights, const struct workspace *workspace)
{
	auto_strings struct strings paths = { 0 };
	auto_strings struct strings of_git = { 0 };

	(void)datafile_lines("system-folders", &paths);
	strings_add(&paths, "/dev/urandom");
	find_places(workspace, (const char *[]){ ".cache/bat", ".config/bat", ".tool-versions", NULL },
		    &paths);
	find_places(workspace, (const char *[]){ ".gitconfig", ".config/git/config", NULL }, &of_git);
	for (char **variable = environ; *variable; variable++) {
		auto_free char *name = xstrndup(*variable, strcspn(*variable, "="));
		const char *value = getenv(name) ?: "";
		auto_buf struct buf unused = { 0 };

		if (after_prefix(name, "BAT_") && *value == '/')
			strings_add(&paths, value);
		if (!variable_is_secret(name, value) &&
		    !scrub_tokens("", SCRUB_ALL, &(struct buf){ (char *)value, strlen(value) }, &unused))
			strings_add(&rights->environment, *variable);
	}
	strings_foreach(path, &paths)
		allow(rights, workspace, *path + (**path == '+'));
	strings_foreach(path, &of_git)
		allow_git_settings(rights, workspace, *path);
	error_clear();
}

void rights_add_program(struct highlighter_rights *rights, const struct workspace *workspace,
			const char *word)
{
	static const char *const beside[] = { "lib", "../lib", "../libexec", "../pyvenv.cfg" };
	const char *in_home = path_below(word, "~") ?: path_below(word, "$HOME") ?: path_below(word, "${HOME}");
	auto_free char *path = in_home        ? path_join(workspace->project.home, in_home)
			       : *word == '/' ? xstrdup(word)
					      : spawn_find(word, workspace->project.root);
	auto_free char *real = path ? realpath(path, NULL) : NULL;
	struct stat st;

	if (!real || stat(real, &st) < 0 || !S_ISREG(st.st_mode))
		return;
	allow(rights, workspace, real);

	auto_free char *folder = path_parent(real);
	for (size_t i = 0; i < (streq(path_name(folder), "bin") ? countof(beside) : 1); i++) {
		auto_free char *part = path_join(folder, beside[i]);

		allow(rights, workspace, part);
	}
}

void rights_free(struct highlighter_rights *rights)
{
	strings_free(&rights->readable);
	strings_free(&rights->environment);
}

struct confined_start {
	const struct strings *readable;
	const struct spawn *spawn;
	pid_t pid;
};

static void *confine_and_start(void *context)
{
	struct confined_start *start = context;
	const struct strings writable = { (char *[]){ "/dev/null", NULL }, 1 };

	start->pid =
		confine(&(struct confinement){ CALLS_READER, start->readable, &writable, .scoped = true })
			?: spawn_start(start->spawn);
	error_clear();
	return NULL;
}

/* A thread gives up its rights, which the program inherits, and ends. */
pid_t spawn_confined(const struct highlighter_rights *rights, struct spawn spawn)
{
	struct confined_start start = { &rights->readable, &spawn };
	struct screen_worker worker = { 0 };

	spawn.environment = rights->environment.items ?: (char *[]){ NULL };
	worker_start(&worker, confine_and_start, NULL, &start);
	pthread_join(worker.thread, NULL);
	return start.pid;
}
