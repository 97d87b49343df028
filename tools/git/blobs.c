/* Attributes may come from the session, but the commands that they name are the host's. So git reads them in
 * a work tree of its own, which holds nothing else for long, while each filter runs in the real one. */
#include "tools/git/blobs.h"

#include "lib/base/error.h"
#include "lib/base/hash.h"
#include "lib/base/io.h"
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

struct known_path {
	/* A folder's is followed by a slash. */
	char *path;
	unsigned conversion;
	UT_hash_handle hh;
};

struct blobs {
	struct repo *repo;
	char *folder;
	struct known_path *paths;
	struct git_server *converter;
	struct git_server *attributes;
};

struct blobs *blobs_open(struct repo *repo)
{
	static unsigned serial;
	struct blobs *blobs = xalloc(sizeof(*blobs));

	blobs->repo = repo;
	blobs->folder = xformat("%s/work-%u", repo->scratch, serial++);
	return blobs;
}

void blobs_close(struct blobs **variable)
{
	auto_free struct blobs *blobs = take(*variable);

	if (!blobs)
		return;
	hash_drain(known, blobs->paths) {
		free(known->path);
		free(known);
	}
	git_server_stop(&blobs->converter);
	git_server_stop(&blobs->attributes);
	free(blobs->folder);
}

static struct known_path *find(const struct blobs *blobs, const char *path)
{
	struct known_path *known = NULL;

	HASH_FIND_STR(blobs->paths, path, known);
	return known;
}

static void remember(struct blobs *blobs, const char *path, unsigned conversion)
{
	struct known_path *known = find(blobs, path);

	if (!known) {
		known = xalloc(sizeof(*known));
		known->path = xstrdup(path);
		HASH_ADD_KEYPTR(hh, blobs->paths, known->path, strlen(path), known);
	}
	known->conversion = conversion;
}

static int put_file(const struct blobs *blobs, const char *path, const struct version *version)
{
	auto_free char *full = path_join(blobs->folder, path);
	auto_free char *parent = path_parent(full);
	int r = make_folders(AT_FDCWD, parent, 0700);

	if (r == 0)
		r = remove_tree(AT_FDCWD, full);
	if (r == 0) {
		auto_close int fd = or_errno(open(full, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));

		r = fd < 0 ? fd : S_ISREG(version->mode) ? version_write_to(version, fd) : 0;
	}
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

		if (!find(blobs, folder))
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
	int r = blobs->paths ? 0 : make_folders(AT_FDCWD, blobs->folder, 0700);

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

	if (find(blobs, path))
		return 0;

	auto_free char *question = git_quote(path);
	int r = introduce(blobs, path);
	if (r == 0 && !blobs->attributes)
		r = git_server_start(blobs->repo, &(struct git_call){ words, .work_tree = blobs->folder },
				     &blobs->attributes);
	for (const char *const *name = words + 2; r == 0 && *name; name++) {
		struct known_path *known = find(blobs, path);
		const char *answer = "";

		/* A line is "PATH: NAME: VALUE", and a value holds no space. */
		r = git_server_ask(blobs->attributes, name == words + 2 ? question : NULL, &answer);
		if (strrchr(answer, ' ') && !has_suffix(answer, " unspecified"))
			known->conversion =
				with_attribute(known->conversion, *name, strrchr(answer, ' ') + 1);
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
		struct known_path *known = find(blobs, fields[0]);
		if (known)
			known->conversion = with_attribute(known->conversion, fields[1], fields[2]);
	}
	return r;
}

/* Adds the settings that make the filters run in the real work tree, and returns the variable they need. */
static char *redirect_filters(const struct repo *repo, struct strings *settings)
{
	static const char *const kinds[] = { "clean", "smudge", "process" };
	auto_strings struct strings filters = { 0 };

	repo_filters(repo, &filters);
	for (size_t i = 0; i < filters.count * countof(kinds); i++) {
		auto_free char *key =
			xformat("filter.%s.%s", filters.items[i / countof(kinds)], kinds[i % countof(kinds)]);
		const char *command = repo_setting(repo, key);

		if (command && *command)
			strings_push(settings,
				     xformat("%s=cd \"$COWL_WORK_TREE\" || exit; GIT_WORK_TREE=$PWD; "
					     "unset GIT_OBJECT_DIRECTORY; %s",
					     key, command));
	}
	return xformat("COWL_WORK_TREE=%s", access(repo->root, X_OK) == 0 ? repo->root : "/");
}

static int start_converter(struct blobs *blobs)
{
	auto_strings struct strings settings = { 0 };
	auto_free char *home = redirect_filters(blobs->repo, &settings);

	return git_server_start(blobs->repo,
				&(struct git_call){ WORDS("hash-object", "-w", "--stdin-paths"), &settings,
						    WORDS(home), .work_tree = blobs->folder },
				&blobs->converter);
}

static int convert(struct blobs *blobs, const char *path, const struct version *version, struct oid *ret)
{
	auto_free char *full = path_join(blobs->folder, path);
	auto_free char *aside = path_join(blobs->repo->scratch, "attributes");
	auto_free char *question = git_quote(path);
	bool displaces = streq(path_name(path), ATTRIBUTES) && rename(full, aside) == 0;
	const char *answer = NULL;
	int r = put_file(blobs, path, version);

	if (r == 0 && !blobs->converter)
		r = start_converter(blobs);
	if (r == 0)
		r = git_server_ask(blobs->converter, question, &answer);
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
		return S_ISLNK(mode) ? MODE_LINK : 0;
	if (known->mode == MODE_LINK && !repo_flag(repo, "core.symlinks", true))
		return MODE_LINK;
	if (!repo_flag(repo, "core.filemode", true))
		return S_ISREG(known->mode) ? known->mode : MODE_FILE;
	return mode & S_IXUSR ? MODE_PROGRAM : MODE_FILE;
}

int blobs_store(struct blobs *blobs, const char *path, const struct version *version,
		const struct git_entry *known, struct git_entry *ret)
{
	struct git_entry entry = { git_mode(blobs->repo, version->mode, known) };
	int r = 0;

	if (S_ISREG(entry.mode))
		r = look_up(blobs, path);
	if (r == 0 && S_ISREG(entry.mode) &&
	    needs_converting(blobs, find(blobs, path)->conversion, version, known))
		r = convert(blobs, path, version, &entry.id);
	else if (r == 0 && entry.mode)
		r = object_write_version(blobs->repo, version, &entry.id);
	if (r < 0)
		return fail(r, "cannot add '%s' to git: %s", path, error_message(r));
	*ret = entry;
	return 0;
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
	auto_strings struct strings settings = { 0 };
	auto_buf struct buf bytes = { 0 };
	bool is_link = entry->mode == MODE_LINK;

	if ((is_link || !checkout_converts(blobs->repo, find(blobs, path)->conversion)) &&
	    object_read_as(blobs->repo, &entry->id, OBJECT_BLOB, &bytes) == 0) {
		int r = is_link ? or_errno(symlink(buf_text(&bytes), file))
				: write_file(AT_FDCWD, file, buf_text(&bytes), bytes.length, false);

		return r < 0 ? fail_errno(r, "cannot write '%s'", file) : 0;
	}
	error_clear();

	auto_free char *home = redirect_filters(blobs->repo, &settings);
	auto_free char *option = xformat("--path=%s", path);
	return git_run(blobs->repo,
		       &(struct git_call){ WORDS("cat-file", "--filters", option, entry->id.hex), &settings,
					   WORDS(home), .output_file = file, .work_tree = blobs->folder });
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
