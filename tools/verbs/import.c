/* `cowl import`: makes a session of this project from an exported file. */
#include "lib/base/error.h"
#include "lib/base/path.h"
#include "lib/edit/cache_sources.h"
#include "lib/policy/policy.h"
#include "lib/session/current.h"
#include "lib/store/journal.h"
#include "lib/store/view.h"
#include "tools/archive/archive.h"
#include "tools/verbs/verbs.h"

#define MAX_TRIES 1000

/* Under the name it had, or one like it. */
static int create_session(const struct project *project, const char *had, struct session **ret)
{
	int r = session_create(project, had, ret);

	for (unsigned number = 2; r == -EEXIST && number < MAX_TRIES; number++) {
		auto_free char *name = xformat("%.50s-%u", had, number);

		r = session_create(project, name, ret);
	}
	if (r == -EUSAGE || r == -EEXIST)
		r = session_create(project, NULL, ret);
	if (r == 0)
		error_clear();
	return r;
}

/* The session gets this machine's policy; the file has none. */
static int fill_session(struct archive *archive, struct session *session)
{
	auto_json json_t *policy = NULL;
	int r = policy_build(session->project, NULL, &policy);

	if (r == 0)
		r = policy_save(policy, session->dir_fd);
	if (r == 0)
		r = archive_import(archive, session);
	return r < 0 ? r : session_arrive(session);
}

/* The file's git directory arrives as .git, which in a linked worktree or a submodule is no folder. */
static void warn_of_lost_commits(struct session *session)
{
	const struct project *project = session->project;
	auto_free char *dot_git = path_join(project->root, ".git");
	auto_store struct store *store = NULL;
	auto_view struct view *view = NULL;
	int64_t now;

	if (!project->git_dir || streq(project->git_dir, dot_git) || store_open(session, &store) < 0 ||
	    store_now(store, &now) < 0 || view_open(store, now, &view) < 0 ||
	    !view_git_is_frozen(view, dot_git))
		return;
	notice("only the session's files arrive in this worktree, not its commits");
	notice("to have those too, import the file in the repository's main worktree or in a plain clone");
}

static void warn_of_notes(struct session *session)
{
	const struct journal_query query = { .ops = OP_BIT(OP_NOTE) };
	auto_store struct store *store = NULL;

	if (store_open(session, &store) == 0 && journal_first(store, &query, NULL) > 0)
		notice("its notes are its author's, so your agent does not get them; 'cowl log' shows them");
}

static int import_from(const struct args *args, const struct project *project, FILE *in)
{
	auto_archive struct archive *archive = NULL;
	auto_session struct session *session = NULL;
	const char *name = args_value(args, "session");

	int r = archive_open(in, &archive);
	if (r == 0)
		r = name ? session_create(project, name, &session)
			 : create_session(project, archive_name(archive), &session);
	if (r != 0)
		return r;

	r = cache_sources_add(session, NULL);
	if (r == 0)
		r = fill_session(archive, session);
	if (r < 0) {
		session_destroy(session);
		return r;
	}

	if (args_has(args, "json"))
		json_print_new(json_pack("{ss}", "session", session->name));
	else
		notice("imported the session '%s'; 'cowl status' and 'cowl review' show it", session->name);
	warn_of_lost_commits(session);
	warn_of_notes(session);
	return EXIT_DONE;
}

static int run_import(const struct args *args)
{
	auto_project struct project project = { 0 };
	const char *path = args->words[0];

	if (args->word_count != 1)
		return fail(-EUSAGE, "usage: cowl import FILE");
	int r = project_find(&project);
	if (r < 0)
		return r;

	auto_fclose FILE *in = streq(path, "-") ? fdopen(dup(STDIN_FILENO), "r") : fopen(path, "re");
	if (!in)
		return fail_errno(last_error(), "cannot open '%s'", path);
	r = import_from(args, &project, in);
	return r < 0 ? fail(r, "cannot import '%s': %s", path, error_message(r)) : r;
}

const struct verb import_verb = {
	.name = "import",
	.words = "FILE",
	.summary = "Make an exported session this project's current one",
	.options = (const struct option_spec[]){ OPTION_JSON, { 0 } },
	.run = run_import,
};
