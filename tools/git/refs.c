#include "tools/git/refs.h"

#include "lib/base/clock.h"
#include "lib/base/error.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/base/search.h"
#include "lib/base/sorted.h"
#include "tools/git/process.h"

int head_read(struct repo *repo, struct head *head)
{
	auto_free char *branch = NULL;
	int r = git_run_line(
		repo, &(struct git_call){ WORDS("symbolic-ref", "-q", "HEAD"), .may_deny = true }, &branch);

	if (r >= 0)
		r = git_run_oid(
			repo,
			(struct git_call){ WORDS("rev-parse", "-q", "--verify", "HEAD"), .may_deny = true },
			&head->id);
	if (r == 0)
		head->branch = *branch ? take(branch) : NULL;
	return r;
}

/* A line is "ID NAME", then a mark for each of: symbolic, checked out somewhere, checked out here. */
static void add_line(struct refs *refs, char *line)
{
	struct oid id;

	if (!oid_parse(strsep(&line, " "), &id) || !line)
		return;
	const char *name = strsep(&line, " ");
	if (line && !strchr(line, 'S'))
		refs_set(refs, name, &id)->in_use = strchr(line, 'W') && !strchr(line, '*');
}

int refs_read(struct repo *repo, struct refs *refs)
{
	const char *format = "--format=%(objectname) %(refname) %(if)%(symref)%(then)S%(end)"
			     "%(if)%(worktreepath)%(then)W%(end)%(HEAD)";
	auto_buf struct buf text = { 0 };
	int r = git_run(repo, &(struct git_call){ WORDS("for-each-ref", format), .output = &text });

	for (char *rest = text.data, *line; r == 0 && (line = strsep(&rest, "\n"));)
		add_line(refs, line);
	/* A bare repository has nothing checked out. */
	return r < 0 || streq(repo->root, repo->git_dir) ? r : head_read(repo, &refs->head);
}

void refs_free(struct refs *refs)
{
	for (size_t i = 0; i < refs->count; i++)
		free(refs->items[i].name);
	free(refs->items);
	free(refs->head.branch);
	*refs = (struct refs){ 0 };
}

/* Where @name is, or belongs. */
static size_t place_of(const struct refs *refs, const char *name)
{
	return search_place(&name, refs->items, refs->count, sizeof(*refs->items), order_by_text);
}

struct ref *refs_set(struct refs *refs, const char *name, const struct oid *id)
{
	size_t at = place_of(refs, name);

	if (!refs->items || at == refs->count || !streq(refs->items[at].name, name)) {
		*array_push(refs->items, refs->count) = (struct ref){ 0 };
		memmove(refs->items + at + 1, refs->items + at, (refs->count - 1 - at) * sizeof(struct ref));
		refs->items[at] = (struct ref){ xstrdup(name) };
	}
	refs->items[at].id = *id;
	return &refs->items[at];
}

const struct ref *refs_find(const struct refs *refs, const char *name)
{
	static const struct ref absent;
	size_t at = place_of(refs, name);

	return at < refs->count && streq(refs->items[at].name, name) ? &refs->items[at] : &absent;
}

void refs_remove(struct refs *refs, const char *name)
{
	size_t at = place_of(refs, name);

	if (at == refs->count || !streq(refs->items[at].name, name))
		return;
	free(refs->items[at].name);
	memmove(refs->items + at, refs->items + at + 1, (--refs->count - at) * sizeof(struct ref));
}

void head_set(struct head *head, const char *branch, const struct oid *id)
{
	auto_free char *old = head->branch;

	*head = (struct head){ xstrdup_or_null(branch), *id };
}

bool same_branch(const struct head *a, const struct head *b)
{
	return streq(a->branch ?: "", b->branch ?: "");
}

bool ref_name_is_valid(const char *name)
{
	static const char *const forbidden[] = { "..", "//", "/.", "@{", ".lock/" };

	for (const unsigned char *at = (const unsigned char *)name; *at; at++)
		if (*at <= ' ' || *at == 0x7f || strchr("~^:?*[\\", *at))
			return false;
	for (size_t i = 0; i < countof(forbidden); i++)
		if (strstr(name, forbidden[i]))
			return false;
	return after_prefix(name, "refs/") && !has_suffix(name, "/") && !has_suffix(name, ".") &&
	       !has_suffix(name, ".lock");
}

