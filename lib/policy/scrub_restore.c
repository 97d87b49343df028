/* The way back of scrub.h: puts the tokens into the session's edit of a file. */
#include <sys/param.h>

#include "lib/base/json.h"
#include "lib/policy/agent_login.h"
#include "lib/policy/scrub.h"
#include "lib/policy/token_rules.h"

#define SPACING " \t\r\"'"

/* A line as the jail saw it, without its line break. */
struct line {
	struct buf seen;
	/* The nearest "[section]" above it, borrowed from that line; empty if there is none. */
	struct buf heading;
	/* What it stands for on the host; NULL if it holds no token. */
	const char *real;
	size_t real_length;
	/* How many bytes of @seen come before its first token, and after its last. */
	size_t head;
	size_t tail;
	/* In the original: the line of the edited file that it is, or that it goes before. */
	size_t position;
	bool kept;
	/* In the edited file: the line of the original that it is. */
	const struct line *original;
	/* If it is not all of that line: it with the tokens back in. */
	struct buf mended;
};

struct lines {
	struct line *items;
	size_t count;
};

static void lines_free(struct lines *lines)
{
	for (size_t i = 0; i < lines->count; i++) {
		buf_free(&lines->items[i].seen);
		buf_free(&lines->items[i].mended);
	}
	free(lines->items);
}

/* A script's test, "[ -f x ]", is none. */
static bool is_heading(const struct line *line)
{
	return *buf_text(&line->seen) == '[' && !strchr(" [", line->seen.data[1]);
}

static size_t line_end(const struct buf *text, size_t from)
{
	const char *end = memchr(text->data + from, '\n', text->length - from);

	return end ? (size_t)(end - text->data) : text->length;
}

/* A token that runs over several lines makes them one. */
static void split_lines(const struct buf *text, const struct tokens *tokens, struct lines *out)
{
	struct buf heading = { 0 };
	size_t next = 0;

	for (size_t start = 0, end; start < text->length; start = end + 1) {
		struct line *line = array_push(out->items, out->count);
		size_t first = next;

		for (end = line_end(text, start); next < tokens->count && tokens->items[next].start <= end;
		     next++)
			end = line_end(text, MAX(end, tokens->items[next].end));
		scrub_add_range(text->data, start, end, next > first ? &tokens->items[first] : NULL,
				next - first, &line->seen);
		line->heading = heading;
		if (is_heading(line))
			heading = line->seen;
		if (next > first) {
			line->real = text->data + start;
			line->real_length = end - start;
			line->head = tokens->items[first].start - start;
			line->tail = end - tokens->items[next - 1].end;
		}
	}
}

/* Programs rewrite "token = " as "token=", and `npm config set` writes an empty value as "". */
static bool same_but_for_spacing(const struct buf *a, const struct buf *b)
{
	for (size_t i = 0, j = 0;; i++, j++) {
		i += strspn(buf_text(a) + i, SPACING);
		j += strspn(buf_text(b) + j, SPACING);
		if (i == a->length || j == b->length || a->data[i] != b->data[j])
			return i == a->length && j == b->length;
	}
}

/* The first unclaimed line of @edited that is @line, looking from @from on and then from the top. It must
 * stand under the same heading, unless it is one. */
static struct line *find_line(const struct lines *edited, size_t from, const struct line *line)
{
	for (size_t i = 0; i < edited->count; i++) {
		struct line *candidate = &edited->items[(from + i) % edited->count];

		if (!candidate->original && same_but_for_spacing(&candidate->seen, &line->seen) &&
		    (is_heading(line) || same_but_for_spacing(&candidate->heading, &line->heading)))
			return candidate;
	}
	return NULL;
}

/* Follows the original through the edited file, so that equal lines under different headings keep theirs.
 * Returns whether every token's line is still there. */
static bool match_lines(struct lines *original, struct lines *edited)
{
	size_t position = 0;
	bool complete = true;

	for (size_t i = 0; i < original->count; i++) {
		struct line *line = &original->items[i];
		struct line *found = find_line(edited, position, line);

		line->kept = found;
		line->position = position;
		complete &= found || !line->real;
		if (found)
			found->original = line;
		/* Empty lines are too alike to show where the file goes on. */
		if (found && (line->seen.length || (size_t)(found - edited->items) == position))
			position = found - edited->items + 1;
	}
	return complete;
}

