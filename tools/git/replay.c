#include "tools/git/replay.h"

#include "lib/base/error.h"
#include "lib/base/sorted.h"
#include "tools/git/objects.h"
#include "tools/git/process.h"
#include "tools/git/replay_commit.h"
#include "tools/git/shared.h"
#include "tools/ui/terminal.h"

static int replay_line(const struct replay *replay, const struct oid *tip, struct oid *ret)
{
	auto_progress struct progress progress = { "Replaying commits", HASH_COUNT(replay->work->commits) };
	int r = oid_equal(&replay->anchor, &replay->onto) ? shared_find(replay->work, tip, &(struct oid){ 0 })
							  : shared_find(replay->work, tip, &replay->onto);

	session_repo_mark_ancestors(replay->work, tip);
	for (struct own_commit *own = replay->work->commits; r == 0 && own; own = own->hh.next) {
		if (own->marked && !own->replayed && (!own->published || own->must_move))
			r = replay_commit(replay, own);
		progress_advance(&progress, 1);
	}
	*ret = replayed_id(replay->work, tip);
	return r;
}

static bool has_id(const struct strings *sorted, const struct oid *id)
{
	return find_by_text(sorted->items, sorted->count, id->hex);
}

static int list_descendants(struct repo *repo, const struct oid *base, const struct oid *tip,
			    struct strings *out)
{
	auto_free char *range = xformat("%s..%s", base->hex, tip->hex);
	int r = git_run_lines(repo, (struct git_call){ WORDS("rev-list", "--ancestry-path", range) }, out);

	strings_add(out, base->hex);
	strings_sort_unique(out);
	return r;
}

/* After a fast-forward, commits that are not the session's own lie between the anchor and @tip. They must
 * move too, as in a rebase. Those that a merge brought in stay where they are. */
static int mark_fast_forwards(const struct replay *replay, const struct oid *tip)
{
	struct session_repo *work = replay->work;
	auto_strings struct strings between = { 0 };
	auto_strings struct strings descendants = { 0 };
	auto_strings struct strings line = { 0 };
	int r = session_repo_list_between(work, tip, &replay->anchor, &replay->onto, &between)
			?: list_descendants(work->repo, &replay->anchor, tip, &descendants);
	struct oid at = *tip;

	strings_sort_unique(&between);
	while (r == 0 && has_id(&between, &at)) {
		auto_commit struct commit commit = { 0 };

		strings_add(&line, at.hex);
		r = commit_read(work->repo, &at, &commit);
		at = (struct oid){ 0 };
		for (size_t i = commit.parent_count; i-- > 0;)
			at = has_id(&descendants, &commit.parents[i]) ? commit.parents[i] : at;
	}
	for (size_t i = 0; i < line.count / 2; i++) {
		char *id = line.items[i];

		line.items[i] = line.items[line.count - 1 - i];
		line.items[line.count - 1 - i] = id;
	}
	r = r ?: session_repo_borrow(work, &line);
	for (size_t i = 0; r == 0 && i < line.count && oid_parse(line.items[i], &at); i++)
		session_repo_commit(work, &at)->must_move = session_repo_commit(work, &at)->published;
	return r;
}

/* The session took a branch from @base to @now while the host took it to @host. Returns 1 with where it goes,
 * 0 if the two cannot be joined, or -errno. Unless it @is_one_branch, only the session's own commits move. */
static int join(struct session_repo *work, const struct replay_options *options, const struct oid *base,
		const struct oid *now, const struct oid *host, bool is_one_branch, struct oid *ret)
{
	struct replay replay = { work, options, *base, *host };
	struct repo *repo = work->repo;
	int r = commit_descends(repo, now, base);

	*ret = *host;
	if (r <= 0)
		return r < 0 ? r : oid_equal(now, host);
	if (oid_equal(now, base) || (r = commit_descends(repo, host, now)) != 0)
		return r;
	if (!oid_is_set(host) && oid_is_set(base))
		return 0;

	r = commit_descends(repo, now, host);
	if (r > 0)
		r = commit_descends(repo, host, base);
	if (r > 0)
		replay.anchor = *host;
	else if (r == 0 && oid_is_set(base) && is_one_branch)
		r = mark_fast_forwards(&replay, now);
	if (r >= 0)
		r = replay_line(&replay, now, ret);
	return r < 0 ? r : commit_descends(repo, ret, host);
}

static const char *head_name(const struct head *head)
{
	return head->branch ? ref_short_name(head->branch) : "a detached HEAD";
}

