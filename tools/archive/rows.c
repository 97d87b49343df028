#include "tools/archive/rows.h"

#include <inttypes.h>
#include <limits.h>
#include <stddef.h>

#include "lib/base/error.h"
#include "lib/base/io.h"
#include "lib/base/json.h"
#include "lib/base/path.h"
#include "lib/store/content.h"
#include "lib/store/hostfile.h"

#define MAX_LINE ((size_t)4 << 20)
#define MAX_ID (INT64_C(1) << 40)
#define MAX_TIME (INT64_MAX - 1)
#define MAX_PATH 65536
#define DIGEST_STEP ((size_t)256 * 1024)

enum field_type {
	FIELD_NUMBER,
	FIELD_TEXT,
	FIELD_PATH,
};

struct field {
	const char *key;
	enum field_type type;
	size_t offset;
	size_t size;
	/* Bounds of a number, or of the length of a text. A key that is left out counts as 0. */
	int64_t least;
	int64_t most;
};

/* clang-format off */
#define NUMBER(key, member, least, most) \
	{ key, FIELD_NUMBER, offsetof(struct archive_row, member), sizeof((struct archive_row){ 0 }.member), least, most }
#define TEXT(key, member, least, most) { key, FIELD_TEXT, offsetof(struct archive_row, member), 0, least, most }
#define PATH(key, member, least) { key, FIELD_PATH, offsetof(struct archive_row, member), 0, least, MAX_PATH }
#define TIME(key, member) NUMBER(key, member, -MAX_TIME, MAX_TIME)
#define SIZE(key, member) NUMBER(key, member, 0, ARCHIVE_MAX_FILE_SIZE)
#define REPLACED_BY NUMBER("replaced_by", seq, 0, MAX_ID)
#define CONTENT(prefix) \
	NUMBER(prefix "file", record.content.file, 0, MAX_ID), \
	NUMBER(prefix "offset", record.content.offset, CONTENT_LAYER, ARCHIVE_MAX_FILE_SIZE), \
	SIZE(prefix "length", record.content.length)
#define BYTES NUMBER("bytes", byte_count, 0, ARCHIVE_MAX_BYTES)

