#include "tools/tui/marks.h"

#include "lib/base/error.h"
#include "lib/base/io.h"
#include "tools/changes/stamps.h"
#include "tools/changes/texts.h"

#define MARKS_FILE "review.json"
#define MARKS_LIMIT (1024UL * 1024 * 1024)

static const char *const resolution_names[] = { "", "mine", "session" };

const char *decision_name(char decision)
{
	if (decision == DECIDE_MIXED)
		return "in part";
	return decision == DECIDE_APPLY ? "apply" : decision == DECIDE_DISCARD ? "discard" : "leave";
}

char decision_at(const char *lines, size_t ordinal)
{
	return lines[lines[1] ? ordinal : 0];
}

char decision_between(const char *lines, size_t first, size_t end)
{
	const char common = decision_at(lines, first);

	for (size_t i = first; lines[1] && i < end && lines[i]; i++)
		if (lines[i] != common)
			return DECIDE_MIXED;
	return common;
}

static const char *for_all_lines(char decision)
{
	if (decision == DECIDE_MIXED)
		return "~";
	return decision == DECIDE_APPLY ? "A" : decision == DECIDE_DISCARD ? "D" : "-";
}

const char *mark_lines(const struct mark *mark, const char *commit)
{
	if (!mark)
		return "-";
	if (commit && mark->commits)
		return json_get_string(mark->commits, commit) ?: for_all_lines(mark->rest);
	return !commit && mark->lines ? mark->lines : for_all_lines(mark->decision);
}

bool mark_has(const struct mark *mark, char decision)
{
	const char *commit;
	const json_t *lines;

	if (!mark || !mark->commits)
		return strchr(mark_lines(mark, NULL), decision);
	json_object_foreach(mark->commits, commit, lines)
		if (strchr(json_string_value(lines), decision))
			return true;
	return mark->rest == decision;
}

/* A conflict was settled against one version of the user's file, too. */
static char *item_stamp(const struct marks *marks, const struct item *item)
{
	const struct change *change = item->change;
	uint64_t hash = change ? change_stamp(change) : 0;
	struct stat st;

	for (size_t i = change ? 0 : item->fold->first; !change && i < item->fold->end; i++)
		if (fold_holds(item->fold, &marks->changes->items[i]))
			hash = stamp_mix(hash, (int64_t)change_stamp(&marks->changes->items[i]));
	if (change && change->host == HOST_CONFLICT &&
	    stat_without_links(change->from ? change->from : change->path, &st) >= 0) {
		struct record host = record_from_stat(&st);

		hash = stamp_record(hash, &host);
	}
	return xformat("%016jx", (uintmax_t)hash);
}

static char *item_key(const struct item *item)
{
	if (item->change)
		return xstrdup(item->change->path);
	return xformat("%s/%s", item->fold->path, item->fold->ignored ? "/" : "");
}

static void mark_free(struct mark *mark)
{
	free(mark->key);
	free(mark->stamp);
	free(mark->lines);
	json_decref(mark->commits);
	buf_free(&mark->text);
	free(mark);
}

static void add_mark(struct marks *marks, struct mark *mark)
{
	HASH_ADD_KEYPTR(hh, marks->table, mark->key, strlen(mark->key), mark);
}

static struct mark *find_key(const struct marks *marks, const char *key)
{
	struct mark *mark;

	HASH_FIND_STR(marks->table, key, mark);
	return mark;
}

struct mark *marks_find(const struct marks *marks, const struct item *item)
{
	auto_free char *key = marks->table ? item_key(item) : NULL;

	return key ? find_key(marks, key) : NULL;
}

struct mark *marks_set(struct marks *marks, const struct item *item, char decision)
{
	struct mark *mark = marks_find(marks, item);

	if (!mark) {
		mark = xalloc(sizeof(*mark));
		*mark = (struct mark){ item_key(item), item_stamp(marks, item) };
		add_mark(marks, mark);
	}
	mark->decision = decision;
	free(take(mark->lines));
	json_decref(take(mark->commits));
	mark->by_hunk = false;
	if (decision != DECIDE_APPLY) {
		mark->resolution = RESOLVE_NOTHING;
		mark->has_text = false;
	}
	return mark;
}

void marks_set_lines(struct marks *marks, const struct item *item, const char *commit, const char *lines)
{
	const char common = decision_between(lines, 0, SIZE_MAX);
	struct mark *mark = marks_find(marks, item) ?: marks_set(marks, item, DECIDE_LEAVE);

	if (!commit) {
		marks_set(marks, item, common)->lines = common == DECIDE_MIXED ? xstrdup(lines) : NULL;
		return;
	}
	if (!mark->commits) {
		mark->rest = (char)(mark->lines ? DECIDE_LEAVE : mark->decision);
		marks_set(marks, item, DECIDE_MIXED)->commits = json_object();
	}
	if (common == mark->rest)
		json_object_del(mark->commits, commit);
	else
		json_object_set_new(mark->commits, commit,
				    json_string(common == DECIDE_MIXED ? lines : for_all_lines(common)));
	if (!json_object_size(mark->commits))
		marks_set(marks, item, mark->rest);
}

char marks_decision(const struct marks *marks, const struct outline *outline, size_t first, size_t end)
{
	char common = DECIDE_LEAVE;

	for (size_t i = first; marks->table && i < end; i++) {
		const struct mark *mark = marks_find(marks, &outline->items[i]);
		char decision = mark ? mark->decision : DECIDE_LEAVE;

		if (i > first && decision != common)
			return DECIDE_MIXED;
		common = decision;
	}
	return common;
}

