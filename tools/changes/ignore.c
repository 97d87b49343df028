#include "tools/changes/ignore.h"

#include <ctype.h>

#include "lib/base/error.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/policy/glob.h"

#define IGNORE_FILE_LIMIT (8UL * 1024 * 1024)

struct ignore_level {
	char *folder;
	/* NULL if the folder has no rules. An id is twice the rule's rank, plus 1 if it excludes. */
	struct globset *rules;
	size_t rule_count;
	bool ignored;
	bool in_repository;
	/* The top of a work tree, where the rules from above end. */
	bool is_top;
	/* The repository has core.ignoreCase, and the rules are in lower case. */
	bool ignores_case;
};

struct last_match {
	size_t length;
	size_t id;
};

static void trim_line(char *line)
{
	size_t length = strlen(line);

	length -= length && line[length - 1] == '\r';
	while (length && line[length - 1] == ' ' && (length < 2 || line[length - 2] != '\\'))
		length--;
	line[length] = '\0';
}

static char *lower_case(char *text)
{
	for (char *at = text; *at; at++)
		*at = isascii(*at) ? (char)tolower(*at) : *at;
	return text;
}

static void add_rules(struct ignore_level *level, struct buf *text, bool may_include)
{
	char *rest = text->data;

	if (rest && after_prefix(rest, "\xef\xbb\xbf"))
		rest += 3;
	for (char *line; (line = strsep(&rest, "\n"));) {
		bool excludes = *line != '!';

		trim_line(line);
		if (*line == '#' || !(excludes || may_include) || !line[strspn(line, "!/")])
			continue;

		auto_free char *pattern = glob_in_folder(level->folder, line + !excludes);
		if (!level->rules)
			level->rules = globset_new();
		globset_add(level->rules, level->ignores_case ? lower_case(pattern) : pattern,
			    2 * ++level->rule_count + excludes, 0);
	}
}

/* The session's version of the list can ignore more, which git in the jail would not commit, but never less.
 */
static void add_list(const struct ignores *ignores, struct ignore_level *level, const char *folder,
		     const char *name)
{
	auto_free char *path = path_absolute(folder, name);
	auto_buf struct buf text = { 0 };
	auto_buf struct buf own = { 0 };
	const struct record *file = NULL;

	read_file(AT_FDCWD, path, IGNORE_FILE_LIMIT, &text);
	if (view_stat(ignores->view, path, &file) == 0 && file->id && S_ISREG(file->mode))
		record_read(ignores->workspace->store, file, IGNORE_FILE_LIMIT, &own);

	/* The user's lines are not read twice, since that would undo their exceptions. */
	auto_free char *added = xstrdup(after_prefix(buf_text(&own), buf_text(&text)) ?: buf_text(&own));
	add_rules(level, &text, true);
	add_rules(level, &(struct buf){ added, strlen(added) }, false);
	error_clear();
}

static void add_lists(const struct ignores *ignores, struct ignore_level *level)
{
	const struct project *project = &ignores->workspace->project;
	const struct repo *repo = git_summary_repo(ignores->git_summary, level->folder)
					  ?: git_summary_repo(ignores->git_summary, project->root);
	const char *chosen = repo ? repo_setting(repo, "core.excludesfile") : NULL;
	auto_free char *config = project_config_home(project);
	bool is_root = streq(level->folder, project->root);

	level->ignores_case = repo && repo_flag(repo, "core.ignorecase", false);
	if (chosen && path_below(chosen, "~"))
		add_list(ignores, level, project->home, path_below(chosen, "~"));
	else if (chosen)
		add_list(ignores, level, level->folder, chosen);
	else
		add_list(ignores, level, config, "git/ignore");

	if (is_root && project->git_common_dir)
		add_list(ignores, level, project->git_common_dir, "info/exclude");
	else
		add_list(ignores, level, level->folder, ".git/info/exclude");
}

/* Only NULL or something that exists. */
static const struct record *look_up(struct view *view, const char *folder, const char *name)
{
	auto_free char *path = path_join(folder, name);
	const struct record *record;

	if (view_stat(view, path, &record) >= 0)
		return record->mode ? record : NULL;
	error_clear();
	return NULL;
}

/* A folder that the session deleted took its rules along, but they still describe what was in it. */
static const struct record *find_ignore_file(struct view *view, const char *folder)
{
	const struct record *record = look_up(view, folder, ".gitignore");
	if (record || look_up(view, folder, ""))
		return record;

	auto_free char *path = path_join(folder, ".gitignore");
	return view_base(view, path);
}

static void read_level(const struct ignores *ignores, struct ignore_level *level)
{
	const struct project *project = &ignores->workspace->project;
	auto_buf struct buf text = { 0 };

	level->is_top = (project->git_dir && streq(level->folder, project->root)) ||
			look_up(ignores->view, level->folder, ".git");
	level->in_repository |= level->is_top;
	if (level->is_top)
		add_lists(ignores, level);

	const struct record *file =
		level->in_repository ? find_ignore_file(ignores->view, level->folder) : NULL;
	if (!file || !S_ISREG(file->mode))
		return;
	if (record_read(ignores->workspace->store, file, IGNORE_FILE_LIMIT, &text) >= 0)
		add_rules(level, &text, true);
	else
		error_clear();
}

