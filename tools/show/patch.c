#include "tools/show/patch.h"

#include <git2.h>
#include <openssl/evp.h>

#include "lib/base/error.h"
#include "lib/base/escape.h"
#include "tools/git/tree.h"
#include "tools/ui/terminal.h"

#define BINARY_PATCH_LIMIT (1000UL * 1024 * 1024)
#define LONGEST_ID 64

/* With C quoting where git needs it, or where a terminal would not show the name as it is. */
static char *patch_name(const struct project *project, const char *prefix, const char *path)
{
	auto_free char *shown = project_show_path(project, path);
	auto_free char *escaped = escape_line(shown);
	const char *name = after_prefix(shown, "./") ? shown + 2 : shown + (shown[0] == '/');
	struct buf quoted = { 0 };

	if (streq(shown, escaped) && !strpbrk(name, "\"\\"))
		return xformat("%s%s", prefix, name);

	buf_printf(&quoted, "\"%s", prefix);
	for (const unsigned char *at = (const unsigned char *)name; *at; at++)
		if (*at < ' ' || *at > '~')
			buf_printf(&quoted, "\\%03o", *at);
		else
			buf_printf(&quoted, *at == '"' || *at == '\\' ? "\\%c" : "%c", *at);
	buf_putc(&quoted, '"');
	return buf_take(&quoted);
}

printf_like(2) static void print_header(FILE *out, const char *format, ...)
{
	auto_free char *text = xformat_rest(format, format);

	paint_raw(out, TINT_BOLD, text, strlen(text));
	fputc('\n', out);
}

static void print_rename(const struct project *project, const struct change *change, bool same_bytes,
			 FILE *out)
{
	auto_free char *from = patch_name(project, "", change->from);
	auto_free char *to = patch_name(project, "", change->path);

	if (same_bytes)
		print_header(out, "similarity index 100%%");
	print_header(out, "rename from %s", from);
	print_header(out, "rename to %s", to);
}

static void print_modes(unsigned before, unsigned after, FILE *out)
{
	if (!before) {
		print_header(out, "new file mode %o", after);
	} else if (!after) {
		print_header(out, "deleted file mode %o", before);
	} else if (before != after) {
		print_header(out, "old mode %o", before);
		print_header(out, "new mode %o", after);
	}
}

/* libgit2 has no SHA-256. */
static int hash_sha256(const struct buf *bytes, char id[LONGEST_ID + 1])
{
	auto_free char *head = xformat("blob %zu", bytes->length);
	unsigned char digest[LONGEST_ID / 2];
	EVP_MD_CTX *context = EVP_MD_CTX_new();
	bool done = context && EVP_DigestInit(context, EVP_sha256()) &&
		    EVP_DigestUpdate(context, head, strlen(head) + 1) &&
		    EVP_DigestUpdate(context, bytes->data, bytes->length) &&
		    EVP_DigestFinal(context, digest, NULL);

	EVP_MD_CTX_free(context);
	for (size_t i = 0; done && i < sizeof(digest); i++)
		snprintf(id + 2 * i, 3, "%02x", digest[i]);
	return done ? 0 : -EIO;
}

static int blob_id(struct changes *changes, const struct record *record, const struct buf *bytes,
		   char id[LONGEST_ID + 1])
{
	const char *format = git_summary_setting(changes->git_summary, "extensions.objectformat");
	bool sha256 = changes->workspace->project.git_dir && format && streq(format, "sha256");
	git_oid oid;

	memset(id, 0, LONGEST_ID + 1);
	memset(id, '0', sha256 ? LONGEST_ID : GIT_OID_HEXSZ);
	if (!record->mode)
		return 0;
	if (sha256)
		return hash_sha256(bytes, id);
	if (git_odb_hash(&oid, buf_text(bytes), bytes->length, GIT_OBJECT_BLOB) < 0)
		return -EIO;
	git_oid_fmt(id, &oid);
	return 0;
}