static const struct {
	const char *name;
	struct field fields[20];
} kinds[] = {
	[ROW_HEADER] = { "cowl-session", {
		NUMBER("format", format, 1, MAX_ID),
		TEXT("name", name, 1, NAME_MAX) } },
	[ROW_GIT] = { "git", {
		PATH("own", git.own, 1),
		PATH("shared", git.shared, 1),
		NUMBER("own_node", git.own_node, NODE_FIRST_FREE, MAX_ID),
		NUMBER("shared_node", git.shared_node, NODE_FIRST_FREE, MAX_ID) } },
	[ROW_COMMAND] = { "command", {
		NUMBER("id", command.id, 1, MAX_ID),
		NUMBER("parent", command.parent, 0, MAX_ID),
		TIME("time", command.time),
		PATH("cwd", command.cwd, 0),
		TEXT("argv", argv, 0, MAX_LINE) } },
	[ROW_JOURNAL] = { "journal", {
		NUMBER("seq", journal.seq, POINT_START, MAX_ID),
		TIME("time", journal.time),
		TEXT("op", name, 1, 64),
		NUMBER("command", journal.command, 0, MAX_ID),
		NUMBER("node", journal.node, 0, MAX_ID),
		PATH("path", journal.path, 0),
		PATH("from", journal.from, 0),
		NUMBER("sent", journal.bytes, 0, INT64_C(1) << 56),
		NUMBER("received", journal.bytes_received, 0, INT64_C(1) << 56),
		TEXT("host", journal.host, 0, PATH_MAX),
		NUMBER("port", journal.port, 0, UINT16_MAX),
		TEXT("rule", journal.rule, 0, MAX_PATH),
		TEXT("detail", journal.detail, 0, MAX_PATH),
		NUMBER("point", journal.point, 0, MAX_ID) } },
	[ROW_TURN] = { "turn", {
		NUMBER("number", turn.number, 1, MAX_ID),
		NUMBER("from", turn.from, POINT_START, MAX_ID),
		NUMBER("to", turn.to, POINT_START, MAX_ID),
		TIME("time", turn.time),
		TEXT("kind", name, 0, 64),
		TEXT("prompt", turn.prompt, 0, TURN_TEXT_READ) } },
	[ROW_TOOL_CALL] = { "tool-call", {
		NUMBER("from", call.from, POINT_START, MAX_ID),
		NUMBER("to", call.to, 0, MAX_ID),
		TIME("time", call.time),
		TIME("end_time", call.end_time),
		TEXT("tool", call.tool, 0, NAME_MAX),
		TEXT("command", call.command, 0, TURN_TEXT_READ),
		PATH("path", call.path, 0) } },
	[ROW_NODE] = { "node", {
		REPLACED_BY,
		NUMBER("id", record.id, NODE_ROOT, MAX_ID),
		NUMBER("mode", record.mode, 0, S_IFMT | 07777),
		NUMBER("flags", record.flags, 0, UINT16_MAX),
		NUMBER("nlink", record.nlink, 0, INT32_MAX),
		SIZE("size", record.size),
		SIZE("blocks", record.blocks),
		TIME("atime", record.atime),
		TIME("mtime", record.mtime),
		TIME("ctime", record.ctime),
		CONTENT(""),
		NUMBER("xattr_file", record.xattrs.file, 0, MAX_ID),
		SIZE("xattr_offset", record.xattrs.offset),
		NUMBER("xattr_length", record.xattrs.length, 0, CONTENT_SMALL),
		PATH("origin", record.origin, 0),
		TEXT("target", record.target, 0, PATH_MAX - 1),
		TEXT("sha256", digest, 0, 64) } },
	[ROW_ENTRY] = { "entry", {
		REPLACED_BY,
		NUMBER("parent", parent, NODE_ROOT, MAX_ID),
		TEXT("name", name, 1, NAME_MAX),
		NUMBER("node", binding.node, BINDING_NONE, MAX_ID),
		NUMBER("covers", binding.covers, 0, 1) } },
	[ROW_BASE] = { "base", {
		REPLACED_BY,
		PATH("path", name, 1),
		NUMBER("node", binding.node, BINDING_NONE, MAX_ID) } },
	[ROW_LAYER] = { "layer", {
		NUMBER("file", file, 1, MAX_ID),
		CONTENT("below_"),
		BYTES } },
	[ROW_EXTENT] = { "extent", {
		NUMBER("layer", file, 1, MAX_ID),
		SIZE("start", start),
		CONTENT("") } },
	[ROW_DATA] = { "data", {
		NUMBER("file", file, 1, MAX_ID),
		SIZE("offset", offset),
		BYTES } },
	[ROW_END] = { "end", {
		TEXT("sha256", digest, 64, 64) } },
};
/* clang-format on */

#define fields_foreach(field, kind)                                                                          \
	for (const struct field *(field) = kinds[kind].fields;                                               \
	     (field) < kinds[kind].fields + countof(kinds[kind].fields) && (field)->key; (field)++)

static EVP_MD_CTX *digest_start(void)
{
	EVP_MD_CTX *context = EVP_MD_CTX_new();

	if (!context || !EVP_DigestInit_ex(context, EVP_sha256(), NULL))
		out_of_memory();
	return context;
}

static char *digest_so_far(const EVP_MD_CTX *context)
{
	unsigned char sum[EVP_MAX_MD_SIZE];
	struct buf text = { 0 };
	unsigned length = 0;
	EVP_MD_CTX *copy = EVP_MD_CTX_new();

	if (!copy || !EVP_MD_CTX_copy_ex(copy, context) || !EVP_DigestFinal_ex(copy, sum, &length))
		out_of_memory();
	EVP_MD_CTX_free(copy);
	for (unsigned i = 0; i < length; i++)
		buf_printf(&text, "%02x", sum[i]);
	return buf_take(&text);
}