/* A checkout in CI is detached. What was committed there belongs on a branch that holds the commit it began
 * at. Returns 1, 0 or -errno. */
static int joins_hosts_branch(struct session_repo *work)
{
	if (work->base.head.branch || work->now.head.branch || !work->host.head.branch ||
	    !oid_is_set(&work->host.head.id))
		return 0;
	return commit_descends(work->repo, &work->host.head.id, &work->base.head.id);
}

/* Whether the session's own branch holds the new commits of the branch that the user has switched to. */
static bool was_rebased_on_host(const struct session_repo *work)
{
	const struct oid *host = &work->host.head.id;

	return !same_branch(&work->base.head, &work->now.head) &&
	       commit_descends(work->repo, &work->base.head.id, host) == 0 &&
	       commit_descends(work->repo, &work->now.head.id, host) > 0;
}

/* Finds the commit that HEAD leads to afterwards. */
static int replay_head(struct session_repo *work, const struct replay_options *options, bool joins_branch,
		       struct oid *ret)
{
	const struct head *base = &work->base.head;
	const struct head *now = &work->now.head;
	const struct head *host = &work->host.head;
	struct oid anchor = base->id;

	if (same_branch(host, base) && oid_equal(&host->id, &base->id))
		return replay_line(&(struct replay){ work, options }, &now->id, ret);
	if (!same_branch(host, base) && !same_branch(host, now) && !joins_branch &&
	    !was_rebased_on_host(work))
		return fail(-EDECISION,
			    "the session's commits began on %s, and you have switched to %s since",
			    head_name(base), head_name(host));
	if (now->branch && same_branch(host, now) && oid_is_set(&refs_find(&work->base, now->branch)->id))
		anchor = refs_find(&work->base, now->branch)->id;

	int r = join(work, options, &anchor, &now->id, &host->id, same_branch(base, now), ret);
	if (r == 0)
		return fail(-EDECISION,
			    "the session's history on %s does not go on from yours on %s, which has moved",
			    head_name(now), head_name(host));
	return r < 0 ? r : 0;
}

/* A signature would no longer hold. */
static int retarget_tag(struct session_repo *work, const struct buf *text, const struct oid *target,
			struct oid *ret)
{
	auto_buf struct buf new = { 0 };
	const char *rest = strchrnul(text->data, '\n');
	const char *signature = strstr(rest, "\n-----BEGIN ");

	buf_printf(&new, "object %s", target->hex);
	buf_add(&new, rest, signature ? (size_t)(signature + 1 - rest) : strlen(rest));
	return object_write(work->repo, OBJECT_TAG, &new, ret);
}

static int replay_tag(struct session_repo *work, const struct replay_options *options, const struct oid *id,
		      struct oid *ret)
{
	auto_buf struct buf text = { 0 };
	struct oid target = *id;
	struct oid replayed;
	int type = object_read(work->repo, id, &text);

	if (type == OBJECT_TAG)
		oid_parse(after_prefix(buf_text(&text), "object ") ?: "", &target);
	int r = type < 0 ? type : replay_line(&(struct replay){ work, options }, &target, &replayed);
	if (r < 0)
		return r;
	if (type == OBJECT_TAG && !oid_equal(&target, &replayed))
		return retarget_tag(work, &text, &replayed, ret);
	*ret = type == OBJECT_TAG ? *id : replayed;
	return 0;
}

static int refuse(const char *action, const char *name)
{
	return fail(-EDECISION, "the session %s the %s '%s', and cowl never changes your history", action,
		    ref_kind(name), ref_short_name(name));
}

/* For a branch of the user's whose commits were copied to another branch: it goes on from the originals. */
static int replay_apart(struct session_repo *work, const struct replay_options *options,
			const struct oid *tip, struct oid *ret)
{
	auto_free struct own_commit *saved = xresize(NULL, HASH_COUNT(work->commits), sizeof(*saved));
	size_t count = 0;

	for (struct own_commit *own = work->commits; own; own = own->hh.next) {
		saved[count++] = *own;
		own->replayed = own->must_move = false;
	}

	int r = replay_line(&(struct replay){ work, options }, tip, ret);
	count = 0;
	for (struct own_commit *own = work->commits; own; own = own->hh.next, count++) {
		own->must_move = saved[count].must_move;
		own->replayed |= saved[count].replayed;
		own->becomes = saved[count].replayed ? saved[count].becomes : own->becomes;
	}
	return r;
}

