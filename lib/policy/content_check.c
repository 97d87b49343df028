#include "lib/policy/content_check.h"

#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/git/committed.h"
#include "lib/policy/compiled.h"
#include "lib/policy/secret_links.h"
#include "lib/policy/stashes.h"
#include "lib/policy/token_rules.h"
#include "lib/policy/tokens.h"

#define SETTINGS_FILE_BYTES (4L * 1024 * 1024)
#define HEAD_BYTES 1024

#define RULE_BY_LINK RULE_SECRET "that a link names"
#define RULE_BY_CONTENT RULE_SECRET "by its content"

enum file_kind {
	FILE_UNCHECKED,
	FILE_TEXT,
	/* UTF-16, as Windows saves it. Its tokens can be found, but not cut out. */
	FILE_WIDE_TEXT,
	FILE_UNREADABLE,
};

static bool name_ends(const char *path, enum token_list list)
{
	return list_ends(list, span_of(path_name(path)));
}

static void drop_nul_bytes(struct buf *text)
{
	size_t kept = 0;

	for (size_t i = 2; i < text->length; i++)
		if (text->data[i])
			text->data[kept++] = text->data[i];
	buf_resize(text, kept);
}

static enum file_kind read_text(int fd, int64_t size, int64_t limit, struct buf *out)
{
	const size_t wanted = size > SMALL_FILE_BYTES / 16 ? HEAD_BYTES : size + 1;
	ssize_t got = pread_all(fd, buf_reserve(out, wanted), wanted, 0);

	if (got < 0)
		return FILE_UNREADABLE;
	buf_resize(out, got);

	const bool is_wide = after_prefix(out->data, "\xff\xfe") || after_prefix(out->data, "\xfe\xff");
	if (size > (after_prefix(out->data, "#!") && !strstr(out->data, "sh\n") ? SMALL_FILE_BYTES : limit) ||
	    (!is_wide && strlen(out->data) < (size_t)(got < HEAD_BYTES ? got : HEAD_BYTES)))
		return FILE_UNCHECKED;
	if (got < size) {
		got = pread_all(fd, buf_reserve(out, size - got), size - got, got);
		if (got < 0)
			return FILE_UNREADABLE;
		buf_resize(out, out->length + got);
	}
	if (is_wide)
		drop_nul_bytes(out);
	return is_wide ? FILE_WIDE_TEXT : FILE_TEXT;
}

static enum file_kind read_for_check(const char *path, const struct host_id *file, bool is_settings,
				     struct buf *out)
{
	const int64_t limit = is_settings && !name_ends(path, LIST_PROGRAM_ENDINGS) ? SETTINGS_FILE_BYTES
										    : SMALL_FILE_BYTES;

	if (!file->size || file->size > limit)
		return FILE_UNCHECKED;

