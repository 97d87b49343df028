#include "lib/policy/stashes.h"

#include <pthread.h>

#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/git/committed.h"
#include "lib/policy/compiled.h"
#include "lib/policy/content_check.h"

#define STASH_REF "refs/stash"
#define STASH_LOG "logs/" STASH_REF
#define LOG_LIMIT (16UL * 1024 * 1024)

/* A filter is this word, the id of the newest stash that stays or "none", and the ids of those that go. */
#define FILTER_START "stashes "

struct stashes {
	pthread_mutex_t lock;
	/* Commits never change, so each is looked into once. */
	struct strings harmless;
	struct strings secret;
	/* Verdicts point into these. */
	struct strings filters;
};

struct stash_search {
	const struct paths *paths;
	const char *common_dir;
};

struct stashes *stashes_new(void)
{
	struct stashes *stashes = xalloc(sizeof(*stashes));

	pthread_mutex_init(&stashes->lock, NULL);
	return stashes;
}

void stashes_free(struct stashes *stashes)
{
	pthread_mutex_destroy(&stashes->lock);
	strings_free(&stashes->harmless);
	strings_free(&stashes->secret);
	strings_free(&stashes->filters);
	free(stashes);
}

/* The length of the git directory's part of @path, or 0. */
static size_t git_dir_length(const char *path)
{
	static const char *const endings[] = { ("/" STASH_LOG), ("/" STASH_REF), "/packed-refs" };

	for (size_t i = 0; i < countof(endings); i++)
		if (has_suffix(path, endings[i]))
			return strlen(path) - strlen(endings[i]);
	return 0;
}

bool is_stash_list(const char *path)
{
	return git_dir_length(path);
}

static int is_hidden_version(const char *path, const struct object_id *before, const struct object_id *after,
			     void *context)
{
	const struct stash_search *search = context;
	const struct verdict verdict = paths_decide_by_name(search->paths, path, S_IFREG);
	auto_buf struct buf old_text = { 0 };
	auto_buf struct buf text = { 0 };

	if (verdict.access == ACCESS_HIDDEN || verdict.access == ACCESS_UNREADABLE ||
	    verdict.check == CHECK_TRACKED_SECRET || verdict.substitute)
		return true;
	if (!verdict.check && !verdict.scrub)
		return false;

	int r = git_object_read(search->common_dir, after, &text);
	if (r == 0 && before)
		r = git_object_read(search->common_dir, before, &old_text);
	return r == -EFBIG ? false : r ?: text_has_new_token(path, &text, &old_text, !verdict.scrub);
}

/* A stash is a commit of the work tree, whose parents are HEAD, the index, and perhaps the untracked files.
 * One that cannot be read counts as secret. */
static bool holds_hidden_file(struct stash_search *search, const char *top, const struct object_id *id)
{
	struct commit_links stash;
	struct commit_links head;

	if (git_commit_read(search->common_dir, id, &stash) < 0 || !stash.parent_count ||
	    git_commit_read(search->common_dir, &stash.parents[0], &head) < 0)
		return true;
	for (size_t i = 0; i < stash.parent_count; i++) {
		struct commit_links part = stash;

		if ((i && git_commit_read(search->common_dir, &stash.parents[i], &part) < 0) ||
		    git_each_changed_file(search->common_dir, top, i < 2 ? &head.tree : NULL, &part.tree,
					  is_hidden_version, search))
			return true;
	}
	return false;
}

/* Rules name paths in the work tree. Of a submodule's only the file names count, since its place is not
 * looked up. */
static char *work_tree_of(const struct paths *paths, const char *git_dir)
{
	if (has_suffix(git_dir, "/.git") && !streq(git_dir, paths->git_common_dir ?: ""))
		return path_parent(git_dir);
	return xstrdup(paths->project);
}

