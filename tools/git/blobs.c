/* Attributes may come from the session, but the commands that they name are the host's. So git reads them in
 * a work tree of its own, which holds nothing else for long, while each filter runs in the real one. */
#include "tools/git/blobs.h"

#include "lib/base/error.h"
#include "lib/base/io.h"
#include "lib/base/json.h"
#include "lib/base/path.h"
#include "tools/git/objects.h"
#include "tools/git/process.h"

#define ATTRIBUTES ".gitattributes"
#define ATTRIBUTES_LIMIT (100UL * 1024 * 1024)

enum conversion {
	/* A folder whose attributes are in place. */
	SEEN_FOLDER = 1 << 0,
	CONVERT_ALWAYS = 1 << 1,
	CONVERT_LINE_ENDS = 1 << 2,
	/* Line ends are converted only if what git has of the file holds no CRLF. */
	CONVERT_AUTO = 1 << 3,
	/* A checkout may give it CRLF. */
	CONVERT_TO_CRLF = 1 << 4,
};

struct blobs {
	struct repo *repo;
	char *folder;
	/* From each path, or folder with its slash, to its enum conversion. */
	json_t *paths;
	/* What makes the filters run in the real work tree: settings, and the variable that they need. */
	struct strings settings;
	char *variable;
	struct git_server *converter;
	struct git_server *attributes;
};

static void redirect_filters(struct blobs *blobs)
{
	static const char *const kinds[] = { "clean", "smudge", "process" };
	const struct repo *repo = blobs->repo;
	auto_strings struct strings filters = { 0 };

	repo_filters(repo, &filters);
	for (size_t i = 0; i < filters.count * countof(kinds); i++) {
		auto_free char *key =
			xformat("filter.%s.%s", filters.items[i / countof(kinds)], kinds[i % countof(kinds)]);
		const char *command = repo_setting(repo, key);

		if (command && *command)
			strings_push(&blobs->settings,
				     xformat("%s=cd \"$COWL_WORK_TREE\" || exit; GIT_WORK_TREE=$PWD; "
					     "unset GIT_OBJECT_DIRECTORY; %s",
					     key, command));
	}
	blobs->variable = xformat("COWL_WORK_TREE=%s", access(repo->root, X_OK) == 0 ? repo->root : "/");
}

struct blobs *blobs_open(struct repo *repo)
{
	static unsigned serial;
	struct blobs *blobs = xalloc(sizeof(*blobs));

	blobs->repo = repo;
	blobs->folder = xformat("%s/work-%u", repo->scratch, serial++);
	blobs->paths = json_object();
	redirect_filters(blobs);
	return blobs;
}

void blobs_close(struct blobs **variable)
{
	auto_free struct blobs *blobs = take(*variable);

	if (!blobs)
		return;
	json_decref(blobs->paths);
	strings_free(&blobs->settings);
	free(blobs->variable);
	git_server_stop(&blobs->converter);
	git_server_stop(&blobs->attributes);
	free(blobs->folder);
}

static void remember(struct blobs *blobs, const char *path, unsigned conversion)
{
	json_object_set_new_nocheck(blobs->paths, path, json_integer(conversion));
}

static int put_file(const struct blobs *blobs, const char *path, const struct version *version)
{
	auto_free char *full = path_join(blobs->folder, path);
	int r = version_write_file(
		S_ISREG(version->mode) ? version : &(struct version){ .bytes = &(struct buf){ 0 } }, full);

	return r < 0 ? fail_errno(r, "cannot hand '%s' to git", path) : 0;
}

int blobs_replace_attributes(struct blobs *blobs, const char *path, const struct version *version)
{
	auto_free char *folder = xstrndup(path, strlen(path) - strlen(ATTRIBUTES));

	remember(blobs, folder, SEEN_FOLDER);
	return put_file(blobs, path, version);
}

static int copy_attributes(struct blobs *blobs, const char *folder)
{
	auto_free char *path = xformat("%s" ATTRIBUTES, folder);
	auto_free char *full = path_join(blobs->repo->root, path);
	auto_buf struct buf text = { 0 };
	struct stat st;

	remember(blobs, folder, SEEN_FOLDER);
	if (stat_without_links(full, &st) < 0 || !S_ISREG(st.st_mode) ||
	    read_file(AT_FDCWD, full, ATTRIBUTES_LIMIT, &text) < 0)
		return 0;
	return put_file(blobs, path, &(struct version){ S_IFREG, .bytes = &text });
}

static int copy_attributes_above(struct blobs *blobs, const char *path)
{
	int r = 0;

	for (const char *end = path; r == 0 && end; end = strchr(end, '/') ? strchr(end, '/') + 1 : NULL) {
		auto_free char *folder = xstrndup(path, end - path);

		if (!json_object_get(blobs->paths, folder))
			r = copy_attributes(blobs, folder);
	}
	return r;
}

