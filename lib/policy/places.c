#include "lib/policy/places.h"

#include <ctype.h>
#include <fnmatch.h>

#include "lib/base/datafile.h"
#include "lib/base/dead_mounts.h"
#include "lib/base/error.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/base/sorted.h"
#include "lib/policy/glob.h"
#include "lib/policy/variables.h"

#define MAX_LINKS 40

static void add_move(struct places *places, const char *usual, const char *variable)
{
	auto_strings struct strings values = { 0 };
	auto_free char *home = glob_quote(places->project->home);

	strings_split(&values, getenv(variable) ?: "", ":");
	strings_foreach(value, &values) {
		auto_free char *path = path_absolute(places->project->cwd, *value);

		if ((**value != '/' && after_prefix(variable, "XDG_")) ||
		    streq(path_below(path, places->project->home) ?: "", usual))
			continue;
		strings_push(&places->moved, path_join(home, usual));
		strings_push(&places->moved, glob_quote(path));
	}
}

int places_init(struct places *places, const struct project *project)
{
	auto_strings struct strings lines = { 0 };
	int r = datafile_lines("moved", &lines);

	*places = (struct places){ .project = project };
	strings_foreach(line, &lines) {
		char *usual = strchr(*line, '~');

		if (usual && usual[1]) {
			(*line)[strcspn(*line, " ")] = '\0';
			add_move(places, usual + 2, *line);
		}
	}
	return r;
}

void places_free(struct places *places)
{
	strings_free(&places->moved);
}

void places_of(const struct places *places, const char *pattern, struct strings *out)
{
	strings_add(out, pattern);
	for (size_t i = 0; i < places->moved.count; i += 2) {
		const char *rest = after_prefix(pattern, places->moved.items[i]);

		if (rest && (!*rest || *rest == '/'))
			strings_push(out, xformat("%s%s", places->moved.items[i + 1], rest));
	}
}

/* Appends the variable that starts at *@text, just after a '$', and steps past it. */
static int add_variable(const struct project *project, const char **text, struct buf *out)
{
	bool braces = **text == '{';
	const char *start = *text + braces;
	const char *end = start;

	while (isalnum((unsigned char)*end) || *end == '_')
		end++;
	if (end == start || (braces && *end != '}')) {
		buf_putc(out, '$');
		return 0;
	}

	auto_free char *name = xstrndup(start, end - start);
	auto_free char *value = variable_value(project, name);
	if (!value)
		return fail(-ENOENT, "the variable %s is not set", name);

	auto_free char *quoted = glob_quote(value);
	buf_puts(out, quoted);
	*text = end + braces;
	return 0;
}

int pattern_expand(const struct project *project, const char *folder, const char *text, bool variables,
		   char **ret)
{
	auto_buf struct buf expanded = { 0 };

	if (text[0] == '~' && (!text[1] || text[1] == '/')) {
		auto_free char *home = glob_quote(project->home);

		buf_puts(&expanded, home);
		text++;
	}
	while (*text) {
		char byte = *text++;

		if (byte == '$' && variables) {
			int r = add_variable(project, &text, &expanded);
			if (r < 0)
				return r;
			continue;
		}
		buf_putc(&expanded, byte);
		if (byte == '\\' && *text)
			buf_putc(&expanded, *text++);
	}

	auto_free char *base = glob_quote(folder);
	*ret = path_absolute(base, buf_text(&expanded));
	return 0;
}

char *pattern_literal_part(const char *pattern, const char **ret_rest)
{
	char *path = xstrdup(pattern);
	const char *part = pattern;
	const char *at = pattern;
	size_t whole_parts = 0;
	size_t length = 0;

	for (; *at && *at != '*' && *at != '?' && *at != '['; at++) {
		if (*at == '/') {
			part = at + 1;
			whole_parts = length ? length : 1;
		}
		at += *at == '\\' && at[1];
		path[length++] = *at;
	}
	path[*at ? whole_parts : length] = '\0';
	if (ret_rest)
		*ret_rest = *at ? part : "";
	return path;
}

