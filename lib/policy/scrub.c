#include "lib/policy/scrub.h"

#include "lib/git/committed.h"
#include "lib/policy/agent_login.h"
#include "lib/policy/token_rules.h"

void scrub_add_range(const char *text, size_t start, size_t end, const struct token *tokens, size_t count,
		     struct buf *out)
{
	for (size_t i = 0; i < count; i++) {
		buf_add(out, text + start, tokens[i].start - start);
		buf_puts(out, tokens[i].filler);
		start = tokens[i].end;
	}
	buf_add(out, text + start, end - start);
}

/* Where in an agent's settings a place lies. */
struct settings_place {
	const char *at;
	/* The latest key of JSON. */
	struct text_span key;
	size_t depth;
	/* The depth inside the outermost key that is passed on; 0 if there is none above. */
	size_t passed_on_depth;
	bool in_variables;
};

/* Follows JSON's objects and TOML's headings up to @target. */
static void move_to(struct settings_place *place, const char *target, const struct buf *text)
{
	while (place->at < target) {
		const char *at = place->at++;

		if (*at == '"') {
			while (*place->at && !strchr("\"\n", *place->at))
				place->at += 1 + (place->at[0] == '\\' && place->at[1]);
			if (*place->at && place->at[1 + strspn(place->at + 1, " \t")] == ':')
				place->key = (struct text_span){ at + 1, place->at };
			place->at += *place->at != '\0';
		} else if (*at == '[' && !place->depth && (at == text->data || at[-1] == '\n')) {
			const struct text_span table = { at + 1, at + 1 + strcspn(at + 1, ".]") };

			place->passed_on_depth = list_has(LIST_PASSED_ON_KEYS, table) ? SIZE_MAX : 0;
		} else if (*at == '{' && ++place->depth && !place->passed_on_depth &&
			   list_has(LIST_PASSED_ON_KEYS, place->key)) {
			place->passed_on_depth = place->depth;
			place->in_variables = span_is(place->key, "env");
		} else if (*at == '}' && place->depth && place->depth-- == place->passed_on_depth) {
			place->passed_on_depth = 0;
		}
	}
}

void scrub_find_tokens(const char *path, enum scrub scrub, const struct buf *text, struct tokens *ret)
{
	struct settings_place place = { text->data };
	size_t kept = 0;

	tokens_find(path, buf_text(text), scrub ? text->length : 0, ret);
	if (scrub != SCRUB_ALL_BUT_LOGIN)
		return;
	for (size_t i = 0; i < ret->count; i++) {
		move_to(&place, text->data + ret->items[i].start, text);
		if ((place.passed_on_depth || list_has(LIST_PASSED_ON_KEYS, place.key)) &&
		    !(place.in_variables && list_starts(LIST_LOGIN_VARIABLES, place.key)))
			ret->items[kept++] = ret->items[i];
		else
			free(ret->items[i].filler);
	}
	ret->count = kept;
}

bool scrub_tokens(const char *path, enum scrub scrub, const struct buf *text, struct buf *out)
{
	auto_tokens struct tokens tokens = { 0 };

	if (scrub == SCRUB_LOCAL_EDIT) {
		/* Without a commit it is empty. */
		(void)git_committed_text(path, out);
		return true;
	}

	const json_t *login = scrub == SCRUB_ALL_BUT_LOGIN ? login_format_of(path, text) : NULL;
	if (login)
		return login_hide(login, text, out);
	scrub_find_tokens(path, scrub, text, &tokens);
	scrub_add_range(buf_text(text), 0, text->length, tokens.items, tokens.count, out);
	return tokens.count;
}

static bool has_likely_token(const struct tokens *tokens)
{
	for (size_t i = 0; i < tokens->count; i++)
		if (tokens->items[i].what)
			return true;
	return false;
}

bool scrub_would_miss(const char *path, enum scrub scrub, const struct buf *original,
		      const struct buf *edited, const struct buf *restored)
{
	auto_tokens struct tokens before = { 0 };
	auto_tokens struct tokens after = { 0 };
	auto_buf struct buf seen = { 0 };

	scrub_find_tokens(path, scrub, original, &before);
	scrub_find_tokens(path, scrub, restored, &after);
	scrub_add_range(buf_text(restored), 0, restored->length, after.items, after.count, &seen);
	for (size_t i = 0; i < before.count; i++) {
		const char *token = original->data + before.items[i].start;
		const size_t length = before.items[i].end - before.items[i].start;

		if (memmem(buf_text(&seen), seen.length, token, length) &&
		    !memmem(buf_text(edited), edited->length, token, length))
			return true;
	}
	/* Large and binary files are not checked at all. */
	return before.count &&
	       (has_likely_token(&before) > has_likely_token(&after) ||
		(restored->length > SMALL_FILE_BYTES && original->length <= SMALL_FILE_BYTES) ||
		(strlen(buf_text(restored)) < restored->length &&
		 strlen(original->data) == original->length));
}
