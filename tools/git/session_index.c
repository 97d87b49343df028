#include "tools/git/session_index.h"

#include "lib/base/search.h"
#include "lib/base/sorted.h"

static bool read_entries(const struct git_files *files, const struct record *record,
			 struct index_entries *out)
{
	auto_buf struct buf bytes = { 0 };

	return S_ISREG(record->mode) && record_read(files->store, record, GIT_INDEX_LIMIT, &bytes) == 0 &&
	       git_index_entries(&bytes, out);
}

void session_index_read(const struct git_files *files, enum repo_side side, const char *git_dir,
			struct session_index *index)
{
	const struct record *record = git_file(files, side, git_dir, "index");
	auto_with(index_entries_free) struct index_entries shared = { 0 };

	index->time = record->mtime;
	if (!read_entries(files, record, &index->entries) || !*index->entries.shared)
		return;

	auto_free char *name = xformat("sharedindex.%s", index->entries.shared);
	read_entries(files, git_file(files, side, git_dir, name), &shared);
	git_index_join(&index->entries, &shared);
}

void session_index_free(struct session_index *index)
{
	index_entries_free(&index->entries);
}

const struct index_entry *session_index_find(const struct session_index *index, const char *name)
{
	const struct index_entries *entries = &index->entries;
	size_t at =
		search_place(&name, entries->items, entries->count, sizeof(*entries->items), order_by_text);

	return at < entries->count && streq(entries->items[at].path, name) ? &entries->items[at] : NULL;
}

bool session_index_skips(const struct session_index *index, const char *name)
{
	const struct index_entry *entry = session_index_find(index, name);

	/* A sparse index has one entry, ending in a slash, for a whole folder. */
	for (const char *end = name; !entry && (end = strchr(end, '/'));) {
		auto_free char *folder = xstrndup(name, ++end - name);

		entry = session_index_find(index, folder);
	}
	return entry && entry->skipped;
}

/* A file that is as young as the index may have changed again within the same tick of the clock. */
bool session_index_vouches(const struct session_index *index, const char *name, const struct record *file,
			   const struct git_entry *entry)
{
	const struct index_entry *known = session_index_find(index, name);

	return known && !known->stage && file->mode && known->mode == entry->mode &&
	       streq(known->id, entry->id.hex) && known->size == (uint32_t)file->size &&
	       known->mtime == file->mtime && known->ctime == file->ctime && file->ctime < index->time;
}