/* The part of a line that says whose its tokens are: from two words before them to the end of the word after.
 */
static struct text_span surroundings(const struct line *line)
{
	const char *text = buf_text(&line->seen);
	struct text_span part = { text + line->head, text + line->seen.length - line->tail };

	for (int words = 0; words < 2; words++) {
		while (part.start > text && strchr(" \t", part.start[-1]))
			part.start--;
		while (part.start > text && !strchr(" \t", part.start[-1]))
			part.start--;
	}
	part.end += strcspn(part.end, " \t");
	return part;
}

/* Puts the tokens of @line into @candidate if that has the same words around them, or has them already. */
static bool mend_line(const struct line *line, struct line *candidate)
{
	const struct text_span part = surroundings(line);
	const char *text = buf_text(&candidate->seen);
	const char *found = memmem(text, candidate->seen.length, part.start, span_length(part));
	const size_t before = part.start - buf_text(&line->seen);
	const size_t after = line->seen.length - before - span_length(part);

	if (candidate->seen.length == line->real_length && memcmp(text, line->real, line->real_length) == 0)
		return true;
	if (!found || span_length(part) < 4 || (found > text && !strchr(" \t", found[-1])) ||
	    !strchr(" \t", found[span_length(part)]))
		return false;
	buf_add(&candidate->mended, text, found - text);
	buf_add(&candidate->mended, line->real + before, line->real_length - before - after);
	found += span_length(part);
	buf_add(&candidate->mended, found, text + candidate->seen.length - found);
	return true;
}

/* Finds the lines of tokens in which the session changed something else. */
static void match_changed_lines(struct lines *original, struct lines *edited)
{
	for (size_t i = 0; i < original->count; i++) {
		struct line *line = &original->items[i];

		for (size_t j = 0; line->real && !line->kept && j < edited->count; j++) {
			struct line *candidate = &edited->items[(line->position + j) % edited->count];

			line->kept = !candidate->original &&
				     same_but_for_spacing(&candidate->heading, &line->heading) &&
				     mend_line(line, candidate);
			if (line->kept)
				candidate->original = line;
		}
	}
}

static void end_line(struct buf *out, size_t start)
{
	if (out->length > start && out->data[out->length - 1] != '\n')
		buf_putc(out, '\n');
}

/* Puts back a token's line that the session removed or rewrote, under its heading if that has gone too. */
static void add_lost_lines(const struct lines *original, size_t position, size_t start, struct buf *out)
{
	const struct line *heading = NULL;

	for (size_t i = 0; i < original->count; i++) {
		const struct line *line = &original->items[i];

		if (is_heading(line))
			heading = line->kept || line->real ? NULL : line;
		if (!line->real || line->kept || line->position != position)
			continue;
		end_line(out, start);
		if (heading)
			buf_printf(out, "%s\n", take(heading)->seen.data);
		buf_add(out, line->real, line->real_length);
		buf_putc(out, '\n');
	}
}

/* With no line before it left, a lost line goes to the end, where its heading captures none of the new ones.
 */
static void place_lost_lines(struct lines *original, size_t end)
{
	bool has_headings = false;

	for (size_t i = 0; i < original->count; i++) {
		struct line *line = &original->items[i];

		if (is_heading(line))
			has_headings = !line->kept;
		if (has_headings)
			line->position = end;
	}
}

static void merge_lines(struct lines *original, struct lines *edited, bool ends_line, struct buf *out)
{
	size_t start = out->length;

	match_changed_lines(original, edited);
	place_lost_lines(original, edited->count);
	for (size_t i = 0; i < edited->count; i++) {
		const struct line *line = &edited->items[i];

		add_lost_lines(original, i, start, out);
		if (line->mended.length)
			buf_add(out, line->mended.data, line->mended.length);
		else if (line->original && line->original->real)
			buf_add(out, line->original->real, line->original->real_length);
		else
			buf_add(out, buf_text(&line->seen), line->seen.length);
		if (ends_line || i + 1 < edited->count)
			buf_putc(out, '\n');
	}
	add_lost_lines(original, edited->count, start, out);
}

