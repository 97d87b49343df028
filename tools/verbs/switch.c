/* `cowl switch` and `cowl rename`: choose the current session, and give a session another name. */
#include "lib/base/error.h"
#include "lib/session/current.h"
#include "tools/transaction/transaction.h"
#include "tools/verbs/verbs.h"

static int run_switch(const struct args *args)
{
	auto_project struct project project = { 0 };
	auto_session struct session *session = NULL;

	if (args->word_count + args_has(args, "session") != 1) {
		int r = fail(-EUSAGE, "'cowl switch' needs the name of one session");

		hint("'cowl list' shows them");
		return r;
	}

	int r = project_find(&project)
			?: session_open(&project, args->words[0] ?: args_value(args, "session"), &session)
			?: session_choose(session);
	if (r == 0)
		printf("The current session is '%s'.\n", session->name);
	return r;
}

const struct verb switch_verb = {
	.name = "switch",
	.words = "SESSION",
	.summary = "Make a session the current one, which the verbs work on without -s",
	.run = run_switch,
};

/* Adds the paths of the undo records whose journal entries are in @session. */
static int find_undo_records(const struct session *session, struct strings *out)
{
	auto_strings struct strings ids = { 0 };
	int r = undo_record_list(session->project, &ids);

	strings_foreach(id, &ids) {
		auto_transaction struct transaction done = { 0 };
		auto_session struct session *owner = NULL;
		auto_free char *path = undo_record_path(session->project, *id);

		if (undo_record_load(session->project, path, &done) == 0 &&
		    after_prefix(session->name, done.session) &&
		    transaction_find_session(&done, &owner) == 0 && owner &&
		    streq(owner->name, session->name))
			strings_push(out, take(path));
		error_clear();
	}
	return r;
}

static int rename_in_undo_record(const struct session *session, const char *path)
{
	auto_transaction struct transaction done = { 0 };
	int r = undo_record_load(session->project, path, &done);
	if (r < 0)
		return r;

	free(done.session);
	done.session = xstrdup(session->name);
	return undo_record_save(&done, path, true);
}

static int run_rename(const struct args *args)
{
	auto_project struct project project = { 0 };
	auto_session struct session *session = NULL;
	auto_strings struct strings records = { 0 };

	if (args->word_count != 1) {
		int r = fail(-EUSAGE, "'cowl rename' takes one word, the new name");

		hint("for a session other than the current one: cowl rename -s OLD NEW");
		return r;
	}

	int r = project_find(&project);
	if (r >= 0)
		r = session_open(&project, args_value(args, "session"), &session);
	if (r < 0)
		return r;

	auto_close int lock = transaction_lock(&project);
	if (lock < 0)
		return lock;

	auto_free char *old_name = xstrdup(session->name);
	r = find_undo_records(session, &records) ?: session_rename(session, args->words[0]);
	for (size_t i = 0; r == 0 && i < records.count; i++)
		r = rename_in_undo_record(session, records.items[i]);
	if (r == 0)
		printf("Renamed the session '%s' to '%s'.\n", old_name, session->name);
	return r;
}

const struct verb rename_verb = {
	.name = "rename",
	.words = "NAME",
	.summary = "Give the session another name, also while it runs",
	.run = run_rename,
};
