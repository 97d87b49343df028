#include "tools/git/delivered.h"

#include <inttypes.h>
#include <limits.h>

#include "lib/base/error.h"
#include "lib/store/tie.h"

#define DELIVERED_LIMIT (1024UL * 1024 * 1024)

char *delivered_path(const struct session_repo *work, const char *branch)
{
	return xformat("%s/" DELIVERED_FOLDER "/%016" PRIx64, work->git_dir, hash_text(branch));
}

char *delivered_label(const struct commit *commit)
{
	return xformat("%016" PRIx64 "%016" PRIx64, hash_text(commit->author), hash_text(commit->message));
}

/* Reads "MODE ID ", where a missing file has no id. Returns what follows, or NULL. */
static const char *parse_entry(const char *text, struct git_entry *entry)
{
	char *end = NULL;

	entry->mode = strtoul(text, &end, 8);
	text = after_prefix(end, " ");
	return text ? after_prefix(entry->mode ? oid_parse(text, &entry->id) ?: "" : text, " ") : NULL;
}

/* After a heading, each line is "commit LABEL" or "file MODE ID MODE ID PATH", and ends with a NUL. */
static void parse_line(const char *line, struct delivered *delivered)
{
	struct git_entry before = { 0 };
	struct git_entry after = { 0 };
	const char *rest = after_prefix(line, "file ");

	if (after_prefix(line, "commit "))
		strings_add(&delivered->commits, after_prefix(line, "commit "));
	else if (rest && (rest = parse_entry(rest, &before)) && (rest = parse_entry(rest, &after)) &&
		 strlen(rest) < PATH_MAX)
		entry_edits_add(&delivered->files, rest, &before, &after);
}

bool delivered_read(const struct session_repo *work, const char *branch, struct delivered *delivered)
{
	auto_free char *path = delivered_path(work, branch);
	auto_with(deliveries_free) struct deliveries all = { 0 };
	const struct record *record = NULL;
	auto_buf struct buf text = { 0 };

	/* Not from the view, which may be of a point before the latest round. */
	store_deliveries(work->files->store, &all);
	for (size_t i = 0; i < all.count; i++)
		record = streq(all.items[i].origin ?: "", path) ? &all.items[i] : record;
	if (!record || record_read(work->files->store, record, DELIVERED_LIMIT, &text) < 0)
		return false;
	for (size_t at = 0; at < text.length; at += strlen(text.data + at) + 1)
		parse_line(text.data + at, delivered);
	entry_edits_sort(&delivered->files);
	return true;
}

void delivered_encode(const struct delivered *delivered, struct buf *out)
{
	auto_strings struct strings lines = { 0 };

	strings_add(&lines, "delivered");
	strings_foreach(label, &delivered->commits)
		strings_push(&lines, xformat("commit %s", *label));
	for (size_t i = 0; i < delivered->files.count; i++) {
		const struct entry_edit *file = &delivered->files.items[i];

		strings_push(&lines, xformat("file %o %s %o %s %s", file->before.mode, file->before.id.hex,
					     file->after.mode, file->after.id.hex, file->path));
	}
	strings_foreach(line, &lines)
		buf_add(out, *line, strlen(*line) + 1);
}

void delivered_free(struct delivered *delivered)
{
	strings_free(&delivered->commits);
	entry_edits_free(&delivered->files);
}

int delivered_tree(struct repo *repo, const struct delivered *delivered, const struct oid *base,
		   struct oid *ret)
{
	auto_entry_edits struct entry_edits edits = { 0 };
	int r = 0;

	for (size_t i = 0; r == 0 && i < delivered->files.count; i++) {
		const struct entry_edit *file = &delivered->files.items[i];
		struct git_entry now = { 0 };
		struct git_entry merged = file->after;

		r = tree_lookup(repo, base, file->path, &now);
		if (r == 0 &&
		    entry_merge(repo, &file->before, &now, &file->after, MERGE_SESSION, &merged) < 0)
			error_clear();
		entry_edits_add(&edits, file->path, &now, &merged);
	}
	return r ?: tree_edit(repo, base, &edits, ret);
}
