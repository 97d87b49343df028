#include "tools/tui/marks.h"

#include "lib/base/error.h"
#include "lib/base/io.h"

#define MARKS_FILE "review.json"
#define MARKS_LIMIT (1024UL * 1024 * 1024)

static const char *const resolution_names[] = { "", "mine", "session" };

const char *decision_name(char decision)
{
	return decision == DECIDE_APPLY ? "apply" : decision == DECIDE_DISCARD ? "discard" : "leave";
}

static uint64_t mix(uint64_t hash, int64_t value)
{
	hash = (hash ^ (uint64_t)value) * UINT64_C(0x9e3779b97f4a7c15);
	return hash ^ (hash >> 31);
}

/* The jail can set a file's other times, but not the time of its last change. */
static uint64_t mix_record(uint64_t hash, const struct record *record)
{
	hash = mix(hash, record->mode);
	if (!record->mode || S_ISDIR(record->mode))
		return hash;
	return mix(mix(mix(hash, record->size), record->mtime), record->ctime);
}

/* Changes whenever either side of @change does. */
static uint64_t change_stamp(const struct change *change)
{
	return mix_record(mix_record(hash_text(change->path), change->before), change->after);
}

/* A conflict was settled against one version of the user's file, too. */
static char *item_stamp(const struct marks *marks, const struct item *item)
{
	const struct change *change = item->change;
	uint64_t hash = change ? change_stamp(change) : 0;
	struct stat st;

	for (size_t i = change ? 0 : item->fold->first; !change && i < item->fold->end; i++)
		if (fold_holds(item->fold, &marks->changes->items[i]))
			hash = mix(hash, (int64_t)change_stamp(&marks->changes->items[i]));
	if (change && change->host == HOST_CONFLICT &&
	    stat_without_links(change->from ? change->from : change->path, &st) >= 0) {
		struct record host = record_from_stat(&st);

		hash = mix_record(hash, &host);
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
	free(mark->hunks);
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
	free(take(mark->hunks));
	if (decision != DECIDE_APPLY) {
		mark->resolution = RESOLVE_NOTHING;
		mark->has_text = false;
	}
	return mark;
}

char *marks_of_hunks(const struct marks *marks, const struct item *item, size_t count)
{
	const struct mark *mark = marks_find(marks, item);

	if (mark && mark->hunks && strlen(mark->hunks) == count)
		return xstrdup(mark->hunks);
	return memset(xalloc(count + 1), mark && !mark->hunks ? mark->decision : DECIDE_LEAVE, count);
}

void marks_set_hunk(struct marks *marks, const struct item *item, size_t hunk, size_t count, char decision)
{
	auto_free char *hunks = marks_of_hunks(marks, item, count);

	hunks[hunk] = decision;
	if (strspn(hunks, (char[]){ decision, 0 }) == count)
		marks_set(marks, item, decision);
	else
		marks_set(marks, item, DECIDE_MIXED)->hunks = take(hunks);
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

		auto_free char *stamp = item_stamp(marks, &outline->items[i]);
		if (streq(stamp, mark->stamp)) {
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

static void load_mark(struct marks *marks, const json_t *saved)
{
	const char *stamp = json_get_string(saved, "stamp");
	const char *decisions = json_get_string(saved, "decisions");
	const char *keep = json_get_string(saved, "keep");
	auto_free char *key = json_exact_value(json_object_get(saved, "path"));
	auto_free char *text = json_exact_value(json_object_get(saved, "text"));

	if (!key || !stamp || !decisions || !*decisions || decisions[strspn(decisions, "-AD")] ||
	    find_key(marks, key))
		return;

	struct mark *mark = xalloc(sizeof(*mark));
	*mark = (struct mark){ take(key), xstrdup(stamp), decisions[0], .has_text = text };
	if (decisions[1]) {
		mark->decision = DECIDE_MIXED;
		mark->hunks = xstrdup(decisions);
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
	auto_buf struct buf text = { 0 };
	const json_t *saved;
	size_t index;

	if (read_file(session->dir_fd, MARKS_FILE, MARKS_LIMIT, &text) < 0)
		return;

	auto_json json_t *file = json_loadb(buf_text(&text), text.length, 0, NULL);
	json_array_foreach(json_object_get(file, "marks"), index, saved)
		load_mark(marks, saved);
	marks->commits = xstrdup_or_null(json_get_string(file, "commits"));
}

static json_t *mark_json(const struct mark *mark)
{
	const char whole[] = { mark->decision, 0 };
	json_t *saved = json_pack("{sossss}", "path", json_exact(mark->key), "stamp", mark->stamp,
				  "decisions", mark->hunks ? mark->hunks : whole);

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

	auto_free char *text = json_dumps(file, JSON_COMPACT);
	if (!text)
		out_of_memory();

	int r = write_file(marks->changes->workspace->session->dir_fd, MARKS_FILE, text, strlen(text), false);
	return r < 0 ? fail_errno(r, "cannot save your marks") : 0;
}
