#include "tools/changes/conflict.h"

#include <ctype.h>

#include "lib/base/error.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/base/sorted.h"
#include "lib/policy/glob.h"
#include "lib/store/hostfile.h"
#include "lib/store/xattrs.h"
#include "tools/changes/join.h"
#include "tools/changes/other_side.h"
#include "tools/text/hunks.h"
#include "tools/ui/terminal.h"

/* One call of change_judge(). */
struct judging {
	struct changes *changes;
	const struct change *change;
	struct store *store;
	enum merge_favor favor;
	struct version wanted;
	struct judgement *judgement;
};

void judgement_free(struct judgement *judgement)
{
	free(judgement->reason);
	record_free(&judgement->at_path);
	record_free(&judgement->at_from);
	buf_free(&judgement->text);
}

static int conclude(const struct judging *judging, enum host_state state, const char *reason)
{
	struct judgement *judgement = judging->judgement;

	free(judgement->reason);
	judgement->reason = xstrdup_or_null(reason);
	judgement->state = state;
	judgement->in_lines = false;
	return 0;
}

static int conflict(const struct judging *judging, const char *reason)
{
	return conclude(judging, HOST_CONFLICT, reason);
}

/* For a @reason that has a %s where @path goes. */
#define conflict_at(judging, reason, path)                                                                   \
	({                                                                                                   \
		auto_free char *shown = project_show_path(&(judging)->changes->workspace->project, path);    \
		auto_free char *text = xformat(reason, shown);                                               \
		conflict(judging, text);                                                                     \
	})

enum scrub host_file_scrub(const struct workspace *workspace, const char *path, const struct record *base)
{
	return record_scrub(base)
		       ?: workspace->paths ? paths_decide(workspace->paths, path, S_IFREG).scrub
					   : SCRUB_NOTHING;
}

/* All that the verdict knows of the other side's files comes from here. A mixed file loses its tokens. */
static int look_at_host(struct changes *changes, const struct change *change, const char *path,
			struct record *ret)
{
	int r = other_side_of(changes, change, path, ret);

	if (r < 0 || !S_ISREG(ret->mode) || change_is_for_branch(changes, change))
		return r;

	const struct verdict as_seen = { ACCESS_STAGED,
					 .scrub = host_file_scrub(changes->workspace, path, change->before) };
	const uint32_t mode = ret->mode;
	r = host_apply_verdict(path, &as_seen, ret);
	return r < 0 || ret->mode == mode ? r : -EACCES;
}

static bool is_hidden(const struct workspace *workspace, const char *path, const struct record *host)
{
	if (!host->mode)
		return false;

	struct verdict verdict = paths_decide(workspace->paths, path, host->mode);
	return verdict.access <= ACCESS_UNREADABLE || verdict.substitute;
}

/* Times do not count, nor do a folder's entries. */
static bool has_changed(struct store *store, const struct record *base, const struct record *host)
{
	if (host->mode != base->mode)
		return true;
	/* What the jail sees of a scrubbed file also depends on HEAD, and on the version of cowl's rules. */
	return record_has_bytes(host) &&
	       (!host_id_untouched(&host->host, &base->host) || base->flags & RECORD_SCRUBBED) &&
	       record_same_content(store, base, host) != 1;
}

static bool host_has_wanted(const struct judging *judging)
{
	const struct record *host = &judging->judgement->at_path;
	const struct version *wanted = &judging->wanted;

	if (xattrs_same(judging->store, host, wanted->record, judging->change->path) != 1)
		return false;
	if (S_ISDIR(host->mode) && S_ISDIR(wanted->mode))
		return !S_ISDIR(judging->change->before->mode) || host->mode == wanted->mode;
	return !wanted->bytes && records_match(judging->store, host, wanted->record) == 1;
}

/* Whether the session only moved the file or changed its mode, so that it has no bytes but the host's. */
static bool has_hosts_bytes(const struct judging *judging)
{
	const struct change *change = judging->change;

	return !judging->wanted.bytes && S_ISREG(change->after->mode) && S_ISREG(change->before->mode) &&
	       change->after->flags & RECORD_ON_HOST &&
	       streq(change->after->origin ?: "", change->from ?: change->path);
}

