#include "tools/git/index.h"

#include <ctype.h>
#include <git2.h>

#include "lib/base/error.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/base/sorted.h"
#include "tools/git/process.h"
#include "tools/text/hunks.h"

/* A line is "TAG MODE NAME STAGE\tPATH". */
static void add_line(struct git_index *index, const char *line)
{
	struct staged staged = { .sparse = toupper(line[0]) == 'S', .assumed_unchanged = islower(line[0]) };
	char *space;

	staged.entry.mode = strtoul(line + 1, &space, 8);
	const char *rest = *space ? oid_parse(space + 1, &staged.entry.id) : NULL;
	staged.path = rest ? after_prefix(rest, " 0\t") : NULL;
	if (staged.path)
		*array_push(index->items, index->count) = staged;
	else
		index->unmerged = true;
}

int index_read(struct repo *repo, const char *file, struct git_index *index)
{
	auto_free char *variable = file ? xformat("GIT_INDEX_FILE=%s", file) : NULL;
	int r = git_run(repo, &(struct git_call){ WORDS("ls-files", "--stage", "-v", "-z"),
						  .environment = WORDS(variable), .output = &index->text });

	for (size_t at = 0; r == 0 && at < index->text.length; at += strlen(index->text.data + at) + 1)
		add_line(index, index->text.data + at);
	return r;
}

void index_free(struct git_index *index)
{
	free(index->items);
	buf_free(&index->text);
	*index = (struct git_index){ 0 };
}

const struct staged *index_find(const struct git_index *index, const char *path)
{
	static const struct staged absent;
	const struct staged *found = find_by_text(index->items, index->count, path);

	return found ?: &absent;
}

/* The copy keeps the time, by which git tells which entries it cannot trust. */
static int copy_index(const struct repo *repo, const char *to)
{
	auto_free char *path = path_join(repo->git_dir, "index");
	auto_close int from = or_errno(open(path, O_RDONLY | O_CLOEXEC));
	struct stat st;

	if (from == -ENOENT)
		return 0;
	auto_close int copy =
		from < 0 ? from : or_errno(open(to, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
	int r = copy < 0 ? copy : or_errno(fstat(from, &st));
	if (r == 0)
		r = copy_whole(from, copy, st.st_size);
	if (r == 0)
		r = or_errno(futimens(copy, (struct timespec[]){ st.st_atim, st.st_mtim }));
	return r < 0 ? fail_errno(r, "cannot copy '%s'", path) : 0;
}

static int update(struct repo *repo, const char *file, const char *const *words, const struct buf *input)
{
	auto_free char *variable = xformat("GIT_INDEX_FILE=%s", file);
	auto_strings struct strings filters = { 0 };
	auto_strings struct strings settings = { 0 };

	/* Writing an index can read files, and by the time of an undo a filter may be the session's. */
	repo_filters(repo, &filters);
	strings_foreach(name, &filters) {
		strings_push(&settings, xformat("filter.%s.clean=", *name));
		strings_push(&settings, xformat("filter.%s.process=", *name));
		strings_push(&settings, xformat("filter.%s.required=false", *name));
	}
	if (!input->length)
		return 0;
	return git_run(repo, &(struct git_call){ words, &settings, WORDS(variable), input, .on_host = true });
}

static void add_removal(const struct repo *repo, const char *path, struct buf *orders)
{
	buf_printf(orders, "0 %0*d\t%s", (int)repo->hex_length, 0, path);
	buf_putc(orders, '\0');
}

int index_write_edited(struct repo *repo, const struct entry_edits *edits, const char *to)
{
	auto_index struct git_index index = { 0 };
	auto_buf struct buf removals = { 0 };
	auto_buf struct buf additions = { 0 };
	auto_buf struct buf sparse = { 0 };
	auto_buf struct buf assumed = { 0 };
	int r = copy_index(repo, to);

	if (r == 0)
		r = index_read(repo, to, &index);
	for (size_t i = 0; r == 0 && i < edits->count; i++) {
		const struct entry_edit *edit = &edits->items[i];
		const struct staged *now = index_find(&index, edit->path);

		if (!entry_equal(&now->entry, &edit->before) && !entry_equal(&now->entry, &edit->after))
			return fail(-EDECISION, "you have staged a change to '%s' since", edit->path);
		if (!edit->after.mode) {
			add_removal(repo, edit->path, &removals);
			continue;
		}
		buf_printf(&additions, "%o %s\t%s", edit->after.mode, edit->after.id.hex, edit->path);
		buf_putc(&additions, '\0');
		if (now->sparse || edit->sparse)
			buf_add(&sparse, edit->path, strlen(edit->path) + 1);
		if (now->assumed_unchanged)
			buf_add(&assumed, edit->path, strlen(edit->path) + 1);
	}
	buf_add(&removals, buf_text(&additions), additions.length);
	if (r == 0)
		r = update(repo, to, WORDS("update-index", "-z", "--index-info"), &removals);
	if (r == 0)
		r = update(repo, to, WORDS("update-index", "-z", "--skip-worktree", "--stdin"), &sparse);
	if (r == 0)
		r = update(repo, to, WORDS("update-index", "-z", "--assume-unchanged", "--stdin"), &assumed);
	return r;
}

int index_compare(struct repo *repo, const struct git_index *index, const struct oid *tree,
		  struct entry_edits *out)
{
	auto_entry_edits struct entry_edits all = { 0 };
	int r = tree_compare(repo, &no_oid, tree, &all);

	for (size_t i = 0; i < all.count; i++) {
		const struct git_entry *staged = &index_find(index, all.items[i].path)->entry;

		if (!entry_equal(staged, &all.items[i].after))
			entry_edits_add(out, all.items[i].path, staged, &all.items[i].after);
	}
	for (size_t i = 0; i < index->count; i++)
		if (!entry_edits_find(&all, index->items[i].path))
			entry_edits_add(out, index->items[i].path, &index->items[i].entry, &no_entry);
	entry_edits_sort(out);
	return r;
}

int index_add_conflicts(struct repo *repo, const char *file, const struct strings *names,
			const struct buf *stages)
{
	auto_buf struct buf orders = { 0 };

	strings_foreach(name, names)
		add_removal(repo, *name, &orders);
	buf_add(&orders, buf_text(stages), stages->length);
	return update(repo, file, WORDS("update-index", "-z", "--index-info"), &orders);
}

static void note_times(git_index_entry *entry, const struct stat *st)
{
	entry->ctime = (git_index_time){ (int32_t)st->st_ctim.tv_sec, st->st_ctim.tv_nsec };
	entry->mtime = (git_index_time){ (int32_t)st->st_mtim.tv_sec, st->st_mtim.tv_nsec };
	entry->dev = st->st_dev;
	entry->ino = st->st_ino;
	entry->uid = st->st_uid;
	entry->gid = st->st_gid;
	entry->file_size = st->st_size;
}

bool index_note_times(const char *file, const char *root, const struct strings *paths)
{
	auto_close int root_fd = open(root, O_PATH | O_DIRECTORY | O_CLOEXEC);
	git_index *index = NULL;

	libgit2_start();
	if (root_fd < 0 || git_index_open(&index, file) < 0)
		return false;
	strings_foreach(path, paths) {
		const git_index_entry *entry = git_index_get_bypath(index, *path, 0);
		struct stat st;

		if (entry && fstatat(root_fd, *path, &st, AT_SYMLINK_NOFOLLOW) == 0) {
			git_index_entry noted = *entry;

			note_times(&noted, &st);
			git_index_add(index, &noted);
		}
	}

	bool written = git_index_write(index) == 0;
	git_index_free(index);
	return written;
}
