/* Reads the session's refs and reflogs as text, for session_repo.c, and finds in them what no apply takes:
 * stashes, remotes and commits on no branch. */
#include "lib/base/error.h"
#include "lib/base/path.h"
#include "tools/git/reftables.h"
#include "tools/git/session_repo.h"
#include "tools/ui/terminal.h"

static void add_ref(struct refs *refs, const char *name, const char *value)
{
	struct oid id;

	if (ref_name_is_valid(name) && oid_parse(value, &id))
		refs_set(refs, name, &id);
}

/* Lines of "ID NAME". */
static void add_listed(struct refs *refs, struct buf *text)
{
	for (char *rest = text->data, *line; (line = strsep(&rest, "\n"));) {
		const char *space = strchr(line, ' ');

		if (space)
			add_ref(refs, space + 1, line);
	}
}

/* Adds the paths of the files below @folder that the session sees or has deleted. */
static int find_files(const struct git_files *files, const char *folder, struct strings *out)
{
	const struct differences held = git_files_below(files, folder);
	int r = 0;

	strings_add(out, folder);
	for (size_t i = 0; r == 0 && i < out->count; i++) {
		auto_strings struct strings names = { 0 };

		r = view_list(files->view, out->items[i], &names);
		strings_foreach(name, &names)
			strings_push(out, path_join(out->items[i], *name));
	}
	for (size_t i = 0; i < held.count; i++)
		strings_add(out, held.items[i].path);
	strings_sort_unique(out);
	return r;
}

static int read_ref_files(const struct session_repo *work, enum repo_side side, struct refs *refs)
{
	auto_free char *folder = path_join(work->common_dir, "refs");
	auto_strings struct strings paths = { 0 };
	auto_buf struct buf text = { 0 };
	int r = find_files(work->files, folder, &paths);

	git_file_read(work->files, side, work->common_dir, "packed-refs", &text);
	add_listed(refs, &text);
	strings_foreach(path, &paths) {
		buf_resize(&text, 0);
		git_file_read(work->files, side, *path, "", &text);
		add_ref(refs, path_below(*path, work->common_dir), buf_text(&text));
	}
	buf_resize(&text, 0);
	git_file_read(work->files, side, work->git_dir, "HEAD", &text);
	buf_resize(&text, strcspn(buf_text(&text), "\r\n"));

	refs->head = (struct head){ xstrdup_or_null(after_prefix(text.data, "ref: ")), oid_of(text.data) };
	return r;
}

int session_repo_read_refs(struct session_repo *work, enum repo_side side, struct refs *refs)
{
	const struct head *head = &refs->head;
	const bool has_tables = git_file(work->files, side, work->common_dir, "reftable/tables.list")->mode;
	int r = (has_tables ? reftables_read : read_ref_files)(work, side, refs);

	if (r < 0)
		return r;
	if (head->branch)
		refs->head.id = refs_find(refs, head->branch)->id;
	if (head->branch ? !after_prefix(head->branch, BRANCHES) || !ref_name_is_valid(head->branch)
			 : !oid_is_set(&head->id))
		return fail(-EINVAL, "its HEAD names neither a branch nor a commit");
	return 0;
}

/* Like git_file_read(), but it also finds the logs that reftables hold. */
static void read_text(const struct session_repo *work, enum repo_side side, const char *folder,
		      const char *name, struct buf *out)
{
	const char *ref = after_prefix(name, "logs/");

	if (!ref || !session_repo_has_reftables(work))
		git_file_read(work->files, side, folder, name, out);
	else if (reftables_read_log(work, side, ref, out) < 0)
		error_clear();
}

/* Adds the lines of a file that its base lacks. */
static void new_lines(const struct session_repo *work, const char *folder, const char *name,
		      struct strings *out)
{
	auto_buf struct buf base = { 0 };
	auto_buf struct buf text = { 0 };
	auto_strings struct strings lines = { 0 };

	read_text(work, SIDE_BASE, folder, name, &base);
	read_text(work, SIDE_SESSION, folder, name, &text);

	const char *added = after_prefix(buf_text(&text), buf_text(&base));
	strings_split(&lines, added ?: buf_text(&text), "\n");
	strings_foreach(line, &lines)
		if (added || !strstr(buf_text(&base), *line))
			strings_add(out, *line);
}