	/* What the user cannot read, the jail cannot either. */
	auto_close int fd = open_without_links(path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
	if (fd < 0)
		return fd == -EACCES ? FILE_UNCHECKED : FILE_UNREADABLE;
	return read_text(fd, file->size, limit, out);
}

bool text_has_new_token(const char *path, const struct buf *text, const struct buf *known, bool only_likely)
{
	auto_tokens struct tokens tokens = { 0 };

	tokens_find(path, buf_text(text), text->length, &tokens);
	for (const struct token *token = tokens.items; token && token < tokens.items + tokens.count; token++)
		if ((token->what || !only_likely) &&
		    !memmem(buf_text(known), known->length, text->data + token->start,
			    token->end - token->start))
			return true;
	return false;
}

bool file_gained_token(const char *path, int fd, const struct host_id *checked)
{
	auto_buf struct buf text = { 0 };
	struct stat st;

	if (fstat(fd, &st) < 0)
		return true;

	const struct host_id now = host_id_from_stat(&st);
	if (host_id_same_content(&now, checked))
		return false;
	return read_text(fd, now.size, SMALL_FILE_BYTES, &text) != FILE_UNCHECKED &&
	       text_has_new_token(path, &text, &(struct buf){ 0 }, true);
}

static void hide(struct verdict *verdict, enum access access, const char *rule)
{
	*verdict = (struct verdict){ access, verdict->protected || access == ACCESS_UNREADABLE, .rule = rule,
				     .source = "built-in" };
}

static void scrub(struct verdict *verdict, enum scrub how)
{
	verdict->scrub = how;
	if (!verdict->rule) {
		verdict->rule =
			how == SCRUB_LOCAL_EDIT ? "secret with a local edit" : "tokens in its content";
		verdict->source = "built-in";
	}
}

/* Whether @path lies in a folder of downloads or of a build's output, below its top, where people keep their
 * own files too. A folder of such a name in which git tracks something is the project's own. */
static bool is_built(const struct paths *paths, const char *path)
{
	const size_t length = paths_folded(paths, path, S_IFREG);

	if (!length || !path[length] || !strchr(path + length + 1, '/') ||
	    list_lies_in(LIST_COPIED_RESOURCES,
			 span_of(path_below(path, paths->project) ? path + strlen(paths->project) : path)))
		return false;

	auto_free char *folder = xstrndup(path, length);
	return !tracked_lately_had(paths->tracked, folder);
}

/* Whether it holds certificates or public keys, and no private key. */
static bool is_public_pem(const char *path)
{
	auto_buf struct buf text = { 0 };

	if (!has_suffix(path, ".pem") || read_file(AT_FDCWD, path, SETTINGS_FILE_BYTES, &text) < 0 ||
	    strlen(buf_text(&text)) < text.length)
		return false;
	return !strstr(buf_text(&text), "PRIVATE KEY") &&
	       (strstr(buf_text(&text), "-----BEGIN CERTIFICATE") ||
		strstr(buf_text(&text), "PUBLIC KEY-----"));
}

static bool is_built_copy(const struct paths *paths, const char *path)
{
	return paths_folded(paths, path, S_IFREG) && tracked_has_original(paths->tracked, path);
}

bool is_sample_or_certificate(const struct paths *paths, const char *path)
{
	if (is_public_pem(path))
		return true;
	return path_below(path, paths->project) && !path_below(paths->home, paths->project) &&
	       ((name_ends(path, LIST_KEY_ENDINGS) && is_built(paths, path)) || is_built_copy(paths, path));
}

bool paths_withhold(const struct paths *paths, const char *path)
{
	const struct verdict verdict = paths_decide(paths, path, S_IFREG);
	auto_buf struct buf text = { 0 };

	return verdict.access == ACCESS_HIDDEN || verdict.access == ACCESS_UNREADABLE || verdict.substitute ||
	       verdict.scrub == SCRUB_LOCAL_EDIT ||
	       (verdict.scrub && read_file(AT_FDCWD, path, SETTINGS_FILE_BYTES, &text) == 0 &&
		text_has_new_token(path, &text, &(struct buf){ 0 }, false));
}

static bool is_secret_original(const struct paths *paths, const char *path, const char *stem, size_t length)
{
	auto_free char *original =
		xformat("%.*s%.*s", (int)(path_name(path) - path), path, (int)length, stem);

	return paths_decide_by_name(paths, original, S_IFREG).check == CHECK_TRACKED_SECRET ||
	       paths_withhold(paths, original);
}

/* A swap file is binary, and a backup's name hides its syntax, so each goes by the file that it is of. */
static bool is_backup_of_secret(const struct paths *paths, const char *path)
{
	const char *name = path_name(path);

	strings_foreach(pattern, token_list(LIST_BACKUPS)) {
		const char *star = strchrnul(*pattern, '*');
		const size_t before = star - *pattern;

		if (!*star || strncmp(name, *pattern, before) != 0 || !has_suffix(name, star + 1) ||
		    strlen(name) < strlen(*pattern))
			continue;

		/* Vim adds no dot to a name that has one, so both must be tried. */
		const size_t length = strlen(name) - strlen(*pattern) + 1;
		if (is_secret_original(paths, path, name + before, length) ||
		    (after_prefix(*pattern, ".*") && is_secret_original(paths, path, name, length + 1)))
			return true;
	}
	return false;
}

static bool is_git_config(const char *path)
{
	const char *name = path_name(path);
	auto_free char *head = streq(name, "config") || streq(name, "config.worktree")
				       ? xformat("%.*sHEAD", (int)(name - path), path)
				       : NULL;

	return head && access(head, F_OK) == 0;
}

static bool same_but_for_carriage_returns(const struct buf *a, const struct buf *b)
{
	for (size_t i = 0, j = 0;; i++, j++) {
		i += i < a->length && a->data[i] == '\r';
		j += j < b->length && b->data[j] == '\r';
		if (i == a->length || j == b->length || a->data[i] != b->data[j])
			return i == a->length && j == b->length;
	}
}

/* For a tracked file that is a secret by its name. An edit that is only staged counts as local too. */
static void show_committed(const char *path, enum tracking tracking, struct verdict *verdict)
{
	auto_buf struct buf committed = { 0 };
	auto_buf struct buf text = { 0 };
	const bool is_committed = git_committed_text(path, &committed) == 0;

	if (tracking == TRACKING_CLEAN &&
	    (!is_committed || after_prefix(buf_text(&committed), "version https://git-lfs")))
		return;
	if (!is_committed || read_file(AT_FDCWD, path, SETTINGS_FILE_BYTES, &text) < 0)
		hide(verdict, ACCESS_UNREADABLE, RULE_SECRET "with a local edit");
	else if (!same_but_for_carriage_returns(&committed, &text))
		scrub(verdict, SCRUB_LOCAL_EDIT);
}

/* For any other tracked file: only a token that no commit has makes it a secret. */
static void check_edit(const char *path, const struct host_id *file, bool is_mixed, struct verdict *verdict)
{
	auto_buf struct buf committed = { 0 };
	auto_buf struct buf text = { 0 };

	if (read_for_check(path, file, false, &text) == FILE_UNCHECKED ||
	    !text_has_new_token(path, &text, &committed, !is_mixed))
		return;

	const bool is_committed = git_committed_text(path, &committed) == 0;
	if (text_has_new_token(path, &text, &committed, !is_mixed))
		scrub(verdict,
		      is_committed && !name_ends(path, LIST_PROGRAM_ENDINGS) ? SCRUB_LOCAL_EDIT : SCRUB_ALL);
}

static bool is_worth_reading(const char *path, bool in_repository)
{
	const char *name = path_name(path);

	if (name_ends(path, LIST_BINARY_ENDINGS))
		return false;
	return in_repository || !name_ends(path, LIST_SOURCE_ENDINGS) ||
	       name_kind((struct text_span){ name, strrchr(name, '.') }) >= NAME_KEY;
}

static void check_settings(const char *path, const struct host_id *file, enum scrub how,
			   struct verdict *verdict)
{
	auto_buf struct buf scrubbed = { 0 };
	auto_buf struct buf text = { 0 };
	const enum file_kind kind = read_for_check(path, file, true, &text);