static bool is_secret_stash(const struct paths *paths, const char *git_dir, const struct object_id *id)
{
	struct stashes *stashes = paths->stashes;

	if (!strings_has(&stashes->harmless, id->hex) && !strings_has(&stashes->secret, id->hex)) {
		auto_free char *top = work_tree_of(paths, git_dir);
		const bool is_secret = holds_hidden_file(&(struct stash_search){ paths, git_dir }, top, id);

		strings_add(is_secret ? &stashes->secret : &stashes->harmless, id->hex);
	}
	return strings_has(&stashes->secret, id->hex);
}

/* A line of the log starts with the previous id and its own. Returns what follows them, or NULL. */
static const char *parse_log_line(const char *line, struct object_id *ret)
{
	line = object_id_parse(line, ret);
	return line && *line == ' ' ? object_id_parse(line + 1, ret) : NULL;
}

/* With the lock. NULL if all stashes stay. */
static char *make_filter(const struct paths *paths, const char *git_dir, const struct object_id *top)
{
	auto_free char *log_path = path_join(git_dir, STASH_LOG);
	auto_strings struct strings lines = { 0 };
	auto_buf struct buf gone = { 0 };
	auto_buf struct buf log = { 0 };
	struct object_id newest = { "none" };
	struct object_id id;

	if (read_file(AT_FDCWD, log_path, LOG_LIMIT, &log) == 0)
		strings_split(&lines, buf_text(&log), "\n");
	strings_push(&lines, xformat("%s %s", top->hex, top->hex));
	strings_foreach(line, &lines) {
		if (!parse_log_line(*line, &id))
			continue;
		if (is_secret_stash(paths, git_dir, &id))
			buf_printf(&gone, " %s", id.hex);
		else
			newest = id;
	}
	return gone.length ? xformat(FILTER_START "%s%s", newest.hex, gone.data) : NULL;
}

static const char *keep_filter(struct stashes *stashes, const char *filter)
{
	strings_foreach(known, &stashes->filters)
		if (streq(*known, filter))
			return *known;
	strings_add(&stashes->filters, filter);
	return stashes->filters.items[stashes->filters.count - 1];
}

void stashes_decide(const struct paths *paths, const char *path, struct verdict *verdict)
{
	auto_free char *git_dir = xstrndup(path, git_dir_length(path));
	auto_free char *log_path = path_join(git_dir, STASH_LOG);
	struct object_id top;

	/* Git never packs the log, so a repository without stashes costs one call. */
	if (access(log_path, F_OK) < 0 || git_ref_read(git_dir, STASH_REF, &top) < 0)
		return;
	pthread_mutex_lock(&paths->stashes->lock);
	auto_free char *filter = make_filter(paths, git_dir, &top);
	if (filter) {
		verdict->rule = RULE_SECRET "in a stash";
		verdict->source = "built-in";
		if (after_prefix(filter, FILTER_START "none") && has_suffix(path, STASH_REF))
			verdict->access = ACCESS_HIDDEN;
		else
			verdict->stash_filter = keep_filter(paths->stashes, filter);
	}
	pthread_mutex_unlock(&paths->stashes->lock);
}

void stashes_filter(const char *path, const char *filter, const struct buf *text, struct buf *out)
{
	auto_strings struct strings lines = { 0 };
	struct object_id newest = { 0 };
	struct object_id previous = { 0 };
	struct object_id id;

	object_id_parse(after_prefix(filter, FILTER_START) ?: "", &newest);
	strings_split(&lines, buf_text(text), "\n");
	strings_foreach(line, &lines) {
		const char *rest = has_suffix(path, STASH_LOG) ? parse_log_line(*line, &id) : NULL;

		if (rest && !*previous.hex)
			memset(previous.hex, '0', strlen(id.hex));
		if (rest && (streq(id.hex, newest.hex) || !strstr(filter, id.hex))) {
			buf_printf(out, "%s %s%s\n", previous.hex, id.hex, rest);
			previous = id;
		} else if (has_suffix(path, "/packed-refs") && !has_suffix(*line, " " STASH_REF)) {
			buf_printf(out, "%s\n", *line);
		} else if (!has_suffix(path, STASH_LOG) && *newest.hex) {
			buf_printf(out, "%s%s\n", newest.hex, strchrnul(*line, ' '));
		}
	}
}
