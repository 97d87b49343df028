#include "tools/apply/put_git.h"

#include "lib/base/error.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/store/tie.h"
#include "tools/git/objects.h"
#include "tools/git/reftables.h"

static int store_file(struct edit *edit, const char *source, mode_t mode, struct record *ret)
{
	auto_close int fd = open(source, O_RDONLY | O_CLOEXEC);

	return fd < 0 ? fail_errno(last_error(), "cannot read '%s'", source)
		      : edit_store_file(edit, fd, mode, ret);
}

int put_text(struct edit *edit, const char *folder, const char *name, const char *text)
{
	auto_free char *path = path_join(folder, name);
	struct record record;

	return edit_store_bytes(edit, text, strlen(text), 0644, &record) ?: edit_put(edit, path, &record);
}

int put_base_text(struct edit *edit, const char *path, const char *text, uint32_t flags)
{
	struct record base = { 0 };
	int r = edit_store_bytes(edit, text, strlen(text), 0644, &base);

	base.flags |= flags;
	return r ?: edit_set_base(edit, path, &base);
}

int put_file(struct edit *edit, const char *folder, const char *name, const char *source, mode_t mode)
{
	auto_free char *path = path_join(folder, name);
	struct record record;

	return store_file(edit, source, mode, &record) ?: edit_put(edit, path, &record);
}

int put_objects(struct edit *edit, struct repo *repo, const struct buf *revisions)
{
	auto_free char *folder = path_join(repo->common_dir, "objects/pack");
	auto_strings struct strings packs = { 0 };
	int r = objects_pack(repo, revisions, &packs);

	for (size_t i = 0; r == 0 && i < packs.count; i++)
		r = put_file(edit, folder, path_name(packs.items[i]), packs.items[i], 0444);
	return r;
}

static int remove_ref(struct edit *edit, const struct session_repo *work, const char *name,
		      struct buf *packed)
{
	auto_free char *path = path_join(work->common_dir, name);
	auto_free char *ending = xformat(" %s\n", name);
	char *found = strstr(buf_text(packed), ending);

	if (!found)
		return edit_remove(edit, path);

	const char *end = found + strlen(ending);
	if (*end == '^')
		end += strcspn(end, "\n") + 1;
	while (found > packed->data && found[-1] != '\n')
		found--;
	memmove(found, end, packed->data + packed->length - end);
	buf_resize(packed, packed->length - (end - found));
	return put_text(edit, work->common_dir, "packed-refs", packed->data) ?: edit_remove(edit, path);
}

static int put_ref_files(struct edit *edit, const struct session_repo *work, const struct ref_moves *moves)
{
	const struct head *head = &moves->head_to;
	auto_free char *packed_path = path_join(work->common_dir, "packed-refs");
	auto_free char *head_text =
		head->branch ? xformat("ref: %s\n", head->branch) : xformat("%s\n", head->id.hex);
	auto_buf struct buf packed = { 0 };
	int r = ref_moves_change_head(moves) ? put_text(edit, work->git_dir, "HEAD", head_text) : 0;

	read_file(AT_FDCWD, packed_path, SIZE_MAX - 1, &packed);
	for (size_t i = 0; r == 0 && i < moves->count; i++) {
		const struct ref_move *move = &moves->items[i];
		const char *folder = after_prefix(move->name, "refs/") ? work->common_dir : work->git_dir;
		auto_free char *text = xformat("%s\n", move->to.hex);

		r = oid_is_set(&move->to) ? put_text(edit, folder, move->name, text)
					  : remove_ref(edit, work, move->name, &packed);
	}
	return r;
}

typedef int record_setter(struct edit *edit, const char *path, const struct record *record);

static int put_table_set(struct edit *edit, const struct session_repo *work,
			 const struct table_source *source, const struct ref_moves *moves, record_setter *set)
{
	auto_strings struct strings names = { 0 };
	auto_free char *made = NULL;
	int r = reftables_edit(work, source, moves, &made);

	if (r == 0 && (r = list_folder(AT_FDCWD, made, &names)) < 0)
		return fail_errno(r, "cannot list '%s'", made);
	for (size_t i = 0; r == 0 && i < names.count; i++) {
		auto_free char *table = path_join(made, names.items[i]);
		auto_free char *path = xformat("%s/reftable/%s", source->git_dir, names.items[i]);
		struct record record = { 0 };

		r = store_file(edit, table, 0644, &record);
		record.flags |= RECORD_FROZEN;
		if (r == 0)
			r = set(edit, path, &record);
	}
	return r;
}

static int put_tables(struct edit *edit, const struct session_repo *work, struct table_source source,
		      const struct ref_moves *moves, record_setter *set)
{
	source.git_dir = work->common_dir;
	int r = put_table_set(edit, work, &source, moves, set);

	source.git_dir = work->git_dir;
	return r < 0 || streq(work->git_dir, work->common_dir)
		       ? r
		       : put_table_set(edit, work, &source, moves, set);
}

int put_refs(struct edit *edit, const struct session_repo *work, const struct ref_moves *moves)
{
	struct git_files frozen = { work->files->store, NULL, work->files->project };

	if (!session_repo_has_reftables(work))
		return put_ref_files(edit, work, moves);
	return edit_view(edit, &frozen.view)
		       ?: put_tables(edit, work, (struct table_source){ &frozen, SIDE_SESSION }, moves,
				     edit_put);
}

int put_base_tables(struct edit *edit, const struct session_repo *work, enum repo_side side,
		    const struct ref_moves *moves)
{
	return put_tables(edit, work, (struct table_source){ work->files, side }, moves, edit_set_base);
}

int put_tie(struct edit *edit, const struct project *project, const struct tie *tie)
{
	auto_free char *path = path_join(project->git_dir, TIE_FILE);
	auto_free char *text = tie_text(tie);

	return put_base_text(edit, path, text, 0);
}
