#include "tools/changes/scan.h"

#include <ctype.h>
#include <sys/param.h>

#include "lib/base/escape.h"
#include "lib/policy/token_rules.h"
#include "lib/policy/tokens.h"

/* Looking a find up costs a pass over the old text, so past this many they all count as new. */
#define LOOKUP_LIMIT 200
/* What is read on each side of a word that may be a credential; past the limit only its shape counts. */
#define CONTEXT_BYTES 256
#define SCANNED_LIMIT (1024UL * 1024)

struct search {
	const struct buf *before;
	const char *start;
	const char *end;
	size_t lookups;
};

static struct search search_in(const struct buf *before, const struct buf *after)
{
	return (struct search){ before, buf_text(after), buf_text(after) + after->length };
}

static const char *find(const char *from, const char *end, const char *text)
{
	return memmem(from, end - from, text, strlen(text));
}

static bool is_new(struct search *search, const char *from, const char *to)
{
	return ++search->lookups > LOOKUP_LIMIT ||
	       !memmem(buf_text(search->before), search->before->length, from, to - from);
}

static const char *line_end(const char *at, const char *end)
{
	const char *found = memchr(at, '\n', end - at);

	return found ? found : end;
}

static bool is_empty_value(const json_t *value)
{
	return (json_is_object(value) && !json_object_size(value)) ||
	       (json_is_array(value) && !json_array_size(value));
}

static void collect_values(json_t *object, const struct strings *keys, const char *way, json_t *found)
{
	const char *key;
	json_t *value;

	json_object_foreach(object, key, value) {
		bool wanted = strings_has(keys, key);
		if ((!wanted && !json_is_object(value)) || has_suffix(key, "ependencies"))
			continue;

		auto_free char *name = xformat("%s\n%s", way, key);
		if (!wanted)
			collect_values(value, keys, name, found);
		else if (!is_empty_value(value))
			json_object_set(found, name, value);
	}
}

bool scan_keys_changed(const struct strings *keys, const struct buf *before, const struct buf *after)
{
	auto_json json_t *old = json_loadb(buf_text(before), before->length, 0, NULL);
	auto_json json_t *new = json_loadb(buf_text(after), after->length, 0, NULL);
	auto_json json_t *old_values = json_object();
	auto_json json_t *new_values = json_object();

	if (!new && after->length) {
		/* Other parsers take more than this one does, and a key can hide behind escapes. */
		const char *end = after->data + after->length;

		strings_foreach(key, keys)
			if (find(after->data, end, *key))
				return true;
		return find(after->data, end, "\\u");
	}
	collect_values(old, keys, "", old_values);
	collect_values(new, keys, "", new_values);
	return after->length && !json_equal(old_values, new_values);
}

bool scan_new_line(const struct strings *words, const struct buf *before, const struct buf *after)
{
	auto_strings struct strings old = { 0 };
	const char *end = buf_text(after) + after->length;
	size_t lookups = 0;

	strings_split(&old, buf_text(before), "\n");
	for (const char *line = buf_text(after), *stop; line < end; line = stop + 1) {
		stop = line_end(line, end);
		strings_foreach(word, words) {
			auto_free char *text = find(line, stop, *word) ? xstrndup(line, stop - line) : NULL;

			if (text && (++lookups > LOOKUP_LIMIT || !strings_has(&old, text)))
				return true;
		}
	}
	return false;
}

static void add_hosts_of_line(const char *line, const char *end, struct strings *hosts)
{
	while ((line = find(line, end, "://"))) {
		line += 3;

		size_t length = strcspn(line, "/\"' \t\r\n,)}#?");
		const char *user = memrchr(line, '@', length);
		char *host = user ? xstrndup(user + 1, line + length - user - 1) : xstrndup(line, length);
		if (*host && !(hosts->count && streq(hosts->items[hosts->count - 1], host)))
			strings_push(hosts, host);
		else
			free(host);
		line += length;
	}
}