const char *ref_short_name(const char *name)
{
	return after_prefix(name, BRANCHES) ?: after_prefix(name, TAGS) ?: name;
}

const char *ref_kind(const char *name)
{
	return after_prefix(name, TAGS) ? "tag" : "branch";
}

void ref_moves_set(struct ref_moves *moves, const char *name, const struct oid *from, const struct oid *to)
{
	for (size_t i = 0; i < moves->count; i++)
		if (streq(moves->items[i].name, name)) {
			moves->items[i].to = *to;
			return;
		}
	if (!oid_equal(from, to))
		*array_push(moves->items, moves->count) = (struct ref_move){ xstrdup(name), *from, *to };
}

const struct oid *ref_moves_end(const struct ref_moves *moves, const char *name)
{
	for (size_t i = 0; i < moves->count; i++)
		if (streq(moves->items[i].name, name))
			return &moves->items[i].to;
	return NULL;
}

static bool same_head(const struct head *a, const struct head *b)
{
	return same_branch(a, b) && (a->branch || oid_equal(&a->id, &b->id));
}

bool ref_moves_change_head(const struct ref_moves *moves)
{
	return !same_head(&moves->head_from, &moves->head_to);
}

void ref_moves_reverse(struct ref_moves *moves)
{
	const struct head head = moves->head_from;

	moves->head_from = moves->head_to;
	moves->head_to = head;
	for (size_t i = 0; i < moves->count; i++) {
		struct ref_move *move = &moves->items[i];

		*move = (struct ref_move){ move->name, move->to, move->from };
	}
}

void ref_moves_free(struct ref_moves *moves)
{
	for (size_t i = 0; i < moves->count; i++)
		free(moves->items[i].name);
	free(moves->items);
	free(moves->head_from.branch);
	free(moves->head_to.branch);
	*moves = (struct ref_moves){ 0 };
}

/* Describes one of them. */
static int count_strays(const struct refs *now, const struct ref_moves *moves)
{
	bool head_matters = moves->head_from.branch || oid_is_set(&moves->head_from.id);
	int count = 0;

	for (size_t i = 0; i < moves->count; i++) {
		const struct ref_move *move = &moves->items[i];
		const struct oid *id = &refs_find(now, move->name)->id;

		if (!oid_equal(id, &move->from) && !oid_equal(id, &move->to))
			count += fail(1, "'%s' has moved since", ref_short_name(move->name));
	}
	if (head_matters && !same_head(&now->head, &moves->head_from) &&
	    !same_head(&now->head, &moves->head_to))
		count += fail(1, "HEAD has moved since");
	return count;
}

int refs_check(struct repo *repo, const struct ref_moves *moves)
{
	auto_refs struct refs now = { 0 };
	int r = refs_read(repo, &now);

	for (size_t i = 0; r == 0 && i < moves->count; i++) {
		const char *name = moves->items[i].name;
		bool is_new_head = streq(name, now.head.branch ?: "") &&
				   !streq(name, moves->head_from.branch ?: "") &&
				   !streq(name, moves->head_to.branch ?: "");

		if (is_new_head || refs_find(&now, name)->in_use)
			return fail(-EDECISION, "you have checked out '%s' since", ref_short_name(name));
	}
	return r == 0 && count_strays(&now, moves) ? -EDECISION : r;
}

static void add_order(struct buf *orders, const char *name, const struct oid *from, const struct oid *to)
{
	if (!oid_is_set(from))
		buf_printf(orders, "create %s %s\n", name, to->hex);
	else if (!oid_is_set(to))
		buf_printf(orders, "delete %s %s\n", name, from->hex);
	else
		buf_printf(orders, "update %s %s %s\n", name, to->hex, from->hex);
}

static int point_head(struct repo *repo, const struct head *to, const struct head *now, const char *reason)
{
	const struct git_call attach = { WORDS("symbolic-ref", "-m", reason, "HEAD", to->branch),
					 .on_host = true };
	const struct git_call detach = { WORDS("update-ref", "--no-deref", "-m", reason, "HEAD", to->id.hex,
					       now->branch ? NULL : now->id.hex),
					 .on_host = true };

	return git_run(repo, to->branch ? &attach : &detach);
}