/* Finds where a branch or tag goes that the session changed. */
static int replay_ref(struct session_repo *work, const struct replay_options *options, const char *name,
		      struct oid *ret)
{
	const struct oid *base = &refs_find(&work->base, name)->id;
	const struct oid *now = &refs_find(&work->now, name)->id;
	const struct oid *host = &refs_find(&work->host, name)->id;
	bool is_free = oid_equal(host, base) && (options->for_session || !oid_is_set(host));

	*ret = *now;
	if (oid_equal(now, host) || (!oid_is_set(now) && options->for_session))
		return 0;
	if (!oid_is_set(now))
		return refuse("deleted", name);
	if (after_prefix(name, TAGS))
		return is_free || options->for_session ? replay_tag(work, options, now, ret)
						       : refuse("moved", name);
	if (oid_equal(host, base) && session_repo_commit(work, base) &&
	    session_repo_commit(work, base)->must_move && commit_descends(work->repo, now, base) > 0)
		return replay_apart(work, options, now, ret);
	if (is_free)
		return replay_line(&(struct replay){ work, options }, now, ret);

	int r = commit_descends(work->repo, now, base);
	if (r == 0)
		return refuse("rewrote", name);
	if (r > 0)
		r = join(work, options, oid_is_set(base) ? base : &work->base.head.id, now, host,
			 oid_is_set(base), ret);
	if (r == 0)
		return fail(-EDECISION, "you and the session have taken the branch '%s' different ways",
			    ref_short_name(name));
	return r < 0 ? r : 0;
}

static int add_move(const struct session_repo *work, const struct replay_options *options, const char *name,
		    const struct oid *to, struct ref_moves *moves)
{
	const struct ref *host = refs_find(&work->host, name);

	if (host->in_use && !options->for_session && !oid_equal(&host->id, to))
		return fail(-EDECISION,
			    "the session moved the branch '%s', which is checked out in another worktree",
			    ref_short_name(name));
	ref_moves_set(moves, name, &host->id, to);
	return 0;
}

/* The files will be those of the new HEAD, so the branch that HEAD ends on must go there and lose nothing by
 * it. */
static int settle_branch(struct session_repo *work, const struct replay_options *options,
			 struct ref_moves *moves)
{
	const struct oid *tip = &moves->head_to.id;
	const char *name = moves->head_to.branch;
	const struct ref *host = refs_find(&work->host, name);

	if (!options->for_session && host->in_use && !same_branch(&moves->head_to, &work->host.head))
		return fail(-EDECISION, "the session ended on '%s', which is checked out in another worktree",
			    ref_short_name(name));
	if (!options->for_session || !oid_equal(&host->id, &refs_find(&work->base, name)->id)) {
		int r = commit_descends(work->repo, tip, &host->id);

		if (r == 0)
			return fail(-EDECISION,
				    "the session ended on the branch '%s', which you have moved since",
				    ref_short_name(name));
		if (r < 0)
			return r;
	}
	return add_move(work, options, name, tip, moves);
}

int replay_all(struct session_repo *work, const struct replay_options *options, struct ref_moves *moves)
{
	bool moved_head = session_repo_moved_head(work);
	const int joins_branch = moved_head ? joins_hosts_branch(work) : 0;
	const struct head *end = moved_head && !joins_branch ? &work->now.head : &work->host.head;
	struct replay_options on_head = *options;
	auto_strings struct strings names = { 0 };

	if (joins_branch < 0)
		return joins_branch;
	moves->head_from = (struct head){ xstrdup_or_null(work->host.head.branch), work->host.head.id };
	moves->head_to = (struct head){ xstrdup_or_null(end->branch), end->id };
	on_head.on_head = true;
	int r = moved_head ? replay_head(work, &on_head, joins_branch, &moves->head_to.id) : 0;

	session_repo_changed_refs(work, &names);
	for (size_t i = 0; r == 0 && i < names.count; i++) {
		const char *name = names.items[i];
		struct oid to;

		if (!ref_is_branch_or_tag(name))
			continue;
		r = replay_ref(work, options, name, &to);
		if (r == 0 && !moved_head && streq(name, end->branch ?: "") && !oid_equal(&to, &end->id))
			return fail(-EDECISION,
				    "the session moved the branch '%s', which you have switched to since",
				    ref_short_name(name));
		if (r == 0)
			r = add_move(work, options, name, &to, moves);
	}
	return r == 0 && moved_head && end->branch ? settle_branch(work, options, moves) : r;
}

int replay_head_in_place(struct session_repo *work, const struct replay_options *options, struct oid *ret)
{
	return replay_line(&(struct replay){ work, options }, &work->now.head.id, ret);
}
