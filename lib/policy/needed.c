#include "lib/policy/needed.h"

#include <glob.h>

#include "lib/base/datafile.h"
#include "lib/base/dead_mounts.h"
#include "lib/base/path.h"
#include "lib/policy/glob.h"

static const struct {
	const char *title;
	size_t offset;
} sections[] = {
	{ "variables", offsetof(struct needed, variables) },
	{ "cache-variables", offsetof(struct needed, cache_variables) },
	{ "installation", offsetof(struct needed, installation) },
	{ "installation-extras", offsetof(struct needed, installation_extras) },
	{ "package", offsetof(struct needed, package) },
	{ "never-a-package", offsetof(struct needed, never_a_package) },
	{ "not-searched", offsetof(struct needed, not_searched) },
};

static struct strings *list_of(struct needed *needed, size_t section)
{
	return (struct strings *)((char *)needed + sections[section].offset);
}

static struct strings *start_section(struct needed *needed, const char *title)
{
	for (size_t i = 0; i < countof(sections); i++)
		if (streq(sections[i].title, title))
			return list_of(needed, i);

	struct includer_group *group = array_push(needed->groups, needed->group_count);
	strings_split(&group->keywords, after_prefix(title, "includes ") ?: "", " ");
	return &group->files;
}

int needed_load(struct needed *needed)
{
	auto_with(datafile_words_close) struct datafile_words file = { 0 };
	int r = datafile_words_open("needed", &file);

	for (const char *title; r == 0 && (title = datafile_next_section(&file));) {
		struct strings *list = start_section(needed, title);

		for (const char *word; (word = datafile_next_word(&file));)
			strings_add(list, word);
	}
	return r;
}

void needed_free(struct needed *needed)
{
	for (size_t i = 0; i < needed->group_count; i++) {
		strings_free(&needed->groups[i].keywords);
		strings_free(&needed->groups[i].files);
	}
	free(needed->groups);
	for (size_t i = 0; i < countof(sections); i++)
		strings_free(list_of(needed, i));
}

void needed_places_of(const struct places *places, const char *file, struct strings *out)
{
	const char *in_git_dir = after_prefix(file, "$GIT/");
	const char *folder = in_git_dir ? places->project->git_common_dir : places->project->home;
	if (!folder)
		return;

	auto_free char *quoted = glob_quote(folder);
	auto_free char *usual = path_join(quoted, in_git_dir ?: file);
	places_of(places, usual, out);
}

void needed_find_files(const struct places *places, struct home_listing **listings, const char *file,
		       struct strings *out)
{
	auto_strings struct strings patterns = { 0 };

	needed_places_of(places, file, &patterns);
	strings_foreach(pattern, &patterns) {
		auto_free char *literal = pattern_literal_part(*pattern, NULL);
		auto_with(globfree) glob_t found = { 0 };

		if (listed_type(listings, places->project->home, literal) != DT_WHT &&
		    !path_in_dead_mount(literal) && glob(*pattern, 0, NULL, &found) == 0)
			for (size_t i = 0; i < found.gl_pathc; i++)
				strings_add(out, found.gl_pathv[i]);
	}
}
