#include "tools/changes/pathspec.h"

#include <fnmatch.h>

#include "lib/base/error.h"
#include "lib/base/path.h"
#include "lib/policy/glob.h"

struct magic {
	bool top;
	bool exclude;
	bool literal;
};

static int read_long_magic(const char *word, struct magic *magic, const char **ret_rest)
{
	const char *end = strchr(word, ')');
	if (!end)
		return fail(-EUSAGE, "the path '%s' lacks a ')'", word);

	auto_free char *inside = xstrndup(word + 2, end - word - 2);
	auto_strings struct strings names = { 0 };
	strings_split(&names, inside, ",");
	strings_foreach(name, &names) {
		if (streq(*name, "top"))
			magic->top = true;
		else if (streq(*name, "exclude"))
			magic->exclude = true;
		else if (streq(*name, "literal"))
			magic->literal = true;
		else
			return fail(-EUSAGE, "'%s' in the path '%s' is none of top, exclude and literal",
				    *name, word);
	}
	*ret_rest = end + 1;
	return 0;
}

static int read_magic(const char *word, struct magic *magic, const char **ret_rest)
{
	*ret_rest = word;
	if (!*word)
		return fail(-EUSAGE, "an empty word is no path; '.' is the current folder");
	if (after_prefix(word, ":("))
		return read_long_magic(word, magic, ret_rest);
	if (word[0] != ':' || !word[1] || !strchr("/!^", word[1]))
		return 0;
	for (word++; *word && strchr("/!^", *word); word++)
		*(*word == '/' ? &magic->top : &magic->exclude) = true;
	*ret_rest = word + (*word == ':');
	return 0;
}

/* The shell's idea of the home or the current folder may lead through links; a session's paths never do. */
static char *resolve_leading_links(const struct project *project, const char *path)
{
	const bool in_home = path_below(path, project->home);

	if (path_below(path, project->root))
		return xstrdup(path);

	for (const char *end = path + 1; *end; end += *end == '/') {
		end = strchrnul(end, '/');
		auto_free char *start = xstrndup(path, end - path);
		auto_free char *real = realpath(start, NULL);

		if (!real)
			break;
		/* Any other link in the home may be the very thing that the session changed. */
		if (in_home ? *end && streq(real, project->root)
			    : path_below(real, project->root) || path_below(real, project->home))
			return path_join(real, end + (*end == '/'));
	}
	return xstrdup(path);
}

static int add_word(const struct project *project, const char *word, bool exclude, struct pathspec *spec)
{
	struct magic magic = { .exclude = exclude };
	const char *rest;

	int r = read_magic(word, &magic, &rest);
	if (r < 0)
		return r;

	const char *folder = magic.top ? project->root : project->cwd;
	const char *in_home = path_below(rest, "~");
	if (in_home && !magic.top) {
		folder = project->home;
		rest = in_home;
	}

	struct pathspec_item *item = array_push(spec->items, spec->count);
	auto_free char *absolute = path_absolute(folder, rest);
	item->typed = xstrdup(word);
	item->exclude = magic.exclude;
	item->path = resolve_leading_links(project, absolute);
	if (!magic.literal && glob_has_wildcards(rest)) {
		auto_free char *quoted = glob_quote(folder);

		item->pattern = rest[0] == '/' ? xstrdup(item->path) : path_absolute(quoted, rest);
	}
	return 0;
}

int pathspec_parse(const struct project *project, char *const *words, struct pathspec *spec)
{
	int r = 0;

	for (; r == 0 && words && *words; words++)
		r = add_word(project, *words, false, spec);
	return r;
}

int pathspec_exclude(const struct project *project, const char *word, struct pathspec *spec)
{
	int r = add_word(project, word, true, spec);

	if (r < 0 || strchr(word, '/'))
		return r;

	const char *const roots[] = { project->root, project->home };
	for (size_t i = 0; i < countof(roots); i++) {
		/* Below the home, the name of the project's own folder would exclude everything. */
		if (i > 0 && fnmatch(word, path_name(project->root), 0) == 0)
			break;

		auto_free char *root = glob_quote(roots[i]);
		struct pathspec_item *item = array_push(spec->items, spec->count);
		*item = (struct pathspec_item){ xstrdup(word), path_join(roots[i], word),
						xformat("%s/*/%s", root, word), true };
	}
	return 0;
}

void pathspec_free(struct pathspec *spec)
{
	for (size_t i = 0; i < spec->count; i++) {
		free(spec->items[i].typed);
		free(spec->items[i].path);
		free(spec->items[i].pattern);
	}
	free(spec->items);
	*spec = (struct pathspec){ 0 };
}

static enum pathspec_match match_item(const struct pathspec_item *item, const char *path)
{
	const char *rest = path_below(path, item->path);

	if (rest)
		return *rest ? PATHSPEC_COVERED : PATHSPEC_NAMED;
	if (item->pattern && fnmatch(item->pattern, path, FNM_LEADING_DIR) == 0)
		return PATHSPEC_COVERED;
	return PATHSPEC_NO;
}

static bool is_excluded(const struct pathspec *spec, const char *path)
{
	for (size_t i = 0; i < spec->count; i++)
		if (spec->items[i].exclude && match_item(&spec->items[i], path))
			return true;
	return false;
}

enum pathspec_match pathspec_match(struct pathspec *spec, const char *path)
{
	enum pathspec_match best = PATHSPEC_NO;
	bool selective = false;

	for (size_t i = 0; i < spec->count; i++) {
		struct pathspec_item *item = &spec->items[i];
		if (item->exclude)
			continue;

		enum pathspec_match match = match_item(item, path);
		selective = true;
		item->used |= match != PATHSPEC_NO;
		best = match > best ? match : best;
	}
	if (is_excluded(spec, path))
		return PATHSPEC_NO;
	return selective ? best : PATHSPEC_COVERED;
}

enum pathspec_match pathspec_match_change(struct pathspec *spec, const struct change *change)
{
	enum pathspec_match match = pathspec_match(spec, change->path);
	if (!change->from)
		return match;

	enum pathspec_match old_match = pathspec_match(spec, change->from);
	if (is_excluded(spec, change->path) || is_excluded(spec, change->from))
		return PATHSPEC_NO;
	return old_match > match ? old_match : match;
}

const char *pathspec_unused(const struct pathspec *spec)
{
	for (size_t i = 0; i < spec->count; i++)
		if (!spec->items[i].exclude && !spec->items[i].used)
			return spec->items[i].typed;
	return NULL;
}