static int print_binary_body(const struct buf *before, const struct buf *after, FILE *out)
{
	git_diff_options options = GIT_DIFF_OPTIONS_INIT;
	git_patch *patch = NULL;
	git_buf text = { 0 };

	options.flags = GIT_DIFF_FORCE_BINARY | GIT_DIFF_SHOW_BINARY;
	options.max_size = -1;
	if (git_patch_from_buffers(&patch, buf_text(before), before->length, NULL, buf_text(after),
				   after->length, NULL, &options) == 0)
		git_patch_to_buf(&text, patch);

	const char *body = text.ptr ? strstr(text.ptr, "GIT binary patch\n") : NULL;
	bool found = body;
	if (found)
		fputs(body, out);
	git_buf_dispose(&text);
	git_patch_free(patch);
	return found ? 0 : -EIO;
}

static int print_binary(struct changes *changes, const struct change *change, FILE *out)
{
	const struct record *const records[] = { change->before, change->after };
	auto_buf struct buf before = { 0 };
	auto_buf struct buf after = { 0 };
	struct buf *const bytes[] = { &before, &after };
	char ids[2][LONGEST_ID + 1];
	int r = 0;

	libgit2_start();
	for (size_t i = 0; i < 2 && r >= 0; i++) {
		if (records[i]->mode)
			r = record_read(changes->workspace->store, records[i], BINARY_PATCH_LIMIT, bytes[i]);
		if (r >= 0)
			r = blob_id(changes, records[i], bytes[i], ids[i]);
	}
	if (r >= 0) {
		print_header(out, "index %s..%s", ids[0], ids[1]);
		r = print_binary_body(&before, &after, out);
	}
	return r < 0 ? fail_errno(r, "cannot put '%s' into a binary patch", change->path) : 0;
}

static void print_text(const struct file_diff *diff, const char *old_name, const char *new_name, FILE *out)
{
	print_header(out, "--- %s%s", old_name, strchr(old_name, ' ') ? "\t" : "");
	print_header(out, "+++ %s%s", new_name, strchr(new_name, ' ') ? "\t" : "");
	for (size_t i = 0; i < diff->hunk_count; i++)
		hunk_print(diff, &diff->hunks[i], out);
}

/* Each side of @change is absent, or both are of one type. */
static int print_file(struct changes *changes, const struct change *change,
		      const struct patch_options *options, FILE *out)
{
	const struct project *project = &changes->workspace->project;
	auto_free char *a = patch_name(project, "a/", change->from ? change->from : change->path);
	auto_free char *b = patch_name(project, "b/", change->path);
	unsigned old_mode = entry_mode_of(change->before->mode);
	unsigned new_mode = entry_mode_of(change->after->mode);
	auto_file_diff struct file_diff diff = { .as_text = options->text };

	if (!old_mode && !new_mode)
		return 0;

	int r = change_diff(changes, change, options->context, &diff);
	if (r < 0 || (diff.same_bytes && old_mode == new_mode && !change->from))
		return r;

	print_header(out, "diff --git %s %s", a, b);
	print_modes(old_mode, new_mode, out);
	if (change->from)
		print_rename(project, change, diff.same_bytes, out);
	if (diff.same_bytes)
		return 0;
	if (diff.form == DIFF_BINARY && options->binary)
		return print_binary(changes, change, out);
	if (diff.form == DIFF_TEXT)
		print_text(&diff, old_mode ? a : "/dev/null", new_mode ? b : "/dev/null", out);
	else
		fprintf(out, "%s %s and %s differ%s\n", diff.form == DIFF_BINARY ? "Binary files" : "Files",
			old_mode ? a : "/dev/null", new_mode ? b : "/dev/null",
			diff.form == DIFF_BINARY ? "" : "; their content is not available");
	return 0;
}

int patch_print(struct changes *changes, const struct change *change, const struct patch_options *options,
		FILE *out)
{
	if (change->kind != CHANGE_TYPE)
		return print_file(changes, change, options, out);

	struct change removal = *change;
	struct change addition = *change;
	removal.after = addition.before = &no_record;

	int r = print_file(changes, &removal, options, out);
	return r < 0 ? r : print_file(changes, &addition, options, out);
}