/* Whether @host is an edit of @base and not another file in its place. As for git's renames, half of the
 * lines must be left. Where there are no lines to compare, it must be the same inode; for a small file of
 * which the session has no copy, as in a moved folder, the same size will do. */
static bool is_edit_of(struct store *store, const struct record *base, const struct record *host)
{
	auto_file_diff struct file_diff diff = { 0 };
	size_t lines = 0;

	if (record_read(store, base, TEXT_LIMIT, &diff.before) < 0 ||
	    record_read(store, host, TEXT_LIMIT, &diff.after) < 0 || file_diff_compute(&diff, 0) < 0 ||
	    diff.form != DIFF_TEXT) {
		error_clear();
		return base->host.ino == host->host.ino || record_same_content(store, base, host) == 1 ||
		       (base->flags & RECORD_ON_HOST && base->size == host->size &&
			base->size < SMALL_FILE_BYTES);
	}
	for (size_t i = 0; i < diff.before.length; i++)
		lines += diff.before.data[i] == '\n';
	return 2 * diff.removed <= lines;
}

/* The session moved a file or changed its mode, and meant that for the content which it saw. Once it has
 * committed that, git's rule holds, by which any content follows. Returns 1, 0 or -errno. */
static int was_replaced(const struct judging *judging, const struct join *join)
{
	const struct record *base = join->base.record;

	if (!S_ISREG(base->mode) || !S_ISREG(join->mine.mode) || !S_ISREG(join->theirs.mode) ||
	    join->theirs.bytes ||
	    (join->theirs.record != base &&
	     record_same_content(judging->store, base, join->theirs.record) != 1) ||
	    is_edit_of(judging->store, base, join->mine.record))
		return 0;

	int r = git_summary_commits_change(judging->changes->git_summary, judging->change->path);
	return r < 0 ? r : !r;
}

static const char *why_not_joined(const struct judging *judging, const struct join *join, int outcome)
{
	if (!join->base.mode)
		return judging->change->from ? "you made a file where the session moved this one"
					     : "you and the session both created it";
	if (!join->mine.mode)
		return "you deleted it, and the session changed it";
	if (!join->theirs.mode)
		return "you changed it, and the session deleted it";
	return outcome == MERGE_CONFLICTS ? "you and the session changed the same lines"
					  : "you and the session both changed it, and it cannot be merged";
}

/* The host has made @host, at @path, of @base. */
static int judge_both_changed(const struct judging *judging, const char *path, const struct record *base,
			      const struct record *host)
{
	struct judgement *judgement = judging->judgement;
	struct join join = { version_of(judging->store, base), version_of(judging->store, host),
			     judging->wanted, judging->changes->git_summary, judging->change->path };

	if (S_ISDIR(host->mode) && S_ISDIR(base->mode))
		return 0;
	/* The jail is not told that such a file exists. */
	if (is_hidden(judging->changes->workspace, path, host))
		return answering_jail()
			       ? 0
			       : conflict(judging, "you have a file here that was hidden from the session");
	if (judging->change->ignored && judging->change->folded)
		return conflict(judging, "you have changed this dependency folder too");
	if (base->mode && has_hosts_bytes(judging))
		join.theirs.record = base;

	int r = was_replaced(judging, &join);
	if (r != 0)
		return r < 0 ? r
			     : conflict(judging,
					judging->change->from
						? "you replaced it after the session moved it"
						: "you replaced it after the session changed its mode");
	r = join_edits(&join, judging->favor, &judgement->text, &judgement->result);
	if (r < 0 || r == MERGE_CLEAN)
		return r < 0 ? r : conclude(judging, HOST_MERGES, NULL);
	conflict(judging, why_not_joined(judging, &join, r));
	judgement->in_lines = r == MERGE_CONFLICTS;
	return 0;
}

