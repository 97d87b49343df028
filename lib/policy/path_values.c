#include "lib/policy/path_values.h"

#include "lib/base/error.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/policy/glob.h"

/* A shell has dealt with the variables of a command line, and srt knows none. */
static bool takes_variables(const struct origin *origin)
{
	return origin->layer <= LAYER_PROJECT;
}

int expand_path(const struct builder *builder, const struct origin *origin, const char *text, char **ret)
{
	auto_free char *quoted = glob_quote(text);
	auto_free char *exact = NULL;
	struct stat st;

	if (!strchr(text, '*') && !streq(quoted, text) &&
	    pattern_expand(builder->project, origin->folder, quoted, false, &exact) == 0) {
		auto_free char *path = pattern_literal_part(exact, NULL);

		if (origin->layer == LAYER_SAVED || origin->layer == LAYER_SESSION || lstat(path, &st) == 0) {
			*ret = take(exact);
			return 0;
		}
	}
	return pattern_expand(builder->project, origin->folder, text, takes_variables(origin), ret);
}

static char *path_of(const char *pattern)
{
	const char *rest;
	auto_free char *literal = pattern_literal_part(pattern, &rest);

	return path_join(literal, rest);
}

json_t *add_pattern_entry(struct builder *builder, const struct origin *origin, const char *key,
			  const char *text, const char *pattern)
{
	auto_free char *value = path_of(pattern);
	json_t *entry = policy_add(builder->policy, key, origin, value);

	entry_set(entry, "written", text);
	entry_append(entry, "patterns", pattern);
	return entry;
}

static int check_grant(const char *key, const char *text, const char *pattern)
{
	auto_free char *root = pattern_literal_part(pattern, NULL);
	struct stat st;

	if (streq(root, "/") || path_below(root, "/proc") || path_below(root, "/sys") ||
	    (path_below(root, "/dev") && !path_below(root, "/dev/shm")))
		return fail(-EINVAL, "'%s' cannot take '%s': the jail has its own", key, text);
	if (!streq(key, "socket"))
		return 0;
	if (stat(root, &st) < 0)
		return fail_errno(last_error(), "cannot use the socket '%s'", text);
	return S_ISSOCK(st.st_mode) ? 0 : fail(-ENOTSOCK, "'%s' is not a socket", text);
}

/* A standing rule meets whatever a checkout holds, so a link there could aim it at anything. */
static bool is_misled(const struct builder *builder, const struct origin *origin, const char *text,
		      const struct strings *links)
{
	if (origin->layer >= LAYER_COMMAND_LINE || !links_touch_project(builder->project, links))
		return false;
	notice("warning: skipping '%s' from %s, which leads through a link in the project; name its target",
	       text, origin->source);
	return true;
}

static void warn_if_missing(const char *text, const char *pattern)
{
	auto_free char *path = pattern_literal_part(pattern, NULL);

	if (access(path, F_OK) < 0 && errno == ENOENT)
		notice("warning: there is no '%s' to read", text);
}

/* What a rule reveals must be reachable by the name that was written, so it covers the links on the way. */
static int add_grant(struct builder *builder, const struct origin *origin, const char *key, const char *text,
		     const char *pattern, const char *file)
{
	auto_strings struct strings links = { 0 };
	auto_free char *real = pattern_resolve(builder->project, pattern, &links);
	if (is_misled(builder, origin, text, &links))
		return 0;

	int r = check_grant(key, text, real);
	if (r < 0)
		return r;

	json_t *entry = add_pattern_entry(builder, origin, key, text, real);
	entry_set(entry, "file", file);
	if (origin->layer == LAYER_COMMAND_LINE && streq(key, "read"))
		warn_if_missing(text, real);
	strings_foreach(link, &links)
		entry_append(entry, "patterns", *link);
	return 0;
}

static int add_grants(struct builder *builder, const struct origin *origin, const char *key, const char *text,
		      const char *pattern)
{
	auto_strings struct strings patterns = { 0 };

	places_of(&builder->places, pattern, &patterns);
	/* A profile follows its program to where a variable has moved it; a user means what they wrote. */
	const char *meant = patterns.items[builder->shipped ? patterns.count - 1 : 0];
	return add_grant(builder, origin, key, text, meant, NULL);
}

bool is_served(const struct project *project, const char *path)
{
	return !path_is_system(path) || path_below(path, project->root) || path_below(path, project->home);
}

static int expand_file(const struct builder *builder, const struct origin *origin, const char *text,
		       char **ret)
{
	auto_free char *quoted = glob_quote(text);
	auto_free char *pattern = NULL;
	int r = pattern_expand(builder->project, origin->folder, quoted, takes_variables(origin), &pattern);

	if (r == 0)
		*ret = path_of(pattern);
	return r;
}

static int add_substitution(struct builder *builder, const struct origin *origin, const char *text)
{
	const char *equals = strchr(text, '=');
	if (!equals || equals == text || !equals[1])
		return fail(-EINVAL, "'substitute' takes PATH=FILE, not '%s'", text);

	auto_free char *left = xstrndup(text, equals - text);
	auto_free char *path = NULL;
	auto_free char *file = NULL;
	struct stat st;
	int r = expand_file(builder, origin, left, &path);
	if (r == 0)
		r = expand_file(builder, origin, equals + 1, &file);
	if (r != 0)
		return r;

	auto_strings struct strings links = { 0 };
	auto_free char *real = path_resolve(builder->project, file, &links);
	if (is_misled(builder, origin, text, &links))
		return 0;
	if (stat(real, &st) < 0 || access(real, R_OK) < 0)
		return fail_errno(last_error(), "cannot substitute '%s' for '%s'", equals + 1, left);
	if (!S_ISREG(st.st_mode) || (stat(path, &st) == 0 && !S_ISREG(st.st_mode)))
		return fail(-EINVAL, "'substitute' works on regular files only, unlike those in '%s'", text);

	auto_free char *target = path_resolve(builder->project, path, NULL);
	if (!is_served(builder->project, target))
		return fail(-EINVAL, "'substitute' cannot replace '%s', which is in a system folder", left);

	auto_free char *pattern = glob_quote(path);
	return add_grant(builder, origin, "substitute", text, pattern, real);
}

static int add_by_kind(struct builder *builder, const struct origin *origin, const struct option_spec *key,
		       const char *text)
{
	enum value_kind kind = key_kind(key);
	auto_free char *expanded = NULL;

	if (kind == VALUE_GLOB)
		return add_glob(builder, origin, key->name, text);
	if (kind == VALUE_SUBSTITUTION)
		return add_substitution(builder, origin, text);

	int r = (kind == VALUE_FILE ? expand_file : expand_path)(builder, origin, text, &expanded);
	if (r < 0)
		return r;
	if (kind == VALUE_PATH)
		return add_grants(builder, origin, key->name, text, expanded);
	entry_set(policy_add(builder->policy, key->name, origin, expanded), "written", text);
	return 0;
}

int add_path_value(struct builder *builder, const struct origin *origin, const struct option_spec *key,
		   const char *text)
{
	int r = add_by_kind(builder, origin, key, text);

	/* cowl's own profiles name variables that most users have not set. */
	if (r == -ENOENT && builder->shipped) {
		error_clear();
		return 0;
	}
	return r < 0 ? -EINVAL : 0;
}
