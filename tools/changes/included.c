#include "tools/changes/included.h"

#include "lib/base/io.h"
#include "lib/base/path.h"

#define INCLUDER_LIMIT (256UL * 1024)

/* NULL if only a shell could tell. */
static char *expand(const char *word, const char *folder, const char *home)
{
	const char *in_home = after_prefix(word, "~/") ?: after_prefix(word, "$HOME/");

	if (!in_home)
		in_home = after_prefix(word, "${HOME}/");
	if (strpbrk(in_home ?: word, "$`"))
		return NULL;
	return in_home ? path_absolute(home, in_home) : path_absolute(folder, word);
}

static void drop_quotes_and_comment(char *line)
{
	char *kept = line;

	for (const char *at = line; *at && *at != '#'; at++)
		if (!strchr("\"'\\", *at))
			*kept++ = *at;
	*kept = '\0';
}

void find_included(const char *file, const struct strings *keywords, const char *home, struct strings *out)
{
	auto_free char *folder = path_parent(file);
	auto_buf struct buf text = { 0 };

	if (read_file(AT_FDCWD, file, INCLUDER_LIMIT, &text) < 0)
		return;
	for (char *rest = text.data, *line; (line = strsep(&rest, "\n"));) {
		auto_strings struct strings words = { 0 };

		drop_quotes_and_comment(line);
		strings_split(&words, line, " \t\r=;&|");
		for (size_t i = 1; i < words.count; i++) {
			bool named = strings_has(keywords, words.items[i - 1]);
			char *path = named ? expand(words.items[i], folder, home) : NULL;

			if (path)
				strings_push(out, path);
		}
	}
}
