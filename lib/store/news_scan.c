#include "lib/store/news_scan.h"

#include <sys/file.h>
#include <sys/param.h>

#include "lib/base/clock.h"
#include "lib/base/error.h"
#include "lib/base/escape.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/git/committed.h"
#include "lib/policy/hosts.h"
#include "lib/store/db.h"

/* {"point": N, "used": {PATH: TIME}, "refused": {SUBJECT: true}}, each list oldest first. A TIME is negative
 * while the host has no such file. Without this file a scan starts where the agent was last told something.
 */
#define MEMORY_FILE "news.json"
#define LOCK_FILE "news.lock"
#define MEMORY_LIMIT ((size_t)8 << 20)
#define REMEMBERED 200
#define LARGEST_COMPARED ((size_t)1 << 20)

#define OPS_THAT_DESTROY (OP_BIT(OP_TRUNCATE) | OP_BIT(OP_DELETE) | OP_BIT(OP_RENAME))

static const struct project *project_of(const struct news_scan *scan)
{
	return store_session(scan->store)->project;
}

static void keep(struct journal_entries *list, const struct journal_entry *entry)
{
	*array_push(list->items, list->count) = journal_entry_copy(entry);
}

/* Takes @value. */
static void remember(json_t *list, const char *key, json_t *value)
{
	json_object_del(list, key);
	json_object_set_new(list, key, value);
	if (json_object_size(list) > REMEMBERED)
		json_object_del(list, json_object_iter_key(json_object_iter(list)));
}

static char *refused_subject(const struct journal_entry *entry)
{
	if (entry->path || !entry->host)
		return xstrdup_or_null(entry->path);

	char *request = refused_request_rule(entry->host, entry->port, entry->rule, entry->detail);
	if (request)
		return request;
	return !entry->port || entry->port == 80 || entry->port == 443
		       ? xstrdup(entry->host)
		       : xformat("%s:%d", entry->host, entry->port);
}

static void scan_refusal(struct news_scan *scan, const struct journal_entry *entry)
{
	json_t *refused = json_object_get(scan->memory, "refused");
	auto_free char *subject = entry->seq < scan->tools_from ? NULL : refused_subject(entry);
	auto_free char *key = subject ? escape_line(subject) : NULL;

	if (!key || json_object_get(refused, key))
		return;
	remember(refused, key, json_true());

	struct journal_entry refusal = *entry;
	refusal.path = subject;
	keep(&scan->refusals, &refusal);
}

/* A write leaves the time as it is, since it says nothing of what the writer knew. */
static void scan_use(struct news_scan *scan, const struct journal_entry *entry)
{
	json_t *used = json_object_get(scan->memory, "used");
	const char *name = path_below(entry->path, project_of(scan)->root);
	const bool is_read = entry->op == OP_READ;

	if (entry->rule)
		json_object_del(used, name);
	else if (is_read || (entry->op <= OP_RENAME && !json_object_get(used, name)))
		remember(used, name, json_integer(is_read && !entry->node ? entry->time : -entry->time));
}

static bool is_part_of_git_that_matters(const char *path)
{
	return (path_has_part(path, "hooks") && !has_suffix(path, ".sample")) ||
	       streq(path_name(path), ".git");
}

static void scan_file(struct news_scan *scan, const struct journal_entry *entry)
{
	const mode_t mode = entry->op == OP_MKDIR || entry->op == OP_RMDIR ? S_IFDIR : S_IFREG;
	const bool in_project = path_below(entry->path, project_of(scan)->root);

	if (!in_project && (entry->op == OP_READ || entry->rule || entry->seq < scan->tools_from ||
			    paths_routine(scan->rules, entry->path, mode)))
		return;
	if (paths_folded(scan->rules, entry->path, mode))
		return;

	const enum area area = project_area(project_of(scan), entry->path);
	if (!entry->command && entry->detail && streq(entry->detail, DETAIL_BY_USER)) {
		keep(&scan->steps, entry);
		return;
	}
	if (area == AREA_PROJECT)
		scan_use(scan, entry);
	if (entry->op != OP_READ && entry->op != OP_MKDIR && !entry->rule &&
	    (area != AREA_GIT || is_part_of_git_that_matters(entry->path)))
		keep(&scan->changes, entry);
}

static int scan_entry(const struct journal_entry *entry, void *context)
{
	struct news_scan *scan = context;

	if (entry->op == OP_NOTE)
		*array_push(scan->notes.items, scan->notes.count) = note_decode(entry);
	else if (entry->op == OP_DENIED)
		scan_refusal(scan, entry);
	else if (OP_BIT(entry->op) & OPS_THAT_EDIT)
		keep(&scan->steps, entry);
	else if (entry->op <= OP_READ && entry->path)
		scan_file(scan, entry);
	return 0;
}

