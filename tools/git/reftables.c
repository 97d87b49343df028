#include "tools/git/reftables.h"

#include "lib/base/error.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "tools/git/process.h"

bool session_repo_has_reftables(const struct session_repo *work)
{
	return git_file(work->files, SIDE_SESSION, work->common_dir, "reftable/tables.list")->mode;
}

static int copy_tables(const struct table_source *source, const char *to)
{
	auto_free char *from = path_join(source->git_dir, "reftable");
	auto_strings struct strings names = { 0 };
	auto_buf struct buf list = { 0 };
	int r = 0;

	git_file_read(source->files, source->side, from, "tables.list", &list);
	strings_split(&names, buf_text(&list), "\n");
	strings_add(&names, "tables.list");
	for (size_t i = 0; r == 0 && i < names.count; i++) {
		auto_free char *copy = xformat("%s/reftable/%s", to, names.items[i]);
		const struct record *record =
			name_is_valid(names.items[i])
				? git_file(source->files, source->side, from, names.items[i])
				: NULL;

		if (!record || !S_ISREG(record->mode))
			return fail(-EINVAL, "its reftable '%s' is missing", names.items[i]);
		r = git_file_copy(source->files, record, copy);
	}
	return r;
}

/* A view of the work's repo with the copy as its git directory. It owns only that path. */
static void copy_free(struct repo *copy)
{
	free(copy->git_dir);
}

static int open_copy(const struct session_repo *work, const struct table_source *source, struct repo *copy)
{
	const char *format =
		work->repo->hex_length == SHA1_HEX_LENGTH ? "--object-format=sha1" : "--object-format=sha256";

	*copy = *work->repo;
	copy->git_dir = path_join(copy->scratch, "tables");
	int r = access(copy->git_dir, F_OK) == 0
			? 0
			: git_run(copy, &(struct git_call){ WORDS("init", "-q", "--bare", "--template=",
								  "--ref-format=reftable", format, "tables"),
							    .work_tree = copy->scratch, .discover = true });

	remove_tree(copy->scratch_fd, "tables/reftable");
	return r < 0 ? r : copy_tables(source, copy->git_dir);
}

/* Logs and updates need the objects that the refs name. Those of a stash are never checked or imported. */
static int run_with_objects(const struct session_repo *work, const struct repo *copy, struct git_call call)
{
	auto_free char *folder = path_join(copy->scratch, "unchecked");
	auto_free char *variable = xformat("GIT_OBJECT_DIRECTORY=%s", folder);
	const char *quarantine = "../objects";
	int r = 0;

	if (access(folder, F_OK) < 0) {
		r = make_folders(copy->scratch_fd, "unchecked/info", 0700)
			    ?: write_file(copy->scratch_fd, "unchecked/info/alternates", quarantine,
					  strlen(quarantine), false);
		r = r < 0 ? fail_errno(r, "cannot make '%s'", folder)
			  : session_repo_copy_objects(work, folder, false) ?: session_repo_copy_objects(work, folder, true);
	}
	call.environment = WORDS(variable);
	return r < 0 ? r : git_run(copy, &call);
}

static bool belongs_in(const struct session_repo *work, const char *git_dir, const char *name)
{
	return streq(git_dir, after_prefix(name, "refs/") ? work->common_dir : work->git_dir);
}

static int read_set(const struct session_repo *work, const struct table_source *source, struct refs *refs)
{
	auto_with(copy_free) struct repo copy = { 0 };
	auto_buf struct buf text = { 0 };
	int r = open_copy(work, source, &copy);

	if (r == 0)
		r = git_run(
			&copy,
			&(struct git_call){
				WORDS("for-each-ref", "--include-root-refs",
				      "--format=%(if)%(symref)%(then)%(else)%(objectname) %(refname)%(end)"),
				.environment = WORDS("GIT_REF_PARANOIA=1"), .output = &text });
	for (char *rest = text.data, *line; r == 0 && (line = strsep(&rest, "\n"));) {
		struct oid id;
		const char *name = after_prefix(oid_parse(line, &id) ?: "", " ");

		if (!name || !belongs_in(work, source->git_dir, name))
			continue;
		if (ref_name_is_valid(name))
			refs_set(refs, name, &id);
		else
			refs->busy = refs->busy ?: operation_named(name);
	}
	return r < 0 || !belongs_in(work, source->git_dir, "HEAD") ? r : head_read(&copy, &refs->head);
}