static int judge_in_place(const struct judging *judging)
{
	const struct change *change = judging->change;
	const struct record *host = &judging->judgement->at_path;

	if (!has_changed(judging->store, change->before, host))
		return 0;
	if (host_has_wanted(judging))
		return conclude(judging, HOST_SAME, NULL);
	return judge_both_changed(judging, change->path, change->before, host);
}

static int judge_rename(const struct judging *judging)
{
	const struct change *change = judging->change;
	const struct record *target = &judging->judgement->at_path;
	const struct record *source = &judging->judgement->at_from;
	const bool source_changed = has_changed(judging->store, change->before, source);

	if (!target->mode)
		return source_changed ? judge_both_changed(judging, change->from, change->before, source) : 0;
	if (source_changed && source->mode)
		return conflict(judging, "you changed it, and made a file where the session moved it");
	if (host_has_wanted(judging))
		return conclude(judging, source->mode ? HOST_MERGES : HOST_SAME, NULL);
	return judge_both_changed(judging, change->path, &no_record, target);
}

/* ---- What stands in the way of a result */

static bool session_removes(const struct changes *changes, const char *path)
{
	const struct difference *found = differences_find(&changes->differences, path);

	return found && found->before->mode && !(found->before->flags & RECORD_DISGUISED);
}

/* The first thing in the host's @folder that the session does not remove from it, or NULL. */
static char *find_remaining(const struct changes *changes, const char *folder)
{
	auto_close int fd = open_without_links(folder, O_PATH | O_DIRECTORY);
	auto_strings struct strings names = { 0 };
	char *found = NULL;

	if (fd >= 0 && list_folder(fd, ".", &names) < 0)
		return xstrdup(folder);
	for (size_t i = 0; !found && i < names.count; i++) {
		auto_free char *path = path_join(folder, names.items[i]);

		found = session_removes(changes, path) ? find_remaining(changes, path) : take(path);
	}
	return found;
}

/* Whether a folder above @path is a link or a file on the host, and not one that the session replaces. */
static bool way_is_blocked(const struct changes *changes, const char *path)
{
	auto_free char *folder = path_parent(path);
	struct stat st;

	int r = stat_without_links(folder, &st);
	if (r == -ELOOP || r == -ENOTDIR)
		return way_is_blocked(changes, folder);
	if (r < 0 || S_ISDIR(st.st_mode))
		return false;

	const struct record *base = view_base(changes->view, folder);
	return !base || !base->mode || S_ISDIR(base->mode);
}

/* What the session moved has no bytes, or entries, but those that the host has at its old path. */
static bool lost_its_origin(const struct version *version)
{
	const struct record *record = version->record;
	struct stat st;

	if (version->bytes || !(record->flags & RECORD_ON_HOST) || !record->origin || !record->id ||
	    !(S_ISREG(record->mode) || S_ISDIR(record->mode)))
		return false;
	if (stat_without_links(record->origin, &st) < 0)
		return true;
	return S_ISDIR(record->mode) ? !S_ISDIR(st.st_mode) : !host_still_holds(record->origin, record, &st);
}

/* Why the tokens of the scrubbed @host file cannot be put into @result; NULL if they can. */
static const char *why_not_restored(const struct judging *judging, const char *path,
				    const struct record *host, const struct version *result)
{
	const enum scrub scrub = record_scrub(host);
	struct record whole = *host;
	auto_buf struct buf original = { 0 };
	auto_buf struct buf edited = { 0 };
	auto_buf struct buf restored = { 0 };

	if (!scrub)
		return NULL;
	whole.flags &= ~RECORD_SCRUB_FLAGS;
	whole.size = host->host.size;
	if (record_read(judging->store, &whole, TEXT_LIMIT, &original) < 0 ||
	    (S_ISREG(result->mode) && version_read(result, TEXT_LIMIT, &edited) < 0))
		return "the tokens that were hidden from the session cannot be put back";
	if (!scrub_tokens(path, scrub, &original, &restored) || buf_equal(&original, &restored))
		return NULL;
	if (result->mode && !S_ISREG(result->mode))
		return "replacing it would drop the tokens that were hidden from the session";
	buf_resize(&restored, 0);
	if (!scrub_restore(path, scrub, &original, &edited, &restored))
		return "the session saw it as committed, and changed a line that you have edited";
	/* The answer depends on the tokens, so the jail could guess them by asking. */
	if (!answering_jail() && scrub_would_miss(path, scrub, &original, &edited, &restored))
		return "after the session's edit, later runs would see the tokens in it";
	return NULL;
}

