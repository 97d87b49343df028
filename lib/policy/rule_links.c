#include "lib/policy/rule_links.h"

#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/policy/entries.h"
#include "lib/policy/glob.h"
#include "lib/policy/places.h"

#define MAX_FOLDERS 300
#define MAX_NAMES 6000

/* A pattern up to one of its slashes, or all of it. */
struct pattern_start {
	size_t entry;
	/* What follows; "" after a whole pattern. */
	char *rest;
	bool folders_only;
};

struct link_search {
	const char *top;
	json_t *entries;
	bool *matched;
	/* Its ids index @starts. */
	struct globset *set;
	struct pattern_start *starts;
	size_t start_count;
	struct strings folders;
	size_t names_seen;

	/* The name that is being looked at. */
	const char *path;
	unsigned char type;
	bool covered;
};

static void add_start(struct link_search *search, size_t entry, const char *pattern, const char *end)
{
	auto_free char *start = xstrndup(pattern, end - pattern);

	if (!glob_has_wildcards(start) && path_below(search->top, start))
		return;
	/* That would be every link. What lies behind one in @top is matched under its own name. */
	if (has_suffix(start, "/**") && *end && end[1])
		return;
	globset_add_folded(search->set, start, search->start_count, 1);
	*array_push(search->starts, search->start_count) =
		(struct pattern_start){ entry, xstrdup(end + (*end == '/')), *end == '/' };
}

static void add_starts(struct link_search *search, size_t entry, const json_t *patterns)
{
	array_foreach(item, patterns) {
		auto_free char *pattern = json_exact_value(item);
		const char *end = pattern;

		while (end && *end && end[1]) {
			end = strchrnul(end + 1, '/');
			add_start(search, entry, pattern, end);
		}
	}
}

static void add_pattern(json_t *entry, const char *path, const char *rest)
{
	auto_free char *quoted = glob_quote(path);
	auto_free char *pattern = path_join(quoted, rest);

	entry_add_pattern(entry, pattern);
}

void entry_add_link_target(json_t *entry, const char *top, const char *target, const char *rest)
{
	if ((path_below(target, top) || !path_is_system(target)) && (*rest || !path_below(top, target)))
		add_pattern(entry, target, rest);
}

static void add_link(struct link_search *search, const struct pattern_start *start)
{
	json_t *entry = json_array_get(search->entries, start->entry);
	auto_free char *target = realpath(search->path, NULL);

	if (!*start->rest && start->folders_only)
		add_pattern(entry, search->path, "");
	if (target)
		entry_add_link_target(entry, search->top, target, start->rest);
}

static void note_match(size_t id, size_t length, void *context)
{
	struct link_search *search = context;
	const struct pattern_start *start = &search->starts[id];

	if (search->path[length])
		return;
	if (search->type == DT_LNK)
		add_link(search, start);
	if (search->type == DT_LNK || (!*start->rest && (search->type == DT_DIR || !start->folders_only))) {
		search->matched[start->entry] = true;
		search->covered = true;
	}
}

static unsigned char type_of(DIR *folder, const struct dirent *item)
{
	struct stat st;

	return item->d_type == DT_UNKNOWN &&
			       fstatat(dirfd(folder), item->d_name, &st, AT_SYMLINK_NOFOLLOW) == 0
		       ? IFTODT(st.st_mode)
		       : item->d_type;
}

static void search_folder(struct link_search *search, const char *folder_path)
{
	auto_closedir DIR *folder = opendir(folder_path);

	for (struct dirent *item; folder && search->names_seen++ < MAX_NAMES && (item = readdir(folder));) {
		if (!name_is_valid(item->d_name))
			continue;

		auto_free char *path = path_join(folder_path, item->d_name);
		search->path = path;
		search->type = type_of(folder, item);
		search->covered = false;

		bool goes_on = globset_match(search->set, path, true, note_match, search);
		/* The links in a hidden virtual environment are not what the rule is about. */
		if (goes_on && search->type == DT_DIR && !search->covered && !streq(item->d_name, ".git") &&
		    !streq(item->d_name, "node_modules"))
			strings_push(&search->folders, take(path));
	}
}

static bool is_exception(const json_t *entry)
{
	auto_free char *value = entry_text(entry, "value");

	return *value == '!';
}

void entries_follow_links(const char *top, json_t *entries, json_t *ret_unmatched)
{
	const size_t count = json_array_size(entries);
	auto_globset struct globset *set = globset_new();
	auto_free bool *matched = xalloc(count + 1);
	struct link_search search = { top, entries, matched, set };
	size_t done = 0;

	for (size_t i = 0; i < count; i++) {
		const json_t *entry = json_array_get(entries, i);

		if (is_exception(entry))
			continue;
		add_starts(&search, i, json_object_get(entry, "patterns"));
		add_starts(&search, i, json_object_get(entry, "also"));
	}
	if (search.start_count)
		strings_add(&search.folders, top);
	while (done < search.folders.count && done < MAX_FOLDERS && search.names_seen < MAX_NAMES)
		search_folder(&search, search.folders.items[done++]);
	for (size_t i = 0;
	     ret_unmatched && done == search.folders.count && search.names_seen < MAX_NAMES && i < count; i++)
		if (!matched[i])
			json_array_append(ret_unmatched, json_array_get(entries, i));

	for (size_t i = 0; i < search.start_count; i++)
		free(search.starts[i].rest);
	free(search.starts);
	strings_free(&search.folders);
}
