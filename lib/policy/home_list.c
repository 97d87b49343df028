/* Two processes load the list at every start, so its thousand words are not compiled into a globset. They
 * stay in the file's text, chained by the first letter of the tool's name. */
#include "lib/policy/home_list.h"

#include "lib/base/datafile.h"
#include "lib/policy/glob.h"

#define LETTERS 32

/* The folders in which most tools have theirs, each before the one that holds it. */
static const char *const bases[] = { ".config/", ".cache/", ".local/share/", ".local/", "" };

struct home_word {
	const char *glob;
	/* PLACE_UNLISTED for an exception. */
	enum home_place place;
	/* One more than the index of the next in its chain, or 0. */
	unsigned next;
};

struct home_list {
	struct datafile_words file;
	struct home_word *words;
	size_t count;
	unsigned chains[countof(bases)][LETTERS];
};

/* Returns the index of the base that *@path lies in, and steps past that. */
static size_t take_base(const char **path)
{
	const char second = **path ? (*path)[1] : 0;
	size_t base = 0;

	while (*bases[base] && (bases[base][1] != second || !after_prefix(*path, bases[base])))
		base++;
	*path += strlen(bases[base]);
	return base;
}

static bool is_base(const char *path)
{
	for (size_t i = 0; *bases[i]; i++)
		if (streq(after_prefix(bases[i], path) ?: "", "/"))
			return true;
	return !*path;
}

static unsigned letter_of(const char *name)
{
	return (unsigned char)name[*name == '.'] % LETTERS;
}

static enum home_place place_of_section(const char *section, const struct strings *profiles)
{
	const char *profile = after_prefix(section, "profile ");

	if (profile)
		return strings_has(profiles, profile) ? PLACE_SETTINGS : PLACE_UNLISTED;
	return streq(section, "programs") ? PLACE_PROGRAMS : PLACE_SETTINGS;
}

int home_list_load(const struct strings *profiles, struct home_list **ret)
{
	auto_with(home_list_free) struct home_list *list = xalloc(sizeof(*list));
	int r = datafile_words_open("home", &list->file);
	if (r < 0)
		return r;

	for (const char *section; (section = datafile_next_section(&list->file));) {
		const enum home_place place = place_of_section(section, profiles);

		for (const char *word; place && (word = datafile_next_word(&list->file));) {
			const char *glob = word + (*word == '!');
			const size_t base = take_base(&glob);
			unsigned *chain = &list->chains[base][letter_of(glob)];

			*array_push(list->words, list->count) =
				(struct home_word){ glob, *word != '!' ? place : PLACE_UNLISTED, *chain };
			*chain = list->count;
		}
	}
	*ret = take(list);
	return 0;
}

void home_list_free(struct home_list **list)
{
	if (!*list)
		return;
	datafile_words_close(&(*list)->file);
	free((*list)->words);
	free(take(*list));
}

/* Matches the rest of one name, from a wildcard on, and steps past it in both. */
static bool take_wildcard(const char **glob, const char **path)
{
	const size_t glob_length = strcspn(*glob, "/");
	const size_t length = strcspn(*path, "/");
	auto_free char *part = xstrndup(*glob, glob_length);

	*glob += glob_length;
	*path += length;
	return glob_match_text(part, *path - length, length);
}

enum word_fit {
	FIT_NONE,
	FIT_ABOVE,
	FIT_COVERED,
};

static enum word_fit fit_of(const char *glob, const char *path)
{
	for (;;) {
		if (*glob == '*' || *glob == '?' || *glob == '[') {
			if (!take_wildcard(&glob, &path))
				return FIT_NONE;
		} else if (*glob && *glob == *path) {
			glob++, path++;
		} else if (!*glob) {
			return !*path || *path == '/' ? FIT_COVERED : FIT_NONE;
		} else {
			return !*path && *glob == '/' ? FIT_ABOVE : FIT_NONE;
		}
	}
}

enum home_place home_list_find(const struct home_list *list, const char *path)
{
	enum home_place place = is_base(path) ? PLACE_ON_THE_WAY : PLACE_UNLISTED;
	const size_t base = take_base(&path);

	for (unsigned at = list->chains[base][letter_of(path)]; at; at = list->words[at - 1].next) {
		const struct home_word *word = &list->words[at - 1];
		const enum word_fit fit = fit_of(word->glob, path);

		if (fit == FIT_COVERED && !word->place)
			return PLACE_UNLISTED;
		if (fit == FIT_COVERED && word->place > place)
			place = word->place;
		else if (fit == FIT_ABOVE && word->place && !place)
			place = PLACE_ON_THE_WAY;
	}
	return place;
}