static void keep_last(size_t id, size_t length, void *context)
{
	struct last_match *match = context;

	if (length == match->length && id > match->id)
		match->id = id;
}

/* For an entry of the deepest level's folder. */
static bool rules_exclude(const struct ignores *ignores, const char *path, bool is_folder)
{
	if (ignores->depth && ignores->levels[ignores->depth - 1].ignored)
		return true;
	for (size_t i = ignores->depth; i--;) {
		auto_free char *lower = ignores->levels[i].ignores_case ? lower_case(xstrdup(path)) : NULL;
		struct last_match match = { strlen(path) };

		if (ignores->levels[i].rules)
			globset_match(ignores->levels[i].rules, lower ?: path, is_folder, keep_last, &match);
		if (match.id || ignores->levels[i].is_top)
			return match.id % 2;
	}
	return false;
}

static bool is_outside(const struct ignores *ignores)
{
	return ignores->depth && !streq(ignores->levels[0].folder, ignores->workspace->project.root);
}

static void enter_folder(struct ignores *ignores, const char *path, size_t length)
{
	struct ignore_level level = { xstrndup(path, length) };

	/* A repository outside the project stands for itself, whatever one around it ignores. */
	level.ignored = rules_exclude(ignores, level.folder, true) &&
			!(is_outside(ignores) && look_up(ignores->view, level.folder, ".git"));
	level.in_repository = ignores->depth && ignores->levels[ignores->depth - 1].in_repository;
	level.ignores_case = ignores->depth && ignores->levels[ignores->depth - 1].ignores_case;
	if (!level.ignored)
		read_level(ignores, &level);
	if (ignores->depth == ignores->room)
		*array_push(ignores->levels, ignores->room) = level;
	ignores->levels[ignores->depth++] = level;
}

static void leave_folder(struct ignores *ignores)
{
	struct ignore_level *level = &ignores->levels[--ignores->depth];

	free(level->folder);
	globset_free(&level->rules);
}

static void go_to_parent_of(struct ignores *ignores, const char *path, const char *root)
{
	const char *rest;

	while (ignores->depth && !streq(ignores->levels[0].folder, root))
		leave_folder(ignores);
	if (!ignores->depth)
		enter_folder(ignores, root, strlen(root));
	while (!(rest = path_below(path, ignores->levels[ignores->depth - 1].folder)) || !*rest)
		leave_folder(ignores);
	for (; (is_outside(ignores) || !ignores->levels[ignores->depth - 1].ignored) &&
	       (rest = strchr(rest, '/'));
	     rest++)
		enter_folder(ignores, path, rest - path);
}

/* The outermost repository that holds @path and is, or lies in, an ignored folder; or NULL. */
static char *find_ignored_clone(const struct ignores *ignores, const char *path)
{
	const struct ignore_level *deepest = &ignores->levels[ignores->depth - 1];

	for (const char *end = path + strlen(deepest->folder); deepest->ignored && end;
	     end = strchr(end + 1, '/')) {
		auto_free char *folder = xstrndup(path, end - path);

		if (look_up(ignores->view, folder, ".git") || repo_exists(folder))
			return take(folder);
	}
	return NULL;
}

int ignores_check(struct ignores *ignores, const char *path, bool is_folder, bool is_new)
{
	const char *rest = path_below(path, ignores->workspace->project.root);

	if (!rest || !*rest)
		return 0;
	go_to_parent_of(ignores, path, ignores->workspace->project.root);
	if (!rules_exclude(ignores, path, is_folder))
		return 0;

	int tracked = is_folder ? 0 : git_summary_tracks(ignores->git_summary, path, is_new);
	auto_free char *clone = tracked > 0 ? find_ignored_clone(ignores, path) : NULL;

	/* What a clone in an ignored folder tracks is still ignored, unless the clone is a submodule. */
	if (clone)
		tracked = git_summary_tracks(ignores->git_summary, clone, false);
	return tracked < 0 ? tracked : !tracked;
}

int ignores_versions(struct ignores *ignores, const char *path, bool is_folder, bool is_new)
{
	const struct ignore_level *top = NULL;

	if (streq(path, "/"))
		return 0;
	go_to_parent_of(ignores, path, "/");
	for (size_t i = 0; i < ignores->depth; i++)
		top = ignores->levels[i].is_top ? &ignores->levels[i] : top;
	if (!top)
		return 0;
	/* Most of a home is in no commit, though nothing ignores it. */
	if (!path_below(ignores->workspace->project.home, top->folder) &&
	    !rules_exclude(ignores, path, is_folder))
		return 1;
	return is_folder ? 0 : git_summary_tracks(ignores->git_summary, path, is_new);
}

void ignores_free(struct ignores *ignores)
{
	while (ignores->depth)
		leave_folder(ignores);
	free(take(ignores->levels));
	ignores->room = 0;
}
