/* Shows the verbs the session's tree at one point, over the host as it is now. Opening costs what the
 * session changed, never the size of the project. Paths are absolute. All that a view returns lives as
 * long as the view. */
#pragma once

#include "lib/store/store.h"

struct view;

#define auto_view auto_with(view_close)

/* Host files are seen as the session's latest run saw them: hidden ones are absent, mixed ones scrubbed. */
int view_open(struct store *store, int64_t point, struct view **ret);
/* Makes it show the earlier @point, at the cost of what changed in between. The caller pins those points. */
int view_go_back(struct view *view, int64_t point);
int64_t view_point(const struct view *view);
void view_close(struct view **view);
/* Whether @path lies outside the project, in a cache or among an agent's bookkeeping. The clones that tools
 * keep there are nobody's work. */
bool view_is_tool_data(const struct view *view, const char *path, mode_t mode);

/* What the jail sees at @path, following no link. If nothing is there, the record's mode is 0. */
int view_stat(struct view *view, const char *path, const struct record **ret);
/* Adds the names that the jail sees in the folder @path, sorted. */
int view_list(struct view *view, const char *path, struct strings *out);
/* What the host had at @path when the session first changed, deleted or froze it; NULL if it never did. */
const struct record *view_base(struct view *view, const char *path);
/* Whether the session has stopped following the HEAD, index and refs of this git directory. view_base() then
 * gives those files as they were at that moment. */
bool view_git_is_frozen(struct view *view, const char *git_dir);

/* One path where the session differs from its base. Folders are listed too, and a rename is two of these:
 * the old path, with nothing after, and the new one, whose after->origin is the old path. */
struct difference {
	const char *path;
	/* Never NULL; a mode of 0 means that nothing is there. */
	const struct record *before;
	const struct record *after;
	/* The same on both sides, yet held by the session and so not following the host. */
	bool unchanged;
};

struct differences {
	/* In the order of path_compare(). */
	struct difference *items;
	size_t count;
};

#define auto_differences auto_with(differences_free)

enum difference_flags {
	DIFFERENCES_WITH_UNCHANGED = 1 << 0,
};

int view_differences(struct view *view, enum difference_flags flags, struct differences *ret);
/* What happened between two points of one session. The result points into both views. */
int view_between(struct view *from, struct view *to, struct differences *ret);
/* The same for two points with no entry of OPS_THAT_EDIT between them. It mostly looks only at the paths that
 * the journal names there. */
int view_between_near(struct view *from, struct view *to, struct differences *ret);
/* The index of the first that is not before @path, or their count. */
size_t differences_place(const struct differences *list, const char *path);
/* The one at @path, or NULL. */
struct difference *differences_find(const struct differences *list, const char *path);
/* Steps through the paths of two lists together, from @at = { 0 }. Gives the next path with what each list
 * has there, or NULL at the end. */
const char *differences_next(const struct differences *a, const struct differences *b, size_t at[2],
			     const struct difference *ret[2]);
void differences_free(struct differences *list);

/* Whether the host's @path is no longer what @before, a difference's base, says: 1, 0 or -errno. Times do not
 * count, nor do a mixed file's tokens, nor a folder's entries. */
int view_host_moved(struct view *view, const char *path, const struct record *before);

/* Whether the host has touched anything that the session holds, without opening a view: 1, 0 or -errno.
 * If not, a sync has nothing to do. */
int store_host_moved(struct store *store);
