/* Each version is compared with the one before, from the oldest on, and a line that it adds is that
 * version's. Three things are not taken for writing a line:
 *
 *   - Emptying the file and filling it again. That is compared with what it held before.
 *   - Coming back to an earlier text, by a rollback or within one turn, as `git stash pop` does.
 *   - A revert that brings a line back, which then has the origin that it had. */
#include "tools/history/line_origins.h"

#include "lib/base/error.h"
#include "lib/base/hash.h"
#include "tools/text/hunks.h"

/* Past this many lines in all, earlier texts are no longer remembered. */
#define LINES_REMEMBERED (16UL << 20)

/* A text with the origin of each line. */
struct traced_text {
	struct buf bytes;
	uint32_t *origins;
	size_t count;
};

struct earlier_text {
	size_t version;
	size_t length;
	uint32_t *origins;
	size_t count;
	/* The turn in which another text took its place, or NULL. */
	const struct turn *left_in;
};

struct removed_line {
	char *bytes;
	uint32_t origin;
	UT_hash_handle hh;
};

struct line_tracer {
	struct store *store;
	const struct turns *turns;
	const struct file_versions *versions;
	struct traced_text latest;
	/* While the file is being filled again: what it held before, and in which turn it was emptied. */
	struct traced_text before_emptying;
	const struct turn *emptied_in;
	struct earlier_text *earlier;
	size_t earlier_count;
	size_t lines_remembered;
	/* Only kept if a revert or the like is to come. */
	struct removed_line *removed;
	size_t last_restoring;
};

static void traced_text_free(struct traced_text *text)
{
	buf_free(&text->bytes);
	free(text->origins);
	*text = (struct traced_text){ 0 };
}

static void line_tracer_free(struct line_tracer *tracer)
{
	traced_text_free(&tracer->latest);
	traced_text_free(&tracer->before_emptying);
	while (tracer->earlier_count)
		free(tracer->earlier[--tracer->earlier_count].origins);
	free(tracer->earlier);
	hash_drain(line, tracer->removed) {
		free(line->bytes);
		free(line);
	}
}

static bool restores(const struct file_version *version)
{
	return OP_BIT(version->entry.op) & OPS_THAT_EDIT && version->entry.op != OP_SYNC;
}

static struct removed_line *find_removed(const struct line_tracer *tracer, const struct diff_line *line)
{
	struct removed_line *removed;

	HASH_FIND(hh, tracer->removed, line->text, line->length, removed);
	return removed;
}

static void note_removed(struct line_tracer *tracer, const struct diff_line *line, uint32_t origin)
{
	struct removed_line *removed = find_removed(tracer, line);

	if (!removed) {
		removed = xalloc(sizeof(*removed));
		removed->bytes = memcpy(xalloc(line->length + 1), line->text, line->length);
		HASH_ADD_KEYPTR(hh, tracer->removed, removed->bytes, line->length, removed);
	}
	removed->origin = origin;
}

/* Gives each line of @next its origin: that in @old if it was there, else @version. */
static int inherit_origins(struct line_tracer *tracer, const struct traced_text *old, size_t version,
			   struct traced_text *next)
{
	struct file_diff diff = { .as_text = true, .before = old->bytes, .after = next->bytes };
	const bool is_restoring = restores(&tracer->versions->items[version]);
	size_t from = 0;
	size_t to = 0;

	int r = file_diff_compute(&diff, 0);
	for (const struct diff_line *line = diff.lines; line < diff.lines + diff.line_count; line++) {
		while (line->sign == '-' ? from + 1 < line->old_number : to + 1 < line->new_number)
			next->origins[to++] = old->origins[from++];

		const struct removed_line *was = is_restoring ? find_removed(tracer, line) : NULL;
		if (line->sign == '+')
			next->origins[to++] = was ? was->origin : (uint32_t)version;
		else if (version > tracer->last_restoring)
			note_removed(tracer, line, old->origins[from]);
		from += line->sign == '-';
	}
	for (; to < next->count; to++)
		next->origins[to] =
			diff.form == DIFF_TEXT && from < old->count ? old->origins[from++] : version;
	diff.before = diff.after = (struct buf){ 0 };
	file_diff_free(&diff);
	return r;
}

/* Whether @next, which @version has, was there before; it then gets the origins that it had. */
static bool recall(const struct line_tracer *tracer, size_t version, const struct turn *turn,
		   struct traced_text *next)
{
	const struct file_version *versions = tracer->versions->items;
	const bool any_will_do = !versions[version].entry.seq || restores(&versions[version]);

	for (size_t i = 0; i < tracer->earlier_count; i++) {
		/* The host's file is the user's own, if that ever had this text. */
		const struct earlier_text *text =
			&tracer->earlier[versions[version].entry.seq ? tracer->earlier_count - 1 - i : i];

		if (!any_will_do && (!turn || text->left_in != turn))
			return false;
		if (text->length == next->bytes.length && text->count == next->count &&
		    record_same_content(tracer->store, versions[text->version].record,
					versions[version].record) == 1) {
			memcpy(next->origins, text->origins, next->count * sizeof(*next->origins));
			return true;
		}
	}
	return false;
}

