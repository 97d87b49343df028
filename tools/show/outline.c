#include "tools/show/outline.h"

#include "lib/base/path.h"
#include "lib/base/sorted.h"
#include "tools/ui/terminal.h"

/* With more entries than this, the ignored files start closed. */
#define OPEN_IGNORED_LIMIT 8
#define DEEPEST_FOLDER 32

static int compare_items(const void *left, const void *right)
{
	const struct item *a = left;
	const struct item *b = right;

	return a->section != b->section ? (int)a->section - (int)b->section
					: path_compare(a->shown, b->shown);
}

static bool is_deleted_folder(const struct change *change)
{
	return change->kind == CHANGE_DELETED && change_is_folder(change);
}

/* @folder is the last deleted folder before @change that lies in no other, or NULL. */
static struct item item_of(const struct project *project, struct change *change, const struct change *folder)
{
	struct item item = { change, NULL, change_section(change), project_show_path(project, change->path) };
	const char *below = folder ? path_below(change->path, folder->path) : NULL;

	if (below && *below && strlen(below) < strlen(item.shown))
		item.deleted_with = strlen(item.shown) - strlen(below);
	return item;
}

static void collect_items(struct outline *outline, struct changes *changes)
{
	const struct project *project = &changes->workspace->project;
	const struct change *folder = NULL;

	changes_foreach(change, changes) {
		if (is_deleted_folder(change) && !(folder && path_below(change->path, folder->path)))
			folder = change;
		if (change_has_line(change))
			*array_push(outline->items, outline->item_count) = item_of(project, change, folder);
	}
	folds_collect(changes, &outline->folds);
	for (size_t i = 0; i < outline->folds.count; i++) {
		const struct fold *fold = &outline->folds.items[i];

		*array_push(outline->items, outline->item_count) =
			(struct item){ NULL, fold, fold_section(fold),
				       project_show_path(project, fold->path) };
	}
	sort_in_order(outline->items, outline->item_count, compare_items);
}

char *outline_key(const struct outline *outline, const struct outline_entry *entry)
{
	if (entry->kind == ENTRY_SECTION)
		return xformat("section %d", entry->section);
	if (entry->kind == ENTRY_COMMIT)
		return xformat("commit %s", outline->git->commits[entry->first].id);

	const char *shown = outline->items[entry->first].shown;
	if (entry->kind == ENTRY_FOLDER)
		return xformat("folder %d %.*s", entry->section, (int)entry->name_to, shown);
	return xformat("item %s", shown);
}

/* Returns whether what it holds is to be listed too. */
static bool add_group(struct outline *outline, struct outline_entry entry)
{
	auto_free char *key = outline_key(outline, &entry);

	entry.closed ^= strings_has(&outline->toggled, key);
	*array_push(outline->entries, outline->count) = entry;
	return !entry.closed;
}

static void add_item(struct outline *outline, enum entry_kind kind, size_t index, size_t name_from, int depth)
{
	const struct item *item = &outline->items[index];

	*array_push(outline->entries, outline->count) =
		(struct outline_entry){ kind,      item->section,      depth, index, index + 1,
					name_from, strlen(item->shown) };
}

/* The length of the deepest folder, with its slash, that holds both paths. */
static size_t shared_folder(const char *a, const char *b)
{
	size_t length = 0;

	for (size_t i = 0; a[i] && a[i] == b[i]; i++)
		length = a[i] == '/' ? i + 1 : length;
	return length;
}

/* A folder that holds just one folder shares a line with it. */
static void add_tree(struct outline *outline, size_t first, size_t end, size_t name_from, int depth)
{
	const struct item *items = outline->items;

	for (size_t next; first < end; first = next) {
		const char *shown = items[first].shown;
		const char *slash = depth < DEEPEST_FOLDER ? strchr(shown + name_from, '/') : NULL;

		next = first + 1;
		if (!slash) {
			add_item(outline, ENTRY_ITEM, first, name_from, depth);
			continue;
		}
		while (next < end && strncmp(items[next].shown, shown, slash + 1 - shown) == 0)
			next++;

		size_t name_to = shared_folder(shown, items[next - 1].shown);
		size_t deleted = outline->closes_deleted ? items[first].deleted_with : 0;
		if (add_group(outline, (struct outline_entry){ ENTRY_FOLDER, items[first].section, depth,
							       first, next, name_from, name_to,
							       deleted > name_from && deleted <= name_to }))
			add_tree(outline, first, next, name_to, depth + 1);
	}
}