static json_t *restore_value(json_t *real, json_t *seen, json_t *edited);

/* Where item @index of @seen is in @edited: it follows the same item as before, or else has not moved. */
static size_t find_item(json_t *seen, size_t index, json_t *edited)
{
	json_t *item = json_array_get(seen, index);

	for (size_t i = 0; i < json_array_size(edited); i++)
		if (json_equal(json_array_get(edited, i), item) &&
		    (!json_is_string(item) || json_string_length(item) || !index ||
		     (i && json_equal(json_array_get(edited, i - 1), json_array_get(seen, index - 1)))))
			return i;
	return json_is_object(item) && json_array_size(seen) == json_array_size(edited) ? index : SIZE_MAX;
}

/* An item that is gone comes back at the end, unless the one before it is needed to tell what it means. */
static json_t *restore_items(json_t *real, json_t *seen, json_t *edited)
{
	auto_json json_t *result = json_copy(edited);
	auto_json json_t *unclaimed = json_copy(edited);

	for (size_t i = 0; i < json_array_size(real); i++) {
		json_t *value = json_array_get(real, i);
		json_t *shown = json_array_get(seen, i);
		if (json_equal(value, shown))
			continue;

		const size_t place = find_item(seen, i, unclaimed);
		if (place == SIZE_MAX && json_is_string(shown) && !json_string_length(shown))
			return json_incref(real);
		if (place == SIZE_MAX) {
			json_array_append(result, value);
		} else {
			json_array_set_new(result, place,
					   restore_value(value, shown, json_array_get(edited, place)));
			json_array_set_new(unclaimed, place, json_null());
		}
	}
	return take(result);
}

/* Returns @edited, which may be NULL, with each value back that differs between @real and @seen. */
static json_t *restore_value(json_t *real, json_t *seen, json_t *edited)
{
	const char *key;
	json_t *value;

	if (json_equal(real, seen))
		return json_incref(edited);
	if (json_is_array(real) && json_is_array(seen) && json_is_array(edited))
		return restore_items(real, seen, edited);
	if (!json_is_object(real) || !json_is_object(seen))
		return json_incref(real);

	json_t *result = json_is_object(edited) ? json_copy(edited) : json_object();
	json_object_foreach(real, key, value) {
		json_t *restored =
			restore_value(value, json_object_get(seen, key), json_object_get(result, key));

		if (restored)
			json_object_set_new(result, key, restored);
	}
	return result;
}

/* Programs write their JSON anew, and a line put back by itself would break it. */
static bool restore_json(const struct buf *original, const struct buf *scrubbed, const struct buf *edited,
			 struct buf *out)
{
	auto_json json_t *real = json_loadb(buf_text(original), original->length, 0, NULL);
	auto_json json_t *seen = json_loadb(buf_text(scrubbed), scrubbed->length, 0, NULL);
	auto_json json_t *changed = json_loadb(buf_text(edited), edited->length, 0, NULL);
	if (!real || !seen || !changed)
		return false;

	auto_json json_t *restored = restore_value(real, seen, changed);
	auto_free char *text = json_dumps(restored, JSON_INDENT(2));
	if (text)
		buf_printf(out, "%s\n", text);
	return text;
}

/* For each line of @base, notes in @position which line of @version it is, and whether it is @kept there at
 * all. */
static void follow_lines(struct lines *base, const struct lines *version)
{
	for (size_t i = 0, next = 0; i < base->count; i++) {
		struct line *line = &base->items[i];
		size_t at = next;

		while (at < version->count && !buf_equal(&line->seen, &version->items[at].seen))
			at++;
		line->kept = at < version->count && (line->seen.length || at == next);
		line->position = line->kept ? at : next;
		next = line->position + line->kept;
	}
}

