#include "launcher/session/logins.h"

#include "lib/base/error.h"
#include "lib/base/io.h"
#include "lib/edit/edit.h"
#include "lib/policy/agent_login.h"
#include "lib/policy/entries.h"
#include "lib/policy/policy.h"
#include "lib/session/shared_versions.h"

static bool has_key_in_variable(const json_t *policy)
{
	entries_foreach(entry, policy, "secret") {
		auto_free char *name = entry_text(entry, "value");

		name[strcspn(name, "=")] = '\0';
		if (entry_layer(entry) == LAYER_PROFILE && *(getenv(name) ?: ""))
			return true;
	}
	return false;
}

/* The gate has already saved each login and renewal that it saw, and gave the jail placeholders for them. So
 * a real token is the command's own choice. Ending a login counts too, or the next run could make a first
 * one. */
static bool changes_account(const json_t *policy, const json_t *format, const struct buf *host,
			    const struct buf *saved, const struct buf *result)
{
	const bool has_own_token = login_has_token(format, saved, true);

	if (login_has_token(format, host, false))
		return has_own_token || !login_has_token(format, result, false);
	return has_own_token && has_key_in_variable(policy);
}

/* Returns whether the host's file was changed, or -errno. */
static int write_to_host(const struct session *session, const json_t *policy, const struct rule *login,
			 const struct buf *base, const struct buf *saved)
{
	const json_t *format = login_format(login->written);
	auto_buf struct buf host = { 0 };
	auto_buf struct buf result = { 0 };
	auto_login_lock char *lock = NULL;

	int r = login_lock(format, login->value, &lock);
	if (r == 0 && (r = read_file(AT_FDCWD, login->value, LARGEST_LOGIN, &host)) == -ENOENT)
		r = 0;
	if (r == 0)
		r = login_reveal(format, base, saved, &host, &result);
	if (r != 0)
		return r < 0 ? r : 0;
	if (changes_account(policy, format, &host, saved, &result))
		return fail(-EPERM, "the command put another login, or none, in the place of yours");
	if (login_loses(format, &host, &result))
		r = shared_keep_before_run(session, login->value)
			    ?: shared_keep_latest(session->project, login->value, LARGEST_LOGIN);
	return r ?: write_file(AT_FDCWD, login->value, buf_text(&result), result.length, true) ?: 1;
}

static int save(struct store *store, struct view *view, const json_t *policy, const struct rule *login)
{
	const struct record *base = view_base(view, login->value);
	const struct record *record;
	auto_edit struct edit *edit = NULL;
	auto_buf struct buf before = { 0 };
	auto_buf struct buf saved = { 0 };

	/* Deleting or emptying it stays staged, as for any shared file. */
	int r = view_stat(view, login->value, &record);
	if (r < 0 || !S_ISREG(record->mode) || record->flags & RECORD_ON_HOST || !record->size)
		return r;
	if (base && S_ISREG(base->mode))
		(void)record_read(store, base, LARGEST_LOGIN, &before);
	r = record_read(store, record, LARGEST_LOGIN, &saved)
		    ?: write_to_host(store_session(store), policy, login, &before, &saved);

	const bool is_written = r > 0;
	if (r >= 0)
		r = edit_begin(store, &edit);
	if (r == 0 && is_written)
		r = edit_journal(edit, &(struct journal_entry){ .op = OP_WRITE,
								.path = login->value,
								.bytes = record->size,
								.rule = "shared" }) < 0
			    ? -EIO
			    : 0;
	else if (r == 0)
		edit_unlisted(edit);
	return r ?: edit_follow_host(edit, login->value) ?: edit_commit(edit);
}

void logins_save(struct session *session, const json_t *policy)
{
	auto_rules struct rules logins = { 0 };

	policy_rules(policy, "login", &logins);
	for (const struct rule *login = logins.items; login && login < logins.items + logins.count; login++) {
		auto_store struct store *store = NULL;
		auto_view struct view *view = NULL;
		int64_t point = 0;

		int r = store_open(session, &store) ?: store_now(store, &point) ?: view_open(store, point, &view) ?: save(store, view, policy, login);
		if (r < 0)
			notice("'%s' stays in the session: %s", login->written, error_message(r));
		error_clear();
	}
}
