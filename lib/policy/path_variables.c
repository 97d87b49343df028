#include "lib/policy/path_variables.h"

#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/policy/entries.h"
#include "lib/policy/needed.h"

void path_variables_free(struct path_variables *check)
{
	home_list_free(&check->list);
	paths_free(&check->paths);
}

static bool list_has_path(const json_t *policy, const char *list, const char *path)
{
	array_foreach(item, policy_list(policy, list))
		if (streq(json_string_value(item) ?: "", path))
			return true;
	return false;
}

/* Answers for nearly all variables, at a tenth of the price of compiling the rules. */
static bool is_plainly_there(struct path_variables *check, const char *path)
{
	auto_free char *home = entry_text(check->policy, "home");
	auto_free char *project = entry_text(check->policy, "project");
	const char *in_home = path_below(path, home);

	if (path_is_system(path) || (path_below(path, project) && !path_below(home, project)))
		return true;
	if (list_has_path(check->policy, "moved", path) || list_has_path(check->policy, "visible", path))
		return true;
	if (!in_home || streq(policy_text(check->policy, "home"), "empty"))
		return false;
	return (check->list || home_list_load(&(struct strings){ 0 }, &check->list) == 0) &&
	       home_list_find(check->list, in_home) != PLACE_UNLISTED;
}

/* Whether @path is neither in nor on the way to a folder that the jail is given. */
static bool is_apart_from_roots(const json_t *policy, const char *path)
{
	auto_strings struct strings roots = { 0 };

	policy_roots(policy, &roots);
	strings_foreach(root, &roots)
		if (path_below(path, *root) || path_below(*root, path))
			return false;
	return true;
}

static bool is_cache_variable(const char *name)
{
	auto_needed struct needed needed = { 0 };

	return needed_load(&needed) == 0 && strings_has(&needed.cache_variables, name);
}

static bool is_missing(struct path_variables *check, const char *name, const char *written)
{
	auto_free char *path = path_absolute("/", written);
	struct stat st = { 0 };

	if (is_plainly_there(check, path) || streq(path, "/tmp") || streq(path, "/var/tmp"))
		return false;

	/* A path that the host lacks too may be no file at all, such as where a program is to be installed.
	 */
	const bool exists = stat(path, &st) == 0;
	if (!exists && (path_below(path, "/tmp") || path_below(path, "/var/tmp") || !is_cache_variable(name)))
		return false;

	auto_free char *real = resolve_links(path);
	if (exists && is_apart_from_roots(check->policy, real))
		return !path_is_system(real);
	if (!check->paths && paths_compile(check->policy, &check->paths) < 0)
		return true;

	const struct verdict verdict = paths_decide(check->paths, real, st.st_mode);
	return exists ? verdict.access < ACCESS_READ_ONLY && !path_is_system(real) : verdict.protected;
}

bool variable_leads_nowhere(struct path_variables *check, const char *name, const char *value)
{
	auto_strings struct strings paths = { 0 };

	if (*value != '/' || streq(name, "PATH"))
		return false;
	strings_split(&paths, value, ":");
	strings_foreach(path, &paths)
		if (**path != '/' || !is_missing(check, name, *path))
			return false;
	return true;
}
