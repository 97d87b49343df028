/* Keeps credentials out of the diffs of the HTML report, which other people read. Each byte becomes a star,
 * so that lines stay where they are, and a key that was replaced still shows as a changed line. */
#include "lib/policy/tokens.h"
#include "tools/report/page.h"

/* Overwrites in @text what is a credential in @scanned, which is as long. */
static void mask_tokens(const char *path, const char *scanned, size_t length, bool guesses_too, char *text)
{
	auto_tokens struct tokens tokens = { 0 };

	tokens_find(path, scanned, length, &tokens);
	for (const struct token *token = tokens.items; token < tokens.items + tokens.count; token++)
		for (size_t at = token->start; (token->what || guesses_too) && at < token->end; at++)
			if ((unsigned char)scanned[at] > ' ')
				text[at] = '*';
}

void mask_diff(const struct change *change, struct file_diff *diff)
{
	/* In what is to be committed, a plain word given as a password is mostly a test's. */
	const bool guesses_too = !change_is_committable(change);

	mask_tokens(change->from ?: change->path, diff->before.data, diff->before.length, guesses_too,
		    diff->before.data);
	mask_tokens(change->path, diff->after.data, diff->after.length, guesses_too, diff->after.data);
	/* The headings of hunks are copies of lines. */
	file_diff_regroup(diff, DEFAULT_CONTEXT, NULL);
}

void mask_patch(struct buf *patch)
{
	auto_free char *unsigned_text = xstrdup(buf_text(patch));

	for (char *at = unsigned_text; (at = strchr(at, '\n'));)
		if (*++at == '+' || *at == '-')
			*at = ' ';
	/* A file's first line ends in its name, which tells its syntax. */
	for (const char *start = unsigned_text, *end; *start; start = end + (*end != 0)) {
		auto_free char *name = xstrndup(start, strcspn(start, "\n"));

		end = strstr(start, "\ndiff --git ") ?: start + strlen(start);
		mask_tokens(name, start, end - start, false, patch->data + (start - unsigned_text));
	}
}