int reftables_read(const struct session_repo *work, enum repo_side side, struct refs *refs)
{
	int r = read_set(work, &(struct table_source){ work->files, side, work->common_dir }, refs);

	if (r == 0 && !streq(work->git_dir, work->common_dir))
		r = read_set(work, &(struct table_source){ work->files, side, work->git_dir }, refs);
	return r;
}

/* Adds a line "ID TIME\tMESSAGE" for each entry, the newest first. */
static int list_log(const struct session_repo *work, enum repo_side side, const char *name,
		    struct strings *out)
{
	const char *git_dir = belongs_in(work, work->git_dir, name) ? work->git_dir : work->common_dir;
	auto_with(copy_free) struct repo copy = { 0 };
	auto_buf struct buf text = { 0 };
	int r = open_copy(work, &(struct table_source){ work->files, side, git_dir }, &copy);

	if (r == 0)
		r = run_with_objects(work, &copy,
				     (struct git_call){ WORDS("log", "--walk-reflogs", "--no-show-signature",
							      "--ignore-missing", "--date=unix",
							      "--format=%H %gd%x09%gs", name, "--"),
							.output = &text });
	strings_split(out, buf_text(&text), "\n");
	return r;
}

int reftables_read_log(const struct session_repo *work, enum repo_side side, const char *name,
		       struct buf *out)
{
	auto_strings struct strings lines = { 0 };
	auto_free char *none = xformat("%0*d", (int)work->repo->hex_length, 0);
	int r = list_log(work, side, name, &lines);

	for (size_t i = lines.count; i-- > 0;)
		buf_printf(out, "%.*s %s\n", (int)work->repo->hex_length,
			   i + 1 < lines.count ? lines.items[i + 1] : none, lines.items[i]);
	return r;
}

static int update(const struct session_repo *work, const struct repo *copy, const char *reason,
		  const struct buf *orders)
{
	const struct git_call call = {
		WORDS("update-ref", "--no-deref", "--create-reflog", "-m", reason, "--stdin"), .input = orders
	};

	return orders->length ? run_with_objects(work, copy, call) : 0;
}

static int add_stashes(const struct session_repo *work, const struct repo *copy, const struct strings *log)
{
	int r = 0;

	for (size_t i = log->count; r == 0 && i-- > 0;) {
		const char *message = after_prefix(strchrnul(log->items[i], '\t'), "\t");
		auto_buf struct buf order = { 0 };
		struct oid id;

		if (oid_parse(log->items[i], &id))
			buf_printf(&order, "update " STASH " %s\n", id.hex);
		r = update(work, copy, message && *message ? message : "stash", &order);
	}
	return r;
}

static int move_head(const struct session_repo *work, const struct repo *copy, const struct head *to)
{
	const struct git_call attach = { WORDS("symbolic-ref", "HEAD", to->branch) };
	const struct git_call detach = { WORDS("update-ref", "--no-deref", "HEAD", to->id.hex) };

	return run_with_objects(work, copy, to->branch ? attach : detach);
}

int reftables_edit(const struct session_repo *work, const struct table_source *source,
		   const struct ref_moves *moves, char **ret_folder)
{
	auto_with(copy_free) struct repo copy = { 0 };
	auto_strings struct strings stashes = { 0 };
	auto_buf struct buf deletions = { 0 };
	auto_buf struct buf updates = { 0 };
	int r = 0;

	for (size_t i = 0; r == 0 && i < moves->count; i++) {
		const struct ref_move *move = &moves->items[i];

		if (!belongs_in(work, source->git_dir, move->name))
			continue;
		if (!oid_is_set(&move->to) || streq(move->name, STASH))
			buf_printf(&deletions, "delete %s\n", move->name);
		else
			buf_printf(&updates, "update %s %s\n", move->name, move->to.hex);
		if (oid_is_set(&move->to) && streq(move->name, STASH))
			r = list_log(work, SIDE_SESSION, STASH, &stashes);
	}
	/* One transaction cannot delete the branch "a" and make "a/b". */
	if (r == 0)
		r = open_copy(work, source, &copy) ?: update(work, &copy, "cowl: sync", &deletions)
						   ?: update(work, &copy, "cowl: sync", &updates)
						   ?: add_stashes(work, &copy, &stashes);
	if (r == 0 && ref_moves_change_head(moves) && belongs_in(work, source->git_dir, "HEAD"))
		r = move_head(work, &copy, &moves->head_to);
	if (r == 0)
		*ret_folder = path_join(copy.git_dir, "reftable");
	return r;
}