static void remember(struct line_tracer *tracer, size_t version, const struct traced_text *text)
{
	const size_t size = text->count * sizeof(*text->origins);

	tracer->lines_remembered += text->count;
	if (tracer->lines_remembered <= LINES_REMEMBERED)
		*array_push(tracer->earlier, tracer->earlier_count) =
			(struct earlier_text){ version, text->bytes.length,
					       memcpy(xalloc(size + 1), text->origins, size), text->count };
}

static bool goes_on_filling(const struct line_tracer *tracer, const struct turn *turn, const struct buf *next)
{
	const struct buf *latest = &tracer->latest.bytes;

	return tracer->before_emptying.count &&
	       (!latest->length || (turn == tracer->emptied_in && next->length > latest->length &&
				    memcmp(next->data, latest->data, latest->length) == 0));
}

static int trace_lines(struct line_tracer *tracer, size_t version, const struct turn *turn,
		       struct traced_text *next)
{
	if (!goes_on_filling(tracer, turn, &next->bytes)) {
		traced_text_free(&tracer->before_emptying);
		return recall(tracer, version, turn, next)
			       ? 0
			       : inherit_origins(tracer, &tracer->latest, version, next);
	}
	if (recall(tracer, version, turn, next))
		return 0;

	int r = inherit_origins(tracer, &tracer->before_emptying, version, next);
	for (size_t i = 0; i < tracer->latest.count; i++)
		if (next->origins[i] == version)
			next->origins[i] = tracer->latest.origins[i];
	return r;
}

static int take_version(struct line_tracer *tracer, size_t version)
{
	const struct file_version *item = &tracer->versions->items[version];
	const struct turn *turn = turns_find(tracer->turns, item->entry.seq);
	auto_with(traced_text_free) struct traced_text next = { 0 };

	int r = record_read(tracer->store, item->record, TEXT_LIMIT, &next.bytes);
	/* The lines of a version that cannot be read go to the next. */
	if (r < 0 || !has_few_lines(&next.bytes) || buf_equal(&next.bytes, &tracer->latest.bytes))
		return version ? 0 : r;
	if (tracer->earlier_count && tracer->latest.count)
		tracer->earlier[tracer->earlier_count - 1].left_in = turn;
	if (!next.bytes.length) {
		traced_text_free(&tracer->before_emptying);
		tracer->before_emptying = tracer->latest;
		tracer->latest = (struct traced_text){ 0 };
		tracer->emptied_in = turn;
		return 0;
	}

	next.count = text_line_count(next.bytes.data, next.bytes.length);
	next.origins = xalloc(next.count * sizeof(*next.origins));
	r = trace_lines(tracer, version, turn, &next);
	remember(tracer, version, &next);
	traced_text_free(&tracer->latest);
	tracer->latest = next;
	next = (struct traced_text){ 0 };
	return r;
}

static int check_is_text(struct store *store, const char *path, const struct record *record)
{
	auto_free char *shown = project_show_path(store_session(store)->project, path);
	auto_buf struct buf text = { 0 };

	if (!record->mode)
		return fail(-ENOENT, "the session has no file '%s'", shown);
	if (!record_has_bytes(record))
		return fail(-EINVAL, "'%s' is no file, and so has no lines", shown);

	int r = record_read(store, record, TEXT_LIMIT, &text);
	if (r == -EFBIG || (r == 0 && (shows_as_binary(text.data, text.length) || !has_few_lines(&text))))
		return fail(-EINVAL, "'%s' is binary or too large to go through by line", shown);
	return r < 0 ? fail_errno(r, "cannot read '%s'", shown) : 0;
}

int line_origins_find(struct store *store, const struct turns *turns, const char *path, int64_t now,
		      struct line_origins *origins)
{
	const struct file_versions *versions = &origins->versions;
	auto_with(line_tracer_free) struct line_tracer tracer = { store, turns, versions };

	int r = file_versions_load(store, path, now, &origins->versions)
			?: check_is_text(store, path, versions->items[0].record);
	while (tracer.last_restoring < versions->count && !restores(&versions->items[tracer.last_restoring]))
		tracer.last_restoring++;
	for (size_t version = versions->count; r == 0 && version-- > 0;)
		r = take_version(&tracer, version);
	if (r != 0)
		return r;
	origins->text = tracer.latest.bytes;
	origins->of_line = tracer.latest.origins;
	origins->line_count = tracer.latest.count;
	tracer.latest = (struct traced_text){ 0 };
	return 0;
}

void line_origins_free(struct line_origins *origins)
{
	file_versions_free(&origins->versions);
	buf_free(&origins->text);
	free(take(origins->of_line));
}
