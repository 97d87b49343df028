/* Finds the data of a Kubernetes Secret in YAML or JSON, for token_values.c. Every value there is a secret.
 */
#include "lib/policy/token_scan.h"

/* The leftmost column at which @document says "kind: Secret", or SIZE_MAX. */
static size_t secret_kind_column(const struct token_scan *scan, struct text_span document)
{
	size_t leftmost = SIZE_MAX;

	for (const char *at = document.start; (at = memmem(at, document.end - at, "kind", 4)); at++) {
		const char *value = skip(scan, at + strlen("kind"), "\"': ");
		size_t column = 0;

		if (!starts(scan, value, "Secret") || is_name_byte(byte_at(scan, value + strlen("Secret"))))
			continue;
		while (is_one_of(byte_at(scan, at - column - 1), " -"))
			column++;
		leftmost = column < leftmost ? column : leftmost;
	}
	return leftmost;
}

void note_secret_data(struct token_scan *scan, struct text_span name, const char *at)
{
	while (scan->document_end <= name.start) {
		const char *start = scan->document_end;
		const char *next = memmem(start + 1, scan->end - start - 1, "\n---", 4);

		scan->document_end = next ?: scan->end;
		scan->secret_column =
			secret_kind_column(scan, (struct text_span){ start, scan->document_end });
	}
	/* At another depth, the kind is that of a Secret to which the document only refers. */
	const size_t column = name.start - scan->line;
	if (scan->secret_column == SIZE_MAX || name.start < scan->secret_data_end ||
	    (*at != '{' && column != scan->secret_column))
		return;
	if (*at == '{') {
		scan->secret_data_end = memchr(at, '}', scan->end - at) ?: scan->end;
		return;
	}
	while ((at = memchr(at, '\n', scan->end - at)) &&
	       (indent_of(scan, ++at) > column || is_one_of(byte_at(scan, skip(scan, at, " ")), "#\r\n")))
		;
	scan->secret_data_end = at ?: scan->end;
}