/* One of the two versions that a local edit and a session make of the committed text. */
struct edited_version {
	struct lines base;
	struct lines lines;
	/* How many of its lines are dealt with. */
	size_t done;
};

static void edited_version_free(struct edited_version *version)
{
	lines_free(&version->base);
	lines_free(&version->lines);
}

/* Appends what @version has put in place of line @index of the base, or before it. */
static void add_new_lines(struct edited_version *version, size_t index, struct buf *out)
{
	while (index < version->base.count && !version->base.items[index].kept)
		index++;
	for (const size_t end = index < version->base.count ? version->base.items[index].position
							    : version->lines.count;
	     version->done < end; version->done++) {
		const struct buf *line = &version->lines.items[version->done].seen;

		buf_add(out, buf_text(line), line->length);
		buf_putc(out, '\n');
	}
}

/* Merges line by line. Git's merge would refuse changes to neighbouring lines, which is all that a short file
 * has. */
static bool restore_local_edit(const char *path, const struct buf *original, const struct buf *edited,
			       struct buf *out)
{
	auto_with(edited_version_free) struct edited_version local = { 0 };
	auto_with(edited_version_free) struct edited_version session = { 0 };
	const struct tokens none = { 0 };
	auto_buf struct buf committed = { 0 };
	auto_buf struct buf merged = { 0 };

	scrub_tokens(path, SCRUB_LOCAL_EDIT, original, &committed);
	if (buf_equal(&committed, edited)) {
		buf_add(out, buf_text(original), original->length);
		return true;
	}
	split_lines(&committed, &none, &local.base);
	split_lines(&committed, &none, &session.base);
	split_lines(original, &none, &local.lines);
	split_lines(edited, &none, &session.lines);
	follow_lines(&local.base, &local.lines);
	follow_lines(&session.base, &session.lines);
	for (size_t i = 0; i <= local.base.count; i++) {
		add_new_lines(&local, i, &merged);
		add_new_lines(&session, i, &merged);
		if (i == local.base.count)
			break;

		const struct line *line = &local.base.items[i];
		if ((!line->kept && !session.base.items[i].kept) ||
		    strlen(buf_text(&line->seen)) < line->seen.length)
			return false;
		if (line->kept && session.base.items[i].kept)
			buf_printf(&merged, "%s\n", buf_text(&line->seen));
		local.done += line->kept;
		session.done += session.base.items[i].kept;
	}
	buf_add(out, buf_text(&merged), merged.length);
	return true;
}

static void restore_tokens(const char *path, enum scrub scrub, const struct buf *original,
			   const struct buf *edited, struct buf *out)
{
	auto_with(lines_free) struct lines before = { 0 };
	auto_with(lines_free) struct lines after = { 0 };
	auto_tokens struct tokens tokens = { 0 };
	auto_buf struct buf scrubbed = { 0 };

	scrub_find_tokens(path, scrub, original, &tokens);
	if (!tokens.count) {
		buf_add(out, buf_text(edited), edited->length);
		return;
	}
	scrub_add_range(original->data, 0, original->length, tokens.items, tokens.count, &scrubbed);
	if (buf_equal(&scrubbed, edited)) {
		buf_add(out, original->data, original->length);
		return;
	}
	split_lines(original, &tokens, &before);
	split_lines(edited, &(struct tokens){ 0 }, &after);
	if (match_lines(&before, &after) || !restore_json(original, &scrubbed, edited, out))
		merge_lines(&before, &after, edited->length && edited->data[edited->length - 1] == '\n', out);
}

bool scrub_restore(const char *path, enum scrub scrub, const struct buf *original, const struct buf *edited,
		   struct buf *out)
{
	if (scrub == SCRUB_LOCAL_EDIT)
		return restore_local_edit(path, original, edited, out);

	const json_t *login = scrub == SCRUB_ALL_BUT_LOGIN ? login_format_of(path, original) : NULL;
	int r = login ? login_reveal(login, &(struct buf){ 0 }, edited, original, out) : 0;
	if (r > 0)
		buf_add(out, buf_text(original), original->length);
	if (!login)
		restore_tokens(path, scrub, original, edited, out);
	return r >= 0;
}