int refs_move(struct repo *repo, const struct ref_moves *moves, const char *reason, bool all)
{
	auto_refs struct refs now = { 0 };
	auto_buf struct buf orders = { 0 };
	int r = refs_read(repo, &now);
	if (r < 0)
		return r;

	int strays = count_strays(&now, moves);
	if (strays && all)
		return -EDECISION;
	for (size_t i = 0; i < moves->count; i++) {
		const struct ref_move *move = &moves->items[i];

		if (oid_equal(&refs_find(&now, move->name)->id, &move->from) &&
		    !oid_equal(&move->from, &move->to))
			add_order(&orders, move->name, &move->from, &move->to);
	}
	if (orders.length)
		r = git_run(repo,
			    &(struct git_call){ WORDS("update-ref", "--no-deref", "-m", reason, "--stdin"),
						.input = &orders, .on_host = true });
	if (r == 0 && ref_moves_change_head(moves) && same_head(&now.head, &moves->head_from))
		r = point_head(repo, &moves->head_to, &now.head, reason);
	return r < 0 ? r : strays;
}

static void break_lock(const char *folder, const char *name, const struct ref_move *move, int64_t time)
{
	auto_free char *path = xformat("%s/%s.lock", folder, name);
	auto_buf struct buf text = { 0 };
	struct oid id;
	struct stat st;

	if (lstat(path, &st) < 0 || time_to_ns(st.st_mtim) < time - NS_PER_SECOND ||
	    read_file(AT_FDCWD, path, 4096, &text) < 0)
		return;
	/* A lock that holds some other commit is somebody else's. */
	if (!oid_parse(buf_text(&text), &id) || oid_equal(&id, &move->from) || oid_equal(&id, &move->to))
		unlink(path);
}

void refs_break_locks(const struct repo *repo, const struct ref_moves *moves, int64_t time)
{
	const struct ref_move head = { NULL, moves->head_from.id, moves->head_to.id };

	for (size_t i = 0; i < moves->count; i++)
		break_lock(repo->common_dir, moves->items[i].name, &moves->items[i], time);
	break_lock(repo->git_dir, "HEAD", &head, time);
	break_lock(repo->common_dir, "packed-refs", &head, time);
	break_lock(repo->git_dir, "reftable/tables.list", &head, time);
	break_lock(repo->common_dir, "reftable/tables.list", &head, time);
}

static const struct {
	const char *name;
	const char *operation;
	/* Reftables hold it, where the repository has them. */
	bool is_ref;
} operation_marks[] = {
	{ "rebase-merge", "a rebase" },      { "rebase-apply", "a rebase" },
	{ "MERGE_HEAD", "a merge" },         { "CHERRY_PICK_HEAD", "a cherry-pick", true },
	{ "REVERT_HEAD", "a revert", true }, { "BISECT_LOG", "a bisection" },
};

const char *operation_named(const char *name)
{
	for (size_t i = 0; i < countof(operation_marks); i++)
		if (streq(name, operation_marks[i].name))
			return operation_marks[i].operation;
	return NULL;
}

const char *operation_in_progress(const char *git_dir, bool (*has)(const char *path, void *context),
				  void *context)
{
	for (size_t i = 0; i < countof(operation_marks); i++) {
		auto_free char *path = path_join(git_dir, operation_marks[i].name);

		if (has(path, context))
			return operation_marks[i].operation;
	}
	return NULL;
}

static bool host_has(const char *path, void *context)
{
	return access(path, F_OK) == 0;
}

const char *host_operation(struct repo *repo)
{
	const bool has_reftables = streq(repo_setting(repo, "extensions.refstorage") ?: "", "reftable");
	const char *found = operation_in_progress(repo->git_dir, host_has, NULL);

	for (size_t i = 0; !found && has_reftables && i < countof(operation_marks); i++) {
		const struct git_call call = { WORDS("rev-parse", "-q", "--verify", operation_marks[i].name),
					       .may_deny = true };

		if (operation_marks[i].is_ref && git_run(repo, &call) == 0)
			found = operation_marks[i].operation;
	}
	return found;
}