static bool hunks_to_lines(const struct marks *marks, const struct item *item, struct mark *mark)
{
	auto_file_diff struct file_diff diff = { 0 };

	if (!item->change || change_diff(marks->changes, item->change, DEFAULT_CONTEXT, &diff) < 0 ||
	    diff.hunk_count != strlen(mark->lines)) {
		error_clear();
		return false;
	}

	auto_free char *hunks = take(mark->lines);
	mark->lines = xalloc(diff.added + diff.removed + 1);
	mark->by_hunk = false;
	for (size_t i = 0, at = 0; i < diff.hunk_count; i++)
		while (at < hunk_end_ordinal(&diff, &diff.hunks[i]))
			mark->lines[at++] = hunks[i];
	return true;
}

static bool still_holds(const struct marks *marks, const struct outline *outline, const struct item *item,
			struct mark *mark)
{
	auto_free char *stamp = item_stamp(marks, item);
	size_t commits = 0;

	for (size_t i = 0; mark->commits && i < outline->git->commit_count; i++)
		commits += json_object_get(mark->commits, outline->git->commits[i].id) != NULL;
	return streq(stamp, mark->stamp) && commits == json_object_size(mark->commits) &&
	       (!mark->by_hunk || hunks_to_lines(marks, item, mark));
}

size_t marks_prune(struct marks *marks, const struct outline *outline, bool is_narrowed)
{
	const struct git_findings *git = outline->git;
	struct marks old = *marks;
	size_t dropped = 0;

	marks->table = NULL;
	for (size_t i = 0; old.table && i < outline->item_count; i++) {
		struct mark *mark = marks_find(&old, &outline->items[i]);
		if (!mark || mark->decision == DECIDE_LEAVE)
			continue;

		if (still_holds(marks, outline, &outline->items[i], mark)) {
			HASH_DEL(old.table, mark);
			add_mark(marks, mark);
		} else {
			mark->decision = DECIDE_LEAVE;
			dropped++;
		}
	}
	/* Marks outside a narrowed review wait for a wider one. */
	for (struct mark *mark = is_narrowed ? old.table : NULL, *next; mark; mark = next) {
		next = mark->hh.next;
		if (mark->decision != DECIDE_LEAVE) {
			HASH_DEL(old.table, mark);
			add_mark(marks, mark);
		}
	}
	hash_drain(mark, old.table)
		mark_free(mark);
	if (marks->commits &&
	    !(git->commit_count && streq(git->commits[git->commit_count - 1].id, marks->commits)))
		free(take(marks->commits));
	return dropped;
}

void marks_free(struct marks *marks)
{
	hash_drain(mark, marks->table)
		mark_free(mark);
	free(take(marks->commits));
}

static bool are_decisions(const char *text)
{
	return text && *text && !text[strspn(text, "-AD")];
}

static bool are_commit_decisions(json_t *commits)
{
	const char *commit;
	const json_t *lines;

	json_object_foreach(commits, commit, lines)
		if (!are_decisions(json_string_value(lines)))
			return false;
	return json_object_size(commits);
}

static void load_mark(struct marks *marks, const json_t *saved)
{
	const char *stamp = json_get_string(saved, "stamp");
	const char *lines = json_get_string(saved, "lines");
	const char *decisions = lines ?: json_get_string(saved, "decisions");
	json_t *commits = json_object_get(saved, "commits");
	const char *keep = json_get_string(saved, "keep");
	auto_free char *key = json_exact_value(json_object_get(saved, "path"));
	auto_free char *text = json_exact_value(json_object_get(saved, "text"));

	if (!key || !stamp || !are_decisions(decisions) || (commits && !are_commit_decisions(commits)) ||
	    find_key(marks, key))
		return;

	struct mark *mark = xalloc(sizeof(*mark));
	*mark = (struct mark){ take(key), xstrdup(stamp), decisions[0], .has_text = text };
	if (commits) {
		mark->decision = DECIDE_MIXED;
		mark->commits = json_incref(commits);
		mark->rest = decisions[0];
	} else if (decisions[1]) {
		mark->decision = DECIDE_MIXED;
		mark->lines = xstrdup(decisions);
		mark->by_hunk = !lines;
	}
	for (size_t i = 0; keep && i < countof(resolution_names); i++)
		if (streq(keep, resolution_names[i]))
			mark->resolution = i;
	if (text)
		buf_puts(&mark->text, text);
	add_mark(marks, mark);
}

void marks_load(struct marks *marks, const struct session *session)
{
	auto_json json_t *file = read_json(session->dir_fd, MARKS_FILE, MARKS_LIMIT);

	array_foreach(saved, json_object_get(file, "marks"))
		load_mark(marks, saved);
	marks->commits = xstrdup_or_null(json_get_string(file, "commits"));
}

static json_t *mark_json(const struct mark *mark)
{
	json_t *saved = json_pack("{sossss}", "path", json_exact(mark->key), "stamp", mark->stamp,
				  mark->by_hunk ? "decisions" : "lines",
				  mark->commits ? for_all_lines(mark->rest) : mark_lines(mark, NULL));

	if (mark->commits)
		json_object_set(saved, "commits", mark->commits);
	if (mark->resolution)
		json_object_set_new(saved, "keep", json_string(resolution_names[mark->resolution]));
	if (mark->has_text)
		json_object_set_new(saved, "text", json_exact(buf_text(&mark->text)));
	return saved;
}

int marks_save(const struct marks *marks)
{
	json_t *list = json_array();
	auto_json json_t *file = json_pack("{soss?}", "marks", list, "commits", marks->commits);

	for (const struct mark *mark = marks->table; mark; mark = mark->hh.next)
		if (mark->decision != DECIDE_LEAVE)
			json_array_append_new(list, mark_json(mark));

	int r = write_json(marks->changes->workspace->session->dir_fd, MARKS_FILE, file, false);
	return r < 0 ? fail_errno(r, "cannot save your marks") : 0;
}
