#include "lib/policy/pasted.h"

#include <fnmatch.h>

#include "lib/base/error.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/policy/content_check.h"
#include "lib/policy/entries.h"
#include "lib/policy/glob.h"
#include "lib/policy/places.h"

#define MAX_CHECKED_BYTES (4UL * 1024 * 1024)

/* The rest of /run holds the keys and tickets of running programs. */
static bool is_where_users_keep_files(const char *path)
{
	return path_below(path, "/run")
		       ? path_below(path, "/run/media") || fnmatch("/run/user/*/doc/*", path, 0) == 0 ||
				 fnmatch("/run/user/*/gvfs/*", path, 0) == 0
		       : !path_is_system(path);
}

/* Outside a repository, the rules for paths would not look into a program's source. */
static bool holds_token(const char *path)
{
	auto_buf struct buf text = { 0 };

	return read_file(AT_FDCWD, path, MAX_CHECKED_BYTES, &text) == 0 &&
	       strlen(buf_text(&text)) == text.length &&
	       text_has_new_token(path, &text, &(struct buf){ 0 }, true);
}

static int refuse(const struct session *session, const char *path, const char *reason)
{
	auto_free char *shown = project_show_path(session->project, path);

	return fail(-EPERM, "the pasted '%s' was kept from the jail: %s", shown, reason);
}

static int check_with(const json_t *policy, const struct session *session, struct pasted_file *file)
{
	auto_paths struct paths *paths = NULL;
	int r = paths_compile(policy, &paths);
	if (r < 0)
		return r;

	const struct verdict verdict = paths_decide(paths, file->path, S_IFREG);
	if (verdict.access < ACCESS_READ_ONLY)
		return refuse(session, file->path, verdict.rule ?: "a rule hides it");
	if (verdict.ask)
		return refuse(session, file->path, verdict.rule ?: "a rule asks first");
	if (holds_token(file->path))
		return refuse(session, file->path, "it holds a key or a token");
	file->scrub = verdict.scrub;
	return 0;
}

/* Returns whether the jail has the file only if it is pasted. */
static int add_to_list(json_t *policy, const struct strings *links, struct pasted_file *file)
{
	auto_paths struct paths *paths = NULL;
	auto_free char *pattern = glob_quote(file->path);
	int r = paths_compile(policy, &paths);
	if (r < 0)
		return r;

	const struct verdict before = paths_decide(paths, file->path, S_IFREG);
	file->is_new = before.access < ACCESS_READ_ONLY;
	if (!file->is_new && !after_prefix(before.rule ?: "", RULE_PASTED))
		return false;
	if (file->is_new)
		policy_list_add(policy, RULE_PASTED, pattern);
	strings_foreach(link, links) {
		auto_free char *place = pattern_literal_part(*link, NULL);

		if (paths_decide_by_name(paths, place, S_IFLNK).access != ACCESS_OUTSIDE)
			continue;
		policy_list_add(policy, RULE_PASTED, *link);
		file->is_new = true;
	}
	return true;
}

int policy_add_pasted(const struct session *session, const char *path, struct pasted_file *out)
{
	auto_strings struct strings links = { 0 };
	auto_json json_t *policy = NULL;
	struct stat st;

	out->path = path_resolve(session->project, path, &links);
	if (!is_where_users_keep_files(out->path) || stat_without_links(out->path, &st) < 0 ||
	    !S_ISREG(st.st_mode))
		return 0;

	auto_close int lock_fd = policy_lock(session->dir_fd);
	if (lock_fd < 0)
		return lock_fd;

	int r = policy_load(session->dir_fd, &policy) ?: add_to_list(policy, &links, out);
	if (r <= 0)
		return r;
	/* The user cannot tell from its name where such a link leads, and a stranger may have made it. */
	if (links_touch_project(session->project, &links))
		return refuse(session, path, "it leads through a link in the project");
	r = check_with(policy, session, out);
	if (r == 0 && out->is_new)
		r = policy_save(policy, session->dir_fd);
	return r < 0 ? r : 1;
}
