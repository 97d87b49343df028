#include "lib/policy/subfolder_ignores.h"

#include <pthread.h>
#include <stdatomic.h>

#include "lib/base/error.h"
#include "lib/base/hash.h"
#include "lib/base/path.h"
#include "lib/policy/rule_links.h"

/* The jail can make up folders without end. Past this many, those without a file are looked at each time. */
#define MAX_REMEMBERED 200000

struct subfolder_file {
	/* Its ids index @lines. */
	struct globset *patterns;
	struct path_rule *lines;
	size_t line_count;
	struct strings texts;
	/* The next one that holds for the folder: another of its own, or one further up. */
	const struct subfolder_file *above;
	struct subfolder_file *next_owned;
};

struct known_folder {
	const struct subfolder_file *files;
	UT_hash_handle hh;
	char path[];
};

struct subfolder_ignores {
	/* No other has had it. */
	uint64_t serial;
	pthread_mutex_t lock;
	struct known_folder *folders;
	struct subfolder_file *owned;
};

struct subfolder_ignores *subfolder_ignores_new(void)
{
	static atomic_uint_fast64_t made;
	struct subfolder_ignores *ignores = xalloc(sizeof(*ignores));

	ignores->serial = ++made;
	pthread_mutex_init(&ignores->lock, NULL);
	return ignores;
}

void subfolder_ignores_free(struct subfolder_ignores *ignores)
{
	hash_drain(folder, ignores->folders)
		free(folder);
	while (ignores->owned) {
		auto_free struct subfolder_file *file = ignores->owned;

		ignores->owned = file->next_owned;
		globset_free(&file->patterns);
		strings_free(&file->texts);
		free(file->lines);
	}
	pthread_mutex_destroy(&ignores->lock);
	free(ignores);
}

static void add_patterns(struct subfolder_file *file, const json_t *patterns, bool negated)
{
	array_foreach(item, patterns) {
		auto_free char *pattern = json_exact_value(item);

		(negated ? globset_add : globset_add_folded)(file->patterns, pattern, file->line_count, 0);
	}
}

static struct subfolder_file *compile(const json_t *entries, const char *source)
{
	struct subfolder_file *file = xalloc(sizeof(*file));

	file->patterns = globset_new();
	strings_add(&file->texts, source);
	array_foreach(entry, entries) {
		auto_free char *line = entry_text(entry, "value");
		char *label = xformat("hide %s (%s)", line, source);

		strings_push(&file->texts, label);
		add_patterns(file, json_object_get(entry, "patterns"), *line == '!');
		add_patterns(file, json_object_get(entry, "also"), false);
		*array_push(file->lines, file->line_count) =
			(struct path_rule){ .role = ROLE_IGNORE,
					    .layer = LAYER_PROJECT,
					    .negated = *line == '!',
					    .label = label,
					    .source = file->texts.items[0] };
	}
	return file;
}

/* @reason is shown where the rule would be. */
static void hide_whole_folder(const char *folder, const char *source, const char *reason, json_t *entries)
{
	auto_free char *cause = xformat("all in the folder, since %s", reason);
	auto_free char *pattern = glob_in_folder(folder, "/*");
	json_t *entry = entry_new(&(struct origin){ LAYER_PROJECT, source, NULL }, cause);

	entry_append(entry, "patterns", pattern);
	json_array_append_new(entries, entry);
}

static struct subfolder_file *load(const struct paths *paths, const char *folder, const char *name)
{
	auto_free char *path = path_join(folder, name);
	const char *source = path_below(path, paths->project);
	struct stat st;
	if (stat(path, &st) < 0)
		return NULL;

	auto_json json_t *entries = json_array();
	/* That is what an empty one means in Firebase Studio. */
	if (streq(name, ".aiexclude") && st.st_size == 0) {
		hide_whole_folder(folder, source, "the file is empty", entries);
	} else if (ignore_file_read(paths->home, folder, name, source, entries) < 0) {
		/* The run has started, so it cannot be refused any more. */
		hide_whole_folder(folder, source, error_message(-EINVAL), entries);
		error_clear();
	} else {
		entries_follow_links(folder, entries, NULL);
	}
	return compile(entries, source);
}

static const struct subfolder_file *add_own_files(const struct paths *paths, const char *folder,
						  const struct subfolder_file *files)
{
	struct subfolder_ignores *ignores = paths->subfolder_ignores;

	for (size_t i = 0; i < NESTED_IGNORE_FILE_COUNT; i++) {
		struct subfolder_file *file = load(paths, folder, ignore_file_names[i]);
		if (!file)
			continue;

		file->above = files;
		files = file;
		pthread_mutex_lock(&ignores->lock);
		LL_PREPEND2(ignores->owned, file, next_owned);
		pthread_mutex_unlock(&ignores->lock);
	}
	return files;
}