/* A line of a reflog: "OLD NEW WHO WHEN\tMESSAGE". */
struct log_line {
	struct oid from;
	struct oid to;
	const char *message;
};

static struct log_line parse_log_line(const char *line)
{
	struct log_line parsed = { .message = strchr(line, '\t') ? strchr(line, '\t') + 1 : "" };
	const char *rest = oid_parse(line, &parsed.from);

	if (rest && *rest)
		oid_parse(rest + 1, &parsed.to);
	return parsed;
}

static void find_stashes(struct session_repo *work)
{
	auto_strings struct strings lines = { 0 };
	const struct oid *top = &refs_find(&work->now, STASH)->id;

	new_lines(work, work->common_dir, "logs/" STASH, &lines);
	strings_foreach(line, &lines) {
		const struct log_line entry = parse_log_line(*line);
		auto_buf struct buf base = { 0 };

		/* Dropping a stash rewrites the line of the next. */
		read_text(work, SIDE_BASE, work->common_dir, "logs/" STASH, &base);
		if (!strstr(buf_text(&base), entry.to.hex))
			strings_push(&work->left_behind,
				     xformat("stash %.12s (%s)", entry.to.hex, entry.message));
	}
	if (!lines.count && oid_is_set(top) && !oid_is_set(&refs_find(&work->base, STASH)->id))
		strings_push(&work->left_behind, xformat("stash %.12s", top->hex));
}

/* A commit is astray if HEAD left it by a checkout or a reset, and no ref leads to it. */
static void find_stray_commits(struct session_repo *work)
{
	auto_strings struct strings lines = { 0 };

	new_lines(work, work->git_dir, "logs/HEAD", &lines);
	for (size_t i = 0; i + 1 < lines.count; i++) {
		const struct log_line made = parse_log_line(lines.items[i]);
		const char *subject =
			after_prefix(made.message, "commit") ? strstr(made.message, ": ") : NULL;
		const char *leaving = "";

		if (!subject || session_repo_commit(work, &made.to))
			continue;
		for (size_t later = i + 1; later < lines.count; later++)
			if (after_prefix(lines.items[later], made.to.hex))
				leaving = parse_log_line(lines.items[later]).message;
		if (after_prefix(leaving, "checkout") || after_prefix(leaving, "reset"))
			strings_push(&work->left_behind,
				     xformat("commit %.12s (%s)" ON_NO_BRANCH, made.to.hex, subject + 2));
	}
}

/* The reflog that told of them went with an earlier apply or sync. */
static void find_earlier_strays(struct session_repo *work)
{
	auto_strings struct strings lines = { 0 };

	new_lines(work, work->common_dir, STRAYS_FILE, &lines);
	strings_foreach(line, &lines) {
		auto_free char *id = xstrndup(after_prefix(*line, "commit ") ?: "", 12);
		const struct own_commit *own = work->commits;

		while (own && !after_prefix(own->id.hex, id))
			own = own->hh.next;
		if (!own && !strings_has(&work->left_behind, *line))
			strings_add(&work->left_behind, *line);
	}
}

static void find_remotes(struct session_repo *work)
{
	auto_strings struct strings lines = { 0 };
	auto_strings struct strings names = { 0 };
	size_t fetched = 0;

	new_lines(work, work->common_dir, "config", &lines);
	strings_foreach(line, &lines) {
		const char *name = after_prefix(*line, "[remote \"");

		if (name)
			strings_push(&work->left_behind,
				     xformat("remote '%.*s'", (int)strcspn(name, "\""), name));
	}
	session_repo_changed_refs(work, &names);
	strings_foreach(name, &names) {
		if (after_prefix(*name, REMOTES))
			fetched++;
		else if (!ref_is_branch_or_tag(*name) && !streq(*name, STASH))
			strings_push(&work->left_behind, xformat("ref '%s'", *name));
	}
	if (fetched)
		strings_add(&work->left_behind, counted(fetched, "remote-tracking ref").text);
}

void session_repo_find_strays(struct session_repo *work)
{
	find_stashes(work);
	strings_foreach(name, &work->shallow_refs)
		strings_push(&work->left_behind, xformat("%s '%s', which was fetched without all its history",
							 ref_kind(*name), ref_short_name(*name)));
	if (!work->damage)
		find_stray_commits(work);
	find_earlier_strays(work);
	work->has_strays = work->left_behind.count;
	find_remotes(work);
}