/* Follows the next part of *@todo from @done. Returns false once there is nothing more on disk. */
static bool resolve_part(const struct project *project, struct buf *done, char **todo, size_t *at,
			 struct strings *links)
{
	const char *part = *todo + *at;
	size_t length = strcspn(part, "/");
	size_t parent = done->length;
	auto_free char *target = NULL;

	*at += length + strspn(part + length, "/");
	if (length == 2 && after_prefix(part, "..") && parent)
		buf_resize(done, strrchr(done->data, '/') - done->data);
	if (length <= 2 && strncmp(part, "..", length) == 0)
		return true;
	buf_putc(done, '/');
	buf_add(done, part, length);
	if (links->count && !path_below(project->home, done->data) &&
	    !path_below(project->root, done->data) && mount_is_dead(done->data))
		return false;

	int r = read_link(AT_FDCWD, done->data, &target);
	if (r < 0)
		return r == -EINVAL;
	strings_push(links, glob_quote(done->data));
	buf_resize(done, *target == '/' ? 0 : parent);

	char *longer = xformat("%s/%s", target, *todo + *at);
	free(*todo);
	*todo = longer;
	*at = 0;
	return true;
}

char *path_resolve(const struct project *project, const char *path, struct strings *links)
{
	auto_strings struct strings passed = { 0 };
	auto_buf struct buf done = { 0 };
	/* The home is resolved already, which spares most of the system calls. */
	const char *in_home = streq(project->home, "/") ? NULL : path_below(path, project->home);
	auto_free char *todo = xstrdup(in_home ?: path);
	size_t at = 0;

	buf_puts(&done, in_home ? project->home : "");
	while (todo[at] && passed.count < MAX_LINKS && resolve_part(project, &done, &todo, &at, &passed))
		;
	for (size_t i = 0; links && i < passed.count; i++)
		strings_add(links, passed.items[i]);
	return path_absolute(buf_text(&done), todo + at + strspn(todo + at, "/"));
}

char *pattern_resolve(const struct project *project, const char *pattern, struct strings *links)
{
	const char *rest;
	auto_free char *literal = pattern_literal_part(pattern, &rest);
	auto_free char *real = path_resolve(project, literal, links);
	auto_free char *quoted = glob_quote(real);

	return path_join(quoted, rest);
}

bool links_touch_project(const struct project *project, const struct strings *links)
{
	if (!links->count || path_below(project->home, project->root))
		return false;

	auto_free char *root = glob_quote(project->root);
	strings_foreach(link, links)
		if (path_below(*link, root))
			return true;
	return false;
}

char *path_with_tilde(const char *home, const char *path)
{
	const char *rest = path_below(path, home);

	return rest ? path_join("~", rest) : xstrdup(path);
}

bool path_is_system(const char *path)
{
	static const char *const folders[] = { "/bin",
					       "/dev",
					       "/etc",
					       "/gnu/store",
					       "/lib",
					       "/lib32",
					       "/lib64",
					       "/libx32",
					       "/nix",
					       "/opt",
					       "/proc",
					       "/run/current-system",
					       "/sbin",
					       "/snap",
					       "/sys",
					       "/usr",
					       "/home/linuxbrew/.linuxbrew" };

	for (size_t i = 0; i < countof(folders); i++)
		if (path_below(path, folders[i]))
			return true;
	return false;
}

bool path_may_be_root(const char *path)
{
	return strchr(path + 1, '/') && !path_is_system(path) && !path_below(path, "/run") &&
	       !streq(path, "/var/tmp") && !streq(path, "/var/lib") && fnmatch("/mnt/?", path, 0) != 0;
}

void sort_paths(struct strings *paths)
{
	sort_in_order(paths->items, paths->count, order_by_path);
}

void keep_topmost(struct strings *paths)
{
	auto_strings struct strings all = *paths;

	*paths = (struct strings){ 0 };
	sort_paths(&all);
	strings_foreach(path, &all)
		if (!paths->count || !path_below(*path, paths->items[paths->count - 1]))
			strings_add(paths, *path);
}
