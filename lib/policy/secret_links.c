#include "lib/policy/secret_links.h"

#include <pthread.h>

#include "lib/base/clock.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/policy/compiled.h"

/* A file does not know its links, so they are searched for: the upper folders first, and only so far that it
 * takes a few milliseconds in any project. */
static const size_t entries_searched[] = { [LINKS_NEAR_TOP] = 200, [LINKS_DEEP] = 10000 };
#define SEARCH_LASTS_NS (2 * NS_PER_SECOND)

struct secret_links {
	pthread_mutex_t lock;
	int64_t expires[countof(entries_searched)];
	struct strings targets[countof(entries_searched)];
};

struct secret_links *secret_links_new(void)
{
	struct secret_links *links = xalloc(sizeof(*links));

	pthread_mutex_init(&links->lock, NULL);
	return links;
}

void secret_links_free(struct secret_links *links)
{
	pthread_mutex_destroy(&links->lock);
	for (size_t i = 0; i < countof(links->targets); i++)
		strings_free(&links->targets[i]);
	free(links);
}

static void note_link(const struct paths *paths, const char *link, struct strings *targets)
{
	const struct verdict verdict = paths_decide_by_name(paths, link, S_IFREG);
	const bool is_secret = verdict.check == CHECK_TRACKED_SECRET ||
			       (verdict.access == ACCESS_HIDDEN && after_prefix(verdict.rule, RULE_SECRET));
	char *target = is_secret ? realpath(link, NULL) : NULL;

	if (target)
		strings_push(targets, target);
}

/* Returns how many entries it has. */
static size_t search_folder(const struct paths *paths, const char *folder, size_t limit,
			    struct strings *folders, struct strings *targets)
{
	auto_closedir DIR *dir = opendir(folder);
	size_t count = 0;
	struct stat st;

	for (struct dirent *entry; dir && count < limit && (entry = readdir(dir)); count++) {
		if (entry->d_type == DT_REG || !name_is_valid(entry->d_name) || streq(entry->d_name, ".git"))
			continue;

		auto_free char *path = path_join(folder, entry->d_name);
		const int type = entry->d_type == DT_UNKNOWN && lstat(path, &st) == 0
					 ? (int)IFTODT(st.st_mode)
					 : entry->d_type;
		if (type == DT_LNK)
			note_link(paths, path, targets);
		else if (type == DT_DIR)
			strings_push(folders, take(path));
	}
	return count;
}

/* A mount in the project may be dead, and would then hold up every check. */
static bool is_worth_searching(const struct paths *paths, const char *folder, const struct statx *top)
{
	struct statx st;

	return !paths_folded(paths, folder, S_IFDIR) &&
	       statx(AT_FDCWD, folder, AT_NO_AUTOMOUNT | AT_STATX_DONT_SYNC, 0, &st) == 0 &&
	       st.stx_dev_major == top->stx_dev_major && st.stx_dev_minor == top->stx_dev_minor;
}

static void search_project(const struct paths *paths, size_t limit, struct strings *targets)
{
	auto_strings struct strings folders = { 0 };
	struct statx top;

	if (statx(AT_FDCWD, paths->project, 0, 0, &top) < 0)
		return;
	strings_add(&folders, paths->project);
	for (size_t i = 0, seen = 0; i < folders.count && seen < limit; i++)
		if (is_worth_searching(paths, folders.items[i], &top))
			seen += search_folder(paths, folders.items[i], limit, &folders, targets);
}

bool secret_links_lead_to(const struct paths *paths, const char *path, enum link_depth search)
{
	struct secret_links *links = paths->secret_links;

	pthread_mutex_lock(&links->lock);
	if (clock_ns(CLOCK_MONOTONIC_COARSE) >= links->expires[search]) {
		strings_free(&links->targets[search]);
		search_project(paths, entries_searched[search], &links->targets[search]);
		links->expires[search] = clock_ns(CLOCK_MONOTONIC_COARSE) + SEARCH_LASTS_NS;
	}

	const bool found = strings_has(&links->targets[search], path);
	pthread_mutex_unlock(&links->lock);
	return found;
}