static unsigned with_attribute(unsigned conversion, const char *name, const char *value)
{
	if (streq(name, "filter") || streq(name, "ident") || streq(name, "working-tree-encoding"))
		return streq(value, "unset") ? conversion : conversion | CONVERT_ALWAYS;
	if (streq(name, "text") || streq(name, "crlf"))
		return (conversion & ~CONVERT_AUTO) | CONVERT_LINE_ENDS |
		       (streq(value, "auto") ? CONVERT_AUTO : 0);
	if (streq(name, "eol") && streq(value, "crlf"))
		conversion |= CONVERT_TO_CRLF;
	return streq(name, "eol") ? conversion | CONVERT_LINE_ENDS : conversion;
}

/* Readies the work tree for a question about @path, which has no attributes until that is answered. */
static int introduce(struct blobs *blobs, const char *path)
{
	int r = json_object_size(blobs->paths) ? 0 : make_folders(AT_FDCWD, blobs->folder, 0700);

	if (r < 0)
		return fail_errno(r, "cannot make '%s'", blobs->folder);
	remember(blobs, path,
		 repo_flag(blobs->repo, "core.autocrlf", false) ? CONVERT_LINE_ENDS | CONVERT_AUTO : 0);
	return copy_attributes_above(blobs, path);
}

/* For a path that blobs_prepare() was not given. One git answers for all of those. */
static int look_up(struct blobs *blobs, const char *path)
{
	static const char *const words[] = {
		"check-attr", "--stdin", "filter", "ident", "working-tree-encoding",
		"crlf",       "text",    "eol",    NULL
	};

	if (json_object_get(blobs->paths, path))
		return 0;

	auto_free char *question = git_quote(path);
	int r = introduce(blobs, path);
	for (const char *const *name = words + 2; r == 0 && *name; name++) {
		const char *answer = "";

		/* A line is "PATH: NAME: VALUE", and a value holds no space. */
		r = git_server_ask(blobs->repo, &(struct git_call){ words, .work_tree = blobs->folder },
				   &blobs->attributes, name == words + 2 ? question : NULL, &answer);
		if (strrchr(answer, ' ') && !has_suffix(answer, " unspecified"))
			remember(blobs, path,
				 with_attribute(json_get_integer(blobs->paths, path), *name,
						strrchr(answer, ' ') + 1));
	}
	return r;
}

int blobs_prepare(struct blobs *blobs, const struct strings *paths)
{
	auto_buf struct buf question = { 0 };
	auto_buf struct buf answer = { 0 };
	int r = 0;

	for (size_t i = 0; r == 0 && i < paths->count; i++) {
		r = introduce(blobs, paths->items[i]);
		buf_add(&question, paths->items[i], strlen(paths->items[i]) + 1);
	}
	if (r == 0 && paths->count)
		r = git_run(blobs->repo, &(struct git_call){ WORDS("check-attr", "--all", "--stdin", "-z"),
							     .input = &question, .output = &answer,
							     .work_tree = blobs->folder });
	for (size_t at = 0; r == 0 && at < answer.length;) {
		const char *fields[3];

		for (size_t i = 0; i < countof(fields); i++) {
			fields[i] = at < answer.length ? answer.data + at : "";
			at += strlen(fields[i]) + 1;
		}
		remember(blobs, fields[0],
			 with_attribute(json_get_integer(blobs->paths, fields[0]), fields[1], fields[2]));
	}
	return r;
}

static int convert(struct blobs *blobs, const char *path, const struct version *version, struct oid *ret)
{
	auto_free char *full = path_join(blobs->folder, path);
	auto_free char *aside = path_join(blobs->repo->scratch, "attributes");
	auto_free char *question = git_quote(path);
	bool displaces = streq(path_name(path), ATTRIBUTES) && rename(full, aside) == 0;
	const struct git_call call = { WORDS("hash-object", "-w", "--stdin-paths"), &blobs->settings,
				       WORDS(blobs->variable), .work_tree = blobs->folder };
	const char *answer = "";
	int r = put_file(blobs, path, version)
			?: git_server_ask(blobs->repo, &call, &blobs->converter, question, &answer);

	if (r == 0 && !oid_parse(answer, ret))
		r = fail(-EIO, "git hash-object answered '%s'", answer);
	if (displaces ? rename(aside, full) < 0 : unlink(full) < 0)
		return r ?: fail_errno(last_error(), "cannot tidy '%s'", full);
	return r;
}

static bool holds_crlf(const struct buf *text)
{
	return memmem(buf_text(text), text->length, "\r\n", 2);
}