static void collect_hosts(const struct strings *words, const struct buf *text, struct strings *hosts)
{
	const char *end = buf_text(text) + text->length;

	for (const char *line = buf_text(text), *stop; line < end; line = stop + 1) {
		stop = line_end(line, end);
		if (!find(line, stop, "://"))
			continue;
		strings_foreach(word, words)
			if (find(line, stop, *word)) {
				add_hosts_of_line(line, stop, hosts);
				break;
			}
	}
	strings_sort_unique(hosts);
}

char *scan_new_host(const struct strings *words, const struct buf *before, const struct buf *after)
{
	auto_strings struct strings old = { 0 };
	auto_strings struct strings new = { 0 };

	collect_hosts(words, before, &old);
	collect_hosts(words, after, &new);
	for (size_t i = 0, known = 0; i < new.count; i++) {
		while (known < old.count && strcmp(old.items[known], new.items[i]) < 0)
			known++;
		if (known == old.count || !streq(old.items[known], new.items[i]))
			return xstrdup(new.items[i]);
	}
	return NULL;
}

/* The next word from @at on that is long, and has digits or both cases in plenty; or an empty one at the end.
 * Source code has few, so this spares most of it the scanner. */
static struct text_span next_candidate(const char *at, const char *end)
{
	while (at < end) {
		struct text_span word = { at };
		size_t digits = 0;
		size_t upper = 0;
		size_t lower = 0;

		for (; at < end &&
		       (isalnum((unsigned char)*at) || *at == '_' || *at == '-' || *at == '+' || *at == '/');
		     at++) {
			digits += isdigit((unsigned char)*at) != 0;
			upper += isupper((unsigned char)*at) != 0;
			lower += islower((unsigned char)*at) != 0;
		}
		word.end = at++;
		if (span_length(word) >= MIN_RANDOM_BYTES && (digits || (upper > 4 && lower > 4)) &&
		    (value_randomness(word) || shape_of(word)))
			return word;
	}
	return (struct text_span){ end, end };
}

static const char *new_credential_in(struct search *search, const char *path, struct text_span part)
{
	auto_tokens struct tokens tokens = { 0 };

	tokens_find(path, part.start, span_length(part), &tokens);
	for (size_t i = 0; i < tokens.count; i++) {
		const struct token *token = &tokens.items[i];

		/* Shorter ones are mostly the passwords of tests. */
		if (token->what && token->end - token->start >= MIN_RANDOM_BYTES &&
		    is_new(search, part.start + token->start, part.start + token->end))
			return token->what;
	}
	return NULL;
}

const char *scan_new_credential(const char *path, const struct buf *before, const struct buf *after)
{
	struct search search = search_in(before, after);
	struct text_span word = { search.start, search.start };
	const char *what = NULL;

	for (size_t scanned = 0; !what && (word = next_candidate(word.end, search.end)).start < search.end;) {
		if (scanned > SCANNED_LIMIT) {
			what = shape_of(word) && is_new(&search, word.start, word.end) ? shape_of(word)
										       : NULL;
			continue;
		}

		const char *from = word.start - MIN(word.start - search.start, CONTEXT_BYTES);
		const char *first_break =
			from > search.start ? memchr(from, '\n', (word.start - from) / 2) : NULL;
		const char *limit = word.end + MIN(search.end - word.end, CONTEXT_BYTES);
		const struct text_span part = { first_break ? first_break + 1 : from, limit };

		what = new_credential_in(&search, path, part);
		scanned += span_length(part);
	}
	return what;
}

bool scan_new_bidi(const struct buf *before, const struct buf *after)
{
	struct search search = search_in(before, after);
	const char *line = search.start;

	for (const char *at = search.start; at < search.end; at++) {
		uint32_t code;

		if (*at == '\n')
			line = at + 1;
		if (isascii(*at) || !utf8_decode(at, search.end - at, &code) || !is_bidi_control(code))
			continue;
		at = line_end(at, search.end);
		if (is_new(&search, line, at))
			return true;
		line = at + 1;
	}
	return false;
}
