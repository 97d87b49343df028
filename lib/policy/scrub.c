/* Mixed files lose their tokens on the way into the jail, and get them back on the way to the host. */
#include <sys/param.h>

#include "lib/base/path.h"
#include "lib/policy/paths.h"
#include "lib/policy/tokens.h"

#define SPACING " \t\r\"'"

/* Appends the bytes from @start to @end, with fillers for the @count tokens in them. */
static void add_scrubbed(const char *text, size_t start, size_t end, const struct token *tokens, size_t count,
			 struct buf *out)
{
	for (size_t i = 0; i < count; i++) {
		buf_add(out, text + start, tokens[i].start - start);
		buf_puts(out, tokens[i].filler);
		start = tokens[i].end;
	}
	buf_add(out, text + start, end - start);
}

bool scrub_tokens(const char *path, const char *text, size_t length, struct buf *out)
{
	auto_tokens struct tokens tokens = { 0 };

	if (!length)
		return false;
	tokens_find(path, text, length, &tokens);
	add_scrubbed(text, 0, length, tokens.items, tokens.count, out);
	return tokens.count;
}

/* A line as the jail saw it, without its line break. */
struct line {
	struct buf seen;
	/* The nearest "[section]" above it, borrowed from that line; empty if there is none. */
	struct buf heading;
	/* What it stands for on the host; NULL if it holds no token. */
	const char *real;
	size_t real_length;
	/* In the original: the line of the edited file that it is, or that it goes before. */
	size_t position;
	bool kept;
	/* In the edited file: the line of the original that it is. */
	const struct line *original;
};

struct lines {
	struct line *items;
	size_t count;
};

static void lines_free(struct lines *lines)
{
	for (size_t i = 0; i < lines->count; i++)
		buf_free(&lines->items[i].seen);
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
		add_scrubbed(text->data, start, end, next > first ? &tokens->items[first] : NULL,
			     next - first, &line->seen);
		line->heading = heading;
		if (is_heading(line))
			heading = line->seen;
		if (next > first) {
			line->real = text->data + start;
			line->real_length = end - start;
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

static void merge_lines(struct lines *original, const struct lines *edited, bool ends_line, struct buf *out)
{
	size_t start = out->length;

	place_lost_lines(original, edited->count);
	for (size_t i = 0; i < edited->count; i++) {
		const struct line *line = &edited->items[i];

		add_lost_lines(original, i, start, out);
		if (line->original && line->original->real)
			buf_add(out, line->original->real, line->original->real_length);
		else
			buf_add(out, buf_text(&line->seen), line->seen.length);
		if (ends_line || i + 1 < edited->count)
			buf_putc(out, '\n');
	}
	add_lost_lines(original, edited->count, start, out);
}

/* Returns @edited, which may be NULL, with each value back that differs between @real and @seen. */
static json_t *restore_value(json_t *real, json_t *seen, json_t *edited)
{
	const char *key;
	json_t *value;

	if (json_equal(real, seen))
		return json_incref(edited);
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

void scrub_restore(const char *path, const struct buf *original, const struct buf *edited, struct buf *out)
{
	auto_with(lines_free) struct lines before = { 0 };
	auto_with(lines_free) struct lines after = { 0 };
	auto_tokens struct tokens tokens = { 0 };
	auto_buf struct buf scrubbed = { 0 };

	tokens_find(path, buf_text(original), original->length, &tokens);
	if (!tokens.count) {
		buf_add(out, buf_text(edited), edited->length);
		return;
	}
	add_scrubbed(original->data, 0, original->length, tokens.items, tokens.count, &scrubbed);
	if (scrubbed.length == edited->length &&
	    memcmp(buf_text(&scrubbed), buf_text(edited), edited->length) == 0) {
		buf_add(out, original->data, original->length);
		return;
	}
	split_lines(original, &tokens, &before);
	split_lines(edited, &(struct tokens){ 0 }, &after);
	if (match_lines(&before, &after) || !restore_json(original, &scrubbed, edited, out))
		merge_lines(&before, &after, edited->length && edited->data[edited->length - 1] == '\n', out);
}
