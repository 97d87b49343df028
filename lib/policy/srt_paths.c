/* Turns the lists of paths of an srt file into cowl's rules, for srt.c. */
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/policy/glob.h"
#include "lib/policy/readings.h"
#include "lib/policy/srt.h"

/* What srt keeps from being written in the current folder, whatever the file says. */
static const char *const always_protected[] = {
	".bashrc",    ".bash_profile",    ".zshrc",         ".zprofile", ".profile",
	".gitconfig", ".gitmodules",      ".ripgreprc",     ".mcp.json", ".vscode",
	".idea",      ".claude/commands", ".claude/agents",
};

/* The folder that @text starts from, with links resolved. */
static char *root_of(const struct srt_reading *reading, const char *text)
{
	const struct project *project = reading->builder->project;
	auto_free char *pattern = NULL;

	if (pattern_expand(project, project->cwd, text, false, &pattern) < 0)
		return xstrdup("/");

	auto_free char *real = pattern_resolve(project, pattern, NULL);
	return pattern_literal_part(real, NULL);
}

/* srt reads "src/" "**" as src. */
static char *without_final_stars(const char *text)
{
	size_t length = strlen(text);

	return xstrndup(text, has_suffix(text, "/**") && length > 3 ? length - 3 : length);
}

static int allow_writing_everywhere(struct srt_reading *reading)
{
	int r = srt_add_rule(reading, "write", "~");

	return r < 0 ? r : srt_add_rule(reading, "write", reading->builder->project->root);
}

static int allow_path(struct srt_reading *reading, const char *key, const char *text, bool is_literal)
{
	bool writes = streq(key, "allowWrite");
	auto_free char *path = without_final_stars(text);
	auto_free char *root = root_of(reading, path);

	if (writes && !is_literal && strpbrk(path, "*?[")) {
		srt_warn(reading, key, text, "like srt on Linux, cowl skips globs there");
		return 0;
	}
	if (streq(root, "/"))
		return writes ? allow_writing_everywhere(reading) : 0;
	/* The jail has its own of these, and they can be written. */
	if (streq(root, "/tmp") || path_below(root, "/dev") || path_below(root, "/proc") ||
	    path_below(root, "/sys"))
		return 0;
	return srt_add_rule(reading, writes ? "write" : "read", path);
}

/* In srt a "**" next to other text spans folders too, so "**.pem" is any depth. */
static char *widen_stars(const char *text)
{
	auto_free char *wide = glob_widen_stars(text);

	return xformat("%s%s", *text == '!' ? "\\" : "", wide);
}

/* The same glob where each "**" stays within one name. */
static char *narrow_stars(const char *text)
{
	struct buf out = { 0 };

	for (const char *at = text; *at; at++)
		if (*at != '*' || at[1] != '*')
			buf_printf(&out, at == text && *at == '!' ? "\\%c" : "%c", *at);
	return buf_take(&out);
}

static int deny_path(struct srt_reading *reading, const char *key, const char *text)
{
	const char *own_key = streq(key, "denyWrite") ? "protect" : "hide";
	auto_free char *path = without_final_stars(text);
	auto_free char *wide = widen_stars(path);
	auto_free char *narrow = narrow_stars(path);
	int r = srt_add_rule(reading, own_key, wide);

	return r == 0 && strstr(wide, "*/**") ? srt_add_rule(reading, own_key, narrow) : r;
}

int srt_add_path(struct srt_reading *reading, const char *key, const json_t *item)
{
	const bool is_literal = json_is_true(json_object_get(item, "literal")) && json_object_size(item) == 2;
	const char *written = is_literal ? json_get_string(item, "path") : json_string_value(item);

	if (!written || !*written)
		return fail(-EINVAL, "each of '%s' is a path, or {\"path\": PATH, \"literal\": true}", key);

	auto_free char *text = is_literal ? glob_quote(written) : xstrdup(written);
	return after_prefix(key, "allow") ? allow_path(reading, key, text, is_literal)
					  : deny_path(reading, key, text);
}

static int protect_as_srt_does(struct srt_reading *reading)
{
	const json_t *filesystem = json_object_get(reading->document->object, "filesystem");
	auto_free char *git_dir = path_join(reading->builder->project->cwd, ".git/hooks");
	int r = 0;

	for (size_t i = 0; r == 0 && i < countof(always_protected); i++)
		r = srt_add_rule(reading, "protect", always_protected[i]);
	if (r < 0)
		return r;
	/* In a worktree or a submodule, .git is a file that names the repository. */
	if (access(git_dir, F_OK) < 0)
		return errno == ENOTDIR ? srt_add_rule(reading, "protect", ".git") : 0;
	if (!json_is_true(json_object_get(filesystem, "allowGitConfig")))
		r = srt_add_rule(reading, "protect", ".git/config");
	return r < 0 ? r : srt_add_rule(reading, "protect", ".git/hooks");
}

static bool has_rule(const json_t *policy, const char *key, const char *value)
{
	auto_strings struct strings values = { 0 };

	policy_values(policy, key, &values);
	return strings_has(&values, value);
}

/* Denying "/" denies each folder in it, and the system's are not cowl-fs's to hide. */
static void hide_system_folders(struct srt_reading *reading)
{
	json_t *policy = reading->builder->policy;
	auto_strings struct strings names = { 0 };

	if (!has_rule(policy, "hide", "/") || list_folder(AT_FDCWD, "/", &names) < 0)
		return;
	strings_foreach(name, &names) {
		auto_free char *path = path_join("/", *name);
		struct stat st;

		if (path_is_system(path) && !streq(path, "/dev") && !streq(path, "/proc") &&
		    !streq(path, "/sys") && lstat(path, &st) == 0 && S_ISDIR(st.st_mode))
			policy_add(policy, "hide-system", &reading->origin, path);
	}
}

/* A mount covers a folder whole, so allowRead can reopen it only whole. */
static void reopen_system_folders(struct srt_reading *reading)
{
	json_t *policy = reading->builder->policy;
	auto_strings struct strings hidden = { 0 };
	auto_rules struct rules reads = { 0 };

	policy_values(policy, "hide-system", &hidden);
	policy_rules(policy, "read", &reads);
	strings_foreach(folder, &hidden)
		for (size_t i = 0; i < reads.count; i++) {
			const char *rest = reads.items[i].layer == LAYER_SETTINGS
						   ? path_below(reads.items[i].value, *folder)
						   : NULL;

			if (rest && !*rest)
				policy_remove(policy, "hide-system", LAYER_SETTINGS, LAYER_SETTINGS, *folder);
			else if (rest && !has_rule(policy, "read", *folder))
				srt_warn(reading, "allowRead", reads.items[i].written,
					 "all of the denied system folder stays hidden");
		}
}

int srt_finish_paths(struct srt_reading *reading)
{
	int r = protect_as_srt_does(reading);
	if (r < 0)
		return r;

	error_clear();
	hide_system_folders(reading);
	reopen_system_folders(reading);
	policy_add(reading->builder->policy, "only-listed-writes", &reading->origin, "true");
	return 0;
}