	if (kind == FILE_UNCHECKED || (kind != FILE_UNREADABLE && !scrub_tokens(path, how, &text, &scrubbed)))
		return;
	if (kind == FILE_TEXT)
		scrub(verdict, how);
	else
		hide(verdict, ACCESS_HIDDEN, RULE_BY_CONTENT);
}

static void check_untracked(const struct paths *paths, const char *path, const struct host_id *file,
			    struct verdict *verdict)
{
	auto_buf struct buf text = { 0 };
	const enum file_kind kind = read_for_check(path, file, false, &text);

	if (kind == FILE_UNCHECKED ||
	    (kind != FILE_UNREADABLE && !text_has_new_token(path, &text, &(struct buf){ 0 }, true)) ||
	    is_built_copy(paths, path))
		return;
	if (kind == FILE_TEXT && (!path_below(path, paths->project) ||
				  name_ends(path, LIST_PROGRAM_ENDINGS) || is_git_config(path)))
		scrub(verdict, SCRUB_ALL);
	else
		hide(verdict, ACCESS_HIDDEN, RULE_BY_CONTENT);
}

/* Returns whether the file was read. The order is that of the cost, since most files are tracked or built. */
static bool check_work(const struct paths *paths, const char *path, const struct host_id *file,
		       struct verdict *verdict)
{
	const enum content_check check = verdict->check;
	const bool was_clean = tracked_was_clean(paths->tracked, path, file);