static int judge_obstacles(const struct judging *judging)
{
	const struct change *change = judging->change;
	const struct record *host = &judging->judgement->at_path;
	const struct version *result = &judging->judgement->result;
	const char *unrestored =
		why_not_restored(judging, change->path, host, result)
			?: why_not_restored(judging, change->from, &judging->judgement->at_from,
					    &(struct version){ 0 });

	if (unrestored || !result->mode || change_is_for_branch(judging->changes, change))
		return unrestored ? conflict(judging, unrestored) : 0;
	if (!host->mode && way_is_blocked(judging->changes, change->path))
		return conflict(judging, "you replaced a folder above it with a link or a file");
	if (lost_its_origin(result) &&
	    !(S_ISDIR(result->mode) && streq(result->record->origin, change->path)))
		return conflict_at(judging, "the session took it from '%s', which you have changed since",
				   result->record->origin);
	if (S_ISREG(host->mode) && S_ISREG(result->mode) && geteuid() != 0 && host->uid != geteuid())
		return conflict(judging, "it belongs to another user, and would become yours");

	auto_free char *remaining = S_ISDIR(host->mode) && !S_ISDIR(result->mode)
					    ? find_remaining(judging->changes, change->path)
					    : NULL;
	if (!remaining)
		return 0;
	return conflict_at(judging, "the session replaced this folder, and you have more in '%s'",
			   answering_jail() ? change->path : remaining);
}

static bool is_same_host_file(const char *a, const char *b)
{
	struct stat first, second;

	return stat_without_links(a, &first) == 0 && stat_without_links(b, &second) == 0 &&
	       first.st_dev == second.st_dev && first.st_ino == second.st_ino &&
	       (first.st_nlink == 1 || S_ISDIR(first.st_mode));
}

/* Whether the session keeps a file under a name that, on a disk which ignores case, is @removed too. */
static bool is_kept_in_other_case(const struct changes *changes, const char *removed)
{
	const char *name = path_name(removed);
	auto_free char *folder = path_parent(removed);
	auto_free char *folded = glob_fold(name, strlen(name));
	auto_free char *other = path_join(folder, folded);
	auto_strings struct strings names = { 0 };

	if (streq(folded, name))
		for (char *at = strrchr(other, '/'); *at; at++)
			*at = (char)toupper((unsigned char)*at);
	if (streq(other, removed) || !is_same_host_file(other, removed) ||
	    view_list(changes->view, folder, &names) < 0)
		return false;
	strings_foreach(kept, &names) {
		auto_free char *key = glob_fold(*kept, strlen(*kept));
		auto_free char *path = path_join(folder, *kept);
		const struct record *record;

		if (streq(key, folded) && view_stat(changes->view, path, &record) == 0 && record->id)
			return true;
	}
	return false;
}

static int judge(struct judging *judging)
{
	const struct change *change = judging->change;
	struct judgement *judgement = judging->judgement;
	const uint32_t flags = change->before->flags | change->after->flags;

	if (flags & RECORD_WITHHELD)
		return conclude(judging, HOST_WITHHELD,
				flags & RECORD_SUBSTITUTED ? "the session saw a substitute for it"
							   : "it was hidden from the session");
	if ((change->from || !change->after->mode) &&
	    is_kept_in_other_case(judging->changes, change->from ?: change->path))
		return conclude(judging, HOST_WITHHELD,
				"your disk takes its old and new name for the same, so rename it yourself");

	int r = look_at_host(judging->changes, change, change->path, &judgement->at_path);
	if (r == 0 && change->from)
		r = look_at_host(judging->changes, change, change->from, &judgement->at_from);
	if (r < 0)
		return r;

	const struct record *source = change->from ? &judgement->at_from : &judgement->at_path;
	if (has_hosts_bytes(judging) && S_ISREG(source->mode) && lost_its_origin(&judging->wanted) &&
	    !is_hidden(judging->changes->workspace, change->from ?: change->path, source))
		judgement->result.record = source;

	r = change->from ? judge_rename(judging) : judge_in_place(judging);
	if (r < 0 || judgement->state == HOST_SAME ||
	    (judgement->state == HOST_CONFLICT && !judgement->in_lines))
		return r;
	return judge_obstacles(judging);
}

