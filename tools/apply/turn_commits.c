/* The turns are read from the newest back, which tells how each version of a file relates to its last one,
 * and then committed from the oldest on. */
#include "tools/apply/turn_commits.h"

#include "lib/base/error.h"
#include "lib/base/path.h"
#include "tools/changes/rewrites.h"
#include "tools/changes/scan.h"
#include "tools/changes/turn_changes.h"
#include "tools/git/blobs.h"
#include "tools/git/take_lines.h"

#define SUBJECT_LIMIT 72
#define LARGEST_SEARCHED (16UL * 1024 * 1024)

enum step_kind {
	/* The last turn that changed the file, which gets its final version. */
	STEP_LAST,
	STEP_WHOLE,
	/* Only the lines that the final version has, since the user did not take all that the turn did. */
	STEP_LINES,
};

struct file_step {
	const struct turn *turn;
	const struct file_history *file;
	enum step_kind kind;
	struct git_entry before;
	struct git_entry after;
};

struct file_history {
	char *name;
	struct git_entry start;
	struct git_entry end;
	/* What the turn before must have left, if nothing but turns changed the file. */
	struct git_entry expected;
	bool has_steps;
	bool is_partial;
	/* The rest of its history is in a commit already, or none of it is to be. */
	bool is_closed;
	UT_hash_handle hh;
};

struct turn_reader {
	const struct turn_split *split;
	struct repo *repo;
	struct blobs *blobs;
	struct turns turns;
	/* The latest point of which anything has been applied. */
	int64_t applied;
	/* Whether files count that turns changed and changed back. */
	bool takes_passing_files;
	struct file_history *files;
	/* Newest first. */
	struct file_step *steps;
	size_t step_count;
};

static void turn_reader_free(struct turn_reader *reader)
{
	hash_drain(file, reader->files) {
		free(file->name);
		free(file);
	}
	free(reader->steps);
	turns_free(&reader->turns);
	blobs_close(&reader->blobs);
}

static int store_record(const struct turn_reader *reader, const struct file_history *file,
			const struct record *record, struct git_entry *ret)
{
	return blobs_store_record(reader->blobs, file->name, reader->split->plan->workspace->store, record,
				  &file->end, ret);
}

static int add_file(struct turn_reader *reader, const char *path, const char *name, struct file_history **ret)
{
	const struct turn_split *split = reader->split;
	const struct outcome *outcome = plan_find(split->plan, path);
	struct file_history *file = *ret = xalloc(sizeof(*file));

	file->name = xstrdup(name);
	HASH_ADD_KEYPTR(hh, reader->files, file->name, strlen(name), file);
	int r = tree_lookup(reader->repo, &split->start, name, &file->start)
			?: tree_lookup(reader->repo, &split->end, name, &file->end);

	file->expected = file->end;
	if (entry_equal(&file->start, &file->end))
		file->is_closed = outcome || !reader->takes_passing_files ||
				  !git_allows_path(name, MODE_FILE) ||
				  entry_edits_find(&split->commit_plan->touched, name) ||
				  paths_folded(split->plan->workspace->paths, path, S_IFREG);
	if (r < 0 || !outcome || file->is_closed)
		return r;
	r = store_record(reader, file, outcome->after, &file->expected);
	/* A moved file may hold work of the user's that is not to be committed. */
	file->is_partial = outcome->wanted.bytes || outcome->overrules ||
			   outcome->before->flags & RECORD_SCRUBBED ||
			   (!file->start.mode && !entry_equal(&file->expected, &file->end));
	return r;
}

/* At an earlier point, a turn that was taken back later may still count. */
static bool is_void(const struct turn_reader *reader, const struct turn *turn)
{
	return turn->taken_back && !reader->split->plan->workspace->past;
}

/* What a turn did to one path. */
struct turn_edit {
	const struct turn *turn;
	const char *path;
	const struct record *before;
	const struct record *after;
	/* No version of this turn's may enter history but one that the user has seen as the final one. */
	bool is_unfit;
	/* Git may have checked the file out, which is nobody's work. */
	bool moved_refs;
};