char *digest_host_file(const struct record *record)
{
	auto_close int fd = host_open(record->origin, record, true);
	if (fd < 0)
		return NULL;

	auto_free char *bytes = xresize(NULL, DIGEST_STEP, 1);
	EVP_MD_CTX *context = digest_start();
	ssize_t got;
	for (off_t at = 0; (got = pread_all(fd, bytes, DIGEST_STEP, at)) > 0; at += got)
		EVP_DigestUpdate(context, bytes, got);

	char *digest = got == 0 ? digest_so_far(context) : NULL;
	EVP_MD_CTX_free(context);
	return digest;
}

struct archive *archive_new(FILE *file)
{
	struct archive *archive = xalloc(sizeof(*archive));

	archive->file = file;
	archive->checksum = digest_start();
	return archive;
}

void archive_close(struct archive **archive)
{
	if (!*archive)
		return;
	EVP_MD_CTX_free((*archive)->checksum);
	buf_free(&(*archive)->line);
	strings_free(&(*archive)->texts);
	free((*archive)->name);
	free(take(*archive));
}

static int64_t get_number(const struct archive_row *row, const struct field *field)
{
	const void *at = (const char *)row + field->offset;

	if (field->size == sizeof(bool))
		return *(const bool *)at;
	return field->size == sizeof(uint32_t) ? *(const uint32_t *)at : *(const int64_t *)at;
}

static void set_number(struct archive_row *row, const struct field *field, int64_t value)
{
	void *at = (char *)row + field->offset;

	if (field->size == sizeof(bool))
		*(bool *)at = value;
	else if (field->size == sizeof(uint32_t))
		*(uint32_t *)at = (uint32_t)value;
	else
		*(int64_t *)at = value;
}

/* What import would refuse is refused here, while the user can still do something about it. */
static int put_field(const struct archive *archive, const struct archive_row *row, const struct field *field,
		     json_t *object)
{
	const char *text = NULL;

	if (field->type != FIELD_NUMBER)
		memcpy(&text, (const char *)row + field->offset, sizeof(text));

	auto_free char *path =
		text && field->type == FIELD_PATH ? db_encode_path(archive->store, text) : NULL;
	int64_t value = field->type == FIELD_NUMBER ? get_number(row, field)
						    : (int64_t)strlen(path   ? path
								      : text ? text
									     : "");
	if (value < field->least || value > field->most)
		return fail(-EOVERFLOW, "cannot export a %s whose '%s' is as large as %" PRId64,
			    kinds[row->kind].name, field->key, value);
	if (value)
		json_object_set_new(object, field->key,
				    text ? json_exact(path ? path : text) : json_integer(value));
	return 0;
}

static int put_bytes(struct archive *archive, const char *bytes, size_t length)
{
	EVP_DigestUpdate(archive->checksum, bytes, length);
	if (length && fwrite(bytes, length, 1, archive->file) != 1)
		return fail_errno(last_error(), "cannot write the export");
	return 0;
}

int archive_write(struct archive *archive, const struct archive_row *row)
{
	auto_json json_t *object = json_pack("{ss}", "row", kinds[row->kind].name);
	auto_free char *digest = row->kind == ROW_END ? digest_so_far(archive->checksum) : NULL;
	const struct archive_row end = { ROW_END, .digest = digest };

	fields_foreach(field, row->kind)
	{
		int r = put_field(archive, digest ? &end : row, field, object);
		if (r < 0)
			return r;
	}

	auto_free char *line = json_dumps(object, JSON_COMPACT);
	if (!line || strlen(line) >= MAX_LINE)
		return fail(-EOVERFLOW, "cannot export a %s that is so large", kinds[row->kind].name);
	int r = put_bytes(archive, line, strlen(line));
	if (r == 0)
		r = put_bytes(archive, "\n", 1);
	return r < 0 ? r : put_bytes(archive, row->bytes, row->byte_count);
}

