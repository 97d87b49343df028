/* `identify`, an internal verb for lib/session/moved.c, which reads no store. Release 0.1.0 did not record
 * which folder a project is, but each of its sessions holds the inode that the folder had. */
#include "lib/base/error.h"
#include "lib/session/moved.h"
#include "lib/store/rows.h"
#include "tools/verbs/verbs.h"

static struct host_id folder_seen_by(const struct project *project, const char *name)
{
	auto_session struct session *session = NULL;
	auto_store struct store *store = NULL;
	auto_with(record_free) struct record folder = { 0 };

	if (session_open(project, name, &session) == 0 && store_open(session, &store) == 0)
		rows_get_node(store, NODE_PROJECT, &folder);
	return folder.host;
}

static int run_identify(const struct args *args)
{
	auto_project struct project project = { 0 };
	auto_strings struct strings names = { 0 };
	struct host_id latest = { 0 };

	if (args->word_count != 1)
		return fail(-EUSAGE, "identify is a part of cowl");

	int r = project_at(args->words[0], &project) ?: session_list(&project, &names);
	if (r < 0)
		return r;
	strings_foreach(name, &names) {
		const struct host_id seen = folder_seen_by(&project, *name);

		if (seen.ctime > latest.ctime)
			latest = seen;
	}
	project_note_past_identity(&project, &latest);
	return EXIT_DONE;
}

const struct verb identify_verb = {
	.name = "identify",
	.words = "ROOT",
	.summary = "Record which folder a project was, from its sessions",
	.run = run_identify,
};
