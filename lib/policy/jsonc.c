#include "lib/policy/jsonc.h"

#include "lib/base/error.h"
#include "lib/base/io.h"

#define SPACES " \t\n"

int config_read(const char *path, const char *name, struct buf *out)
{
	int r = read_file(AT_FDCWD, path, CONFIG_MAX_BYTES, out);

	if (r == -EFBIG)
		return fail(r, "%s is larger than the limit of %lu bytes", name, CONFIG_MAX_BYTES);
	if (r == -EINVAL)
		return fail(r, "%s is not a regular file", name);
	return r < 0 ? fail_errno(r == -ENOTDIR ? -ENOENT : r, "cannot read %s", name) : 0;
}

static void put_utf8(struct buf *out, uint32_t code)
{
	static const unsigned char leads[] = { 0x00, 0xc0, 0xe0, 0xf0 };
	int tail = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);

	buf_putc(out, (char)(leads[tail] | code >> 6 * tail));
	while (tail--)
		buf_putc(out, (char)(0x80 | (code >> 6 * tail & 0x3f)));
}

/* What Windows PowerShell writes for `>file`. */
static void decode_utf16(const unsigned char *bytes, size_t length, struct buf *out)
{
	bool little = bytes[0] == 0xff;
	uint32_t high = 0;

	for (size_t at = 2; at + 1 < length; at += 2) {
		uint32_t unit = bytes[at + little] << 8 | bytes[at + !little];

		if (unit >> 10 == 0xd800 >> 10) {
			high = unit;
			continue;
		}
		put_utf8(out, high ? 0x10000 + ((high & 0x3ff) << 10 | (unit & 0x3ff)) : unit);
		high = 0;
	}
}

void text_normalize(const struct buf *bytes, struct buf *out)
{
	auto_buf struct buf decoded = { 0 };
	const char *text = buf_text(bytes);

	if (after_prefix(text, "\xff\xfe") || after_prefix(text, "\xfe\xff")) {
		decode_utf16((const unsigned char *)text, bytes->length, &decoded);
		bytes = &decoded;
		text = buf_text(bytes);
	}
	for (size_t at = after_prefix(text, "\xef\xbb\xbf") ? 3 : 0; at < bytes->length; at++)
		if (text[at] != '\r' || text[at + 1] != '\n')
			buf_putc(out, text[at] == '\r' ? '\n' : text[at]);
}

static int line_at(const char *text, const char *at)
{
	int line = 1;

	for (; text < at; text++)
		line += *text == '\n';
	return line;
}

/* @at is a string's opening quote. Returns its last byte. */
static char *string_end(char *at)
{
	while (at[1] && *++at != '"')
		at += *at == '\\' && at[1];
	return at;
}

static char *blank_until(char *at, const char *end)
{
	for (; at < end; at++)
		if (*at != '\n')
			*at = ' ';
	return at - 1;
}

static int blank_comments(struct config_document *document)
{
	char *text = document->text.data;

	for (char *at = text; *at; at++) {
		if (*at == '"') {
			at = string_end(at);
		} else if (after_prefix(at, "//")) {
			at = blank_until(at, strchrnul(at, '\n'));
		} else if (after_prefix(at, "/*")) {
			const char *end = strstr(at + 2, "*/");

			if (!end)
				return fail(-EINVAL, "%s:%d: this comment never ends", document->name,
					    line_at(text, at));
			at = blank_until(at, end + 2);
		}
	}
	return 0;
}

static int blank_trailing_commas(struct config_document *document)
{
	char *text = document->text.data;
	char previous = '\0';
	int depth = 0;

	for (char *at = text; *(at += strspn(at, SPACES)); previous = *at++) {
		if (*at == '"')
			at = string_end(at);
		else if (*at == ']' || *at == '}')
			depth--;
		else if ((*at == '[' || *at == '{') && ++depth > CONFIG_MAX_DEPTH)
			return fail(-EINVAL, "%s:%d: nested deeper than the limit of %d levels",
				    document->name, line_at(text, at), CONFIG_MAX_DEPTH);
		else if (*at == ',' && !strchr("[{,", previous) &&
			 strspn(at + 1 + strspn(at + 1, SPACES), "]}"))
			*at = ' ';
	}
	return 0;
}

static int parse_text(struct config_document *document)
{
	const char *text = document->text.data;
	const char *start = text + strspn(text, SPACES);
	json_error_t error;

	if (*start && *start != '{')
		return fail(-EINVAL, "%s:%d: expected an object, which starts with '{'", document->name,
			    line_at(text, start));
	/* A repeated key would silently drop the rules of the first. */
	document->object = *start ? json_loads(text, JSON_REJECT_DUPLICATES, &error) : json_object();
	return document->object ? 0 : fail(-EINVAL, "%s:%d: %s", document->name, error.line, error.text);
}

int document_parse(const char *name, const struct buf *bytes, struct config_document *ret)
{
	auto_document struct config_document document = { .name = name };

	text_normalize(bytes, &document.text);
	buf_putc(&document.text, ' ');

	const char *text = document.text.data;
	if (strlen(text) < document.text.length)
		return fail(-EINVAL, "%s:%d: holds a NUL byte; save it as UTF-8", name,
			    line_at(text, strchr(text, '\0')));

	int r = blank_comments(&document);
	if (r == 0)
		r = blank_trailing_commas(&document);
	if (r == 0)
		r = parse_text(&document);
	if (r < 0)
		return r;
	*ret = document;
	document = (struct config_document){ 0 };
	return 0;
}

void document_free(struct config_document *document)
{
	json_decref(take(document->object));
	buf_free(&document->text);
}

static int line_of_key(const struct config_document *document, const char *key)
{
	auto_free char *quoted = xformat("\"%s\"", key);
	const char *text = buf_text(&document->text);

	for (const char *at = text; (at = strstr(at, quoted)); at++) {
		const char *rest = at + strlen(quoted);

		if (rest[strspn(rest, SPACES)] == ':')
			return line_at(text, at);
	}
	return 1;
}

int document_fail(const struct config_document *document, const char *key, int error)
{
	auto_strings struct strings hints = { 0 };

	strings_split(&hints, error_hints(), "\n");
	error_describe(0, "%s:%d: %s", document->name, line_of_key(document, key), error_message(error));
	strings_foreach(line, &hints)
		hint("%s", *line);
	return -EINVAL;
}