int archive_refuse(const struct archive *archive, const char *format, ...)
{
	auto_free char *reason = xformat_rest(format, format);

	if (archive->row_number == 1)
		return fail(-EBADMSG, "it is not a session from 'cowl export'");
	return fail(-EBADMSG, "it is damaged at row %" PRId64 ": %s", archive->row_number, reason);
}

static int refuse_end(const struct archive *archive)
{
	return ferror(archive->file) ? fail_errno(last_error(), "it cannot be read")
				     : archive_refuse(archive, "it ends too early");
}

/* NULL unless @stored is clean, so that no ".." can lead out of the project or the home. */
static char *decode_path(const struct archive *archive, const char *stored)
{
	auto_free char *path = db_decode_path(archive->store, stored);
	auto_free char *clean = path ? path_absolute("/", path) : NULL;

	return path && streq(path, clean) ? take(path) : NULL;
}

static int take_field(struct archive *archive, const json_t *object, const struct field *field,
		      struct archive_row *row)
{
	const json_t *value = json_object_get(object, field->key);
	auto_free char *text = field->type == FIELD_NUMBER ? NULL : json_exact_value(value);
	int64_t number = text ? (int64_t)strlen(text) : json_integer_value(value);

	if (value && !(field->type == FIELD_NUMBER ? json_is_integer(value) : text != NULL))
		return archive_refuse(archive, "'%s' has the wrong type", field->key);
	if (number < field->least || number > field->most)
		return archive_refuse(archive, "'%s' is missing or out of range", field->key);
	if (field->type == FIELD_NUMBER)
		set_number(row, field, number);
	if (!text)
		return 0;

	char *kept = field->type == FIELD_PATH ? decode_path(archive, text) : take(text);
	if (!kept)
		return archive_refuse(archive, "'%s' is no clean path", field->key);
	strings_push(&archive->texts, kept);
	memcpy((char *)row + field->offset, &kept, sizeof(kept));
	return 0;
}

static int read_line(struct archive *archive)
{
	struct buf *line = &archive->line;
	int byte;

	buf_resize(line, 0);
	do {
		if ((byte = getc_unlocked(archive->file)) == EOF)
			return refuse_end(archive);
		if (line->length == MAX_LINE)
			return archive_refuse(archive, "the line is longer than %zu MB", MAX_LINE >> 20);
		buf_putc(line, (char)byte);
	} while (byte != '\n');
	return 0;
}

static int parse_line(struct archive *archive, struct archive_row *row)
{
	auto_json json_t *object = json_loadb(archive->line.data, archive->line.length, 0, NULL);
	const char *name = json_get_string(object, "row");

	while (name && row->kind < countof(kinds) && !streq(kinds[row->kind].name, name))
		row->kind++;
	if (!name || row->kind == countof(kinds) || (row->kind == ROW_HEADER) != (archive->row_number == 1))
		return archive_refuse(archive, "that is no known kind of row");
	fields_foreach(field, row->kind)
	{
		int r = take_field(archive, object, field, row);
		if (r < 0)
			return r;
	}
	return 0;
}

int archive_read(struct archive *archive, struct archive_row *ret)
{
	struct buf *line = &archive->line;
	struct archive_row row = { 0 };

	archive->row_number++;
	strings_free(&archive->texts);
	int r = read_line(archive);
	if (r == 0)
		r = parse_line(archive, &row);
	if (r < 0)
		return r;

	auto_free char *expected = row.kind == ROW_END ? digest_so_far(archive->checksum) : NULL;
	if (expected && (!row.digest || !streq(expected, row.digest)))
		return fail(-EBADMSG, "it is damaged: its checksum does not match");
	EVP_DigestUpdate(archive->checksum, line->data, line->length);

	buf_resize(line, 0);
	if (row.byte_count && fread(buf_reserve(line, row.byte_count), row.byte_count, 1, archive->file) != 1)
		return refuse_end(archive);
	row.bytes = line->data;
	EVP_DigestUpdate(archive->checksum, row.bytes, row.byte_count);
	*ret = row;
	return 0;
}