bool items_share_reason(const struct item *a, const struct item *b)
{
	return a->change->risk && a->change->risk_reason == b->change->risk_reason;
}

/* Risks and conflicts are listed by their whole paths, each above its reason. */
static void add_flat(struct outline *outline, size_t first, size_t end)
{
	const struct item *items = outline->items;

	for (size_t next; first < end; first = next) {
		const size_t deleted = outline->closes_deleted ? items[first].deleted_with : 0;

		for (next = first + 1; deleted && next < end &&
				       items_share_reason(&items[first], &items[next]) &&
				       strncmp(items[next].shown, items[first].shown, deleted) == 0;)
			next++;
		if (next == first + 1)
			add_item(outline, ENTRY_ITEM, first, 0, 0);
		else if (add_group(outline, (struct outline_entry){ ENTRY_FOLDER, items[first].section, 0,
								    first, next, 0, deleted, true }))
			add_tree(outline, first, next, deleted, 1);
		if (next == end || !items_share_reason(&items[next - 1], &items[next]))
			add_item(outline, ENTRY_REASON, next - 1, 0, 0);
	}
}

static void add_section(struct outline *outline, enum section section, size_t first, size_t end)
{
	struct outline_entry heading = { ENTRY_SECTION, section, 0, first, end };
	const struct git_findings *git = outline->git;
	bool has_git_news = git->commit_count || git->refs.count || git->left_behind.count;

	heading.closed = section == SECTION_IGNORED && end - first > OPEN_IGNORED_LIMIT;
	if ((section == SECTION_COMMITS ? !has_git_news : first == end) || !add_group(outline, heading))
		return;

	for (size_t i = 0; section == SECTION_COMMITS && i < git->commit_count; i++)
		*array_push(outline->entries, outline->count) =
			(struct outline_entry){ ENTRY_COMMIT, section, 0, i, i };
	if (section < SECTION_COMMITS)
		add_flat(outline, first, end);
	if (section > SECTION_COMMITS)
		add_tree(outline, first, end, 0, 0);
}

static void lay_out(struct outline *outline)
{
	size_t end = 0;

	free(take(outline->entries));
	outline->count = 0;
	for (enum section section = 0; section < SECTION_COUNT; section++) {
		size_t first = end;

		while (end < outline->item_count && outline->items[end].section == section)
			end++;
		add_section(outline, section, first, end);
	}
}

int outline_build(struct outline *outline, const struct args *args, struct changes *changes)
{
	outline_clear(outline);

	int r = show_select(args, changes, &outline->git);
	if (r < 0)
		return r;
	collect_items(outline, changes);
	lay_out(outline);
	return 0;
}

void outline_clear(struct outline *outline)
{
	for (size_t i = 0; i < outline->item_count; i++)
		free(outline->items[i].shown);
	free(outline->items);
	free(outline->entries);
	folds_free(&outline->folds);
	*outline = (struct outline){ .toggled = outline->toggled, .closes_deleted = outline->closes_deleted };
}

void outline_free(struct outline *outline)
{
	outline_clear(outline);
	strings_free(&outline->toggled);
}

void outline_toggle(struct outline *outline, size_t index)
{
	auto_free char *key = outline_key(outline, &outline->entries[index]);

	strings_toggle(&outline->toggled, key);
	lay_out(outline);
}

char *outline_describe(const struct outline *outline, size_t first, size_t end)
{
	size_t files = 0;
	uint64_t bytes = 0;
	bool sized = false;

	for (size_t i = first; i < end; i++) {
		const struct item *item = &outline->items[i];

		files += item->fold ? item->fold->files : 1;
		if (item->fold || S_ISREG(item->change->after->mode))
			bytes += item->fold ? item->fold->bytes : (uint64_t)item->change->after->size;
		sized |= item->fold || item->section == SECTION_IGNORED;
	}
	return xformat("%s%s%s", counted(files, "file").text, sized ? ", " : "",
		       sized ? size_text(bytes).text : "");
}
