#include "lib/policy/ignore_file.h"

#include "lib/base/error.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/policy/glob.h"
#include "lib/policy/jsonc.h"
#include "lib/policy/places.h"
#include "lib/policy/readings.h"
#include "lib/policy/rule_links.h"

const char *const ignore_file_names[IGNORE_FILE_COUNT] = { ".cursorignore", ".aiignore", ".geminiignore",
							   ".aiexclude", ".rooignore" };

struct ignore_place {
	const char *home;
	const char *folder;
	const char *source;
	size_t other_readings;
};

/* Its lines become rules that the jail can list, so a link must not make a secret one. */
static int read_text(const char *path, const char *source, struct buf *out)
{
	auto_buf struct buf bytes = { 0 };
	int r = config_read(path, source, &bytes);
	if (r < 0)
		return r;

	auto_free char *real = realpath(path, NULL);
	if (!real)
		return fail_errno(last_error(), "cannot read %s", source);
	if (!has_suffix(real, "ignore") && !has_suffix(real, "/.aiexclude"))
		return fail(-EINVAL, "%s is a link to '%s', which is no ignore file", source, real);
	text_normalize(&bytes, out);
	return memchr(buf_text(out), '\0', out->length)
		       ? fail(-EINVAL, "%s holds a NUL byte; save it as UTF-8", source)
		       : 0;
}

static void trim_unquoted_spaces(char *line)
{
	for (size_t end = strlen(line); end && strchr(" \t", line[end - 1]); line[--end] = '\0')
		if (end > 1 && line[end - 2] == '\\')
			return;
}

/* The pattern of @glob as git reads it, but that "./", "//" and ".." mean what they do in a path. */
static char *pattern_of(const char *folder, const char *glob)
{
	auto_free char *pattern = glob_in_folder(folder, glob);
	auto_free char *clean = path_absolute("/", pattern);

	return xformat("%s%s", clean, has_suffix(glob, "/") ? "/" : "");
}

/* A line that spells out the way to a link says where it is, however large the project. */
static void add_link_target(json_t *entry, const char *folder, const char *pattern)
{
	const char *rest;
	auto_free char *start = pattern_literal_part(pattern, &rest);
	auto_free char *path = path_absolute("/", start);
	auto_free char *real = streq(path, folder) ? NULL : realpath(path, NULL);

	if (real && !streq(real, path))
		entry_add_link_target(entry, folder, real, rest);
}

static void add_reading(json_t *entry, const char *folder, const char *glob)
{
	auto_free char *pattern = pattern_of(folder, glob);

	entry_add_pattern(entry, pattern);
	add_link_target(entry, folder, pattern);
}

/* An ignore file speaks of its own folder, so a whole path counts only if it leads there. */
static void add_whole_path(const struct ignore_place *place, json_t *entry, const char *glob)
{
	const char *in_home = after_prefix(glob, "~/") ?: after_prefix(glob, "$HOME/");
	auto_free char *path = in_home ? path_join(place->home, in_home) : xstrdup(glob);
	const char *rest = path_below(path, place->folder);

	if (rest && *rest)
		add_reading(entry, place->folder, rest - 1);
}

static void add_file_with_slash(const struct ignore_place *place, json_t *entry, const char *glob)
{
	auto_free char *from_top = path_absolute("/", glob);
	auto_free char *path = path_join(place->folder, from_top + 1);
	struct stat st;

	if (has_suffix(glob, "/") && lstat(path, &st) == 0 && S_ISREG(st.st_mode))
		add_reading(entry, place->folder, from_top);
}

static void add_other_starts(const struct ignore_place *place, json_t *entry, const char *glob)
{
	const char *slash = strchr(glob, '/');
	const char *after_own_name = after_prefix(glob, path_name(place->folder));

	add_whole_path(place, entry, glob);
	if (!slash || !slash[1] || *glob == '/' || after_prefix(glob, "./") || after_prefix(glob, "../") ||
	    !glob_starts_nowhere(place->folder, glob))
		return;

	auto_free char *at_any_depth = xformat("**/%s", glob);
	add_reading(entry, place->folder, at_any_depth);
	if (after_own_name == slash)
		add_reading(entry, place->folder, slash);
}

static int add_line(struct ignore_place *place, const char *line, json_t *entries)
{
	const char *glob = line + (*line == '!');
	auto_strings struct strings readings = { 0 };

	if (strlen(line) > RULE_MAX_BYTES)
		return fail(-EINVAL, "the line is longer than the limit of %d bytes", RULE_MAX_BYTES);

	/* An exception that matches nothing reveals nothing, so it is taken as it is written. */
	int r = *line == '!' ? 0
			     : glob_readings(&(struct written_glob){ glob, place->folder, true },
					     &place->other_readings, &readings);
	if (r < 0)
		return r;

	json_t *entry = entry_new(&(struct origin){ LAYER_PROJECT, place->source, NULL }, line);
	auto_free char *pattern = pattern_of(place->folder, glob);
	json_array_append_new(entries, entry);
	entry_append(entry, "patterns", pattern);
	strings_foreach(reading, &readings) {
		add_reading(entry, place->folder, *reading);
		add_file_with_slash(place, entry, *reading);
		add_other_starts(place, entry, *reading);
	}
	return 0;
}

int ignore_file_read(const char *home, const char *folder, const char *name, const char *source,
		     json_t *entries)
{
	auto_free char *path = path_join(folder, name);
	struct ignore_place place = { home, folder, source };
	auto_buf struct buf text = { 0 };
	int r = read_text(path, source, &text);
	char *rest = text.data;

	for (int number = 1; r == 0 && rest; number++) {
		char *line = strsep(&rest, "\n");

		trim_unquoted_spaces(line);

		const char *glob = line + (*line == '!');
		if (line[strspn(line, " \t")] != '#' && glob[strspn(glob, "/")] &&
		    add_line(&place, line, entries) < 0)
			return fail(-EINVAL, "%s:%d: %s", source, number, error_message(-EINVAL));
	}
	return r;
}