/* SQLite would replay the session's log into the user's database. */
static bool is_log_of_hosts_database(const char *path)
{
	const char *dash = strrchr(path_name(path), '-');
	if (!dash || !(streq(dash, "-wal") || streq(dash, "-shm") || streq(dash, "-journal")))
		return false;

	auto_free char *database = xstrndup(path, dash - path);
	return access(database, F_OK) == 0;
}

/* A tool that misses its file in the home makes one, as on a new machine. Nobody has to settle that. */
static void withhold_stand_in(const struct judging *judging)
{
	const struct change *change = judging->change;

	if ((change->before->mode && !change->from) || answering_jail() ||
	    (judging->judgement->state != HOST_CONFLICT && !is_log_of_hosts_database(change->path)))
		return;

	const struct verdict verdict =
		paths_decide(judging->changes->workspace->paths, change->path, change->after->mode);
	if (verdict.access != ACCESS_OUTSIDE || !after_prefix(verdict.rule, RULE_HOME))
		return;
	conclude(judging, HOST_WITHHELD, "you have your own, which it replaces only if you name it");
	judging->judgement->is_stand_in = true;
}

int change_judge(struct changes *changes, const struct change *change, const struct buf *instead,
		 enum merge_favor favor, struct judgement *judgement)
{
	struct store *store = changes->workspace->store;
	const uint32_t mode = change->after->mode ?: instead ? change->before->mode : 0;
	struct judging judging = { changes,  change, store, favor, { mode, store, change->after, instead },
				   judgement };

	judgement->result = judging.wanted;
	int r = judge(&judging);
	if (r == -EACCES) {
		error_clear();
		r = conflict(&judging, "your side of it cannot be read");
	}
	if (r == 0)
		withhold_stand_in(&judging);
	return r < 0 ? fail_errno(r, "cannot compare '%s' with your file", change->path) : 0;
}

int compare_with_host(struct changes *changes, struct change *change)
{
	auto_judgement struct judgement judgement = { 0 };
	int r = change_judge(changes, change, NULL, MERGE_MARKERS, &judgement);

	change->host = judgement.state;
	change->conflict_reason = judgement.reason;
	if (judgement.reason)
		strings_push(&changes->texts, take(judgement.reason));
	return r;
}

int change_merge(struct changes *changes, const struct change *change, enum merge_favor favor,
		 struct buf *out)
{
	auto_judgement struct judgement judgement = { 0 };
	int r = change_judge(changes, change, NULL, favor, &judgement);

	if (r < 0 || (judgement.state != HOST_MERGES && !judgement.in_lines) ||
	    version_read(&judgement.result, TEXT_LIMIT, out) < 0)
		return r < 0 ? r : MERGE_IMPOSSIBLE;
	return judgement.in_lines && favor == MERGE_MARKERS ? MERGE_CONFLICTS : MERGE_CLEAN;
}

int change_read_host(struct changes *changes, const struct change *change, struct buf *out)
{
	const char *path = change->from ?: change->path;
	auto_with(record_free) struct record host = { 0 };
	int r = look_at_host(changes, change, path, &host);

	if (r < 0 || !S_ISREG(host.mode) || is_hidden(changes->workspace, path, &host))
		return r ?: -EACCES;
	return record_read(changes->workspace->store, &host, TEXT_LIMIT, out);
}