/* Asking git costs far more than seeing that it would change nothing. */
static bool needs_converting(struct blobs *blobs, unsigned conversion, const struct version *version,
			     const struct git_entry *known)
{
	auto_buf struct buf text = { 0 };
	auto_buf struct buf stored = { 0 };

	if (conversion & CONVERT_ALWAYS)
		return true;
	if (!(conversion & CONVERT_LINE_ENDS))
		return false;
	if (version_read(version, OBJECT_LIMIT, &text) < 0)
		return true;
	if (!holds_crlf(&text))
		return false;
	if (!S_ISREG(known->mode) || object_read(blobs->repo, &known->id, &stored) < 0 ||
	    !holds_crlf(&stored))
		return true;
	return !buf_equal(&text, &stored) && !(conversion & CONVERT_AUTO);
}

static uint32_t git_mode(const struct repo *repo, uint32_t mode, const struct git_entry *known)
{
	if (!S_ISREG(mode))
		return entry_mode_of(mode);
	if (known->mode == MODE_LINK && !repo_flag(repo, "core.symlinks", true))
		return MODE_LINK;
	if (!repo_flag(repo, "core.filemode", true))
		return S_ISREG(known->mode) ? known->mode : MODE_FILE;
	return entry_mode_of(mode);
}

int blobs_store(struct blobs *blobs, const char *path, const struct version *version,
		const struct git_entry *known, struct git_entry *ret)
{
	struct git_entry entry = { git_mode(blobs->repo, version->mode, known) };
	int r = 0;

	if (S_ISREG(entry.mode))
		r = look_up(blobs, path);
	if (r == 0 && S_ISREG(entry.mode) &&
	    needs_converting(blobs, json_get_integer(blobs->paths, path), version, known))
		r = convert(blobs, path, version, &entry.id);
	else if (r == 0 && entry.mode)
		r = object_write_version(blobs->repo, version, &entry.id);
	if (r < 0)
		return fail(r, "cannot add '%s' to git: %s", path, error_message(r));
	*ret = entry;
	return 0;
}

int blobs_store_record(struct blobs *blobs, const char *path, struct store *store,
		       const struct record *record, const struct git_entry *known, struct git_entry *ret)
{
	return blobs_store(blobs, path, &(struct version){ record->mode, store, record }, known, ret);
}

static bool checkout_converts(const struct repo *repo, unsigned conversion)
{
	const char *automatic = repo_setting(repo, "core.autocrlf") ?: "";

	return conversion & (CONVERT_ALWAYS | CONVERT_TO_CRLF) ||
	       (conversion & CONVERT_LINE_ENDS &&
		((repo_flag(repo, "core.autocrlf", false) && !streq(automatic, "input")) ||
		 streq(repo_setting(repo, "core.eol") ?: "", "crlf")));
}

static int write_checked_out(struct blobs *blobs, const char *path, const struct git_entry *entry,
			     const char *file)
{
	auto_buf struct buf bytes = { 0 };
	bool is_link = entry->mode == MODE_LINK;

	if ((is_link || !checkout_converts(blobs->repo, json_get_integer(blobs->paths, path))) &&
	    object_read_as(blobs->repo, &entry->id, OBJECT_BLOB, &bytes) == 0) {
		int r = is_link ? or_errno(symlink(buf_text(&bytes), file))
				: write_file(AT_FDCWD, file, buf_text(&bytes), bytes.length, false);

		return r < 0 ? fail_errno(r, "cannot write '%s'", file) : 0;
	}
	error_clear();

	auto_free char *option = xformat("--path=%s", path);
	return git_run(blobs->repo, &(struct git_call){ WORDS("cat-file", "--filters", option, entry->id.hex),
							&blobs->settings, WORDS(blobs->variable),
							.output_file = file, .work_tree = blobs->folder });
}

int blobs_check_out(struct blobs *blobs, const char *path, const struct git_entry *entry, mode_t like,
		    struct record *ret)
{
	static unsigned serial;
	auto_free char *file = xformat("%s/version-%u", blobs->repo->scratch, serial++);
	mode_t mode = entry->mode == MODE_PROGRAM ? 0755 : 0644;

	if (!entry->mode || entry->mode == MODE_SUBMODULE) {
		*ret = (struct record){ 0 };
		return 0;
	}
	if (S_ISREG(like) && !((like ^ mode) & S_IXUSR))
		mode = like;

	int r = look_up(blobs, path);
	if (r == 0)
		r = write_checked_out(blobs, path, entry, file);
	if (r < 0)
		return r;
	r = entry->mode == MODE_LINK ? 0 : or_errno(chmod(file, mode & 0777));
	if (r == 0)
		r = record_from_host(file, ret);
	return r < 0 ? fail_errno(r, "cannot write '%s'", file) : 0;
}