	if (check == CHECK_WORK && !was_clean && is_built(paths, path) &&
	    (!list_matches(LIST_COPIED_NAMES, span_of(path_name(path))) ||
	     name_ends(path, LIST_PROGRAM_ENDINGS)))
		return false;

	const enum tracking tracking = was_clean ? TRACKING_CLEAN : tracked_state(paths->tracked, path, file);
	verdict->as_committed = check == CHECK_WORK && tracking == TRACKING_CLEAN;
	if (check != CHECK_TRACKED_SECRET &&
	    (tracking == TRACKING_CLEAN || !is_worth_reading(path, tracking != TRACKING_NO_REPOSITORY)))
		return false;

	const bool is_linked = check != CHECK_TRACKED_SECRET && secret_links_lead_to(paths, path, LINKS_DEEP);
	if (check == CHECK_TRACKED_SECRET && is_public_pem(path))
		return true;
	if (check == CHECK_TRACKED_SECRET || (is_linked && tracking == TRACKING_EDITED))
		show_committed(path, tracking, verdict);
	else if (tracking == TRACKING_EDITED)
		check_edit(path, file, check == CHECK_TRACKED_MIXED, verdict);
	else if (is_linked)
		hide(verdict, ACCESS_HIDDEN, RULE_BY_LINK);
	else if (is_backup_of_secret(paths, path))
		hide(verdict, ACCESS_HIDDEN, RULE_SECRET "in an editor's backup");
	else if (is_git_config(path))
		check_settings(path, file, SCRUB_ALL, verdict);
	else
		check_untracked(paths, path, file, verdict);
	return true;
}

bool paths_check_content(const struct paths *paths, const char *path, const struct host_id *file,
			 struct verdict *verdict)
{
	switch (verdict->check) {
	case CHECK_NOTHING:
		return false;
	case CHECK_STASH_LIST:
		stashes_decide(paths, path, verdict);
		return false;
	case CHECK_SETTINGS:
	case CHECK_AGENT_SETTINGS:
		/* Its name is a branch's, whatever it ends in. */
		if (is_reflog(path) && strstr(path, ".git/")) {
			check_settings(path, file, SCRUB_ALL, verdict);
			return true;
		}
		if (!is_worth_reading(path, false))
			return false;
		if (secret_links_lead_to(paths, path, LINKS_NEAR_TOP))
			hide(verdict, ACCESS_HIDDEN, RULE_BY_LINK);
		else if (verdict->check == CHECK_SETTINGS && is_backup_of_secret(paths, path))
			hide(verdict, ACCESS_HIDDEN, RULE_SECRET "in an editor's backup");
		else
			check_settings(path, file,
				       verdict->check == CHECK_SETTINGS ? SCRUB_ALL : SCRUB_ALL_BUT_LOGIN,
				       verdict);
		return true;
	default:
		return check_work(paths, path, file, verdict);
	}
}

struct verdict paths_decide(const struct paths *paths, const char *path, mode_t mode)
{
	struct verdict verdict = paths_decide_by_name(paths, path, mode);
	struct stat st;

	if (verdict.check && stat_without_links(path, &st) == 0 && S_ISREG(st.st_mode)) {
		const struct host_id file = host_id_from_stat(&st);

		paths_check_content(paths, path, &file, &verdict);
	}
	return verdict;
}
