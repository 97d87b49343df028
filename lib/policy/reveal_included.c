/* Shows the files that start-up files, settings, hooks and the run's command include. add_visible() calls it
 * at the start of a run. */
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/policy/includes.h"
#include "lib/policy/reveal.h"

#define MAX_SMALL_FILE_BYTES 65536

struct include_search {
	struct revealer *revealer;
	struct includes includes;
	/* Apply holds back a change to a program, but not to what that sources. */
	bool only_first_file;
};

/* What a session can write without a hold must not choose what the next one sees. An installer's scripts stay
 * within their own folder, and are long. */
static bool may_read_included(const char *path, void *context)
{
	const struct include_search *search = context;
	const struct project *project = search->revealer->project;
	const char *untrusted = project_untrusted_folder(project);

	if (!search->includes.depth && project->git_common_dir && path_below(path, project->git_common_dir))
		return true;
	if (search->includes.depth && search->only_first_file)
		return false;
	if (search->includes.depth && place_of(search->revealer, path) == PLACE_PROGRAMS &&
	    !strstr(path, "/bin/"))
		return false;

	auto_free char *real = reveal_links_to(search->revealer, path);
	if (!real || (untrusted && path_below(real, untrusted)))
		return false;
	if (!search->includes.depth)
		reveal_exactly(search->revealer, real);
	return true;
}

/* A repository can come with its configuration from a stranger, so it brings in only what is made for git. */
static bool is_made_for_git(const char *path, bool is_folder)
{
	const char *name = path_name(path);
	auto_buf struct buf text = { 0 };

	if (is_folder)
		return strcasestr(name, "hooks");
	return strcasestr(name, "gitconfig") || strcasestr(name, "ignore") ||
	       strcasestr(name, "gitattributes") || strcasestr(name, "gitmessage") ||
	       (read_file(AT_FDCWD, path, MAX_SMALL_FILE_BYTES, &text) == 0 &&
		strstr(buf_text(&text), "[user]") && strstr(buf_text(&text), "email"));
}

static bool is_shell_script(const char *path)
{
	auto_close int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	char head[64] = { 0 };

	return fd >= 0 && pread_all(fd, head, sizeof(head) - 1, 0) > 0 && after_prefix(head, "#!") &&
	       memmem(head, strcspn(head, "\n"), "sh", strlen("sh"));
}

void reveal_sourced_by(struct revealer *revealer, const char *program)
{
	auto_strings struct strings keywords = { 0 };
	struct include_search search = { revealer,
					 { &keywords, may_read_included, &search,
					   .scope.home = revealer->project->home },
					 true };

	strings_split(&keywords, "source .", " ");
	if (access(program, X_OK) == 0 && is_shell_script(program))
		includes_read(&search.includes, program);
	strings_foreach(file, &search.includes.files)
		free(reveal(revealer, *file));
	includes_free(&search.includes);
}

static void reveal_hooks(struct revealer *revealer, const char *folder)
{
	const struct home_listing *listing = listing_of(&revealer->builder->listings, folder, false);

	reveal_linked_programs(revealer, folder);
	strings_foreach(name, &listing->names) {
		auto_free char *hook = path_join(folder, *name);

		reveal_sourced_by(revealer, hook);
	}
}

/* A shell in the jail reads its start-up files, which cowl's own caller may not have. */
static void reveal_search_paths(struct revealer *revealer, const struct script_scope *scope)
{
	static const char *const variables[] = { "$PATH", "$path", "$fpath" };
	auto_strings struct strings values = { 0 };
	auto_strings struct strings folders = { 0 };

	for (size_t i = 0; i < countof(variables); i++)
		script_expand(scope, variables[i], &values);
	strings_foreach(value, &values)
		strings_split(&folders, *value, ":");
	strings_foreach(pattern, &folders) {
		const char *rest;
		auto_free char *literal = pattern_literal_part(*pattern, &rest);
		auto_free char *folder = path_absolute("/", literal);

		if (*literal == '/' && !*rest && path_below(folder, revealer->project->home))
			reveal_path_folder(revealer, folder);
	}
}

static void reveal_included(struct revealer *revealer, const struct strings *keywords,
			    const struct strings *files, bool only_for_git)
{
	struct include_search search = {
		revealer, { keywords, may_read_included, &search, { revealer->project->home } }
	};

	strings_foreach(file, files)
		includes_read(&search.includes, *file);
	strings_foreach(file, &search.includes.files)
		if (!only_for_git || is_made_for_git(*file, false))
			free(reveal(revealer, *file));
	strings_foreach(folder, &search.includes.folders) {
		auto_free char *real =
			!only_for_git || is_made_for_git(*folder, true) ? reveal(revealer, *folder) : NULL;

		if (real && !only_for_git && strcasestr(path_name(real), "hooks"))
			reveal_hooks(revealer, real);
	}
	if (files->count && strings_has(keywords, "."))
		reveal_search_paths(revealer, &search.includes.scope);
	includes_free(&search.includes);
}

void reveal_group(struct revealer *revealer, const struct includer_group *group)
{
	struct builder *builder = revealer->builder;
	auto_strings struct strings in_home = { 0 };
	auto_strings struct strings in_git_dir = { 0 };

	strings_foreach(file, &group->files)
		if (**file == '$' || home_list_find(revealer->list, *file))
			needed_find_files(&builder->places, &builder->listings, *file,
					  **file == '$' ? &in_git_dir : &in_home);
	reveal_included(revealer, &group->keywords, &in_home, false);
	reveal_included(revealer, &group->keywords, &in_git_dir, true);
}