static void find_edited(struct news_scan *scan)
{
	const char *name;
	json_t *value;

	json_object_foreach(json_object_get(scan->memory, "used"), name, value) {
		auto_free char *path = path_join(project_of(scan)->root, name);
		const int64_t known = llabs(json_integer_value(value));
		struct stat st;
		const bool exists = lstat(path, &st) == 0;
		const int64_t changed = exists && !S_ISDIR(st.st_mode) ? time_to_ns(st.st_ctim) : 0;

		if (exists ? changed > known : json_integer_value(value) > 0)
			strings_add(&scan->edited, path);
		json_integer_set(value, exists ? MAX(known, changed) : -known);
	}
}

/* In doubt it says yes. */
static bool host_has_uncommitted(const char *path)
{
	auto_buf struct buf host = { 0 };
	auto_buf struct buf committed = { 0 };
	int r = read_file(AT_FDCWD, path, LARGEST_COMPARED, &host);

	if (r == -ENOENT || r == -ENOTDIR || r == -EISDIR)
		return false;
	return r < 0 || git_committed_text(path, &committed) < 0 || !buf_equal(&host, &committed);
}

/* In a project, the files that run by themselves have a dot in front, or lie in a folder that has. */
static bool may_have_harmed(const struct news_scan *scan)
{
	const struct project *project = project_of(scan);
	auto_strings struct strings destroyed = { 0 };
	size_t rewritten = 0;

	for (size_t i = 0; i < scan->changes.count; i++) {
		const struct journal_entry *change = &scan->changes.items[i];
		const char *name = path_below(change->path, project->root);

		if (!name || *name == '.' || strstr(name, "/.") || destroyed.count >= NEWS_BULK)
			return true;
		if (OP_BIT(change->op) & OPS_THAT_DESTROY && !strings_has(&destroyed, change->path))
			strings_add(&destroyed, change->path);
		rewritten += change->op == OP_WRITE && !(i && streq(change[-1].path, change->path));
	}
	strings_foreach(path, &destroyed)
		if (project->git_dir && host_has_uncommitted(*path))
			return true;
	return destroyed.count + rewritten >= NEWS_BULK;
}

static int load_memory(struct news_scan *scan)
{
	const struct session *session = store_session(scan->store);
	int fd = or_errno(openat(session->dir_fd, LOCK_FILE, O_RDWR | O_CREAT | O_CLOEXEC, 0600));

	scan->lock_fd = MAX(fd, 0);
	int r = fd < 0 ? fd : or_errno(flock(fd, LOCK_EX));
	if (r < 0)
		return fail_errno(r, "cannot read the news of '%s'", session->name);
	scan->memory = read_json(session->dir_fd, MEMORY_FILE, MEMORY_LIMIT);
	scan->from = json_get_integer(scan->memory, "point");
	if (scan->from)
		return 0;
	json_decref(scan->memory);
	scan->memory = json_pack("{s{} s{}}", "used", "refused");
	return notes_told_until(scan->store, &scan->from);
}

/* Only the latest calls are looked at, since there may be very many. */
static int find_first_tool_call(struct news_scan *scan)
{
	return db_integer(scan->store, &scan->tools_from,
			  "SELECT ifnull(min(since), ?2) FROM (SELECT since, until FROM tool_calls "
			  "ORDER BY id DESC LIMIT 100) WHERE until IS NULL OR until > ?1",
			  "ii", scan->from, scan->to);
}

int news_scan_start(struct store *store, const struct paths *rules, bool of_tools, struct news_scan *scan)
{
	*scan = (struct news_scan){ .store = store, .rules = rules };

	int r = load_memory(scan) ?: store_now(store, &scan->to);
	if (r == 0 && of_tools)
		r = find_first_tool_call(scan);
	if (r == 0)
		r = journal_each(store, &(struct journal_query){ scan->from, scan->to }, scan_entry, scan);
	if (r < 0)
		return r;
	find_edited(scan);
	scan->may_have_harmed = may_have_harmed(scan);
	error_clear();
	return 0;
}

bool news_scan_found_any(const struct news_scan *scan)
{
	return scan->notes.count || scan->steps.count || scan->refusals.count || scan->edited.count ||
	       scan->may_have_harmed;
}

int news_scan_finish(struct news_scan *scan)
{
	const struct session *session = store_session(scan->store);

	json_object_set_new(scan->memory, "point", json_integer(scan->to));

	int r = write_json(session->dir_fd, MEMORY_FILE, scan->memory, false);
	return r < 0 ? fail_errno(r, "cannot keep what the agent in '%s' was told", session->name) : 0;
}

void news_scan_free(struct news_scan *scan)
{
	notes_free(&scan->notes);
	journal_entries_free(&scan->steps);
	journal_entries_free(&scan->changes);
	journal_entries_free(&scan->refusals);
	strings_free(&scan->edited);
	json_decref(scan->memory);
	if (scan->lock_fd)
		close(scan->lock_fd);
}