static int add_step(struct turn_reader *reader, const struct turn_edit *edit)
{
	const char *name = path_below(edit->path, reader->split->commit_plan->root);
	struct file_history *file = NULL;
	int r = 0;

	if (!name || !*name)
		return 0;
	HASH_FIND_STR(reader->files, name, file);
	if (!file)
		r = add_file(reader, edit->path, name, &file);
	if (r < 0 || file->is_closed)
		return r;

	struct file_step step = { edit->turn, file };
	const bool is_passing = entry_equal(&file->start, &file->end);
	const bool may_be_committed = edit->turn->to <= reader->applied ||
				      entry_edits_find(&reader->split->commit_plan->touched, name);
	/* History may no longer hold a version. A later commit then brings that turn's share. */
	if (store_record(reader, file, edit->before, &step.before) < 0 ||
	    store_record(reader, file, edit->after, &step.after) < 0) {
		error_clear();
		file->is_partial = true;
		return 0;
	}
	file->is_closed = may_be_committed && (is_passing || entry_equal(&step.after, &file->start));
	if (file->is_closed || is_void(reader, edit->turn))
		return 0;

	const bool follows_on = entry_equal(&step.after, &file->expected);
	file->is_partial |= !follows_on || (is_passing && edit->moved_refs) ||
			    (edit->is_unfit && !entry_equal(&step.after, &file->end));
	step.kind = follows_on && !file->has_steps ? STEP_LAST : file->is_partial ? STEP_LINES : STEP_WHOLE;
	*array_push(reader->steps, reader->step_count) = step;
	file->has_steps = true;
	file->expected = step.before;
	file->is_closed = may_be_committed && entry_equal(&step.before, &file->start);
	return 0;
}

static bool moves_refs(const struct changes *changes)
{
	for (size_t i = 0; i < changes->count; i++)
		if (changes->items[i].area == AREA_GIT && (streq(path_name(changes->items[i].path), "HEAD") ||
							   strstr(changes->items[i].path, "/refs/") ||
							   strstr(changes->items[i].path, "/reftable/")))
			return true;
	return false;
}

/* Whether @record began as a file of the user's with content that no commit has. */
static bool began_uncommitted(const struct turn_reader *reader, const struct record *record)
{
	const struct turn_split *split = reader->split;
	const struct outcome *source = record->origin ? plan_find(split->plan, record->origin) : NULL;
	struct file_history file = { (char *)path_below(record->origin ?: "/", split->commit_plan->root) };
	struct git_entry found = { 0 };

	return record->origin &&
	       (!source || !file.name || tree_lookup(reader->repo, &split->start, file.name, &file.end) < 0 ||
		store_record(reader, &file, source->before, &found) < 0 || !entry_equal(&found, &file.end));
}

/* Any credential counts, since one that an earlier turn wrote may only have been moved. */
static bool may_hold_secret(const struct workspace *workspace, const struct change *change)
{
	auto_buf struct buf text = { 0 };

	return S_ISREG(change->after->mode) &&
	       (paths_decide_by_name(workspace->paths, change->path, S_IFREG).access == ACCESS_HIDDEN ||
		record_read(workspace->store, change->after, LARGEST_SEARCHED, &text) < 0 ||
		scan_new_credential(change->path, &(struct buf){ 0 }, &text));
}

static int read_turn(struct turn_reader *reader, const struct turn *turn, struct turn_changes *set)
{
	struct plan *plan = reader->split->plan;
	int r = turn_changes_load(plan->workspace, turn, set);
	const bool moved_refs = r == 0 && moves_refs(&set->changes);

	for (size_t i = 0; r == 0 && i < set->changes.count; i++) {
		struct change *change = &set->changes.items[i];
		const struct outcome *outcome = plan_find(plan, change->path);

		if (change_is_folder(change) || !change_is_versioned(outcome ? outcome->change : change))
			continue;
		r = change_inspect(&set->changes, change);

		const bool is_unfit = change->risk == RISK_HELD ||
				      (change->from && began_uncommitted(reader, change->after)) ||
				      change->after->flags & RECORD_WITHHELD ||
				      may_hold_secret(plan->workspace, change);
		if (r == 0)
			r = add_step(reader, &(struct turn_edit){ turn, change->path,
								  change->from ? &no_record : change->before,
								  change->after, is_unfit, moved_refs });
		if (r == 0 && change->from)
			r = add_step(reader, &(struct turn_edit){ turn, change->from, change->before,
								  &no_record, false, moved_refs });
	}
	return r;
}