static bool recall(struct subfolder_ignores *ignores, const char *folder, size_t length,
		   const struct subfolder_file **ret)
{
	/* A thread mostly asks about the same folder again, and then needs no lock. */
	static _Thread_local const struct known_folder *known;
	static _Thread_local uint64_t serial;

	if (serial != ignores->serial || !known || strncmp(known->path, folder, length) != 0 ||
	    known->path[length]) {
		serial = ignores->serial;
		pthread_mutex_lock(&ignores->lock);
		HASH_FIND(hh, ignores->folders, folder, length, known);
		pthread_mutex_unlock(&ignores->lock);
	}
	if (known)
		*ret = known->files;
	return known;
}

static void remember(struct subfolder_ignores *ignores, const char *folder,
		     const struct subfolder_file *files, bool has_own)
{
	const size_t length = strlen(folder);

	pthread_mutex_lock(&ignores->lock);
	if (has_own || HASH_COUNT(ignores->folders) < MAX_REMEMBERED) {
		struct known_folder *known = xalloc(sizeof(*known) + length + 1);

		known->files = files;
		memcpy(known->path, folder, length + 1);
		HASH_ADD_KEYPTR(hh, ignores->folders, known->path, length, known);
	}
	pthread_mutex_unlock(&ignores->lock);
}

/* The ignore file of a package, or of a tool in the home, is about working on that. */
static bool is_passed_over(const struct paths *paths, const char *folder)
{
	const char *in_home =
		path_below(paths->home, paths->project) ? path_below(folder, paths->home) : NULL;

	return (in_home && *in_home == '.') || path_has_part(path_below(folder, paths->project), ".git") ||
	       paths_folded(paths, folder, S_IFDIR);
}

static size_t parent_length(const char *path, size_t length)
{
	const char *slash = memrchr(path, '/', length);

	return slash ? slash - path : 0;
}

/* The files that hold for the folder of @path. Two threads may both read one, which does no harm. */
static const struct subfolder_file *files_above(const struct paths *paths, const char *path)
{
	const size_t wanted = parent_length(path, strlen(path));
	const size_t top = strlen(paths->project);
	const struct subfolder_file *files = NULL;
	size_t known = wanted;

	while (known > top && !recall(paths->subfolder_ignores, path, known, &files))
		known = parent_length(path, known);
	while (known < wanted) {
		known = strchr(path + known + 1, '/') - path;

		auto_free char *folder = xstrndup(path, known);
		const struct subfolder_file *inherited = files;
		if (!is_passed_over(paths, folder))
			files = add_own_files(paths, folder, files);
		remember(paths->subfolder_ignores, folder, files, files != inherited);
	}
	return files;
}

void paths_note_listing(const struct paths *paths, const char *folder, const struct strings *names)
{
	const char *below = path_below(folder, paths->project);
	const struct subfolder_file *files;

	strings_foreach(name, names)
		for (size_t i = 0; **name == '.' && i < NESTED_IGNORE_FILE_COUNT; i++)
			if (strcasecmp(*name, ignore_file_names[i]) == 0)
				return;
	if (below && *below && !recall(paths->subfolder_ignores, folder, strlen(folder), &files))
		remember(paths->subfolder_ignores, folder, files_above(paths, folder), false);
}

struct line_match {
	const struct path_rule *lines;
	const struct path_rule *line;
	size_t depth;
};

/* As in git: at each depth the last line wins, and nothing in an ignored folder can be let back in. */
static void note_line(size_t id, size_t depth, void *context)
{
	struct line_match *best = context;
	const struct path_rule *line = &best->lines[id];

	if (!best->line || (best->depth == depth ? line > best->line : best->line->negated)) {
		best->line = line;
		best->depth = depth;
	}
}

const struct path_rule *subfolder_ignores_match(const struct paths *paths, const char *path, bool is_folder,
						size_t *ret_depth)
{
	const struct path_rule *deepest = NULL;

	if (!path_below(path, paths->project))
		return NULL;
	for (const struct subfolder_file *file = files_above(paths, path); file; file = file->above) {
		struct line_match best = { file->lines };

		globset_match(file->patterns, path, is_folder, note_line, &best);
		if (best.line && !best.line->negated && (!deepest || best.depth > *ret_depth)) {
			deepest = best.line;
			*ret_depth = best.depth;
		}
	}
	return deepest;
}