static int read_turns(struct turn_reader *reader)
{
	const struct workspace *workspace = reader->split->plan->workspace;
	auto_turn_changes struct turn_changes set = { 0 };
	auto_rewrites struct rewrites rewrites = { 0 };
	int r = turns_load(workspace->store, &reader->turns) ?: rewrites_load(workspace->store, 0, &rewrites);

	for (size_t i = 0; i < rewrites.count; i++)
		if (rewrites.items[i].op == OP_APPLY && rewrites.items[i].point > reader->applied)
			reader->applied = rewrites.items[i].point;
	for (size_t i = reader->turns.count; r == 0 && i-- > 0;) {
		struct turn *turn = &reader->turns.items[i];

		turn->to = turn->to < workspace->point ? turn->to : workspace->point;
		/* A void turn that was applied still tells how far a file's history is committed. */
		if (turn->from < turn->to && (!is_void(reader, turn) || turn->to <= reader->applied))
			r = read_turn(reader, turn, &set);
	}
	return r;
}

static int take_step(struct repo *repo, const struct oid *tree, const struct file_step *step,
		     struct entry_edits *edits)
{
	const struct file_history *file = step->file;
	struct git_entry result = file->end;
	struct git_entry there = { 0 };
	int r = tree_lookup(repo, tree, file->name, &there);

	if (r == 0 && step->kind != STEP_LAST)
		r = step->kind == STEP_LINES
			    ? 1
			    : entry_merge(repo, &step->before, &there, &step->after, MERGE_MARKERS, &result);
	if (r > 0)
		r = entry_take_lines(repo, &there, &file->end, &step->before, &step->after, &result);
	if (r == 0 && !entry_equal(&there, &result))
		entry_edits_add(edits, file->name, &there, &result);
	return r;
}

/* The prompt's first line. */
static char *message_for(const struct turn *turn, const struct entry_edits *edits)
{
	const char *start = turn->prompt + strspn(turn->prompt, " \t\r\n");
	auto_free char *line = xstrndup(start, strcspn(start, "\n"));
	auto_free char *subject = turn_title(&(struct turn){ .prompt = line }, SUBJECT_LIMIT);

	return *subject ? xformat("%s\n", subject) : message_of_edits(edits);
}

static int commit_turn(const struct turn_reader *reader, const struct turn *turn, struct entry_edits *edits,
		       struct oid *tree)
{
	struct oid next = { 0 };

	entry_edits_sort(edits);
	int r = edits->count ? tree_edit(reader->repo, tree, edits, &next) : 0;
	/* A file that a later turn replaces is in the way of a folder, so a later commit brings these. */
	if (r == -EDECISION)
		error_clear();
	if (r < 0 || !edits->count)
		return r == -EDECISION ? 0 : r;

	auto_free char *message = message_for(turn, edits);
	*tree = next;
	return reader->split->commit(reader->split->context, edits, message);
}

int commit_turns(const struct turn_split *split, struct entry_edits *rest)
{
	const struct plan *plan = split->plan;
	struct repo *repo = split->commit_plan->work->repo;
	auto_with(turn_reader_free) struct turn_reader reader = {
		split, repo, blobs_open(repo),
		.takes_passing_files = plan->request->whole_project && !plan->request->has_exclusions &&
				       streq(split->commit_plan->root, plan->workspace->project.root)
	};
	struct oid tree = split->start;
	int r = read_turns(&reader);

	for (size_t left = reader.step_count; r == 0 && left;) {
		const struct turn *turn = reader.steps[left - 1].turn;
		auto_entry_edits struct entry_edits edits = { 0 };

		while (r == 0 && left && reader.steps[left - 1].turn == turn)
			r = take_step(repo, &tree, &reader.steps[--left], &edits);
		r = r ?: commit_turn(&reader, turn, &edits, &tree);
	}
	entry_edits_free(rest);
	return r ?: tree_compare(repo, &tree, &split->end, rest);
}
